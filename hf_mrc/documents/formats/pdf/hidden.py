"""Leaves out the glyphs that a person does not see, or sees struck out.

What may be hidden is found from boxes and colours. It is hidden if the page looks the same without it.
"""

import math
from collections.abc import Iterable
from typing import Literal

import numpy as np
import pypdfium2
from pypdfium2 import raw

from hf_mrc.documents.formats.pdf.drawing import WHITE, Drawing, Ink, Shape, area, shared
from hf_mrc.documents.formats.pdf.glyphs import Box, Frame, Glyph, page_glyphs

Doubt = Literal["", "scanned", "invisible", "covered", "faint", "cut"]
_GRID = 500  # Cells along a page's longer side.
_ALIKE = 48  # Levels of 255, between a text's colour and what is behind it.
_SEEN = 10  # Levels, between two pixels.
_SCALE, _MOST_PIXELS = 2, 4_000_000
_LEAST_SIZE = 1.0  # Points.
_THICKEST_RULE = 3.0


def seen_glyphs(
    page: pypdfium2.PdfPage, text: pypdfium2.PdfTextPage, glyphs: list[Glyph], drawing: Drawing
) -> list[Glyph]:
    bounds = page.get_bbox()
    glyphs = [one for one in glyphs if _is_on_page(one, bounds)]
    if not glyphs:
        return []
    doubts = _doubts(glyphs, drawing, bounds)
    covered = {id(one.owner) for one, doubt in zip(glyphs, doubts, strict=True) if doubt == "covered"}
    rounds: list[list[Glyph]] = [[], []]
    for one, doubt in zip(glyphs, doubts, strict=True):
        one.is_scanned = doubt == "scanned"
        if doubt not in ("scanned", "invisible") and (doubt or id(one.owner) in covered):
            rounds[id(one.owner) not in covered].append(one)
    unseen = {one.index for one, doubt in zip(glyphs, doubts, strict=True) if doubt == "invisible"}
    if any(rounds):
        # PDFium gives no glyphs for an exact copy of a text, which would stand in for it.
        used = {bytes(one.owner.handle) for one in glyphs}
        copies = [ink.handle for address, ink in drawing.inks.items() if address not in used]
        unseen |= _unseen(page, text, list(filter(None, rounds)), copies)
    unseen -= _in_seen_words(glyphs, doubts, unseen)
    if not unseen:
        return glyphs
    seen = _without(glyphs, {at for at, one in enumerate(glyphs) if one.index in unseen})
    if found := _replacements(page, glyphs, unseen):
        seen += [one for one, doubt in zip(found, _doubts(found, drawing, bounds), strict=True) if doubt in ("", "cut")]
    return sorted(seen, key=lambda one: one.index)


def _doubts(glyphs: list[Glyph], drawing: Drawing, bounds: Box) -> list[Doubt]:
    inks = [drawing.inks[bytes(one.owner.handle)] for one in glyphs]
    tops = _top_shapes(glyphs, drawing.shapes, bounds)
    layer = _scanned_layer(inks, tops, bounds, bool(drawing.shapes))
    return ["scanned" if at in layer else _doubt(*pair) for at, pair in enumerate(zip(inks, tops, strict=True))]


def _doubt(ink: Ink, top: Shape | None) -> Doubt:
    if ink.is_invisible:
        return "invisible"
    if top and top.depth > ink.depth:
        return "covered"
    return "faint" if _is_faint(ink, top) else "cut" if ink.may_be_cut else ""


def _in_seen_words(glyphs: list[Glyph], doubts: list[Doubt], unseen: set[int]) -> set[int]:
    """A cell's edge may cut a word or a number, which stays whole."""
    words: list[list[int]] = []
    for at, (one, doubt) in enumerate(zip(glyphs, doubts, strict=True)):
        if doubt == "cut":
            if one.space or not words or words[-1][-1] != glyphs[at - 1].index:
                words.append([])
            words[-1].append(one.index)
    return {index for word in words if not unseen.issuperset(word) for index in word}


def _replacements(page: pypdfium2.PdfPage, glyphs: list[Glyph], unseen: set[int]) -> list[Glyph]:
    """PDFium drops a character that is drawn where its like was, as the 0 is when 250 is written over 100."""
    owners = [one.owner.handle for one in glyphs if one.index in unseen]
    switch(owners, on=False)
    again = page_glyphs(page.get_textpage())
    switch(owners, on=True)
    known, found, index = {(bytes(one.owner.handle), one.x, one.y): one.index for one in glyphs}, [], -1
    bounds = page.get_bbox()
    for one in again:
        if (key := (bytes(one.owner.handle), one.x, one.y)) in known:
            index = known[key]
        elif _is_on_page(one, bounds):
            one.index = index
            found.append(one)
    return found


def _without(glyphs: list[Glyph], hidden: set[int]) -> list[Glyph]:
    for at in sorted(hidden - {len(glyphs) - 1}):
        one, following = glyphs[at : at + 2]
        following.space = following.space or one.space
        if (step := math.dist((one.x, one.y), (following.x, following.y))) < 2 * one.owner.size:
            following.skipped += one.skipped + step
    return [one for at, one in enumerate(glyphs) if at not in hidden]


def _is_on_page(glyph: Glyph, bounds: Box) -> bool:
    x, y = (glyph.box[0] + glyph.box[2]) / 2, (glyph.box[1] + glyph.box[3]) / 2
    return bounds[0] <= x <= bounds[2] and bounds[1] <= y <= bounds[3] and glyph.owner.size >= _LEAST_SIZE


def _top_shapes(glyphs: list[Glyph], shapes: list[Shape], bounds: Box) -> list[Shape | None]:
    """The last that is drawn where each glyph's middle is, lines aside."""
    scale, corner = _GRID / max(bounds[2] - bounds[0], bounds[3] - bounds[1], 1), np.tile(bounds[:2], 2)
    solid = [
        one
        for one in shapes
        if (one.kind != "stroke" and _thickness(one.box) > _THICKEST_RULE)
        or (one.segments == 2 and _thickness(one.box) > 8)
    ]
    if not solid:
        return [None] * len(glyphs)
    grid = np.zeros((_GRID + 1, _GRID + 1), np.int32)
    cells = np.nan_to_num((np.array([one.box for one in solid]) - corner) * scale).clip(0, _GRID).astype(int)
    for at, (left, bottom, right, top) in enumerate(cells.tolist(), 1):
        grid[left : right + 1, bottom : top + 1] = at
    boxes = (np.array([one.box for one in glyphs]) - corner) * scale
    x, y = ((boxes[:, :2] + boxes[:, 2:]) / 2).clip(0, _GRID).astype(int).T
    return [solid[at - 1] if at else None for at in grid[x, y].tolist()]


def _thickness(box: Box) -> float:
    return min(box[2] - box[0], box[3] - box[1])


def _scanned_layer(inks: list[Ink], tops: list[Shape | None], bounds: Box, has_shapes: bool) -> set[int]:
    """The glyphs that OCR put on or under a picture of them. They are most of the text that the picture has."""
    layer, shown = set(), 0
    is_all_invisible = has_shapes and all(ink.is_invisible for ink in inks)  # Also over letters drawn as outlines.
    for at, (ink, top) in enumerate(zip(inks, tops, strict=True)):
        if top and top.kind == "picture":
            if ink.is_invisible or (top.depth > ink.depth and area(shared(top.box, bounds)) > area(bounds) / 2):
                layer.add(at)
            else:
                shown += 1
        elif is_all_invisible and not (top and top.segments <= 5):
            layer.add(at)
    return layer if len(layer) > shown else set()


def _is_faint(ink: Ink, behind: Shape | None) -> bool:
    """A shape's box may hold more than the shape, so the paper always counts."""
    colours = [WHITE, behind.colour] if behind and behind.colour else [WHITE]
    red, green, blue, alpha = ink.colour
    return alpha < _ALIKE or any(max(abs(red - r), abs(green - g), abs(blue - b)) < _ALIKE for r, g, b, _ in colours)


def _unseen(page: pypdfium2.PdfPage, text: pypdfium2.PdfTextPage, rounds: list[list[Glyph]], copies: list) -> set[int]:
    """The indexes of the glyphs that change no pixel. Covered text is taken away first, apart from what replaced it."""
    bounds, boxes = page.get_bbox(), np.array([one.box for glyphs in rounds for one in glyphs])
    left, bottom, right, top = shared(bounds, (*boxes[:, :2].min(axis=0) - 2, *boxes[:, 2:].max(axis=0) + 2))
    scale = min(
        _SCALE, (_MOST_PIXELS / max(area((left, bottom, right, top)), 1)) ** 0.5, 8000 / max(right - left, top - bottom)
    )
    width, height = math.ceil((right - left) * scale) or 1, math.ceil((top - bottom) * scale) or 1
    matrix = raw.FS_MATRIX(scale, 0, 0, scale, (bounds[0] - left) * scale, (top - bounds[3]) * scale)

    def drawn() -> np.ndarray:
        bitmap = pypdfium2.PdfBitmap.new_native(width, height, raw.FPDFBitmap_BGRx)
        bitmap.fill_rect(WHITE, 0, 0, width, height)
        raw.FPDF_RenderPageBitmapWithMatrix(bitmap, page, matrix, raw.FS_RECTF(0, 0, width, height), 0)
        return bitmap.to_numpy().copy()

    unseen, rotation = set(), page.get_rotation()
    page.set_rotation(0)
    switch(copies, on=False)
    before = drawn()
    for glyphs in rounds:
        switch((one.owner.handle for one in glyphs), on=False)
        after = drawn()
        changed = (np.maximum(before, after) - np.minimum(before, after) > _SEEN).view(np.uint32)[..., 0]
        for glyph in glyphs:
            x0, y0, x1, y1 = text.get_charbox(glyph.index)
            # A letter is hidden though its tips show. One that has no shape, for want of a font, is not.
            tips = 0.2 * (y1 - y0) * (glyph.text.isalnum() and not glyph.owner.angle)
            rows, columns = _pixels(top - y1 + tips, top - y0 - tips, scale), _pixels(x0 - left, x1 - left, scale)
            if y1 - y0 > 0.01 and not changed[rows, columns].any():
                unseen.add(glyph.index)
        before = after
    switch([*copies, *(one.owner.handle for glyphs in rounds for one in glyphs)], on=True)
    page.set_rotation(rotation)
    return unseen


def switch(objects: Iterable[object], on: bool) -> None:
    for one in objects:
        raw.FPDFPageObj_SetIsActive(one, on)


def _pixels(start: float, end: float, scale: float) -> slice:
    """Those wholly within, if there are enough."""
    first, last = math.ceil(start * scale), math.floor(end * scale)
    return slice(max(first, 0), max(last, 0)) if last - first > 2 else slice(max(first - 1, 0), max(last + 1, 0))


def not_struck(glyphs: list[Glyph], frame: Frame, drawing: Drawing, marked: list[Box]) -> list[Glyph]:
    """A line strikes text out if it runs through the middle, and ends where the text does. `marked` is known to be."""
    lines = [
        frame.box(one.box)
        for one in drawing.shapes
        if one.colour not in (None, WHITE) and _thickness(one.box) <= _THICKEST_RULE
    ]
    lines = [box for box in lines if box[2] - box[0] > max(3, 2 * (box[3] - box[1]))]
    if not lines and not marked:
        return glyphs
    places = np.array([(*frame.point(one.x, one.y), frame.box(one.box)[2], one.owner.size) for one in glyphs])
    order = np.argsort(places[:, 1])
    left, baseline, right, size = places[order].T
    middle, reach, struck = (left + right) / 2, 0.6 * size.max(), set()
    for at, (start, bottom, end, top) in enumerate([*map(frame.box, marked), *lines]):
        height, is_marked = (bottom + top) / 2, at < len(marked)
        near = slice(*np.searchsorted(baseline, (height - reach, height)))
        rise = (height - baseline[near]) / size[near]
        hit = near.start + np.flatnonzero((start < middle[near]) & (middle[near] < end) & (rise > 0.15) & (rise < 0.55))
        if len(hit) and not is_marked:
            slack = max(abs(left[hit].min() - start), abs(right[hit].max() - end))
            if slack > 0.7 * size[hit[0]] or (right[hit] - left[hit]).sum() < 0.6 * (end - start):
                continue
        struck.update(order[hit].tolist())
    return _without(glyphs, struck)
