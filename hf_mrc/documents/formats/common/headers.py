"""Repeats the header of a table that is longer than a passage, so that each passage names its columns."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby
from statistics import mode

from hf_mrc.documents.document import Block
from hf_mrc.documents.passages import LONGEST_PASSAGE

ROOM = LONGEST_PASSAGE - 120  # A short paragraph may join the passage.
# What names no column: a figure other than a year, a date or a time, an address, a box, or a sentence or a label.
_VALUE = re.compile(r"^(?!(?:19|20)\d\d$)\W*\d|\d[.,/:-]\d|[@☐☒]|\w{5}[.:]$")


def with_headers(blocks: Iterable[Block]) -> Iterator[Block]:
    for is_table, group in groupby(blocks, key=lambda one: one.tight and "\t" in one.text):
        yield from (_with_header if is_table else iter)(group)


def _with_header(blocks: Iterable[Block]) -> Iterator[Block]:
    """The header is the first row of the usual width. Two columns are labels and their values, which need none."""
    table = list(blocks)
    if sum(len(block.text) + 1 for block in table) <= LONGEST_PASSAGE:
        yield from table
        return
    rows = [replace(block, text=line) for block in table for line in block.text.split("\n")]
    widths = [row.text.count("\t") + 1 for row in rows]
    first, last = widths.index(width := mode(widths)), len(rows) - widths[::-1].index(width)
    header = rows[first].text
    body = [row.text.split("\t") for row, count in zip(rows, widths, strict=True) if count == width][1:]
    if width < 3 or len(body) < 0.6 * (last - first) or not _is_header(header, body):
        yield from table
        return
    yield from rows[:first]
    part, size = list[Block](), 0
    for row in (row for row in rows[first + 1 : last] if row.text != header):
        if part and (size + len(row.text) > ROOM - len(header) or row.page != part[0].page):
            yield Block("\n".join([header, *(one.text for one in part)]), page=part[0].page)
            part, size = [], 0
        part.append(row)
        size += len(row.text) + 1
    yield Block("\n".join([header, *(one.text for one in part)]), page=rows[last - 1].page)
    yield from rows[last:]


def _is_header(line: str, body: list[list[str]]) -> bool:
    """Names above a column of figures, or else a full row of words."""
    names = line.split("\t")
    if len(line) > ROOM / 3 or not all(names[1:]) or any(map(_VALUE.search, names)):
        return False
    has_figures = any(2 * sum(map(bool, map(_VALUE.search, column))) > len(body) for column in zip(*body, strict=True))
    return has_figures or (bool(names[0]) and not any(map(str.isdigit, line)))
