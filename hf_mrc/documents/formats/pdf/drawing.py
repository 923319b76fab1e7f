"""The shapes and pictures of a PDF's page, and the order in which it draws them and its text."""

import ctypes
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

import pypdfium2
from pypdfium2 import raw

from hf_mrc.documents.formats.pdf.glyphs import Box

Colour = tuple[int, int, int, int]
WHITE = (255, 255, 255, 255)


@dataclass(slots=True)
class Shape:
    kind: Literal["picture", "fill", "stroke"]
    box: Box
    depth: int  # What is drawn later has a higher one.
    colour: Colour | None = None  # A picture and a gradient have none.
    segments: int = 0
    is_outlined: bool = False


@dataclass(slots=True)
class Ink:
    """How a text object is drawn."""

    handle: Any
    depth: int
    colour: Colour
    is_invisible: bool
    may_be_cut: bool  # By a clipping path, or with a layer that is switched off.


@dataclass
class Drawing:
    shapes: list[Shape] = field(default_factory=list)
    inks: dict[int, Ink] = field(default_factory=dict)  # By the object's address.

    @classmethod
    def of(cls, page: pypdfium2.PdfPage) -> "Drawing":
        drawing, count = cls(), raw.FPDFPage_CountObjects(page)
        drawing._add([raw.FPDFPage_GetObject(page, at) for at in range(count)], None)
        return drawing

    def switch(self, addresses: Iterable[int], on: bool) -> None:
        """Shows or hides these text objects."""
        for address in set(addresses):
            raw.FPDFPageObj_SetIsActive(self.inks[address].handle, on)

    def _add(self, objects: list[Any], matrix: pypdfium2.PdfMatrix | None) -> None:
        sides = [ctypes.c_float() for _ in range(4)]
        channels = [ctypes.c_uint() for _ in range(4)]
        filled, stroked = ctypes.c_int(), ctypes.c_int()

        def colour(get: Any, one: Any) -> Colour:
            red, green, blue, alpha = channels
            return (red.value, green.value, blue.value, alpha.value) if get(one, *channels) else (0, 0, 0, 255)

        for one in objects:
            kind, depth = raw.FPDFPageObj_GetType(one), len(self.shapes) + len(self.inks)
            if kind == raw.FPDF_PAGEOBJ_TEXT:
                paint = colour(raw.FPDFPageObj_GetFillColor, one)
                mode = raw.FPDFTextObj_GetTextRenderMode(one)
                is_invisible = mode == raw.FPDF_TEXTRENDERMODE_INVISIBLE or (not paint[3] and not mode)
                self.inks[ctypes.addressof(one.contents)] = Ink(
                    one, depth, paint, is_invisible, bool(matrix) or _may_be_cut(one)
                )
            elif kind == raw.FPDF_PAGEOBJ_FORM:
                raw.FPDFPageObj_GetMatrix(one, own := raw.FS_MATRIX())
                inner = [raw.FPDFFormObj_GetObject(one, at) for at in range(raw.FPDFFormObj_CountObjects(one))]
                self._add(inner, pypdfium2.PdfMatrix.from_raw(own).multiply(matrix or pypdfium2.PdfMatrix()))
            elif raw.FPDFPageObj_GetBounds(one, *sides):
                box = sides[0].value, sides[1].value, sides[2].value, sides[3].value
                shape = Shape("fill", matrix.on_rect(*box) if matrix else box, depth)
                if kind == raw.FPDF_PAGEOBJ_IMAGE:
                    shape.kind = "picture"
                elif kind == raw.FPDF_PAGEOBJ_PATH and raw.FPDFPath_GetDrawMode(one, filled, stroked):
                    get = raw.FPDFPageObj_GetFillColor if filled.value else raw.FPDFPageObj_GetStrokeColor
                    shape.kind, shape.colour = "fill" if filled.value else "stroke", colour(get, one)
                    shape.segments, shape.is_outlined = raw.FPDFPath_CountSegments(one), bool(stroked.value)
                self.shapes.append(shape)


def _may_be_cut(one: Any) -> bool:
    """PDFium keeps no clipping path for an object that is well within it."""
    if raw.FPDFClipPath_CountPaths(raw.FPDFPageObj_GetClipPath(one)) > 0:
        return True
    for at in range(raw.FPDFPageObj_CountMarks(one)):
        name, size = (ctypes.c_ushort * 3)(), ctypes.c_ulong()
        raw.FPDFPageObjMark_GetName(raw.FPDFPageObj_GetMark(one, at), name, ctypes.sizeof(name), size)
        if bytes(name) == "OC\0".encode("utf-16-le"):
            return True
    return False


def area(box: Box) -> float:
    return max(box[2] - box[0], 0) * max(box[3] - box[1], 0)


def shared(one: Box, other: Box) -> Box:
    return max(one[0], other[0]), max(one[1], other[1]), min(one[2], other[2]), min(one[3], other[3])
