"""Scans and photos, with the extra `ocr`.

1. `pictures`: opens a file, and turns each page upright. Of those in a document, `print_test` picks the few with text.
2. `ocr`: finds its words and their places, of which `layout` makes text.
"""

from importlib.util import find_spec

GET_OCR = "pip install 'hf-mrc[ocr]'"
ILLEGIBLE = "what OCR cannot make out"
MOST_SCANNED_PAGES = 200  # Of a file. Each takes seconds.


def can_read_scans() -> bool:
    return find_spec("rapidocr") is not None


def why_unread() -> str:
    return f"past the limit of {MOST_SCANNED_PAGES}" if can_read_scans() else f"which needs {GET_OCR}"
