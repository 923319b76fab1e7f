"""Tells a picture of print from a photo, a logo or a chart in milliseconds, and without OCR."""

import numpy as np

LEAST_WIDTH, WIDTH = 300, 1000  # Pixels: of a picture that is looked at, and of the copy in which.
_CONTRAST = 60  # Levels of 255, between ink and paper.
_LEAST_STROKES = 14  # Along a line of print. That is about two words.
_LEAST_LINES = 3  # A logo may have two.
_STRIPS = 20
_SLOPES = (0, *range(-7, 0), *range(1, 8))  # Pixels from one strip to the next, for a crooked scan.


def shows_print(grey: np.ndarray) -> bool:
    """Print is mostly paper, with bands of many strokes and gaps between them. `grey` has rows of levels."""
    apart = abs(grey.astype(np.int16) - int(np.median(grey[::4, ::4])))
    if grey.shape[1] <= _STRIPS or (apart < _CONTRAST / 2).mean() < 0.5:
        return False
    ink = apart > _CONTRAST
    strips = [one.sum(axis=1) for one in np.array_split(ink[:, 1:] & ~ink[:, :-1], _STRIPS, axis=1)]
    return any(
        _has_lines(np.sum([np.roll(one, slope * at) for at, one in enumerate(strips)], axis=0)) for slope in _SLOPES
    )


def _has_lines(strokes: np.ndarray) -> bool:
    is_busy = strokes >= max(_LEAST_STROKES, 0.35 * np.percentile(strokes, 90))  # A table's rules cross every row.
    heights = np.diff(np.flatnonzero(np.diff(is_busy, prepend=False, append=False)))[::2]
    lines = heights[(heights >= 5) & (heights <= 70)]
    return len(lines) >= _LEAST_LINES and lines.sum() > 0.25 * np.count_nonzero(strokes)
