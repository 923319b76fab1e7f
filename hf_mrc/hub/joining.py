"""Joins some of the package's modules into one file, which can travel without it.

The modules are found by following imports. They come to share one namespace, so each must import from the package
only as `from hf_mrc.x import Name` at its top level, and no two may use one name differently.
"""

import ast
import builtins
import sys
from collections.abc import Iterator
from pathlib import Path

SOURCE_ROOT = Path(__file__).parents[2]
# What is imported from these comes from the stand-ins.
_STAYING = ("hf_mrc.engines.cpu_engine", "hf_mrc.engines.weight_cache", "hf_mrc.reranking", "hf_mrc.answering.loading")
_STAND_INS = "hf_mrc.hub.stand_ins"


class JoiningError(RuntimeError):
    """A module of the package is written in a way that cannot travel in a checkpoint."""


def joined(root: Path, modules: list[str]) -> str:
    """The libraries' imports, then the modules under `root`, each after those that it imports from."""
    joiner = _Joiner(root)
    for module in modules:
        joiner.add(module)
    return "\n\n\n".join([joiner.imports(), *joiner.bodies.values()])


class _Joiner:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.bodies: dict[str, str] = {}
        self.meanings = dict.fromkeys(dir(builtins), "Python's built-in")
        self.names: dict[str, set[str]] = {}  # All that each module has at its top level.
        self.libraries: dict[str, set[str]] = {}  # Such as "from os import" with "path", or "import os" with nothing.

    def add(self, module: str) -> None:
        if module in self.names:
            if module not in self.bodies:
                raise JoiningError(f"{module} is part of a cycle of imports.")
            return
        self.names[module] = set()
        path = self.root.joinpath(*module.split("."))
        source = (path / "__init__.py" if path.is_dir() else path.with_suffix(".py")).read_text(encoding="utf-8")
        tree, lines = ast.parse(source), dict(enumerate(source.split("\n"), 1))
        about = ast.get_docstring(tree)
        for statement in tree.body:
            if isinstance(statement, ast.Import | ast.ImportFrom):
                self._add_import(module, statement)
            elif not _is_for_type_checkers(statement) and not (about is not None and statement is tree.body[0]):
                self._add_definitions(module, statement)
                continue
            for number in range(statement.lineno, (statement.end_lineno or 0) + 1):
                del lines[number]
        heading = [f"# {f' {module} ':=^118}", *(f"# {line}".rstrip() for line in (about or "").splitlines())]
        self.bodies[module] = "\n".join([*heading, "", "\n".join(lines.values()).strip()])

    def imports(self) -> str:
        """Python's own modules first."""
        groups: tuple[list[str], list[str]] = ([], [])
        for start, names in sorted(self.libraries.items(), key=lambda pair: (bool(pair[1]), pair[0])):
            is_other = start.split()[1].partition(".")[0] not in sys.stdlib_module_names
            groups[is_other].append(f"{start} {', '.join(sorted(names))}".rstrip())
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
                self.libraries.setdefault(f"from {statement.module} import", set()).add(ast.unparse(alias))
                self._bind(module, alias.asname or alias.name, f"{statement.module}.{alias.name}")
            else:
                self.libraries[f"import {ast.unparse(alias)}"] = set()
                meaning = alias.name if alias.asname else alias.name.partition(".")[0]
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
