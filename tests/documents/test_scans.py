"""Scans and photos give their text with the extra `ocr`, and advice without it."""

import io

import docx
import pytest
from PIL import Image, ImageDraw, ImageFont
from reportlab.lib.utils import ImageReader

from hf_mrc import InputError
from hf_mrc.documents.document import NotADocument
from hf_mrc.documents.formats import scans
from hf_mrc.documents.formats.scans import ocr, pictures
from tests.documents import office_files
from tests.documents.pdfs import drawn, in_any_script, lines, read

ROWS = [("Rye bread", "3.15"), ("Discount", "-1.00"), ("Total due", "2.15")]
RECEIPT = "Rye bread\t3.15\nDiscount\t-1.00\nTotal due\t2.15"


@pytest.fixture(autouse=True)
def small_search(monkeypatch):
    """For speed: these pictures have large type."""
    monkeypatch.setattr(ocr, "_SEARCHED_PIXELS", 120_000)


def receipt(rows=ROWS, paper="white"):
    picture, font = Image.new("RGBA", (460, 200), paper), ImageFont.load_default(28)
    for at, (label, value) in enumerate(rows):
        ImageDraw.Draw(picture).text((30, 40 + 40 * at), label, "black", font)
        ImageDraw.Draw(picture).text((430, 40 + 40 * at), value, "black", font, anchor="ra")
    return picture


def read_saved(picture, kind, **settings):
    picture.save(stream := io.BytesIO(), kind, **settings)
    return pictures.read_picture(io.BytesIO(stream.getvalue()), "a.pic")


def scan(canvas):
    canvas.setPageSize((460, 230))
    canvas.drawImage(ImageReader(receipt().convert("RGB")), 0, 0, 460, 200)


@pytest.mark.parametrize("angle", [7, 94, 180])
def test_a_crooked_or_turned_photo_has_its_labels_beside_their_values(angle):
    photo = receipt().convert("RGB").rotate(angle, Image.Resampling.BICUBIC, expand=True, fillcolor="white")
    document = read_saved(photo, "JPEG")
    assert (document.text, document.pages, document.unread) == (RECEIPT, [], "")


def test_pictures_are_read_as_a_viewer_shows_them():
    exif = Image.Exif()
    exif[0x0112] = 2  # Mirrored.
    assert read_saved(receipt().transpose(Image.Transpose.FLIP_LEFT_RIGHT), "WEBP", exif=exif).text == RECEIPT
    assert read_saved(receipt(paper=(0, 0, 0, 0)), "PNG").text == RECEIPT
    deep = receipt().convert("L").convert("I").point(lambda value: 200 * value + 9000).convert("I;16")
    assert read_saved(deep, "PNG").text == RECEIPT


def test_a_tiff_has_pages():
    first, second = (receipt([row]).convert("1") for row in ROWS[::2])
    document = read_saved(first, "TIFF", save_all=True, append_images=[second])
    assert (document.text, document.pages) == ("Rye bread\t3.15\nTotal due\t2.15", [0, 15])


def test_a_picture_without_text_is_no_document_and_an_icon_is_not_searched(monkeypatch):
    with pytest.raises(NotADocument, match="a.pic is a picture without text"):
        read_saved(Image.linear_gradient("L"), "PNG")
    monkeypatch.delattr(ocr, "picture_words")
    with pytest.raises(NotADocument):
        read_saved(receipt().resize((128, 64)), "PNG")


def test_a_broken_or_huge_picture_is_refused(monkeypatch):
    with pytest.raises(InputError, match="a.heic .* Save it as JPEG or PNG"):
        pictures.read_picture(io.BytesIO(b"\0\0\0\x18ftypheic"), "a.heic")
    monkeypatch.setattr(scans, "MOST_SCANNED_PAGES", 1)
    with pytest.raises(InputError, match="2 pages, and the limit is 1"):
        read_saved(receipt(), "TIFF", save_all=True, append_images=[receipt()])
    monkeypatch.setattr(pictures, "MOST_PIXELS", 999)
    with pytest.raises(InputError, match="limit of 999 pixels"):
        read_saved(receipt(), "PNG")


def test_lines_that_cannot_be_made_out_are_named(monkeypatch):
    monkeypatch.setattr(ocr, "_read", lambda _, boxes: (["Subtotal", *["l' I"] * (len(boxes) - 1)], [1, 0.7, 0.7]))
    document = read_saved(receipt([("a long line in another script", "")] * 3), "PNG")
    assert (document.text, document.unread) == ("Subtotal", "what OCR cannot make out")


def test_a_pdfs_scanned_pages_are_read_among_the_others_up_to_the_limit(monkeypatch):
    def stamped(canvas):
        scan(canvas)
        canvas.drawString(30, 205, "Copy no. 1l1O0")

    monkeypatch.setattr(scans, "MOST_SCANNED_PAGES", 1)
    document = read(drawn(lines("One."), stamped, scan))
    assert (document.text, document.pages) == (f"One.\n\nCopy no. 1l1O0\n\n{RECEIPT}", [0, 6])
    assert document.unread == "what is scanned (page 3), past the limit of 1"


def test_without_the_extra_the_note_says_how_to_get_it(monkeypatch):
    monkeypatch.setattr(scans, "can_read_scans", lambda: False)
    document = read(drawn(lines("One."), lines(), lines("Three."), scan))
    assert (document.text, document.pages) == ("One.\n\nThree.", [0, 6, 6])
    assert document.unread == "what is scanned (page 4), which needs pip install 'hf-mrc[ocr]'"
    no_letters = in_any_script((60, 700, [chr(0xE000 + at) for at in range(20)]))
    for data in (drawn(scan), no_letters):
        with pytest.raises(InputError, match=r"a.pdf is scanned.*hf-mrc\[ocr\]"):
            read(data)
    with pytest.raises(NotADocument, match=r"a.pic is a picture.*hf-mrc\[ocr\]"):
        read_saved(receipt(), "PNG")


def pasted(kind, picture, tmp_path):
    """A document that has the picture between two texts of its own."""
    before, after = "We stopped for lunch. " * 3, "Pay it back."
    if kind == "pdf":

        def page(canvas):
            lines(*[before] * 6)(canvas)
            canvas.drawImage(ImageReader(picture), 72, 240, 345, 150)
            canvas.drawString(72, 200, after)

        return read(drawn(page))
    picture.save(stream := io.BytesIO(), "PNG")
    document = docx.Document()
    document.add_paragraph(before)
    document.add_picture(stream)
    document.add_paragraph(after)
    return office_files.read(tmp_path, "a.docx", office_files.saved(document))


@pytest.mark.parametrize("kind", ["pdf", "docx"])
def test_a_picture_of_print_among_text_is_read_in_its_place_or_named(kind, tmp_path, monkeypatch):
    picture = receipt().convert("RGB").rotate(3, Image.Resampling.BICUBIC, fillcolor="white")
    document = pasted(kind, picture, tmp_path)
    assert document.text.endswith(f"lunch.\n\n{RECEIPT}\n\nPay it back.") and not document.unread
    monkeypatch.setattr(scans, "can_read_scans", lambda: False)
    assert scans.GET_OCR in pasted(kind, picture, tmp_path).unread
    for other in (Image.effect_mandelbrot((460, 200), (-2, -1, 1, 1), 50), receipt(ROWS[:1])):
        assert not pasted(kind, other.convert("RGB"), tmp_path).unread
