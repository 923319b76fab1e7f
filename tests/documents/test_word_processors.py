"""DOCX, DOC, ODT and RTF."""

import pytest

from hf_mrc import InputError
from hf_mrc.documents.sources import read_document
from tests.documents.office_files import (
    LINKS,
    SAVED,
    compound,
    lease,
    links,
    prices,
    rates,
    read,
    run,
    unzipped,
    zipped,
)

LEASE = [
    *("Mill Lettings", "Lease", "The rent is €750¹² from the 3rd.", "Keys come on Saturday."),
    *("The cellar is at −4 °C, says Пётр.", "Pay 7 a week.", "1. Sign.", "2. Move in."),
    *("Upstairs\tStudy\t9", "Upstairs\tBath\t4", "☐ Cat ☒ Dog. Floor: Tile"),
]


def lines(document):
    return [line for line in document.text.split("\n") if line]


def word(body, parts=None, **targets):
    spaces = f"xmlns:w='urn:w' xmlns:m='urn:m' xmlns:r='{LINKS}'"
    return zipped({
        "[Content_Types].xml": "",
        "_rels/.rels": links(a=("officeDocument", "word/document.xml")),
        "word/document.xml": f"<w:document {spaces}><w:body>{body}</w:body></w:document>",
        "word/_rels/document.xml.rels": links(**targets),
    } | (parts or {}))  # fmt: skip


def test_docx_in_both_variants(tmp_path):
    assert lines(read(tmp_path, "a.docx", data := lease())) == LEASE
    strict = {
        name: part.replace(LINKS.encode(), b"http://purl.oclc.org/ooxml/officeDocument/relationships").replace(
            b"schemas.openxmlformats.org/wordprocessingml/2006", b"purl.oclc.org/ooxml/wordprocessingml"
        )
        for name, part in unzipped(data).items()
    }
    assert lines(read(tmp_path, "b.docx", zipped(strict))) == LEASE


@pytest.mark.parametrize("suffix", ["doc", "odt", "rtf"])
def test_the_other_formats_read_alike(suffix):
    document = read_document(SAVED / f"lease.{suffix}.gz")
    count = len(LEASE) - (suffix == "rtf")  # LibreOffice leaves a check box's state out of RTF.
    assert lines(document)[:count] == LEASE[:count]
    assert [document.text[start:end] for start, end, _ in document.headings] == ["Lease"]


def test_equations_reading_aids_and_the_codes_of_fields(tmp_path):
    def math(text):
        return f"<m:r><m:t>{text}</m:t></m:r>"

    def mark(step):
        return f"<w:r><w:fldChar w:fldCharType='{step}'/></w:r>"

    power = f"<m:sSup><m:e>{math(10)}</m:e><m:sup>{math(4)}</m:sup></m:sSup>"
    half = f"{math(3)}<m:f><m:num>{math(1)}</m:num><m:den>{math(2)}</m:den></m:f>"
    ruby = f"<w:r><w:ruby><w:rt>{run('きょうと')}</w:rt><w:rubyBase>{run('京都')}</w:rubyBase></w:ruby></w:r>"
    inner = mark("begin") + mark("separate") + run("99") + mark("end")
    condition = mark("begin") + inner + mark("separate") + run("Paid") + mark("end")
    body = "".join(
        f"<w:p>{one}</w:p>" for one in (f"<m:oMath>{power}</m:oMath>", f"<m:oMath>{half}</m:oMath>", ruby, condition)
    )
    assert lines(read(tmp_path, "a.docx", word(body))) == ["10⁴", "3 1/2", "京都", "Paid"]


def test_embedded_files_are_read_or_named(tmp_path):
    objects = "".join(f"<w:p><w:r><w:object><w:OLEObject r:id='{key}'/></w:object></w:r></w:p>" for key in "bcd")
    parts = {"word/a.html": "<p>Sent on 4 May.", "word/b.xlsx": prices(), "word/c.bin": compound({"x": b"y"})}
    targets = {
        "a": ("aFChunk", "a.html"),
        "b": ("package", "b.xlsx"),
        "c": ("oleObject", "c.bin"),
        "d": ("image", "gone"),
    }
    document = read(tmp_path, "a.docx", word(f"<w:altChunk r:id='a'/>{objects}", parts, **targets))
    assert document.text.startswith("Sent on 4 May.\n\nPrices") and "Spade\t$1,234.57" in document.text
    assert "its embedded objects" in document.unread


def test_only_notes_that_are_cited_are_read(tmp_path):
    notes = "".join(
        f"<w:footnote w:id='{at}'><w:p>{run(text)}</w:p></w:footnote>" for at, text in enumerate(["Net.", "Old."])
    )
    mark = "<w:r><w:footnoteReference w:id='{}'/></w:r>".format
    body = f"<w:p>{run('9')}{mark(0)}<w:del>{mark(1)}</w:del></w:p>"
    parts = {"word/n.xml": f"<w:footnotes xmlns:w='urn:w'>{notes}</w:footnotes>"}
    assert read(tmp_path, "a.docx", word(body, parts, n=("footnotes", "n.xml"))).text == "9\n\nNet."


@pytest.mark.parametrize(
    ("source", "text"),
    [
        (r"\ansicpg1251 \'c4\'e0 \{1\}", "Да {1}"),
        (r"{\fonttbl{\f1\fcharset128 Gothic;}}\f1\'93\'fa\'96\'7b", "日本"),
        (r"\uc1\u8364\'805 \u-10179?\u-8704?", "€5 😀"),
        (r"{\fonttbl{\f2\fcharset2 Symbol;}}{\f2 -\'b1}3", "−±3"),
        (r'{\field{\*\fldinst SYMBOL 45 \\f "Symbol"}{\fldrslt}}8', "−8"),
        (r'{\field{\*\fldinst HYPERLINK "x"}{\fldrslt Home}}{\pict\bin2 }}} page', "Home page"),
        (r"{\field{\*\fldinst FORMCHECKBOX{\*\formfield{\fftype1\ffres25\ffdefres1}}}} Yes", "☒ Yes"),
        (r"{\headerf Off}{\footer On}a\v b\v0 c{\footnote Note}", "ac\n\nNote\n\nOn"),
    ],
)
def test_rtf(source, text, tmp_path):
    assert read(tmp_path, "a.doc", r"{\rtf1" + source + "}").text == text


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: compound({"EncryptedPackage": b"x"}), "locked with a password"),
        (lambda: compound({"WordDocument": b"\xec\xa5\xc1\0" + bytes(6) + b"\0\1"}), "locked with a password"),
        (lambda: compound({"WordDocument": b"\xdc\xa5\x65\0"}), "before Word 97"),
        (lambda: compound({"PowerPoint Document": b"x"}), "Save it as PPTX"),
        (lambda: zipped({"content.xml": "", "META-INF/manifest.xml": "<encryption-data/>"}), "locked with a password"),
        (lambda: word("<w:p/>" * 1_100_000), "limit"),
        (lambda: r"{\rtf1" + "{" * 2000, "limit"),
    ],
)
def test_refusals_name_their_cause(make, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, "a.doc", make())


def test_white_text_is_read_only_on_another_colour(tmp_path):
    white, navy = "<w:color w:val='FFFFFF'/>", "<w:shd w:val='clear' w:fill='000050'/>"
    runs = run("A") + run("b", white) + run("C", white + navy) + run("d", white.replace("FFFFFF", "000050") + navy)
    body = f"<w:p>{runs}</w:p>"
    body += f"<w:p><w:pPr>{navy}</w:pPr>{run('E', white)}</w:p><w:tbl><w:tr><w:tc><w:tcPr>{navy}</w:tcPr>"
    body += f"<w:p>{run('F', white)}</w:p></w:tc><w:tc><w:p>{run('g', white)}</w:p></w:tc></w:tr></w:tbl>"
    assert lines(read(tmp_path, "a.docx", word(body))) == ["AC", "E", "F"]
    cover = f"<w:p><w:r><w:drawing><w:anchor behindDoc='1'/></w:drawing></w:r>{run('Title', white)}</w:p>"
    assert read(tmp_path, "a.docx", word(cover)).text == "Title"


@pytest.mark.parametrize("suffix", ["odt", "doc", "rtf"])
def test_white_text_and_long_tables_read_alike_in_each_format(suffix, tmp_path):
    expected = lines(read(tmp_path, "a.docx", rates()))
    assert expected[:3] == ["Rates are net.", "Banner", "Zone\tDay\tNight"] and expected.count(expected[2]) == 2
    assert lines(read_document(SAVED / f"rates.{suffix}.gz")) == expected


def test_a_footnote_follows_the_list_that_cites_it(tmp_path):
    note = f"<w:footnote w:id='1'><w:p>{run('Net.')}</w:p></w:footnote>"
    parts = {"word/n.xml": f"<w:footnotes xmlns:w='urn:w'>{note}</w:footnotes>"}
    item = "<w:p><w:pPr><w:numPr/></w:pPr>{}</w:p>".format
    body = (
        item(run("Pay") + "<w:r><w:footnoteReference w:id='1'/></w:r>") + item(run("Go")) + f"<w:p>{run('Next')}</w:p>"
    )
    assert lines(read(tmp_path, "a.docx", word(body, parts, n=("footnotes", "n.xml")))) == ["Pay", "Go", "Net.", "Next"]


def test_addresses_side_by_side_are_read_one_at_a_time_under_their_captions(tmp_path):
    def row(*cells):
        each = ("".join(f"<w:p>{run(line)}</w:p>" for line in cell.split(", ")) for cell in cells)
        return f"<w:tr><w:tc>{'</w:tc><w:tc>'.join(each)}</w:tc></w:tr>"

    table = row("From", "To") + row("Mill, 1 Weir Road, Leeds", "Annex, 9 Elm Close, York") + row("Due", "8 June")
    assert lines(read(tmp_path, "a.docx", word(f"<w:tbl>{table}</w:tbl>"))) == [
        *("From", "Mill", "1 Weir Road", "Leeds", "To", "Annex", "9 Elm Close", "York", "Due\t8 June")
    ]
    totals = row("Net, Tax, Total", "€80.00, €16.00, €96.00")
    assert lines(read(tmp_path, "a.docx", word(f"<w:tbl>{totals}</w:tbl>"))) == [
        "Net\t€80.00",
        "Tax\t€16.00",
        "Total\t€96.00",
    ]
