"""Finds the cells that a person has changed without marking their row, so that filling again keeps them.

A table does not record what was first written into it. But a reader that gives the scores that the table has is the one
that filled it, and where that reader's answer differs, a person has changed the cell.
"""

from collections.abc import Callable, Iterable, Sequence

from hf_mrc.data.layouts.marks import EDITED
from hf_mrc.fields.cells import Cell

Cells = dict[str, Cell]  # A row's, by their fields' names.
Place = tuple[int, str]  # A row and a field's name.
Reading = Callable[[list[int]], dict[int, Cells]]  # Gives one reader's cells for these rows.
_NOISE = 0.00025  # A score depends a little on its batch, and is rounded.
_SAMPLE_ROWS, _SAME_SHARE = 16, 0.8


def changed(old: Sequence[Cells], new: dict[int, Cells]) -> list[Place]:
    """The cells of a filled table that are not checked, and would get another answer."""
    return [
        (at, name)
        for at, own in new.items()
        for name, was in old[at].items()
        if not was.is_checked and not was.choices and (was.items or was.score is not None) and _differs(was, own[name])
    ]


def _differs(old: Cell, new: Cell) -> bool:
    """Whether a table's cell says something that the reader's does not. Words that are settled only now do not."""
    if not old.items and (old.doubt or "").startswith("'"):  # Outside a sheet, words without a value were left out.
        return False
    if old.currency and new.items and old.currency != new.currency:
        return True
    return old.text.split() != new.text.split() and (
        len(old.items) != len(new.items)
        or any(was != now and was != one.words for was, now, one in zip(old.loose, new.loose, new.items, strict=True))
    )


def _is_reordered(old: Cell, new: Cell) -> bool:
    """Whether both have the same dates of the text, with day and month in another order."""
    pairs = zip(old.items, new.items, strict=False)
    is_same = all(now.mention and was.value in now.mention.values for was, now in pairs)
    return new.field.type == "date" and len(old.items) == len(new.items) and is_same


def edited(old: Sequence[Cells], places: list[Place], readings: Iterable[Reading], has_new_order: bool) -> set[Place]:
    """Those of these cells that are a person's. `readings` are by the readers that may have filled them."""

    def is_edited(was: Cell, now: Cell) -> bool:
        return _same_score(was, now) and _differs(was, now) and not (has_new_order and _is_reordered(was, now))

    found = {(at, name) for at, name in places if old[at][name].doubt == EDITED}
    left = [(at, name) for at, name in places if (at, name) not in found and old[at][name].score is not None]
    for reading in readings:
        sample = reading(_rows(left)[:_SAMPLE_ROWS]) if left else {}
        names = {name for name in {name for _, name in left} if _has_filled(name, sample, old)}
        if own := [(at, name) for at, name in left if name in names]:
            first = reading(_rows(own))
            found |= {(at, name) for at, name in own if at in first and is_edited(old[at][name], first[at][name])}
        left = [(at, name) for at, name in left if name not in names]
    return found


def _rows(places: list[Place]) -> list[int]:
    return list(dict.fromkeys(at for at, _ in places))


def _has_filled(name: str, sample: dict[int, Cells], old: Sequence[Cells]) -> bool:
    pairs = ((old[at].get(name), own[name]) for at, own in sample.items())
    same = [_same_score(was, now) for was, now in pairs if was and was.score is not None]
    return bool(same) and sum(same) >= _SAME_SHARE * len(same)


def _same_score(one: Cell, other: Cell) -> bool:
    return one.score is not None and other.score is not None and abs(one.score - other.score) <= _NOISE
