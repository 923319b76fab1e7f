"""The lists and offsets that a table holds as text."""

import ast
import json
import re
from contextlib import suppress
from typing import Any

from hf_mrc.data.schema import UNKNOWN_START
from hf_mrc.errors import InputError
from hf_mrc.files import limits

_QUOTED = re.compile(r"""('(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")(\s+(?=['"]))?""")
_LONGEST_LITERAL = 100_000


def literal(cell: object, where: str) -> Any:
    """The list or dict that a cell holds as JSON or as pandas prints it, or else the cell."""
    if not isinstance(cell, str):
        return cell
    limits.check_values(cell, f"A cell{where}")
    if not re.match(r"""\s*(\[\s*[\]{"']|\{\s*["'])""", cell):
        return cell
    with suppress(ValueError, RecursionError):
        return json.loads(cell)
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        if len(cell) <= _LONGEST_LITERAL:
            return ast.literal_eval(_WithoutArrays().visit(ast.parse(_with_commas(cell.strip()), mode="eval")))
    return cell


def _with_commas(literal: str) -> str:
    """NumPy prints a list of texts without commas, and Python would join those into one."""
    return _QUOTED.sub(lambda match: match[1] + ("," if match[2] else ""), literal)


class _WithoutArrays(ast.NodeTransformer):
    """Turns `array([0], dtype=int32)` into `[0]`."""

    def visit_Call(self, node: ast.Call) -> ast.expr:
        return self.visit(node.args[0]) if ast.unparse(node.func) == "array" and node.args else node


def to_offset(start: object, where: str) -> int:
    """Exports also write 14 as 14.0, "14" or 1.4E+01, and a missing offset as NA or NaN."""
    if type(start) is int and 0 <= start < 10**9:
        return start
    if str(start).strip().lower() in ("", "none", "null", "na", "n/a", "nan"):
        return UNKNOWN_START
    if isinstance(start, str) and re.fullmatch(r"\s*[0-9]([.,][0-9]+)?[eE]\+?0*[0-8]\s*", start):
        start = float(start.replace(",", "."))
    if not (match := re.fullmatch(r"(-?[0-9]{1,9})([.,]0{0,2}|\.0*)?", str(start).strip())):
        raise InputError(f"An answer_start{where} is {start!r}, not a character offset.")
    return int(match[1])
