"""Joins some of the package's modules into one file, which can travel without it.

The modules are found by following imports. They come to share one namespace, so each must import from the package
only as `from hf_mrc.x import Name` at its top level, and no two may use one name differently.
"""

import ast
import builtins
import sys
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

SOURCE_ROOT = Path(__file__).parents[2]
# What is imported from these comes from the stand-ins.
_STAYING = ("hf_mrc.engines.cpu_engine", "hf_mrc.engines.weight_cache", "hf_mrc.reranking", "hf_mrc.answering.loading")
_STAND_INS = "hf_mrc.hub.stand_ins"


class JoiningError(RuntimeError):
    """A module of the package is written in a way that cannot travel in a checkpoint."""


class _Piece(NamedTuple):
    """A statement at a module's top level, with the comments and blank lines before it."""

    text: str
    binds: set[str]
    uses: set[str]


def joined(root: Path, modules: list[str], wanted: Collection[str] | None = None) -> str:
    """The libraries' imports, then the modules under `root`, each after those that it imports from.

    With `wanted`, the definitions and imports that those names do not lead to are left out.
    """
    joiner = _Joiner(root)
    for module in modules:
        joiner.add(module)
    needed = set(joiner.meanings) if wanted is None else joiner.needed_for(wanted)
    return "\n\n\n".join([joiner.imports(needed), *joiner.bodies(needed)])


class _Joiner:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.modules: dict[str, tuple[str, list[_Piece]]] = {}  # Each with its docstring.
        self.meanings = dict.fromkeys(dir(builtins), "Python's built-in")
        self.names: dict[str, set[str]] = {}  # All that each module has at its top level.
        self.libraries: set[tuple[str, str, str]] = set()  # Such as ("from os import", "path as p", "p").

    def add(self, module: str) -> None:
        if module in self.names:
            if module not in self.modules:
                raise JoiningError(f"{module} is part of a cycle of imports.")
            return
        self.names[module] = set()
        path = self.root.joinpath(*module.split("."))
        source = (path / "__init__.py" if path.is_dir() else path.with_suffix(".py")).read_text(encoding="utf-8")
        tree, lines = ast.parse(source), source.split("\n")
        about, pieces, start = ast.get_docstring(tree), [], 0
        for statement in tree.body:
            if isinstance(statement, ast.Import | ast.ImportFrom):
                self._add_import(module, statement)
            elif not _is_for_type_checkers(statement) and not (about is not None and statement is tree.body[0]):
                self._add_definitions(module, statement)
                uses = {node.id for node in ast.walk(statement) if isinstance(node, ast.Name)}
                pieces.append(_Piece("\n".join(lines[start : statement.end_lineno]), {*_bound_names(statement)}, uses))
            start = statement.end_lineno or 0
        self.modules[module] = about or "", pieces

    def needed_for(self, wanted: Collection[str]) -> set[str]:
        needed, pieces = set(wanted), [piece for _, own in self.modules.values() for piece in own]
        while more := {name for piece in _kept(pieces, needed) for name in piece.uses} - needed:
            needed |= more
        return needed

    def bodies(self, needed: set[str]) -> Iterator[str]:
        for module, (about, pieces) in self.modules.items():
            if body := "\n".join(piece.text for piece in _kept(pieces, needed)).strip():
                heading = [f"# {f' {module} ':=^118}", *(f"# {line}".rstrip() for line in about.splitlines())]
                yield "\n".join([*heading, "", body])

    def imports(self, needed: set[str]) -> str:
        """Python's own modules first."""
        statements: dict[str, list[str]] = {}
        for start, item, name in sorted(self.libraries, key=lambda one: (bool(one[1]), one)):
            if name in needed:
                statements.setdefault(start, []).append(item)
        groups: tuple[list[str], list[str]] = ([], [])
        for start, items in statements.items():
            is_other = start.split()[1].partition(".")[0] not in sys.stdlib_module_names
            groups[is_other].append(f"{start} {', '.join(items)}".rstrip())
        return "\n\n".join("\n".join(group) for group in groups if group)

    def _add_import(self, module: str, statement: ast.Import | ast.ImportFrom) -> None:
        if _is_own(statement):
            if isinstance(statement, ast.Import) or statement.level or statement.module in ("hf_mrc", "__future__"):
                raise _misshapen(module, statement)
            origin = _STAND_INS if str(statement.module).startswith(_STAYING) else str(statement.module)
            self.add(origin)
            for alias in statement.names:
                if alias.asname:
                    raise _misshapen(module, statement)
                if alias.name not in self.names[origin]:
                    raise JoiningError(
                        f"{module} imports {alias.name}, which {origin} does not define. Import names, not modules."
                    )
                self.names[module].add(alias.name)
            return
        for alias in statement.names:
            if alias.name == "*":
                raise _misshapen(module, statement)
            if isinstance(statement, ast.ImportFrom):
                self.libraries.add((f"from {statement.module} import", ast.unparse(alias), alias.asname or alias.name))
                self._bind(module, alias.asname or alias.name, f"{statement.module}.{alias.name}")
            else:
                meaning = alias.name if alias.asname else alias.name.partition(".")[0]
                self.libraries.add((f"import {ast.unparse(alias)}", "", alias.asname or meaning))
                self._bind(module, alias.asname or meaning, meaning)

    def _add_definitions(self, module: str, statement: ast.stmt) -> None:
        for node in ast.walk(statement):
            if isinstance(node, ast.Import | ast.ImportFrom) and _is_own(node):
                raise _misshapen(module, node)
        for name in _bound_names(statement):
            self._bind(module, name, f"{module}.{name}")

    def _bind(self, module: str, name: str, meaning: str) -> None:
        if name != "_" and self.meanings.setdefault(name, meaning) != meaning:
            raise JoiningError(
                f"`{name}` is {meaning} in {module}, and {self.meanings[name]} elsewhere. "
                "A checkpoint holds both in one file, so rename one."
            )
        self.names[module].add(name)


def _kept(pieces: list[_Piece], needed: set[str]) -> list[_Piece]:
    """A statement that defines nothing is there for what it does."""
    return [piece for piece in pieces if not piece.binds or piece.binds & needed]


def _is_for_type_checkers(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.If) and ast.unparse(statement.test) == "TYPE_CHECKING" and not statement.orelse


def _is_own(statement: ast.Import | ast.ImportFrom) -> bool:
    """Whether it cannot be copied as it stands."""
    if isinstance(statement, ast.Import):
        return any(alias.name.partition(".")[0] == "hf_mrc" for alias in statement.names)
    return statement.level > 0 or str(statement.module).partition(".")[0] in ("hf_mrc", "__future__")


def _misshapen(module: str, statement: ast.stmt) -> JoiningError:
    return JoiningError(
        f"{module}, line {statement.lineno}: `{ast.unparse(statement)}` cannot travel in a checkpoint. "
        "Write `from hf_mrc.x import Name`, at the top level."
    )


def _bound_names(node: ast.AST) -> Iterator[str]:
    """The names that a statement at the top level gives a value."""
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        yield node.name
    elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
        yield node.id
    elif isinstance(node, ast.alias):
        yield node.asname or node.name.partition(".")[0]
    elif not isinstance(node, ast.comprehension):
        for child in ast.iter_child_nodes(node):
            yield from _bound_names(child)
