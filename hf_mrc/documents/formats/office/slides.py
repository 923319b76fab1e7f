"""A PowerPoint presentation: each slide that is shown, from the top down, and then its speaker's notes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, groupby
from typing import IO

from hf_mrc.documents.document import Block, Document, assembled, joined
from hf_mrc.documents.formats.office.drawing import graphic_blocks, text_blocks
from hf_mrc.documents.formats.office.package import Element, Package, attribute, find, nearest
from hf_mrc.documents.formats.origin import Origin
from hf_mrc.files.streams import parsing

_ON, _OFF = {"1", "true"}, {"0", "false"}
_BAND = 180_000  # Half a centimetre. Shapes whose tops are nearer stand side by side.
Box = tuple[int, int, int, int]  # Left, top, width and height.
_DIGIT = re.compile(r"\d")


@dataclass
class _Shape:
    is_title: bool
    band: int
    left: int
    right: int
    blocks: list[Block]

    def is_in_line(self, other: "_Shape") -> bool:
        return self.left < other.right and other.left < self.right


def read_pptx(stream: IO[bytes], origin: Origin) -> Document:
    with parsing(origin.path, "a presentation"):
        return joined(_slides(Package(stream, origin)), origin.path)


def _slides(package: Package) -> Iterator[tuple[str, Document]]:
    main = package.main()
    show = package.tree(main)
    width, height = (int(attribute(find(show, "sldSz"), side) or 2**40) for side in ("cx", "cy"))
    layouts: dict[str, dict[str | None, Box | None]] = {}
    for number, (_, entry) in enumerate(nearest(find(show, "sldIdLst"), "sldId"), start=1):
        if not (part := package.take(main, attribute(entry, "id"))):
            package.unread["the slide itself"] = None
        elif (slide := package.tree(part)).get("show") in _OFF:
            continue
        blocks: list[Block] = []
        if part:
            boxes: dict[str | None, Box | None] = {}
            for name in package.linked(part, "slideLayout"):
                if name not in layouts:
                    shapes = package.tree(name).iter("{*}sp")
                    layouts[name] = {_role(shape, "idx"): _box(shape) for shape in shapes if _role(shape, "idx")}
                boxes = layouts[name]
            blocks += _shapes(package, part, find(slide, "cSld", "spTree"), boxes, (width, height))
            for notes in map(package.tree, package.linked(part, "notesSlide")):
                said = (shape for shape in notes.iter("{*}sp") if _role(shape) == "body")
                blocks += (Block(block.text) for shape in said for block in text_blocks(shape))
        document = assembled(blocks, package.origin.path)
        document.unread, package.unread = "; ".join(package.unread), {}
        yield f"slide {number}", document


def _shapes(
    package: Package,
    part: str,
    group: Element | None,
    boxes: dict[str | None, Box | None],
    size: tuple[int, int] | None,
) -> Iterator[Block]:
    """`boxes` are the layout's, for placeholders. `size` is the slide's. A group has its own scale."""
    placed = []
    for name, shape in nearest(group, "sp", "grpSp", "graphicFrame", "pic"):
        box = _box(shape) or boxes.get(_role(shape, "idx"))
        left, top, width, height = box or (0, 0, 0, 0)
        is_outside = size and (left + width < 0 or top + height < 0 or left > size[0] or top > size[1])
        if is_outside or attribute(shape.find("*/{*}cNvPr"), "hidden") in _ON:
            continue
        is_title = _role(shape) in ("title", "ctrTitle")
        if name == "grpSp":
            blocks = list(_shapes(package, part, shape, boxes, None))
        elif name == "sp":
            blocks = list(text_blocks(find(shape, "txBody"), int(is_title)))
        else:
            graphics = nearest(shape, "tbl", "chart", "relIds", "oleObj", "blip")
            blocks = [block for graphic in graphics for block in graphic_blocks(package, part, *graphic)]
        if blocks:
            placed.append(_Shape(is_title, round(top / _BAND), left, left + width, blocks))
    for one in _in_order(placed):
        yield from one.blocks


def _in_order(shapes: list[_Shape]) -> Iterator[_Shape]:
    """The title, and then row by row. Cards side by side, each a heading above its text, are read one at a time."""
    yield from (one for one in shapes if one.is_title)
    rest = sorted((one for one in shapes if not one.is_title), key=lambda one: (one.band, one.left))
    grids: list[list[list[_Shape]]] = []
    for row in (list(row) for _, row in groupby(rest, key=lambda one: one.band)):
        if grids and len(above := grids[-1][-1]) == len(row) and all(map(_Shape.is_in_line, above, row)):
            grids[-1].append(row)
        else:
            grids.append([row])
    for grid in grids:
        yield from chain.from_iterable(zip(*grid, strict=True) if _are_cards(grid) else grid)


def _are_cards(grid: list[list[_Shape]]) -> bool:
    """They are a table's rows if there are more rows than columns, or the first column has labels for the second."""
    if not 1 < len(grid) <= len(grid[0]):
        return False
    pairs = [(row[0].blocks[0].text, row[1].blocks[0].text) for row in grid]
    return not all(label.endswith(":") or (_DIGIT.search(value) and not _DIGIT.search(label)) for label, value in pairs)


def _role(shape: Element, key: str = "type") -> str | None:
    return attribute(shape.find("*/{*}nvPr/{*}ph"), key)


def _box(shape: Element) -> Box | None:
    frame = next(
        iter([*shape.iterfind("{*}xfrm"), *shape.iterfind("{*}spPr/{*}xfrm"), *shape.iterfind("{*}grpSpPr/{*}xfrm")]),
        None,
    )
    corner, size = find(frame, "off"), find(frame, "ext")
    if corner is None or size is None:
        return None
    return (
        int(float(corner.get("x"))),
        int(float(corner.get("y"))),
        int(float(size.get("cx"))),
        int(float(size.get("cy"))),
    )
