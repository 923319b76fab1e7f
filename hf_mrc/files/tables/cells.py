"""The value of a cell, on its way in or out."""

import datetime
import math
import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

UNCALCULATED = object()  # A workbook's formula that no spreadsheet has run.
SHEET_ROWS, SHEET_COLUMNS = 1_048_575, 16_384  # Excel's limits, without the header's row.
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_ESCAPE = re.compile("_x([0-9A-Fa-f]{4})_")
_NEGATIVE = re.compile(r"-[$€£¥]?[0-9]+([.,][0-9]+)*(\s?[%$€£])?")
_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+@-])")


def plain(value: object) -> Any:
    """Python's own values for those of NumPy and pandas."""
    if type(value) is str:
        return value
    if isinstance(value, Mapping):
        return {key: part.tolist() if hasattr(part, "tolist") else part for key, part in value.items()}
    value = value.tolist() if hasattr(value, "tolist") else value
    return None if isinstance(value, float) and math.isnan(value) else value


def spelled(value: object, point: str = ".", fewest_decimals: int = 0) -> str:
    """A date as 2024-05-01, and a number without an exponent, with `point` as its decimal mark."""
    if isinstance(value, datetime.datetime) and value.time() == datetime.time() and not value.tzinfo:
        value = value.date()  # A workbook has one type for both.
    if isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e300:
        whole, _, decimals = f"{Decimal(str(value)):f}".partition(".")
        decimals = decimals.rstrip("0").ljust(fewest_decimals, "0")
        return whole + point + decimals if decimals else whole
    return "" if value is None else str(value)


def joined(items: list[str]) -> str:
    """A list in one cell. A line break would part an item in two when the cell is read."""
    return "; ".join(" ".join(item.splitlines()) for item in items)


def guarded(text: str) -> str:
    """For CSV. A leading apostrophe is how a spreadsheet marks text that it must not run."""
    return "'" + text if _FORMULA.match(text) and not _NEGATIVE.fullmatch(text) else text


def unguarded(cell: Any) -> Any:
    return cell.removeprefix("'") if isinstance(cell, str) and _FORMULA.match(cell) else cell


def escaped(text: str) -> str:
    """As xlsx stores what XML cannot hold."""
    return _NOT_IN_XML.sub(lambda found: f"_x{ord(found[0]):04X}_", text)


def unescaped(text: str) -> str:
    if "_x" not in text:
        return text
    text = _ESCAPE.sub(lambda found: chr(int(found[1], 16)), text)
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")  # Joins the halves of an emoji.
