"""Puts each of a form's entries beside its label, and finds the check boxes that are mere drawings."""

from bisect import bisect_left
from collections import defaultdict

from hf_mrc.documents.formats.common.symbols import EMPTY, TICKED
from hf_mrc.documents.formats.layout.lines import PlacedWord
from hf_mrc.documents.formats.pdf.drawing import Shape
from hf_mrc.documents.formats.pdf.forms import Entry
from hf_mrc.documents.formats.pdf.glyphs import Box, Frame

_TICKS = frozenset("xX✓✔✗✘✕✖×")
# In points:
_LEAST_SIDE, _LONGEST_SIDE = 5.5, 22  # Of a check box.
_REACH = 16  # Between a label's baseline and a field below it.
_MOST_SHAPES = 2_000  # Small ones. More are a chart's or a map's.


class _Places:
    """Finds a page's words by their baselines."""

    def __init__(self, words: list[PlacedWord]) -> None:
        self._words = sorted(words, key=lambda one: one.baseline)
        self._baselines = [one.baseline for one in self._words]

    def between(self, bottom: float, top: float) -> list[PlacedWord]:
        return self._words[bisect_left(self._baselines, bottom) : bisect_left(self._baselines, top)]


def with_entries(words: list[PlacedWord], entries: list[Entry], shapes: list[Shape], frame: Frame) -> list[PlacedWord]:
    """Each entry is drawn with its label, on the label's baseline."""
    entries = [Entry(one.text, frame.box(one.box)) for one in entries]
    boxes, ticks = _drawn_boxes(shapes, frame, words)
    if not entries and not boxes:
        return words
    words = [one for one in words if id(one) not in ticks]
    places, added = _Places(words), defaultdict(list)
    for entry in sorted(entries + boxes, key=lambda one: (-round(one.box[3]), one.box[0])):
        if entry.text:
            label, word = _beside_label(entry, places)
            added[id(label)].append(word)
    return [one for word in words for one in (word, *added.get(id(word), ()))] + added[id(None)]


def _beside_label(entry: Entry, places: _Places) -> tuple[PlacedWord | None, PlacedWord]:
    """A box's label follows it. Any other stands to the left, or else above."""
    left, bottom, right, top = entry.box
    is_box = entry.text in (TICKED, EMPTY)
    level = places.between(bottom - 3, top - 2)
    after = min((one for one in level if one.left > right - 2), key=lambda one: one.left, default=None)
    before = max((one for one in level if one.right < left + 4), key=lambda one: one.right, default=None)
    above = [one for one in places.between(top - 2, top + _REACH) if left - 6 < one.left < right - 2]
    label = after if is_box and after and after.left - right < 2 * after.size else before
    if above and not is_box and not (before and (before.text.endswith(":") or left - before.right < 3 * before.size)):
        lowest = min(one.baseline for one in above)
        above = [one for one in above if one.baseline < lowest + 2]
        if min(one.left for one in above) < left + 12 and (not before or lowest < top + above[0].size / 2):
            label = max(above, key=lambda one: one.right)
            left = right = label.right + 0.3 * label.size
    label = label or (after if is_box else None)
    size = label.size if label else min(max(top - bottom, 1), 10)
    right = min(right, left + size * (1 if is_box else len(entry.text) / 2))
    if is_box and label and label is after:
        left, right = after.left - size, after.left - 0.3 * size
    word = PlacedWord(entry.text, left, right, label.baseline if label else top - size, size, is_typed=True)
    word.drawn = label.drawn if label else 0
    return label, word


def _drawn_boxes(shapes: list[Shape], frame: Frame, words: list[PlacedWord]) -> tuple[list[Entry], set[int]]:
    """Small squares and rings before a word, and the ids of the words that are ticks in them."""
    small = [(frame.box(one.box), one) for one in shapes if one.colour and 2 < one.box[2] - one.box[0] < _LONGEST_SIDE]
    small = sorted((one for one in small if one[0][3] - one[0][1] > 2), key=lambda one: one[0][1])
    if not 0 < len(small) <= _MOST_SHAPES:
        return [], set()
    places, bottoms = _Places(words), [box[1] for box, _ in small]
    found: dict[int, tuple[Entry, Shape, list[PlacedWord]]] = {}  # One for each label.
    for box, shape in small:
        left, bottom, right, top = box
        if shape.segments < 4 or right - left < _LEAST_SIDE or abs(1 - (top - bottom) / (right - left)) > 0.15:
            continue
        level = places.between(bottom - 3, top - 2)
        inside = [one for one in level if one.left < right - 1 and one.right > left + 1]
        label = min((one for one in level if one.left > right - 1), key=lambda one: one.left, default=None)
        if not label or id(label) in found or any(one.text not in _TICKS for one in inside):
            continue
        near = small[bisect_left(bottoms, bottom - 3) : bisect_left(bottoms, top)]
        marks = [one for place, one in near if _is_mark(place, one, box, shape)]
        is_hollow = shape.kind == "stroke" or _is_light(shape)
        is_ticked = bool(inside) or any(_is_light(one) != is_hollow for one in marks)
        is_box = shape.is_outlined if is_hollow else is_ticked
        if is_box and label.left - right < 1.5 * label.size and right - left > 0.6 * label.size:
            found[id(label)] = Entry(TICKED if is_ticked else EMPTY, box), shape, inside
    # A round one may be an icon or a bullet, unless some are ticked and some are not.
    is_choice = len({entry.text for entry, _, _ in found.values()}) == 2
    kept = [one for one in found.values() if is_choice or (one[1].segments <= 5 and one[1].is_outlined)]
    return [entry for entry, _, _ in kept], {id(word) for _, _, inside in kept for word in inside}


def _is_light(shape: Shape) -> bool:
    return shape.colour is not None and min(shape.colour[:3]) > 200


def _is_mark(place: Box, shape: Shape, box: Box, frame: Shape) -> bool:
    """Whether a shape is in a box, and is not the box drawn again."""
    left, bottom, right, top = box
    is_within = left + 1 < (place[0] + place[2]) / 2 < right - 1 and bottom + 1 < (place[1] + place[3]) / 2 < top - 1
    is_as_large = max(abs(side - other) for side, other in zip(place, box, strict=True)) < 1.2
    is_again = is_as_large and shape.segments == frame.segments and (shape.is_outlined or _is_light(shape))
    return is_within and not is_again and place[3] - place[1] < 1.5 * (top - bottom)
