"""The parts of the page, each a macro of page.html.jinja. What one returns may be passed to another as markup."""

from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

import numpy as np
from jinja2 import StrictUndefined, Template
from jinja2.environment import TemplateModule


@cache
def _macros() -> TemplateModule:
    source = Path(__file__).with_name("page.html.jinja").read_text(encoding="utf-8")
    return Template(source, autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=StrictUndefined).module


def _fill(macro: str, *values: object) -> str:
    return getattr(_macros(), macro)(*values)


def document(title: str, parts: Iterable[str]) -> str:
    return str(_fill("document", title, parts))


def section(title: str, note: str, body: str) -> str:
    return _fill("section", title, note, body)


def marked(text: str, start: int, end: int) -> str:
    return _fill("marked", text[:start], text[start:end], text[end:])


def shaded(text: str, offsets: np.ndarray, values: np.ndarray, lowest: float = 0.0) -> str:
    """The words at `offsets`, from white at `lowest` to the darkest at the highest value."""
    strengths = (values - lowest) / max(values.max() - lowest, 1e-30)
    starts, ends = offsets.T.tolist()
    gaps = ["", *(text[end:start] for end, start in zip(ends, starts[1:], strict=False))]
    words = [text[start:end] for start, end in zip(starts, ends, strict=True)]
    return _fill("shaded", zip(gaps, words, values, strengths, strict=True))


def heat_map(rows: Sequence[str], columns: Sequence[str], values: np.ndarray, chosen: np.ndarray) -> str:
    """The `chosen` columns' labels are marked."""
    top = max(values.max(), 1e-30)
    return _fill("heat_map", zip(columns, chosen, strict=True), zip(rows, values, strict=True), top)


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return _fill("table", header, rows)
