"""Small PDFs: drawn with ReportLab, or written out for what it cannot make."""

import io
from pathlib import Path

from reportlab.pdfgen.canvas import Canvas

from hf_mrc.documents.formats.pdf.reader import read_pdf


def read(data):
    return read_pdf(io.BytesIO(data), Path("a.pdf"))


def lines_of(data):
    return [line for line in read(data).text.split("\n") if line]


def drawn(*pages, **settings):
    """From functions that each draw a page."""
    canvas = Canvas(stream := io.BytesIO(), **settings)
    for page in pages:
        page(canvas)
        canvas.showPage()
    canvas.save()
    return stream.getvalue()


def lines(*texts):
    return lambda canvas: [canvas.drawString(72, 500 - 14 * at, text) for at, text in enumerate(texts)]


def put(x, y, text, size=12, font="F"):
    return f"BT /{font} {size} Tf {x} {y} Td ({text}) Tj ET "


def stream(content, entries=""):
    return f"<< {entries} /Length {len(content)} >> stream\n{content}\nendstream"


def written(content, *objects, page="", catalog="", resources="", fonts=""):
    """One page, which inherits its size and its fonts. `objects` are numbered from 5."""
    fonts += " /F << /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding >>"
    inherited = f"/MediaBox [0 0 595 842] /Resources << /Font << {fonts} >> {resources} >>"
    first = [
        f"<< /Type /Catalog /Pages 2 0 R {catalog} >>",
        f"<< /Type /Pages /Kids [3 0 R] /Count 1 {inherited} >>",
        f"<< /Type /Page /Parent 2 0 R /Contents 4 0 R {page} >>",
        stream(content),
    ]
    text, places = "%PDF-1.7\n", []
    for number, one in enumerate([*first, *objects], 1):
        places.append(f"{len(text):010} 00000 n \n")
        text += f"{number} 0 obj\n{one}\nendobj\n"
    table = f"xref\n0 {len(places) + 1}\n0000000000 65535 f \n{''.join(places)}"
    text += f"{table}trailer\n<< /Size {len(places) + 1} /Root 1 0 R >>\nstartxref\n{len(text)}\n%%EOF"
    return text.encode("latin-1")


def in_any_script(*rows, **others):
    """Each row is x, y and what its glyphs stand for, from the left. Glyphs are as wide as the font's size, 10."""
    glyphs = list(dict.fromkeys(glyph for _, _, row in rows for glyph in row))
    codes = {glyph: f"{code:02x}" for code, glyph in zip([*range(33, 127), *range(161, 256)], glyphs, strict=False)}
    pairs = " ".join(f"<{code}> <{glyph.encode('utf-16-be').hex()}>" for glyph, code in codes.items())
    meanings = f"begincmap 1 begincodespacerange <00> <ff> endcodespacerange {len(codes)} beginbfchar {pairs} endbfchar"
    widths = f"/FirstChar 0 /LastChar 255 /Widths [{'1000 ' * 256}]"
    font = f"/U << /Type /Font /Subtype /Type1 /BaseFont /Any {widths} /ToUnicode 5 0 R >>"
    content = "".join(f"BT /U 10 Tf {x} {y} Td <{''.join(map(codes.get, row))}> Tj ET " for x, y, row in rows)
    objects = others.pop("objects", ())
    return written(content, stream(f"{meanings} endcmap"), *objects, fonts=font, **others)
