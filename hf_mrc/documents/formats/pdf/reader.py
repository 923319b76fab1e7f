"""A PDF's text, page by page."""

import logging
import threading
from collections.abc import Iterator, Mapping
from contextlib import closing
from pathlib import Path
from typing import IO

import pypdfium2
from pypdfium2 import raw

from hf_mrc.documents.document import Document, assembled
from hf_mrc.documents.formats import scans
from hf_mrc.documents.formats.layout.lines import Line, PlacedWord
from hf_mrc.documents.formats.layout.order import page_lines, with_asides
from hf_mrc.documents.formats.layout.paragraphs import Page, page_blocks
from hf_mrc.documents.formats.pdf.drawing import Drawing
from hf_mrc.documents.formats.pdf.forms import Annotations, take_annotations
from hf_mrc.documents.formats.pdf.glyphs import Frame, Glyphs, by_direction, is_garbled, no_glyphs, page_glyphs
from hf_mrc.documents.formats.pdf.hidden import not_struck, seen_glyphs
from hf_mrc.documents.formats.pdf.labels import with_entries
from hf_mrc.documents.formats.pdf.pictures import Scanned, pictured_words
from hf_mrc.documents.formats.pdf.words import placed_words
from hf_mrc.errors import InputError
from hf_mrc.files.streams import parsing

MOST_PAGES = 5_000
_MOST_LISTED = 10
_PDFIUM = threading.Lock()  # It serves one thread at a time, even for different files.


def read_pdf(stream: IO[bytes], path: Path) -> Document:
    scanned = Scanned()
    with _PDFIUM, parsing(path, "a PDF"), closing(_opened(stream, path)) as pdf:
        if len(pdf) > MOST_PAGES:
            raise InputError(f"{path} has {len(pdf):,} pages, and the limit is {MOST_PAGES:,}. Split it.")
        document = _document(pdf, path, scanned)
        names = [pdf.get_attachment(at).get_name() for at in range(min(pdf.count_attachments(), 1000))]
    if scanned.unread and not document.text and not scanned.read:
        raise InputError(f"{path} is scanned, or its letters are only shapes. To read it: {scans.GET_OCR}.")
    if scanned.read and not document.text:
        raise InputError(f"{path} is scanned, and has no text that OCR can make out.")
    unread = []
    if scanned.unread:
        unread.append(f"what is scanned ({_pages_listed(scanned.unread)}), {scans.why_unread()}")
    if scanned.illegible:
        unread.append(f"{scans.ILLEGIBLE} ({_pages_listed(scanned.illegible)})")
    if attached := [name for name in names if not name.lower().endswith((".xml", ".joboptions"))]:  # Not for people.
        unread.append(f"what is attached ({_listed(attached)})")
    document.unread = ", and ".join(unread)
    return document


def _pages_listed(numbers: list[int]) -> str:
    return f"page{'s' if len(numbers) > 1 else ''} {_listed(numbers)}"


def _listed(names: list[int] | list[str]) -> str:
    return ", ".join(map(str, names[:_MOST_LISTED])) + (", ..." if len(names) > _MOST_LISTED else "")


def _opened(stream: IO[bytes], path: Path) -> pypdfium2.PdfDocument:
    try:
        return pypdfium2.PdfDocument(stream.read())
    except pypdfium2.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise InputError(f"{path} is locked with a password. Save a copy without one.") from None
        raise InputError(f"{path} is a broken PDF, perhaps cut short.") from None


def _document(pdf: pypdfium2.PdfDocument, path: Path, scanned: Scanned) -> Document:
    kind, stored = pdf.get_formtype(), {}
    if kind in (raw.FORMTYPE_XFA_FULL, raw.FORMTYPE_XFA_FOREGROUND):
        from hf_mrc.documents.formats.pdf.xfa import read_xfa

        form = read_xfa(pdf, path)
        has_fields = any(raw.FPDFPage_GetAnnotCount(pdf[at]) for at in range(len(pdf)))
        if form.blocks and (kind == raw.FORMTYPE_XFA_FULL or not has_fields):
            return assembled(form.blocks, path)
        stored = form.values
    if kind != raw.FORMTYPE_NONE:
        _init_forms(pdf)
    return assembled(page_blocks(_pages(pdf, stored, scanned)), path)


def _init_forms(pdf: pypdfium2.PdfDocument) -> None:
    """pypdfium2 would log advice to build PDFium for XFA, which is read here without it."""
    logger = logging.getLogger(pypdfium2.PdfDocument.__module__)
    was_disabled, logger.disabled = logger.disabled, True
    try:
        pdf.init_forms()
    finally:
        logger.disabled = was_disabled


def _pages(pdf: pypdfium2.PdfDocument, stored: Mapping[str, str], scanned: Scanned) -> Iterator[Page]:
    for number in range(1, len(pdf) + 1):
        with closing(pdf[number - 1]) as page:
            annotations = take_annotations(page, number, stored)
            text, drawing = page.get_textpage(), Drawing.of(page)
            needs_ocr = is_garbled(text, glyphs := page_glyphs(text))
            glyphs = no_glyphs() if needs_ocr else seen_glyphs(page, text, glyphs, drawing)
            pictured = pictured_words(page, number, None if needs_ocr else glyphs, drawing, scanned)
            found = Page(number, page.get_height(), _lines(glyphs, pictured, drawing, annotations))
        yield found


def _lines(glyphs: Glyphs, pictured: list[PlacedWord], drawing: Drawing, annotations: Annotations) -> list[Line]:
    found: list[list[Line]] = []
    directions = by_direction(glyphs)
    if not directions or (pictured and directions[0][0] != Frame()):
        directions.insert(0, (Frame(), no_glyphs()))
    for frame, group in directions:
        words = placed_words(not_struck(group, frame, drawing, annotations.struck), frame) if len(group) else []
        if not found:
            words = with_entries(pictured + words, annotations.entries, drawing.shapes, frame)
        found.append(page_lines(words))
    return with_asides(found[0], [line for lines in found[1:] for line in lines])
