"""A PDF gives its text as a person sees it."""

import io

import pytest
from PIL import Image
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas

from hf_mrc.documents.document import assembled
from hf_mrc.documents.formats.pdf_layout import Page, pdf_blocks
from hf_mrc.documents.formats.pdf_lines import PlacedWord, page_lines
from hf_mrc.documents.sources import read_document


def read(tmp_path, name, data):
    (tmp_path / name).write_bytes(data)
    return read_document(tmp_path / name)


def drawn(*pages, **settings):
    """A PDF from functions that each draw a page."""
    canvas = Canvas(stream := io.BytesIO(), **settings)
    for page in pages:
        page(canvas)
        canvas.showPage()
    canvas.save()
    return stream.getvalue()


def lines(*texts):
    return lambda canvas: [canvas.drawString(72, 500 - 14 * at, text) for at, text in enumerate(texts)]


def scan(canvas):
    canvas.drawImage(ImageReader(Image.new("L", (4, 4))), 0, 0, 595, 842)


def test_a_pdf_keeps_short_lines_and_mends_hyphens(tmp_path):
    page = lines("Name: Ida Berg", "City: Lund", "The rent for the whole of the build-", "ing is due.")
    assert read(tmp_path, "a.pdf", drawn(page)).text.split("\n") == [
        *("Name: Ida Berg", "City: Lund", "The rent for the whole of the building is due.")
    ]


@pytest.mark.parametrize("spare", [0, 7, 14], ids=["top", "middle", "bottom"])
def test_a_pdf_row_whose_cells_wrap_is_one_line(spare, tmp_path):
    rows = [
        ["Parking in the|garage", "Covered", "40"],
        ["Room", "Has a screen and|Wi-Fi", "15"],
        ["Desk", "", "5 a|day"],
    ]

    def table(canvas):
        canvas.drawString(72, 518, "Fees")
        for row, cells in enumerate(rows):
            for column, cell in enumerate(cells):
                for at, text in enumerate(cell.split("|")):
                    canvas.drawString(72 + 150 * column, 500 - 34 * row - 14 * at - spare * ("|" not in cell), text)

    found = [line for line in read(tmp_path, "a.pdf", drawn(table)).text.split("\n") if line]
    assert found == ["Fees", *("\t".join(filter(None, cells)).replace("|", " ") for cells in rows)]


def test_a_pdf_in_justified_columns_reads_as_its_sentences(tmp_path):
    left = ["Staff who are self-employed pay", "the very same fee as any other self-", "employed representatives from"]
    left += ["May to the end of the year and", "then wait for a letter with the"]

    def columns(canvas):
        for x, texts in ((72, left), (300, ["new amount that they will owe."])):
            for at, text in enumerate(texts):
                space = (200 - canvas.stringWidth(text)) / text.count(" ")
                canvas.drawString(x, 500 - 14 * at, text, wordSpace=space)

    text = " ".join([*left, "new amount that they will owe."]).replace("- ", "-")
    assert read(tmp_path, "a.pdf", drawn(columns)).text == text


def test_a_browsers_hyphens_are_mended_also_between_pages():
    def page(number, *texts):
        words = [PlacedWord(text, 0, 99, 500 - 14 * at, 12) for at, text in enumerate(texts)]
        return Page(number, 800, page_lines(words))

    pages = [page(1, "admini\u2010", "stra\xad", "tion", "de\u2010"), page(2, "partment", "head")]
    assert assembled(pdf_blocks(pages), "a").text == "administration department head"


def test_running_heads_come_once_and_a_sentence_goes_on_past_them(tmp_path):
    def page(number, text):
        def draw(canvas):
            for y, line in ((810, "Acme"), (500, text), (40, f"Invoice {number}7"), (25, f"Page {number} of 2")):
                canvas.drawString(72, y, line) if number == 2 or y != 40 else None

        return draw

    document = read(tmp_path, "a.pdf", drawn(page(1, "The rent is"), page(2, "due in May.")))
    assert document.text == "Acme\n\nPage 1 of 2\n\nThe rent is due in May.\n\nInvoice 27"
    assert document.pages == [0, document.text.index("due")]


def test_a_pdf_on_its_side_and_a_filled_form(tmp_path):
    def turned(canvas):
        canvas.transform(0, 1, -1, 0, 595, 0)
        lines("Name: Ida Berg", "City: Lund")(canvas)

    def form(canvas):
        canvas.drawString(72, 505, "Name:")
        canvas.acroForm.textfield(name="name", value="Bo Lind", x=120, y=500, height=18)

    assert read(tmp_path, "a.pdf", drawn(turned)).text == "Name: Ida Berg\nCity: Lund"
    assert read(tmp_path, "b.pdf", drawn(form)).text.split() == ["Name:", "Bo", "Lind"]


def test_scanned_pages_are_named_and_the_others_keep_their_numbers(tmp_path):
    document = read(tmp_path, "a.pdf", drawn(lines("One."), scan, lines(), lines("Four.")))
    assert (document.text, document.pages) == ("One.\n\nFour.", [0, 6, 6, 6])
    assert document.unread == "what is scanned (page 2)"
