"""A PDF's text, page by page."""

import logging
import threading
from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

import pypdfium2
from pypdfium2 import raw

from hf_mrc.documents.document import Document, assembled
from hf_mrc.documents.formats import scans
from hf_mrc.documents.formats.layout.lines import Line, PlacedWord
from hf_mrc.documents.formats.layout.order import page_lines, with_asides
from hf_mrc.documents.formats.layout.paragraphs import Page, page_blocks
from hf_mrc.documents.formats.pdf.drawing import WHITE, Drawing, area, shared
from hf_mrc.documents.formats.pdf.forms import Annotations, take_annotations
from hf_mrc.documents.formats.pdf.glyphs import Frame, Glyphs, by_direction, is_garbled, no_glyphs, page_glyphs
from hf_mrc.documents.formats.pdf.hidden import not_struck, seen_glyphs
from hf_mrc.documents.formats.pdf.labels import with_entries
from hf_mrc.documents.formats.pdf.words import placed_words
from hf_mrc.errors import InputError
from hf_mrc.files.streams import parsing

MOST_PAGES = 5_000
_MOST_LISTED = 10
_STAMP, _CAPTION = 60, 300  # Glyphs: on a scan, and beside it.
_PDFIUM = threading.Lock()  # It serves one thread at a time, even for different files.


@dataclass
class _Scans:
    """The numbers of the pages whose text is in pictures."""

    read: list[int] = field(default_factory=list)
    unread: list[int] = field(default_factory=list)
    illegible: list[int] = field(default_factory=list)  # Of those read.


def read_pdf(stream: IO[bytes], path: Path) -> Document:
    scanned = _Scans()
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
        why = f"past the limit of {scans.MOST_SCANNED_PAGES}" if scanned.read else f"which needs {scans.GET_OCR}"
        unread.append(f"what is scanned ({_pages_listed(scanned.unread)}), {why}")
    if scanned.illegible:
        unread.append(f"{scans.ILLEGIBLE} ({_pages_listed(scanned.illegible)})")
    if attached := [name for name in names if not name.lower().endswith((".xml", ".joboptions"))]:  # For programs.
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


def _document(pdf: pypdfium2.PdfDocument, path: Path, scanned: _Scans) -> Document:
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
    """Without its advice to build PDFium for XFA."""
    logger = logging.getLogger(pypdfium2.PdfDocument.__module__)
    was_disabled, logger.disabled = logger.disabled, True
    try:
        pdf.init_forms()
    finally:
        logger.disabled = was_disabled


def _pages(pdf: pypdfium2.PdfDocument, stored: Mapping[str, str], scanned: _Scans) -> Iterator[Page]:
    for number in range(1, len(pdf) + 1):
        with closing(pdf[number - 1]) as page:
            annotations = take_annotations(page, number, stored)
            text, drawing = page.get_textpage(), Drawing.of(page)
            glyphs, pictured = page_glyphs(text), []
            needs_ocr = is_garbled(text, glyphs)
            glyphs = no_glyphs() if needs_ocr else seen_glyphs(page, text, glyphs, drawing)
            if needs_ocr or _is_scan(page, glyphs, drawing):
                drawing.switch(glyphs["owner"].tolist(), on=False)  # OCR need not read what is known.
                pictured = _scanned_words(page, number, scanned)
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


def _is_scan(page: pypdfium2.PdfPage, glyphs: Glyphs, drawing: Drawing) -> bool:
    """Pictures or outlines of letters, with no more text than a scanner's stamp or a caption."""
    if len(glyphs) > _CAPTION or glyphs["is_scanned"].any():
        return False
    bounds = page.get_bbox()
    pictures = [shared(one.box, bounds) for one in drawing.shapes if one.kind == "picture"]
    curves = sum(one.segments for one in drawing.shapes if one.segments > 8 and one.colour != WHITE)
    if not len(glyphs):
        return bool(pictures) or curves > 30
    large = sorted(pictures, key=area)[-20:]
    stamped = sum(any(area(shared(one, box)) > 0 for box in large) for one in glyphs["box"].tolist())
    return stamped < _STAMP and (sum(map(area, pictures)) > 0.4 * area(bounds) or curves > 5_000)


def _scanned_words(page: pypdfium2.PdfPage, number: int, scanned: _Scans) -> list[PlacedWord]:
    if not scans.can_read_scans() or len(scanned.read) == scans.MOST_SCANNED_PAGES:
        scanned.unread.append(number)
        return []
    from hf_mrc.documents.formats.scans.ocr import PIXELS, picture_words

    (width, height), (left, bottom, _, _) = page.get_size(), page.get_bbox()
    scale = min((PIXELS / width / height) ** 0.5, 8_000 / max(width, height))
    words, is_legible = picture_words(page.render(scale, may_draw_forms=False).to_pil().convert("RGB"))
    for word in words:
        word.left, word.right = left + word.left / scale, left + word.right / scale
        word.baseline, word.size = bottom + word.baseline / scale, word.size / scale
    scanned.read.append(number)
    if not is_legible:
        scanned.illegible.append(number)
    return words
