"""The value of a cell, on its way in or out."""

import math
import re
from collections.abc import Mapping
from typing import Any

_NEGATIVE = re.compile(r"-[0-9]+([.,][0-9]+)*")
_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+@-])")


def plain(value: object) -> Any:
    """Python's own values for those of NumPy and pandas."""
    if type(value) is str:
        return value
    if isinstance(value, Mapping):
        return {key: part.tolist() if hasattr(part, "tolist") else part for key, part in value.items()}
    value = value.tolist() if hasattr(value, "tolist") else value
    return None if isinstance(value, float) and math.isnan(value) else value


def guarded(text: str) -> str:
    """For CSV. A leading apostrophe is how a spreadsheet marks text that it must not run."""
    return "'" + text if _FORMULA.match(text) and not _NEGATIVE.fullmatch(text) else text


def unguarded(cell: Any) -> Any:
    return cell.removeprefix("'") if isinstance(cell, str) and _FORMULA.match(cell) else cell
