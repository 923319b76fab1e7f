"""A PDF's text, page by page."""

import ctypes
import math
import re
import threading
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import IO

import pypdfium2
from pypdfium2 import raw

from hf_mrc.documents.document import Document, assembled
from hf_mrc.documents.formats.pdf_layout import HYPHEN, Page, pdf_blocks
from hf_mrc.documents.formats.pdf_lines import PlacedWord, page_lines
from hf_mrc.errors import InputError
from hf_mrc.files.streams import parsing

MOST_PAGES = 5_000
_MOST_LISTED = 10
_WORD = re.compile(rf"[^\s\0{HYPHEN}]+{HYPHEN}?")
_PDFIUM = threading.Lock()  # It serves one thread at a time, even for different files.


def read_pdf(stream: IO[bytes], path: Path) -> Document:
    scanned: list[int] = []
    with _PDFIUM, parsing(path, "a PDF"), closing(_opened(stream, path)) as pdf:
        if len(pdf) > MOST_PAGES:
            raise InputError(f"{path} has {len(pdf):,} pages, and the limit is {MOST_PAGES:,}. Split it.")
        document = assembled(pdf_blocks(_pages(pdf, scanned)), path)
    if scanned and not document.text:
        raise InputError(f"{path} is scanned: its pages are pictures, without text. Run OCR on it first.")
    if scanned:
        listed = ", ".join(map(str, scanned[:_MOST_LISTED])) + (", ..." if len(scanned) > _MOST_LISTED else "")
        document.unread = f"what is scanned (page{'s' if len(scanned) > 1 else ''} {listed})"
    return document


def _opened(stream: IO[bytes], path: Path) -> pypdfium2.PdfDocument:
    try:
        pdf = pypdfium2.PdfDocument(stream.read())
    except pypdfium2.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise InputError(f"{path} is locked with a password. Save a copy without one.") from None
        raise InputError(f"{path} is a broken PDF, perhaps cut short.") from None
    if pdf.get_formtype() == raw.FORMTYPE_ACRO_FORM:
        pdf.init_forms()
    return pdf


def _pages(pdf: pypdfium2.PdfDocument, scanned: list[int]) -> Iterator[Page]:
    for index in range(len(pdf)):
        if pdf.formenv:  # What was typed into a form becomes text of the page.
            with closing(pdf[index]) as page:
                page.flatten()
        with closing(pdf[index]) as page:
            words = list(_words(page.get_textpage()))
            if _is_scan(page, len(words)):
                scanned.append(index + 1)
            height = page.get_height()
        yield Page(index + 1, height, page_lines(words))


def _is_scan(page: pypdfium2.PdfPage, words: int) -> bool:
    """Pictures or outlines without text, or a picture that fills the page and a scanner's stamp of a few words."""
    if not words:
        return raw.FPDFPage_CountObjects(page) > 0
    boxes = (one.get_bounds() for one in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE], max_depth=1))
    least = math.prod(page.get_size()) * 0.8
    return words < 10 and any((right - left) * (top - bottom) > least for left, bottom, right, top in boxes)


def _words(page: pypdfium2.PdfTextPage) -> Iterator[PlacedWord]:
    handle, box, matrix = page.raw, raw.FS_RECTF(), raw.FS_MATRIX()
    x, y = ctypes.c_double(), ctypes.c_double()
    # One by one, since the page's text as a whole is indexed otherwise than the boxes.
    text = "".join(chr(min(raw.FPDFText_GetUnicode(handle, at), 0x10FFFF)) for at in range(page.count_chars()))
    for found in _WORD.finditer(text):
        first, last = found.start(), found.end() - 1
        raw.FPDFText_GetMatrix(handle, first, matrix)
        raw.FPDFText_GetCharOrigin(handle, first, x, y)
        raw.FPDFText_GetLooseCharBox(handle, last, box)
        angle = math.atan2(matrix.b, matrix.a)  # Places are measured along the line of writing, and across it.
        cos, sin = math.cos(angle), math.sin(angle)
        yield PlacedWord(
            text=found[0].encode("utf-16", "surrogatepass").decode("utf-16", "replace"),
            left=x.value * cos + y.value * sin,
            right=max(box.left * cos, box.right * cos) + max(box.bottom * sin, box.top * sin),
            baseline=y.value * cos - x.value * sin,
            size=abs(raw.FPDFText_GetFontSize(handle, first)) * math.hypot(matrix.c, matrix.d) or 1.0,
        )
