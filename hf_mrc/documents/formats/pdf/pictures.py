"""The words that a PDF's page has only in pictures: it may be a scan, or show a screenshot."""

from dataclasses import dataclass, field
from functools import reduce

import pypdfium2

from hf_mrc.documents.formats import scans
from hf_mrc.documents.formats.layout.lines import PlacedWord
from hf_mrc.documents.formats.pdf.drawing import WHITE, Drawing, area, shared
from hf_mrc.documents.formats.pdf.glyphs import Box, Glyphs
from hf_mrc.documents.formats.scans.print_test import WIDTH, shows_print

_STAMP, _CAPTION = 60, 300  # Glyphs: on a scan, and beside it.
_LEAST_PICTURE, _MOST_PICTURES = 0.03, 6  # Of a page's area, and on one page.


@dataclass
class Scanned:
    """The numbers of the pages whose text is in pictures."""

    read: list[int] = field(default_factory=list)
    unread: list[int] = field(default_factory=list)
    illegible: list[int] = field(default_factory=list)  # Of those read.


def pictured_words(
    page: pypdfium2.PdfPage, number: int, glyphs: Glyphs | None, drawing: Drawing, scanned: Scanned
) -> list[PlacedWord]:
    """`glyphs` are those that are seen, or None if they are garbled."""
    if glyphs is None:
        return _scanned_words(page, number, scanned, page.get_bbox())
    if not (
        boxes := [page.get_bbox()] if _is_scan(page, glyphs, drawing) else _pictures_of_print(page, glyphs, drawing)
    ):
        return []
    drawing.switch(glyphs["owner"].tolist(), on=False)  # OCR need not read what is known.
    return _scanned_words(page, number, scanned, reduce(_around, boxes))


def _is_scan(page: pypdfium2.PdfPage, glyphs: Glyphs, drawing: Drawing) -> bool:
    """Pictures or outlines of letters, with no more text than a scanner's stamp or a caption."""
    if len(glyphs) > _CAPTION or glyphs["is_scanned"].any():
        return False
    bounds = page.get_bbox()
    pictures = [shared(one.box, bounds) for one in drawing.shapes if one.kind == "picture"]
    curves = sum(one.segments for one in drawing.shapes if one.segments > 8 and one.colour != WHITE)
    if not len(glyphs):
        return bool(pictures) or curves > 30
    large = sorted(pictures, key=area)[-20:]
    stamped = sum(any(area(shared(one, box)) > 0 for box in large) for one in glyphs["box"].tolist())
    return stamped < _STAMP and (sum(map(area, pictures)) > 0.4 * area(bounds) or curves > 5_000)


def _pictures_of_print(page: pypdfium2.PdfPage, glyphs: Glyphs, drawing: Drawing) -> list[Box]:
    """Those that are large enough to be read, and have none of the page's own text on them."""
    bounds, found = page.get_bbox(), []
    middles = (glyphs["box"][:, :2] + glyphs["box"][:, 2:]) / 2
    boxes = (shared(one.box, bounds) for one in drawing.shapes if one.kind == "picture")
    for box in sorted((box for box in boxes if area(box) > _LEAST_PICTURE * area(bounds)), key=area)[-_MOST_PICTURES:]:
        if ((middles > box[:2]) & (middles < box[2:])).all(axis=1).sum() < 5:
            scale = min(WIDTH / (box[2] - box[0]), 4 * WIDTH / (box[3] - box[1]))
            if shows_print(_rendered(page, box, scale, grayscale=True).to_numpy()):
                found.append(box)
    return found


def _around(one: Box, other: Box) -> Box:
    return min(one[0], other[0]), min(one[1], other[1]), max(one[2], other[2]), max(one[3], other[3])


def _rendered(page: pypdfium2.PdfPage, box: Box, scale: float, grayscale: bool = False) -> pypdfium2.PdfBitmap:
    """A part of the page, as it is before the page is turned."""
    (left, bottom, right, top), rotation = page.get_bbox(), page.get_rotation()
    page.set_rotation(0)
    margins = box[0] - left, box[1] - bottom, right - box[2], top - box[3]
    bitmap = page.render(scale, crop=margins, may_draw_forms=False, grayscale=grayscale)
    page.set_rotation(rotation)
    return bitmap


def _scanned_words(page: pypdfium2.PdfPage, number: int, scanned: Scanned, box: Box) -> list[PlacedWord]:
    if not scans.can_read_scans() or len(scanned.read) == scans.MOST_SCANNED_PAGES:
        scanned.unread.append(number)
        return []
    from hf_mrc.documents.formats.scans.ocr import PIXELS, picture_words

    left, bottom, right, top = box
    scale = min((PIXELS / area(page.get_bbox())) ** 0.5, 8_000 / max(right - left, top - bottom))
    words, is_legible = picture_words(_rendered(page, box, scale).to_pil().convert("RGB"))
    for word in words:
        word.left, word.right = left + word.left / scale, left + word.right / scale
        word.baseline, word.size = bottom + word.baseline / scale, word.size / scale
    scanned.read.append(number)
    if not is_legible:
        scanned.illegible.append(number)
    return words
