"""Each format gives its text as a person sees it, or one line that names the cause."""

import gzip
import subprocess
import sys
from email.message import EmailMessage

import docx
import openpyxl
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

from benchmarks.office import write_file
from hf_mrc import InputError
from hf_mrc.documents import sources
from hf_mrc.documents.formats.pdf import reader
from hf_mrc.documents.sources import find_files, read_document
from hf_mrc.files import limits
from tests.documents.office_files import read, saved, zipped
from tests.documents.pdfs import drawn, lines

LONG = "Zoë keeps the Rooms of the Old Mill clean, and pays £5 to Ida Berg on Mondays. " * 4 + "That is all."
SOURCE = f"# Lease\n{LONG}\n## Fees\n| Item | Price |\n|---|---|\n| Parking space | €40 |\nSigned in Lund."
TEXT = f"Lease\n\n{LONG}\n\nFees\n\nItem\tPrice\nParking space\t€40\n\nSigned in Lund."


@pytest.mark.parametrize("suffix", [".pdf", ".docx", ".html"])
def test_every_format_gives_the_same_headings_paragraphs_and_rows(suffix, tmp_path):
    write_file(path := tmp_path / f"lease{suffix}", SOURCE)
    document = read_document(path)
    assert document.text.removeprefix("Home\n\n") == TEXT
    assert [(document.text[start:end], level) for start, end, level in document.headings] == [("Lease", 1), ("Fees", 2)]
    assert read(tmp_path, f"LEASE{suffix.upper()}.gz", gzip.compress(path.read_bytes())) == document
    assert read(tmp_path, "no-ending", path.read_bytes()) == document


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_plain_text_keeps_its_offsets(encoding, tmp_path):
    assert read(tmp_path, "a.txt", " <b>Zoë</b>\r\n# sang".encode(encoding)).text == " <b>Zoë</b>\r\n# sang"


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("<p>I<b>d</b>a\n  &amp;&nbsp;Bo<br>sang<script>x()</script><!-- no -->", "Ida & Bo\nsang"),
        ("<ul><li>One<li>Two</ul><p hidden>No<p style='display: none'>No<p>Yes", "One\nTwo\n\nYes"),
        ("<ol start=3><li>x<ol type=a><li>y<li value=4>z</ol><li>w</ol>", "3. x\na. y\nd. z\n4. w"),
        ("<pre>a  b\n c</pre>", "a  b\n c"),
        ("<table><tr><td><p>a</p><td><td>c<br>d<tr><td>e<td>f</table>", "a\t\tc d\ne\tf"),
        ("<table><tr><td>Menu<td><h1>T</h1><table><tr><td>a<td>b</table></table>", "Menu\n\nT\n\na\tb"),
        ("<?xml version='1.0' encoding='utf-8'?><html><p>Zoë</html><p>After", "Zoë\n\nAfter"),
        ("<font>" * 3000 + "Deep", "Deep"),
    ],
    ids=range(8),
)
def test_html(markup, text, tmp_path):
    assert read(tmp_path, "a.html", markup).text == text


def test_word_numbers_its_lists_and_clauses(tmp_path):
    document = docx.Document()
    levels = [("upperRoman", "Article %1"), ("decimalZero", "%1.%2"), ("lowerLetter", "(%3)")]
    scheme = "".join(
        f"<w:lvl w:ilvl='{at}'><w:start w:val='1'/><w:numFmt w:val='{kind}'/><w:lvlText w:val='{text}'/></w:lvl>"
        for at, (kind, text) in enumerate(levels)
    )
    numbering = document.part.numbering_part.element
    numbering.insert(0, parse_xml(f"<w:abstractNum {nsdecls('w')} w:abstractNumId='77'>{scheme}</w:abstractNum>"))
    first, again = numbering.add_num(77), numbering.add_num(77)
    again.add_lvlOverride(0).add_startOverride(9)
    for style in ("List Number", "List Bullet", "List Number"):
        document.add_paragraph("x", style)
    for own, level in [(first, 0), (first, 1), (first, 2), (first, 2), (first, 0), (first, 1), (again, 0), (again, 0)]:
        place = document.add_paragraph("x")._p.get_or_add_pPr().get_or_add_numPr()
        place.get_or_add_numId().val, place.get_or_add_ilvl().val = own.numId, level
    labels = [
        "1. ",
        "",
        "2. ",
        "Article I ",
        "I.01 ",
        "(a) ",
        "(b) ",
        "Article II ",
        "II.01 ",
        "Article IX ",
        "Article X ",
    ]
    assert read(tmp_path, "a.docx", saved(document)).text.split("\n") == [label + "x" for label in labels]


def test_word_shows_insertions_controls_boxes_headers_and_merged_cells_once(tmp_path):
    def run(text, style=""):
        return f"<w:r>{style}<w:t xml:space='preserve'>{text}</w:t></w:r>"

    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = "Acme"
    box = f"<w:pict><w:txbxContent><w:p>{run('Boxed')}</w:p></w:txbxContent></w:pict>"
    document.element.body.insert(0, parse_xml(
        f"<w:p {nsdecls('w')} xmlns:mc='http://schemas.openxmlformats.org/markup-compatibility/2006'>{run('Pay ')}"
        f"<w:del>{run('5')}</w:del><w:ins>{run('7')}</w:ins>{run('secret', '<w:rPr><w:vanish/></w:rPr>')}"
        f"<w:sdt><w:sdtContent>{run(' euros')}</w:sdtContent></w:sdt><w:r><mc:AlternateContent>"
        f"<mc:Choice>{box}</mc:Choice><mc:Fallback>{box}</mc:Fallback></mc:AlternateContent></w:r></w:p>"
    ))  # fmt: skip
    table = document.add_table(1, 3)
    table.cell(0, 0).merge(table.cell(0, 1)).text, table.cell(0, 2).text = "Wide", "End"
    assert read(tmp_path, "a.docx", saved(document)).text == "Acme\n\nPay 7 euros\n\nBoxed\n\nWide\tEnd"


def test_an_email_is_decoded_and_names_its_attachments(tmp_path):
    message = EmailMessage()
    message["From"], message["Subject"] = "Zoë <zoe@a.example>", "Café"
    message.set_content("Plain")
    message.add_alternative("<p>It costs <b>£5</b>.", "html", charset="latin-1", cte="base64")
    message.add_attachment(b"x", "application", "pdf", filename="bill.pdf")
    document = read(tmp_path, "a.eml", message.as_bytes())
    assert document.text == "From: Zoë <zoe@a.example>\nSubject: Café\n\nIt costs £5."
    assert "bill.pdf" in document.unread
    assert read(tmp_path, "b.eml", "Subject: Hi\n\nZoë pays £5 for Ida’s café.").text.endswith(
        "Zoë pays £5 for Ida’s café."
    )


def test_a_forwarded_email_and_text_after_a_picture_are_read(tmp_path):
    inner, message = EmailMessage(), EmailMessage()
    inner["From"], message["From"] = "bo@a.example", "ida@a.example"
    inner.set_content("It costs £5.", cte="quoted-printable")
    message.set_content("Before")
    message.add_attachment(b"x", "image", "png", filename="a.png", disposition="inline")
    message.add_attachment("After", disposition="inline")
    message.add_attachment(inner)
    document = read(tmp_path, "a.eml", message.as_bytes())
    assert document.text.split("\n\n") == [
        *("From: ida@a.example", "Before", "After", "Attached: a message", "From: bo@a.example", "It costs £5.")
    ]
    assert not document.unread


@pytest.mark.parametrize(
    ("kind", "body"),
    [
        ("plain; charset=iso-8859-1", "Ida’s fee is €5.".encode("cp1252")),
        ("plain; charset=us-ascii", "Ida’s fee is €5.".encode()),
        ("plain; charset=utf-8; format=flowed", "Ida’s fee is \r\n€5.".encode()),
        ("html\nFrom: <Saved by Blink>\nSnapshot-Content-Location: file:///a", "<p>Ida’s fee is €5.".encode()),
    ],
)
def test_a_body_is_read_as_a_mail_program_shows_it(kind, body, tmp_path):
    assert read(tmp_path, "a.eml", f"Content-Type: text/{kind}\n\n".encode() + body).text == "Ida’s fee is €5."


def test_spaces_that_a_mail_server_adds_do_not_garble_the_body(tmp_path):
    headers = "Content-Type: text/plain; charset=utf-8\nContent-Transfer-Encoding: quoted-printable\n\n"
    assert read(tmp_path, "a.eml", headers + "It co=  \nsts =C2=A35.").text == "It costs £5."


@pytest.mark.parametrize(
    ("name", "make", "cause"),
    [
        ("locked.pdf", lambda: drawn(lines("Ida"), encrypt="secret"), "locked with a password"),
        ("cut.pdf", lambda: drawn(lines("Ida"))[:300], "broken PDF"),
        ("error.pdf", lambda: "<html>Not found", "broken PDF"),
        ("empty.pdf", lambda: "", "is empty"),
        ("cut.docx", lambda: saved(docx.Document())[:3000], "Cannot read"),
        ("blank.docx", lambda: saved(docx.Document()), "is empty"),
        ("cut.doc", lambda: b"\xd0\xcf\x11\xe0" + bytes(99), "Cannot read"),
        ("sheet.xlsx", lambda: saved(openpyxl.Workbook()), "is empty"),
        ("a.odt", lambda: zipped({"mimetype": "", "content.xml": ""}), "OpenDocument"),
        ("two.zip", lambda: zipped({"a": "Ida", "b": "Bo"}), "Unpack it"),
        ("empty.eml", lambda: "", "is empty"),
        ("words.eml", lambda: "Ida sang.", "headers"),
        ("a.jpg", lambda: b"\xff\xd8", "picture"),
        ("script.html", lambda: "<script>load()</script>", "is empty"),
    ],
)
def test_what_cannot_be_read_is_named(name, make, cause, tmp_path):
    with pytest.raises(InputError, match=cause) as caught:
        read(tmp_path, name, make())
    assert name in str(caught.value)


@pytest.mark.parametrize(
    ("module", "limit"), [(reader, "MOST_PAGES"), (sources, "MOST_FILE_BYTES"), (limits, "CONTEXT_CHARACTERS")]
)
def test_limits(module, limit, tmp_path, monkeypatch):
    monkeypatch.setattr(module, limit, 1)
    with pytest.raises(InputError, match="limit"):
        read(tmp_path, "a.pdf", drawn(lines("Ida"), lines("Bo")))


def test_files_are_found_once_and_in_order(tmp_path, monkeypatch):
    for name in ("b.txt", "a/c.txt", ".git/d.txt", "~$b.docx", "Thumbs.db"):
        write_file(tmp_path / name, "Ida") if "$" not in name else (tmp_path / name).touch()
    (tmp_path / "a/loop").symlink_to(tmp_path)
    (tmp_path / "gone.txt").symlink_to(tmp_path / "absent")
    found = find_files([tmp_path, str(tmp_path / "b.txt")])
    assert [file.relative_to(tmp_path).as_posix() for file in found] == ["a/c.txt", "b.txt", "gone.txt"]
    monkeypatch.setattr(sources, "MOST_FILES", 2)
    for paths, cause in ((tmp_path, "limit of 2"), ("", "no file"), ("Ida sang. " * 99, "no file"), (7, "not int")):
        with pytest.raises(InputError, match=cause):
            find_files(paths)


def test_plain_texts_import_no_other_reader(tmp_path):
    (tmp_path / "a.txt").write_text("The gate opens at six.")
    code = (
        "import sys, hf_mrc; hf_mrc.Documents(sys.argv[1]); print(*(one for one in sys.modules if 'formats.' in one))"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code, tmp_path], text=True).split()
    assert sorted(name.rpartition(".")[2] for name in loaded) == ["choice", "origin", "scans"]
