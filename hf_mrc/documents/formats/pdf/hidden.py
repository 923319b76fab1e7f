"""Leaves out the glyphs that a person does not see, or sees struck out.

What may be hidden is found from boxes and colours. It is hidden if the page looks the same without it.
"""

import math
from functools import lru_cache

import numpy as np
import pypdfium2
from pypdfium2 import raw

from hf_mrc.documents.formats.pdf.drawing import WHITE, Colour, Drawing, Ink, Shape, area, shared
from hf_mrc.documents.formats.pdf.glyphs import Box, Frame, Glyphs, kept, outlines, page_glyphs

_CLEAR, _SCANNED, _INVISIBLE, _COVERED, _FAINT, _CUT = range(6)  # Why a glyph may not be seen.
_GRID = 500  # Cells along a page's longer side.
_ALIKE = 48  # Levels of 255, between a text's colour and what is behind it.
_SEEN = 10  # Levels, between two pixels.
_SCALE, _MOST_PIXELS = 2, 4_000_000
_LEAST_SIZE = 1.0  # Points.
_THICKEST_RULE = 3.0


def seen_glyphs(page: pypdfium2.PdfPage, text: pypdfium2.PdfTextPage, glyphs: Glyphs, drawing: Drawing) -> Glyphs:
    bounds = page.get_bbox()
    if not len(glyphs := _on_page(glyphs, bounds)) or not (doubts := _doubts(glyphs, drawing, bounds)).any():
        return glyphs
    glyphs["is_scanned"], is_unseen = doubts == _SCANNED, doubts == _INVISIBLE
    is_drawn = ~glyphs["is_scanned"] & ~is_unseen
    is_with_covered = np.isin(glyphs["owner"], glyphs["owner"][doubts == _COVERED])
    rounds = [is_drawn & is_with_covered, is_drawn & ~is_with_covered & (doubts != _CLEAR)]
    if rounds := [np.flatnonzero(one) for one in rounds if one.any()]:
        is_unseen[_unseen(page, text, glyphs, rounds, drawing)] = True
    if not (is_unseen := is_unseen & ~_in_seen_words(glyphs, doubts == _CUT, is_unseen)).any():
        return glyphs
    if len(found := _replacements(page, glyphs, is_unseen, drawing)):
        found = found[np.isin(_doubts(found, drawing, bounds), (_CLEAR, _CUT))]
    seen = np.concatenate([_without(glyphs, is_unseen), found])
    return seen[np.argsort(seen["index"], kind="stable")]


def _doubts(glyphs: Glyphs, drawing: Drawing, bounds: Box) -> np.ndarray:
    """Glyphs of one text object that have the same shape at their place are judged together."""
    solid, tops = _top_shapes(glyphs, drawing.shapes, bounds)
    owners = glyphs["owner"]
    starts = np.flatnonzero(np.r_[True, (owners[1:] != owners[:-1]) | (tops[1:] != tops[:-1])])
    counts = np.diff(starts, append=len(glyphs))
    pairs = [(drawing.inks[one], solid[at]) for one, at in zip(owners[starts].tolist(), tops[starts], strict=True)]
    layer = _scanned_layer(pairs, counts, bounds, bool(drawing.shapes))
    return np.repeat([_SCANNED if at in layer else _doubt(*pair) for at, pair in enumerate(pairs)], counts)


def _doubt(ink: Ink, top: Shape | None) -> int:
    if ink.is_invisible:
        return _INVISIBLE
    if top and top.depth > ink.depth:
        return _COVERED
    # A shape's box may hold more than the shape, so the paper always counts.
    is_faint = _is_faint(ink.colour, WHITE) or (top and top.colour and _is_faint(ink.colour, top.colour))
    return _FAINT if is_faint else _CUT if ink.may_be_cut else _CLEAR


def _in_seen_words(glyphs: Glyphs, is_cut: np.ndarray, is_unseen: np.ndarray) -> np.ndarray:
    """A cell's edge may cut a word or a number, which stays whole."""
    words = np.cumsum((glyphs["space"] > 0) | ~is_cut | ~np.r_[False, is_cut[:-1]])
    return np.isin(words, words[is_cut & ~is_unseen])


def _replacements(page: pypdfium2.PdfPage, glyphs: Glyphs, is_unseen: np.ndarray, drawing: Drawing) -> Glyphs:
    """PDFium drops a character that is drawn where its like was, as the 0 is when 250 is written over 100."""
    drawing.switch(owners := glyphs["owner"][is_unseen].tolist(), on=False)
    again = page_glyphs(page.get_textpage())
    drawing.switch(owners, on=True)
    known = dict(zip(glyphs[["owner", "x", "y"]].tolist(), glyphs["index"].tolist(), strict=True))
    is_new, index = np.zeros(len(again), bool), -1
    for at, key in enumerate(again[["owner", "x", "y"]].tolist()):
        if key in known:
            index = known[key]
        else:
            is_new[at], again["index"][at] = True, index
    return _on_page(again[is_new], page.get_bbox())


def _without(glyphs: Glyphs, is_hidden: np.ndarray) -> Glyphs:
    """The next glyph takes over the space before each, and notes its length."""
    spaces, skipped, steps = glyphs["space"], glyphs["skipped"], np.hypot(np.diff(glyphs["x"]), np.diff(glyphs["y"]))
    for at in np.flatnonzero(is_hidden[:-1]):
        spaces[at + 1] = spaces[at + 1] or spaces[at]
        if steps[at] < 2 * glyphs["size"][at]:
            skipped[at + 1] += skipped[at] + steps[at]
    return kept(glyphs, ~is_hidden)


def _on_page(glyphs: Glyphs, bounds: Box) -> Glyphs:
    middles = (glyphs["box"][:, :2] + glyphs["box"][:, 2:]) / 2
    return kept(
        glyphs, ((middles >= bounds[:2]) & (middles <= bounds[2:])).all(axis=1) & (glyphs["size"] >= _LEAST_SIZE)
    )


def _top_shapes(glyphs: Glyphs, shapes: list[Shape], bounds: Box) -> tuple[list[Shape | None], np.ndarray]:
    """The shapes, lines aside, and the number of the last that is drawn where each glyph's middle is."""
    scale, corner = _GRID / max(bounds[2] - bounds[0], bounds[3] - bounds[1], 1), np.tile(bounds[:2], 2)
    solid = [
        one
        for one in shapes
        if (one.kind != "stroke" and _thickness(one.box) > _THICKEST_RULE)
        or (one.segments == 2 and _thickness(one.box) > 8)
    ]
    if not solid:
        return [None], np.zeros(len(glyphs), int)
    grid = np.zeros((_GRID + 1, _GRID + 1), np.int32)
    cells = np.nan_to_num((np.array([one.box for one in solid]) - corner) * scale).clip(0, _GRID).astype(int)
    for at, (left, bottom, right, top) in enumerate(cells.tolist(), 1):
        grid[left : right + 1, bottom : top + 1] = at
    boxes = (glyphs["box"] - corner) * scale
    x, y = ((boxes[:, :2] + boxes[:, 2:]) / 2).clip(0, _GRID).astype(int).T
    return [None, *solid], grid[x, y]


def _thickness(box: Box) -> float:
    return min(box[2] - box[0], box[3] - box[1])


def _scanned_layer(
    pairs: list[tuple[Ink, Shape | None]], counts: np.ndarray, bounds: Box, has_shapes: bool
) -> set[int]:
    """The groups of glyphs that OCR put on or under a picture of them. They are most of that picture's text."""
    layer, shown = set(), 0
    is_all_invisible = has_shapes and all(ink.is_invisible for ink, _ in pairs)  # Also over letters drawn as outlines.
    for at, (ink, top) in enumerate(pairs):
        if top and top.kind == "picture":
            if ink.is_invisible or (top.depth > ink.depth and area(shared(top.box, bounds)) > area(bounds) / 2):
                layer.add(at)
            else:
                shown += counts[at]
        elif is_all_invisible and not (top and top.segments <= 5):
            layer.add(at)
    return layer if counts[list(layer)].sum() > shown else set()


@lru_cache(256)
def _is_faint(ink: Colour, behind: Colour) -> bool:
    return ink[3] < _ALIKE or all(abs(one - other) < _ALIKE for one, other in zip(ink[:3], behind[:3], strict=True))


def _unseen(
    page: pypdfium2.PdfPage, text: pypdfium2.PdfTextPage, glyphs: Glyphs, rounds: list[np.ndarray], drawing: Drawing
) -> list[int]:
    """Those of `rounds` that change no pixel. Covered text is taken away first, apart from what replaced it."""
    bounds, boxes = page.get_bbox(), glyphs["box"][np.concatenate(rounds)]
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

    unseen, rotation = [], page.get_rotation()
    page.set_rotation(0)
    # PDFium gives no glyphs for an exact copy of a text, which would stand in for it.
    drawing.switch(copies := drawing.inks.keys() - glyphs["owner"].tolist(), on=False)
    before = drawn()
    for chosen in rounds:
        drawing.switch(glyphs["owner"][chosen].tolist(), on=False)
        after = drawn()
        changed = (np.maximum(before, after) - np.minimum(before, after) > _SEEN).view(np.uint32)[..., 0]
        shapes, looks = outlines(text, glyphs["index"][chosen]).tolist(), glyphs[["text", "angle"]][chosen].tolist()
        for at, (x0, y0, x1, y1), (letter, angle) in zip(chosen.tolist(), shapes, looks, strict=True):
            # A letter is hidden though its tips show. One that has no shape, for want of a font, is not.
            tips = 0.2 * (y1 - y0) * (letter.isalnum() and not angle)
            rows, columns = _pixels(top - y1 + tips, top - y0 - tips, scale), _pixels(x0 - left, x1 - left, scale)
            if y1 - y0 > 0.01 and not changed[rows, columns].any():
                unseen.append(at)
        before = after
    drawing.switch([*copies, *glyphs["owner"][np.concatenate(rounds)].tolist()], on=True)
    page.set_rotation(rotation)
    return unseen


def _pixels(start: float, end: float, scale: float) -> slice:
    """Those wholly within, if there are enough."""
    first, last = math.ceil(start * scale), math.floor(end * scale)
    return slice(max(first, 0), max(last, 0)) if last - first > 2 else slice(max(first - 1, 0), max(last + 1, 0))


def not_struck(glyphs: Glyphs, frame: Frame, drawing: Drawing, marked: list[Box]) -> Glyphs:
    """A line strikes text out if it runs through the middle, and ends where the text does. `marked` is known to be."""
    lines = [
        frame.box(one.box)
        for one in drawing.shapes
        if one.colour not in (None, WHITE) and _thickness(one.box) <= _THICKEST_RULE
    ]
    lines = [box for box in lines if box[2] - box[0] > max(3, 2 * (box[3] - box[1]))]
    if not lines and not marked:
        return glyphs
    places = np.array([*frame.places(glyphs), glyphs["size"]])
    order = np.argsort(places[1])
    left, baseline, right, size = places[:, order]
    middle, reach, struck = (left + right) / 2, 0.6 * size.max(), np.zeros(len(glyphs), bool)
    for at, (start, bottom, end, top) in enumerate([*map(frame.box, marked), *lines]):
        height, is_marked = (bottom + top) / 2, at < len(marked)
        near = slice(*np.searchsorted(baseline, (height - reach, height)))
        rise = (height - baseline[near]) / size[near]
        hit = near.start + np.flatnonzero((start < middle[near]) & (middle[near] < end) & (rise > 0.15) & (rise < 0.55))
        if len(hit) and not is_marked:
            slack = max(abs(left[hit].min() - start), abs(right[hit].max() - end))
            if slack > 0.7 * size[hit[0]] or (right[hit] - left[hit]).sum() < 0.6 * (end - start):
                continue
        struck[order[hit]] = True
    return _without(glyphs, struck)
