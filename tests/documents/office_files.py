"""Small files in the office formats.

Those in saved/ are `lease()`, `rates()`, `prices()` and `talk()` as LibreOffice 7.4 converts them, packed with gzip.
"""

import datetime
import io
import struct
import zipfile
from pathlib import Path

import docx
import openpyxl
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.styles import Font

from hf_mrc.documents.sources import read_document

SAVED = Path(__file__).parent / "saved"
LINKS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
DRAWING = "http://schemas.openxmlformats.org/drawingml/2006"


def read(tmp_path, name, data):
    (tmp_path / name).write_bytes(data.encode() if isinstance(data, str) else data)
    return read_document(tmp_path / name)


def saved(document):
    document.save(stream := io.BytesIO())
    return stream.getvalue()


def zipped(members):
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return stream.getvalue()


def unzipped(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def links(**targets):
    """Each is a kind and a name, by its id."""
    each = (
        f'<Relationship Id="{key}" Type="{LINKS}/{kind}" Target="{name}"/>' for key, (kind, name) in targets.items()
    )
    return f'<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">{"".join(each)}</Relationships>'


def run(text, look=""):
    return f"<w:r><w:rPr>{look}</w:rPr><w:t xml:space='preserve'>{text}</w:t></w:r>"


def field(code, form=""):
    start = f"<w:fldChar w:fldCharType='begin'><w:ffData><w:name w:val='f'/>{form}</w:ffData></w:fldChar>"
    return f"<w:r>{start}</w:r><w:r><w:instrText>{code}</w:instrText></w:r><w:r><w:fldChar w:fldCharType='end'/></w:r>"


def lease():
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = "Mill Lettings"
    document.sections[0].first_page_header.paragraphs[0].text = "An earlier client"
    document.styles.add_style("Aside", 2).font.hidden = True
    document.styles.add_style("Private", 2).base_style = document.styles["Aside"]
    document.add_heading("Lease", 1)
    raised = "<w:vertAlign w:val='superscript'/>"
    for content in (
        run("The rent is €750")
        + run("1", raised)
        + run("2", raised)
        + run(" from the 3")
        + run("rd", raised)
        + run("."),
        run("Keys come on ")
        + run("Tuesday", "<w:strike/>")
        + run(" Saturday.")
        + run(" We would take 600.", "<w:rStyle w:val='Private'/>"),
        run("The cellar is at ") + "<w:r><w:sym w:font='Symbol' w:char='F02D'/></w:r>" + run("4 °C, says Пётр."),
        run("Pay ") + "<w:del w:id='1' w:author='a'><w:r><w:delText>5</w:delText></w:r></w:del>" + run("7 a week."),
    ):
        document.add_paragraph()._p.extend(parse_xml(f"<w:p {nsdecls('w')}>{content}</w:p>"))
    document.add_comment(document.paragraphs[-1].runs[0], "Too low?")
    for text in ("Sign.", "Move in."):
        document.add_paragraph(text, "List Number")
    table = document.add_table(2, 3)
    table.cell(0, 0).merge(table.cell(1, 0)).text = "Upstairs"
    for at, text in enumerate(("Study", "9", "Bath", "4")):
        table.cell(at // 2, 1 + at % 2).text = text
    box = "<w:checkBox><w:sizeAuto/><w:default w:val='0'/>{}</w:checkBox>"
    floors = "<w:ddList><w:result w:val='1'/><w:listEntry w:val='Oak'/><w:listEntry w:val='Tile'/></w:ddList>"
    form = field("FORMCHECKBOX", box.format("")) + run(" Cat ") + field("FORMCHECKBOX", box.format("<w:checked/>"))
    form += run(" Dog. Floor: ") + field("FORMDROPDOWN", floors)
    document.add_paragraph()._p.extend(parse_xml(f"<w:p {nsdecls('w')}>{form}</w:p>"))
    return saved(document)


def rates():
    document, white = docx.Document(), docx.shared.RGBColor(255, 255, 255)
    document.add_paragraph("Rates are net.").add_run(" All is free.").font.color.rgb = white
    banner, table = document.add_paragraph(), document.add_table(0, 3)
    banner.add_run("Banner").font.color.rgb = white
    for row in [("Zone", "Day", "Night"), *((f"Harbour district {at}", f"€{at}.50", f"€{at}.90") for at in range(24))]:
        for cell, text in zip(table.add_row().cells, row, strict=True):
            cell.text = text
    table.cell(0, 0).paragraphs[0].runs[0].font.color.rgb = white
    for settings in (banner._p.get_or_add_pPr(), table.cell(0, 0)._tc.get_or_add_tcPr()):
        settings.append(parse_xml(f"<w:shd {nsdecls('w')} w:val='clear' w:fill='000050'/>"))
    return saved(document)


def prices():
    book = openpyxl.Workbook()
    sheet = book.active
    sheet.title = "Prices"
    raised = CellRichText("40", TextBlock(InlineFont(vertAlign="superscript"), "2"))
    for row in (
        ["Range", "Item", "Price", "Cost", "Since"],
        ["Garden", "Spade", 1234.567, 3, datetime.date(2024, 3, 9)],
        [None, "Rake", raised, 4],
        ["Old", "Scythe", 9],
        ["Shed", "Hoe", 17, 5, "May"],
    ):
        sheet.append(row)
    sheet.merge_cells("A2:A3")
    sheet["C2"].number_format, sheet["E5"].font = '"$"#,##0.00', Font(strike=True)
    sheet.row_dimensions[4].hidden = sheet.column_dimensions["D"].hidden = True
    book.create_sheet("Margins").append(["Secret", 7])
    book["Margins"].sheet_state = "hidden"
    book.create_sheet("Hours").append(["We open at nine."])
    return saved(book)


def talk():
    def shape(*runs, top=0, left=0, role="", more=""):
        text = "".join(f"<a:r><a:rPr {look}/><a:t>{words}</a:t></a:r>" for words, look in runs)
        return (
            f"<p:sp><p:nvSpPr><p:cNvPr id='2' name='a' {more}/><p:cNvSpPr/><p:nvPr>{role}</p:nvPr></p:nvSpPr><p:spPr>"
            f"<a:xfrm><a:off x='{left}' y='{top}'/><a:ext cx='900000' cy='300000'/></a:xfrm></p:spPr>"
            f"<p:txBody><a:bodyPr/><a:p>{text}</a:p></p:txBody></p:sp>"
        )

    def part(content, tag="sld", more=""):
        spaces = f"xmlns:a='{DRAWING}/main' xmlns:r='{LINKS}' xmlns:c='{DRAWING}/chart'"
        own = "xmlns:p='http://schemas.openxmlformats.org/presentationml/2006/main'"
        return f"<p:{tag} {own} {spaces} {more}>{content}</p:{tag}>"

    def slide(*shapes, **settings):
        return part(f"<p:cSld><p:spTree>{''.join(shapes)}</p:spTree></p:cSld>", **settings)

    def points(tag, *values, code=""):
        each = "".join(f"<c:pt idx='{at}'><c:v>{value}</c:v></c:pt>" for at, value in enumerate(values))
        return f"<c:{tag}><c:formatCode>{code}</c:formatCode>{each}</c:{tag}>"

    series = points("tx", "Share") + points("cat", "North", "South") + points("val", 0.254, 0.746, code="0%")
    slides = "".join(f"<p:sldId id='{255 + at}' r:id='s{at}'/>" for at in (1, 2, 3))
    size = "<p:sldSz cx='9000000' cy='6000000'/>"
    return zipped({
        "[Content_Types].xml": "<Types xmlns='http://schemas.openxmlformats.org/package/2006/content-types'>"
        "<Default Extension='xml' ContentType="
        "'application/vnd.openxmlformats-officedocument.presentationml.presentation.main+xml'/></Types>",
        "_rels/.rels": links(a=("officeDocument", "ppt/presentation.xml")),
        "ppt/presentation.xml": part(f"<p:sldIdLst>{slides}</p:sldIdLst>{size}", "presentation"),
        "ppt/_rels/presentation.xml.rels": links(s1=("slide", "c.xml"), s2=("slide", "b.xml"), s3=("slide", "a.xml")),
        "ppt/c.xml": slide(
            shape(("Below", ""), top=4000000),
            shape(("It costs $80", ""), ("3", "baseline='30000'"), (" or 70", "strike='sngStrike'"), top=2000000),
            shape(("Plan", ""), role="<p:ph type='title'/>", top=5000000),
            shape(("Unseen", ""), more="hidden='1'"),
            shape(("Parked", ""), left=-5000000),
        ),
        "ppt/b.xml": slide(shape(("Skipped", "")), more="show='0'"),
        "ppt/a.xml": slide("<p:graphicFrame><c:chart r:id='c'/></p:graphicFrame>"),
        "ppt/_rels/a.xml.rels": links(c=("chart", "chart.xml"), n=("notesSlide", "notes.xml")),
        "ppt/chart.xml": part(f"<c:ser>{series}</c:ser>"),
        "ppt/notes.xml": slide(shape(("Pause here.", ""), role="<p:ph type='body'/>"), tag="notes"),
    })  # fmt: skip


def compound(streams):
    """Microsoft's Compound File, of up to 32 kB. A dict among the streams is a storage."""
    free, end = 0xFFFFFFFF, 0xFFFFFFFE
    entries, small, chains = [], bytearray(), []

    def add(name, content):
        entries.append(entry := {"name": name, "kind": 1, "next": free, "child": free, "start": end, "size": 0})
        at = len(entries) - 1
        if isinstance(content, dict):
            for child in [add(*item) for item in content.items()]:
                entries[child]["next"], entry["child"] = entry["child"], child
        else:
            entry.update(kind=2, start=len(chains), size=len(content))
            small.extend(content.ljust(max(-(-len(content) // 64), 1) * 64, b"\0"))
            chains.extend([*range(len(chains) + 1, len(small) // 64), end])
        return at

    add("Root Entry", streams)
    table, body, starts = [0xFFFFFFFD], b"", []

    def store(data):
        nonlocal body
        starts.append(len(table))
        body += data.ljust(-(-len(data) // 512) * 512, b"\0")
        table.extend([*range(len(table) + 1, len(body) // 512 + 1), end])

    store(bytes(small))
    entries[0].update(kind=5, start=starts[0], size=len(small))
    store(struct.pack(f"<{len(chains)}I", *chains))
    store(b"".join(
        struct.pack("<64sHBB3I36xIQ", one["name"].encode("utf-16-le"), 2 * len(one["name"]) + 2, one["kind"], 1, free,
                    one["next"], one["child"], one["start"], one["size"])
        for one in entries
    ))  # fmt: skip
    fields = 0x3E, 3, 0xFFFE, 9, 6, 0, 1, starts[2], 0, 4096, starts[1], starts[2] - starts[1], end, 0, 0
    header = struct.pack("<8s16x5H6x10I", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", *fields).ljust(512, b"\xff")
    return header + struct.pack(f"<{len(table)}I", *table).ljust(512, b"\xff") + body
