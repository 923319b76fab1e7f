"""Scans and photos, with the extra `ocr`.

1. `pictures`: opens a file, and turns each page upright.
2. `ocr`: finds its words and their places, of which `layout` makes text.
"""

from importlib.util import find_spec

GET_OCR = "pip install 'hf-mrc[ocr]'"
ILLEGIBLE = "what OCR cannot make out"
MOST_SCANNED_PAGES = 200  # Of a file. Each takes seconds.


def can_read_scans() -> bool:
    return find_spec("rapidocr") is not None
