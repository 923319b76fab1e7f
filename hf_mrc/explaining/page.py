"""The parts of the page. It has no script and loads nothing, and all text goes through `escape`."""

from collections.abc import Iterable, Sequence
from html import escape

import numpy as np

_STYLE = """
body { font: 15px/1.6 system-ui, sans-serif; color: #1b1f24; background: #fff; max-width: 62rem; margin: 1rem auto;
       padding: 0 1rem }
h1 { font-size: 1.4rem; margin: 0 0 .6rem; overflow-wrap: anywhere }
h2 { font-size: 1.05rem; margin: 1.3rem 0 0 }
p { margin: .2rem 0 }
.note { color: #57606a; font-size: .88rem }
.text { white-space: pre-wrap; overflow-wrap: anywhere; max-height: 18rem; overflow: auto; padding: .4rem .7rem;
        border: 1px solid #d0d7de; border-radius: 6px }
.text span { border-radius: 3px }
mark { background: #ffe066; font-weight: 600; border-radius: 3px }
.wide { overflow-x: auto }
table { border-collapse: collapse }
.list td, .list th { padding: .1rem 1.2rem .1rem 0; text-align: left; border-bottom: 1px solid #d0d7de }
.map th { font-weight: 400; font-size: .82rem; line-height: 1.2; text-align: right; padding: 0 .4rem 0 0 }
.map thead th { vertical-align: bottom; padding: 0 0 .3rem; text-align: center }
.map thead span { writing-mode: vertical-rl; transform: rotate(180deg); white-space: nowrap }
.map td { min-width: 1.15rem; height: 1.15rem; padding: 0; border: 1px solid #eaeef2 }
"""
_LONGEST_LABEL = 24
_FAINTEST = 0.01


def document(title: str, parts: Iterable[str]) -> str:
    return (
        '<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
        """<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">\n"""
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>{escape(title)}</title>\n<style>{_STYLE}</style>\n</head>\n<body>\n"
        f'<h1 dir="auto">{escape(title)}</h1>\n{"".join(parts)}</body>\n</html>\n'
    )


def section(title: str, note: str, body: str) -> str:
    return f'<h2>{escape(title)}</h2>\n<p class="note">{escape(note)}</p>\n{body}\n'


def marked(text: str, start: int, end: int) -> str:
    answer = f"<mark>{escape(text[start:end])}</mark>" if start < end else ""
    return f'<p class="text" dir="auto">{escape(text[:start])}{answer}{escape(text[end:])}</p>\n'


def shaded(text: str, offsets: np.ndarray, values: np.ndarray, lowest: float = 0.0) -> str:
    """The words at `offsets`, from white at `lowest` to the darkest at the highest value."""
    strengths = (values - lowest) / max(values.max() - lowest, 1e-30)
    parts, done = [], int(offsets[0, 0])
    for (start, end), value, strength in zip(offsets.tolist(), values, strengths, strict=True):
        word = escape(text[start:end])
        parts += [
            escape(text[done:start]),
            f"<span {_shade(value, strength)}>{word}</span>" if strength >= _FAINTEST else word,
        ]
        done = end
    return f'<p class="text" dir="auto">{"".join(parts)}</p>'


def heat_map(rows: Sequence[str], columns: Sequence[str], values: np.ndarray, chosen: np.ndarray) -> str:
    """The `chosen` columns' labels are marked."""
    labels = (f"<mark>{_label(word)}</mark>" if on else _label(word) for word, on in zip(columns, chosen, strict=True))
    head = "".join(f"<th><span>{label}</span></th>" for label in labels)
    top = max(values.max(), 1e-30)
    body = "\n".join(
        f"<tr><th>{_label(word)}</th>{''.join(f'<td {_shade(value, value / top)}></td>' for value in row)}</tr>"
        for word, row in zip(rows, values, strict=True)
    )
    return f'<div class="wide"><table class="map"><thead><tr><th></th>{head}</tr></thead>\n{body}</table></div>'


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [_row("th", header), *(_row("td", row) for row in rows)]
    return f'<div class="wide"><table class="list">{"".join(lines)}</table></div>'


def _row(tag: str, cells: Sequence[str]) -> str:
    return f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in cells)}</tr>\n"


def _label(word: str) -> str:
    return escape(word if len(word) <= _LONGEST_LABEL else word[: _LONGEST_LABEL - 1] + "…")


def _shade(value: float, strength: float) -> str:
    return f'title="{value:.3f}" style="background:rgba(31,136,255,{0.75 * strength:.2f})"'
