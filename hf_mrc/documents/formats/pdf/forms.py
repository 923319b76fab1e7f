"""What was filled in, ticked or typed onto a PDF's page."""

import ctypes
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import pypdfium2
from pypdfium2 import raw

from hf_mrc.documents.formats.common.symbols import EMPTY, TICKED
from hf_mrc.documents.formats.pdf.glyphs import Box

_NOT_SHOWN = raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW
# These write on the page or cover it. The others are links, highlights and comments that open on a click.
_DRAWN = {
    getattr(raw, f"FPDF_ANNOT_{name}") for name in ("WIDGET", "FREETEXT", "STAMP", "SQUARE", "LINE", "INK", "WATERMARK")
}
_BOXES = (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON)


@dataclass
class Entry:
    text: str
    box: Box


@dataclass
class Annotations:
    entries: list[Entry] = field(default_factory=list)
    struck: list[Box] = field(default_factory=list)


def take_annotations(page: pypdfium2.PdfPage, number: int, stored: Mapping[str, str]) -> Annotations:
    """Those that are neither entries nor comments become a part of the page. `stored` has values by fields' names."""
    found, form, drawn = Annotations(), page.pdf.formenv, 0
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        one = raw.FPDFPage_GetAnnot(page, index)
        kind, is_shown = raw.FPDFAnnot_GetSubtype(one), not raw.FPDFAnnot_GetFlags(one) & _NOT_SHOWN
        text = None
        if is_shown and kind == raw.FPDF_ANNOT_WIDGET and form:
            text = _field_text(form, one, stored)
        elif is_shown and kind == raw.FPDF_ANNOT_FREETEXT and not _has_appearance(one):
            text = _string(raw.FPDFAnnot_GetStringValue, one, b"Contents")
        elif is_shown and kind == raw.FPDF_ANNOT_STRIKEOUT:
            found.struck += _marked(one)
        if text is not None:
            found.entries.append(Entry(" ".join(text.split()), _rectangle(one)))
        if text is not None or not is_shown or kind not in _DRAWN:
            raw.FPDFAnnot_SetFlags(one, raw.FPDF_ANNOT_FLAG_HIDDEN)
        else:
            drawn += 1
        raw.FPDFPage_CloseAnnot(one)
    if drawn:
        _draw_annotations(page, number)
    return found


def _draw_annotations(page: pypdfium2.PdfPage, number: int) -> None:
    """Flattening costs a page the fonts and the size that it inherits, so only the object that it adds is taken."""
    pixel = pypdfium2.PdfBitmap.new_native(1, 1, raw.FPDFBitmap_BGRx)
    raw.FPDF_RenderPageBitmap(pixel, page, -9, -9, 10, 10, 0, raw.FPDF_ANNOT)  # Makes the appearances that are missing.
    page.set_cropbox(*page.get_bbox())
    if raw.FPDFPage_Flatten(page, raw.FLAT_NORMALDISPLAY) == raw.FLATTEN_SUCCESS:
        flat = raw.FPDF_LoadPage(page.pdf, number - 1)
        added = raw.FPDFPage_GetObject(flat, raw.FPDFPage_CountObjects(flat) - 1)
        if raw.FPDFPageObj_GetType(added) == raw.FPDF_PAGEOBJ_FORM and raw.FPDFPage_RemoveObject(flat, added):
            raw.FPDFPage_InsertObject(page, added)
        raw.FPDF_ClosePage(flat)


def _field_text(form: Any, one: Any, stored: Mapping[str, str]) -> str | None:
    """None for a field that is read from its appearance, since that may differ from its value: 5% for 0.05."""
    kind = raw.FPDFAnnot_GetFormFieldType(form, one)
    other = stored.get(_string(raw.FPDFAnnot_GetFormFieldName, form, one), "") if stored else ""
    if kind in _BOXES:
        state = _string(raw.FPDFAnnot_GetStringValue, one, b"AS")
        is_stored = other and other == _string(raw.FPDFAnnot_GetFormFieldExportValue, form, one)
        return TICKED if state not in ("", "Off") or raw.FPDFAnnot_IsChecked(form, one) or is_stored else EMPTY
    if kind in (raw.FPDF_FORMFIELD_COMBOBOX, raw.FPDF_FORMFIELD_LISTBOX):
        options = range(raw.FPDFAnnot_GetOptionCount(form, one))
        if chosen := [at for at in options if raw.FPDFAnnot_IsOptionSelected(form, one, at)]:
            return ", ".join(_string(raw.FPDFAnnot_GetOptionLabel, form, one, at) for at in chosen)
    elif kind != raw.FPDF_FORMFIELD_TEXTFIELD:
        return None
    elif raw.FPDFAnnot_GetFormFieldFlags(form, one) & raw.FPDF_FORMFLAG_TEXT_PASSWORD:
        return ""
    value = _string(raw.FPDFAnnot_GetFormFieldValue, form, one) or other
    script = _string(raw.FPDFAnnot_GetFormAdditionalActionJavaScript, form, one, raw.FPDF_ANNOT_AACTION_FORMAT)
    return None if (script or not value) and _has_appearance(one) else value


def _string(get: Callable[..., int], *arguments: object) -> str:
    text = (ctypes.c_ushort * (get(*arguments, None, 0) // 2))()
    get(*arguments, text, ctypes.sizeof(text))
    return bytes(text).decode("utf-16-le", "replace").rstrip("\0")


def _has_appearance(one: Any) -> bool:
    """One that holds text."""
    drawn = _string(raw.FPDFAnnot_GetAP, one, raw.FPDF_ANNOT_APPEARANCEMODE_NORMAL)
    return any(operator in drawn for operator in ("Tj", "TJ", "Do"))


def _rectangle(one: Any) -> Box:
    raw.FPDFAnnot_GetRect(one, rect := raw.FS_RECTF())
    return (
        min(rect.left, rect.right),
        min(rect.bottom, rect.top),
        max(rect.left, rect.right),
        max(rect.bottom, rect.top),
    )


def _marked(one: Any) -> list[Box]:
    boxes = []
    for at in range(raw.FPDFAnnot_CountAttachmentPoints(one)):
        raw.FPDFAnnot_GetAttachmentPoints(one, at, corners := raw.FS_QUADPOINTSF())
        x, y = ([getattr(corners, f"{axis}{number}") for number in "1234"] for axis in "xy")
        boxes.append((min(x), min(y), max(x), max(y)))
    return boxes or [_rectangle(one)]
