"""Finds the words in a picture, with the extra `ocr`, and places them as on an upright, flat page."""

import os
import threading
from functools import cache
from importlib.resources import files
from itertools import pairwise
from typing import Any

import numpy as np
import rapidocr
from PIL import Image

from hf_mrc.documents.formats.layout.lines import PlacedWord

PIXELS = 4_000_000  # A larger picture is shrunk: this is A4 at 200 dpi.
_SEARCHED_PIXELS = 1_500_000  # Lines are found in a smaller copy, and read from the large one.
_LONGEST_SIDE = 8_000
_LEAST_SCORE = 0.6
_SURE = 0.9
_SAMPLE = 4  # Lines that tell which way is up.
_TYPE_SIZE = 0.8  # Of the height of a line's box.
_MODELS = {"Det": "PP-OCRv6_det_small.onnx", "Rec": "PP-OCRv6_rec_small.onnx"}
_ENGINE = threading.Lock()  # It keeps a call's settings in itself.


@cache
def _engine() -> Any:
    """Given the paths of its models, RapidOCR downloads nothing."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # Or ONNX Runtime reports to its makers.
    settings: dict[str, object] = {
        f"{step}.model_path": str(files("rapidocr") / "models" / name) for step, name in _MODELS.items()
    }
    settings |= {"Global.log_level": "critical", "Global.use_preprocess_img": False}
    settings |= {"Global.use_vertical_padding": False, "Det.limit_side_len": 32, "Det.max_candidates": 5_000}
    if (threads := os.environ.get("OMP_NUM_THREADS", "")).isdecimal():
        settings["EngineConfig.onnxruntime.intra_op_num_threads"] = int(threads)
    return rapidocr.RapidOCR(params=settings | {"Rec.rec_batch_num": 1})


def picture_words(picture: Image.Image) -> tuple[list[PlacedWord], bool]:
    """The words, and whether most of the lines are legible.

    Places are in the pixels of this RGB picture, from its lower left corner once it is upright.
    """
    with _ENGINE:
        boxes = _boxes(picture)
        if not len(boxes):
            return [], True
        turns = _quarter_turns(picture, boxes)
        boxes = np.roll(boxes, -turns, axis=1)
        texts, scores = _read(picture, boxes)
    # Of a script that it does not know, it gives blanks or a few stray letters. A short line may be a logo or a stain.
    lengths, letters = np.divide(*_sides(boxes)), np.array([len("".join(text.split())) for text in texts])
    is_long, is_lost = lengths > 5, (np.array(scores) < _SURE) | (letters < lengths / 4)
    is_legible = bool((is_long & is_lost).sum() <= max(1, is_long.sum() / 3))
    kept = np.flatnonzero((letters > 0) & (np.array(scores) >= _LEAST_SCORE) & (is_legible | ~is_lost)).tolist()
    if not kept:
        return [], is_legible
    boxes, (width, height) = boxes[kept], picture.size
    for _ in range(turns):
        boxes, width, height = np.stack([boxes[..., 1], width - boxes[..., 0]], axis=-1), height, width
    return _placed([texts[at] for at in kept], boxes, height), is_legible


def _boxes(picture: Image.Image) -> np.ndarray:
    """Each line's corners, clockwise from the upper left."""
    scale = min((_SEARCHED_PIXELS / picture.width / picture.height) ** 0.5, _LONGEST_SIDE / max(picture.size), 2)
    width, height = (max(32, round(side * scale / 32) * 32) for side in picture.size)
    found = _engine()(picture.resize((width, height)), use_det=True, use_cls=False, use_rec=False).boxes
    return np.zeros((0, 4, 2)) if found is None else found * np.divide(picture.size, (width, height))


def _sides(boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.hypot(*(boxes[:, 1] - boxes[:, 0]).T), np.hypot(*(boxes[:, 3] - boxes[:, 0]).T)


def _quarter_turns(picture: Image.Image, boxes: np.ndarray) -> int:
    """How far the page is turned clockwise. Lines are longer than high, and read badly upside down."""
    widths, heights = _sides(boxes)
    turns = int(heights.sum() > widths.sum())
    sample = boxes[np.argsort(np.maximum(widths, heights))[len(boxes) // 2 :][:_SAMPLE]]
    score = np.mean(_read(picture, np.roll(sample, -turns, axis=1))[1])
    if score > _SURE and not turns and len(sample) == _SAMPLE:
        return 0
    return turns + 2 * int(np.mean(_read(picture, np.roll(sample, -turns - 2, axis=1))[1]) > score)


def _read(picture: Image.Image, boxes: np.ndarray) -> tuple[tuple[str, ...], tuple[float, ...]]:
    lines = []
    for box, width, height in zip(boxes, *_sides(boxes), strict=True):
        size, corners = (max(1, round(width)), max(1, round(height))), box[[0, 3, 2, 1]].ravel().tolist()
        line = picture.transform(size, Image.Transform.QUAD, corners, Image.Resampling.BICUBIC, fillcolor="white")
        lines.append(np.asarray(line)[..., ::-1])
    found = _engine().recognize_txt(lines)
    return found.txts, found.scores


def _placed(texts: list[str], boxes: np.ndarray, page_height: float) -> list[PlacedWord]:
    """A photo's lines slope, and more at one end of the page than at the other."""
    (widths, heights), (x, y) = _sides(boxes), boxes.mean(axis=1).T
    along = (boxes[:, 1] + boxes[:, 2] - boxes[:, 0] - boxes[:, 3]).T
    angles, weights = np.arctan2(along[1], along[0]), (widths / heights.clip(1)) ** 2
    angle, centre = np.average(angles, weights=weights), (x.mean(), y.mean())
    x, y = x - centre[0], y - centre[1]
    x, y = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
    if np.ptp(y) > 5 * np.median(heights):
        y = y - x * np.polyval(np.polyfit(y, angles - angle, 1, w=weights**0.5), y)
    # A box is higher if its line has a "g", so only a clear difference is one of type.
    usual = np.median(heights)
    sizes = _TYPE_SIZE * np.where(abs(np.log(heights.clip(1) / usual)) < 0.35, usual, heights)
    words = []
    for first, at in pairwise(np.argsort(y)):  # Lines that are nearly level become so.
        if y[at] - y[first] < 0.35 * usual:
            y[at] = y[first]
    for at in np.lexsort((x, y)):
        size, text = float(sizes[at]), texts[at].strip()
        width = max(widths[at] - 0.4 * size, 1)  # A box has a margin.
        left, baseline = x[at] + centre[0] - width / 2, page_height - y[at] - centre[1] - 0.3 * size
        start = 0
        for word in text.split():
            start = text.index(word, start)
            ends = (float(left + width * end / len(text)) for end in (start, start + len(word)))
            words.append(PlacedWord(word, next(ends), next(ends), float(baseline), size))
            start += len(word)
    return words
