"""What Office's formats have in common: text in shapes, their tables, charts, diagrams and embedded files."""

import re
from collections.abc import Iterator
from contextlib import suppress
from decimal import ROUND_HALF_UP, Decimal

from hf_mrc.documents.document import Block
from hf_mrc.documents.formats.common.grid import Cell, table_blocks
from hf_mrc.documents.formats.common.numbering import Level, Numbers, whole_number
from hf_mrc.documents.formats.common.runs import LOWERED, RAISED, Runs
from hf_mrc.documents.formats.common.symbols import in_font
from hf_mrc.documents.formats.office.equations import equation_text
from hf_mrc.documents.formats.office.package import Element, Package, attribute, find, nearest
from hf_mrc.files.tables.number_formats import shown_number

_KINDS = {"alphaLc": "a", "alphaUc": "A", "romanLc": "i", "romanUc": "I"}
_FORMULAS = ("Equation", "MathType")


def text_blocks(body: Element | None, level: int = 0) -> Iterator[Block]:
    """A shape's paragraphs."""
    numbers, runs = Numbers(), Runs()
    for _, paragraph in nearest(body, "p"):
        for name, run in nearest(paragraph, "r", "fld", "br", "oMath"):
            text = "\n" if name == "br" else equation_text(run) if name == "oMath" else run.findtext("{*}t") or ""
            style = find(run, "rPr")
            font = attribute(
                find(style, "sym" if any("\uf020" <= one <= "\uf0ff" for one in text) else "latin"), "typeface"
            )
            height = float((attribute(style, "baseline") or "0").rstrip("%"))
            is_hidden = attribute(style, "strike") not in (None, "noStrike") or run.get("type") == "slidenum"
            runs.add(in_font(text, font or ""), RAISED if height > 0 else LOWERED if height else 0, is_hidden)
        if not (text := runs.take().strip()):
            continue
        depth, counted = whole_number(attribute(find(paragraph, "pPr"), "lvl"), 0), find(paragraph, "pPr", "buAutoNum")
        if counted is not None and depth < 9:
            kind, start = _KINDS.get(counted.get("type", "")[:7], "1"), whole_number(counted.get("startAt"), 1)
            text = numbers.label((kind, start), {depth: Level(f"%{depth + 1}.", kind, start)}, depth) + text
        elif not depth:
            numbers = Numbers()
        yield Block(text, level, tight=not level)


def graphic_blocks(package: Package, part: str, name: str, element: Element) -> Iterator[Block]:
    """`name` is the element's tag: a table, or a link from `part` to a chart, a diagram, a picture or a file."""
    if name == "tbl":
        yield from table_blocks(list(_cells(row)) for row in element.iterchildren("{*}tr"))
    elif not (target := package.take(part, attribute(element, {"relIds": "dm", "blip": "embed"}.get(name, "id")))):
        return
    elif name in ("blip", "imagedata"):
        yield from package.picture_blocks(target)
    elif name == "chart":
        yield from _chart(package.tree(target))
    elif name == "relIds":
        yield from text_blocks(find(package.tree(target), "ptLst"))
    elif (attribute(element, "ProgID") or attribute(element, "progId") or "").startswith(_FORMULAS):
        package.unread["its equations of an old kind"] = None
    else:
        yield from package.inner_blocks(target)


def _cells(row: Element) -> Iterator[Cell]:
    for cell in row.iterchildren("{*}tc"):
        if not {cell.get("hMerge"), cell.get("vMerge")} & {"1", "true"}:
            spans = (whole_number(cell.get(key), 1) for key in ("gridSpan", "rowSpan"))
            yield Cell(list(text_blocks(cell)), next(spans), next(spans))


def _chart(chart: Element) -> Iterator[Block]:
    """Its title, and a row for each category, from the values that were saved with it."""
    yield from text_blocks(find(chart, "chart", "title"))
    rows: dict[tuple[str | None, str], dict[int, str]] = {}
    names = []
    for column, series in enumerate(chart.iter("{*}ser")):
        names.append(" ".join(_points(find(series, "tx")).values()) or series.findtext("{*}tx/{*}v") or "")
        labels = _points(find(series, "cat")) or _points(find(series, "xVal"))
        for at, value in (_points(find(series, "val")) or _points(find(series, "yVal"))).items():
            rows.setdefault((at, labels.get(at, "")), {})[column] = value
    if rows:
        yield Block("\t".join(["Chart", *names]), tight=True)
    for (_, label), values in rows.items():
        yield Block("\t".join([label, *(values.get(at, "") for at in range(max(values) + 1))]), tight=True)


def _points(source: Element | None) -> dict[str | None, str]:
    from openpyxl.styles.numbers import is_date_format
    from openpyxl.utils.datetime import from_excel

    points: dict[str | None, str] = {}
    code = None if source is None else source.findtext(".//{*}formatCode")
    for _, point in nearest(source, "pt"):
        text = point.findtext("{*}v") or ""
        with suppress(ValueError, OverflowError):
            if code and is_date_format(code):
                text = str(from_excel(float(text))).removesuffix(" 00:00:00")
            elif code:
                text = rounded(float(text), code) or f"{float(text):.15g}"
        points.setdefault(point.get("idx"), text)
    return points


def rounded(value: float, code: str) -> str | None:
    """A number with no more decimals than its format shows. None where the format is not understood."""
    marks = re.sub(r'"[^"]*"|\[[^]]*]|[\\_*].', "", code).partition(";")[0]
    decimals = len("".join(re.findall(r"\.([0#?]+)", marks))) + 2 * marks.count("%")
    with suppress(ArithmeticError):
        return shown_number(float(Decimal(f"{value:.15g}").quantize(Decimal(10) ** -decimals, ROUND_HALF_UP)), code)
    return None
