"""Joins the definitions that some of the package's names lead to into one file, which can travel without it.

They come to share one namespace. So what they use of the package must be imported as `from hf_mrc.x import Name` at a
module's top level, and no two may use one name differently. Code that they do not lead to is free of these rules.
"""

import ast
import builtins
import sys
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

_Import = ast.Import | ast.ImportFrom
_STAND_INS = "hf_mrc.hub.stand_ins"


class JoiningError(RuntimeError):
    """A module of the package is written in a way that cannot travel in a checkpoint."""


def code_for(wanted: Iterable[Any]) -> str:
    """For these classes and functions of the package, with `hub/stand_ins.py` in place of what stays behind."""
    return joined(Path(__file__).parents[2], {one.__name__: one.__module__ for one in wanted}, _STAND_INS)


def joined(root: Path, wanted: Mapping[str, str], stand_ins: str | None = None) -> str:
    """The libraries' imports, then each module's share under a heading, after the modules that it uses.

    Args:
        wanted: Names, each with its module under `root`.
        stand_ins: A module whose definitions replace those of the same name, unless that name is wanted.
    """
    replaced = dict.fromkeys(_parsed(root, stand_ins).defined - set(wanted), stand_ins) if stand_ins else {}
    joiner = _Joiner(root, replaced)
    for name, module in wanted.items():
        joiner.take(module, name)
    return "\n\n\n".join([joiner.imports(), *joiner.bodies(wanted.values(), set())])


class _Piece(NamedTuple):
    """A statement at a module's top level, with the comments and blank lines before it."""

    statement: ast.stmt
    text: str
    binds: set[str]


class _Module:
    def __init__(self, source: str) -> None:
        tree, lines, start = ast.parse(source), source.split("\n"), 0
        self.about = ast.get_docstring(tree) or ""
        self.imported: dict[str, tuple[_Import, ast.alias]] = {}
        self.pieces: list[_Piece] = []
        for statement in tree.body:
            if isinstance(statement, _Import):
                self.imported |= {_bound_by(alias): (statement, alias) for alias in statement.names}
            elif not _is_for_type_checkers(statement) and not (self.about and statement is tree.body[0]):
                text = "\n".join(lines[start : statement.end_lineno])
                self.pieces.append(_Piece(statement, text, set(_bound_names(statement))))
            start = statement.end_lineno or 0
        self.defined = {name for piece in self.pieces for name in piece.binds}


@cache
def _parsed(root: Path, module: str) -> _Module:
    path = root.joinpath(*module.split("."))
    return _Module((path / "__init__.py" if path.is_dir() else path.with_suffix(".py")).read_text(encoding="utf-8"))


class _Joiner:
    def __init__(self, root: Path, replaced: Mapping[str, str]) -> None:
        self.root, self.replaced = root, replaced
        self.kept: dict[str, set[ast.stmt]] = {}
        self.origins: dict[str, set[str]] = {}  # The modules that each one uses.
        self.meanings = dict.fromkeys(dir(builtins), "Python's built-in")
        self.libraries: set[tuple[str, str]] = set()  # Such as ("from os import", "path as p").

    def take(self, module: str, name: str) -> None:
        """Keeps whatever `name` means in `module`, and all that it uses. A local name means nothing there."""
        parsed = _parsed(self.root, module)
        if name in parsed.imported:
            self._take_import(module, *parsed.imported[name])
        elif name in parsed.defined and self.replaced.get(name, module) != module:
            self._take_from(module, self.replaced[name], name)
        elif name in parsed.defined:
            for piece in parsed.pieces:
                if name in piece.binds or not piece.binds:  # A statement that defines nothing is there for its effect.
                    self._keep(module, piece)

    def _keep(self, module: str, piece: _Piece) -> None:
        if piece.statement in self.kept.setdefault(module, set()):
            return
        self.kept[module].add(piece.statement)
        for name in piece.binds:
            self._bind(module, name, f"{module}.{name}")
        for node in ast.walk(piece.statement):
            if isinstance(node, _Import) and _is_own(node):
                raise _misshapen(module, node)
            if isinstance(node, ast.Name):
                self.take(module, node.id)

    def _take_from(self, module: str, origin: str, name: str) -> None:
        self.origins.setdefault(module, set()).add(origin)
        self.take(origin, name)

    def _take_import(self, module: str, statement: _Import, alias: ast.alias) -> None:
        name = _bound_by(alias)
        if _is_own(statement):
            if isinstance(statement, ast.Import) or statement.level or statement.module == "hf_mrc" or alias.asname:
                raise _misshapen(module, statement)
            origin = _parsed(self.root, str(statement.module))
            if name not in origin.defined and name not in origin.imported:
                raise _misshapen(module, statement)
            self._take_from(module, str(statement.module), name)
        elif isinstance(statement, ast.ImportFrom):
            self.libraries.add((f"from {statement.module} import", ast.unparse(alias)))
            self._bind(module, name, f"{statement.module}.{alias.name}")
        else:
            self.libraries.add((f"import {ast.unparse(alias)}", ""))
            self._bind(module, name, alias.name if alias.asname else name)

    def _bind(self, module: str, name: str, meaning: str) -> None:
        if name != "_" and self.meanings.setdefault(name, meaning) != meaning:
            raise JoiningError(
                f"`{name}` is {meaning} in {module}, and {self.meanings[name]} elsewhere. "
                "A checkpoint holds both in one file, so rename one."
            )

    def imports(self) -> str:
        """Python's own modules first."""
        statements: dict[str, list[str]] = {}
        for start, item in sorted(self.libraries, key=lambda one: (bool(one[1]), one)):
            statements.setdefault(start, []).append(item)
        standard: list[str] = []
        others: list[str] = []
        for start, items in statements.items():
            group = standard if start.split()[1].partition(".")[0] in sys.stdlib_module_names else others
            group.append(f"{start} {', '.join(items)}".rstrip())
        return "\n\n".join("\n".join(group) for group in (standard, others) if group)

    def bodies(self, modules: Iterable[str], done: set[str]) -> Iterator[str]:
        for module in modules:
            if module in done:
                continue
            done.add(module)
            yield from self.bodies(sorted(self.origins.get(module, ())), done)
            parsed, kept = _parsed(self.root, module), self.kept.get(module, set())
            if body := "\n".join(piece.text for piece in parsed.pieces if piece.statement in kept).strip():
                heading = [f"# {f' {module} ':=^118}", *(f"# {line}".rstrip() for line in parsed.about.splitlines())]
                yield "\n".join([*heading, "", body])


def _is_for_type_checkers(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.If) and ast.unparse(statement.test) == "TYPE_CHECKING" and not statement.orelse


def _is_own(statement: _Import) -> bool:
    if isinstance(statement, ast.Import):
        return any(alias.name.partition(".")[0] == "hf_mrc" for alias in statement.names)
    return statement.level > 0 or str(statement.module).partition(".")[0] == "hf_mrc"


def _misshapen(module: str, statement: ast.stmt) -> JoiningError:
    return JoiningError(
        f"{module}, line {statement.lineno}: `{ast.unparse(statement)}` cannot travel in a checkpoint. Write "
        f"`from hf_mrc.x import Name` at the top level, or give what uses it a stand-in in {_STAND_INS}."
    )


def _bound_by(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def _bound_names(node: ast.AST) -> Iterator[str]:
    """The names that a statement at the top level gives a value."""
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        yield node.name
    elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
        yield node.id
    elif isinstance(node, ast.alias):
        yield _bound_by(node)
    elif not isinstance(node, ast.comprehension):
        for child in ast.iter_child_nodes(node):
            yield from _bound_names(child)
