import openpyxl
import pytest

from hf_mrc.documents.passages import cut_passages
from hf_mrc.documents.sources import read_document
from tests.documents.office_files import SAVED, links, prices, read, saved, talk, zipped


def workbook(tmp_path, rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return read(tmp_path, "a.xlsx", saved(book))


def passages(document):
    return [document.text[start:end] for start, end, _ in cut_passages(document)]


@pytest.mark.parametrize("suffix", ["xlsx", "xls", "ods"])
def test_a_workbook_shows_what_is_not_hidden(suffix, tmp_path):
    document = read(tmp_path, "a.xlsx", prices()) if suffix == "xlsx" else read_document(SAVED / f"prices.{suffix}.gz")
    rows = "Range\tItem\tPrice\tSince\nGarden\tSpade\t$1,234.57\t2024-03-09\nGarden\tRake\t40²\nShed\tHoe\t17"
    assert document.text == f"Prices\n\n{rows}\n\nHours\n\nWe open at nine."
    assert document.places == [(0, "sheet Prices"), (document.text.index("Hours"), "sheet Hours")]
    assert document.unread == "the hidden cells in sheet Prices; the hidden cells in sheet Margins"


def test_every_passage_of_a_long_table_has_its_header(tmp_path):
    rows = [[f"Shop {at}", "Ida Berg", at] for at in range(200)]
    found = passages(workbook(tmp_path, [["Our shops"], [], ["Shop", "Manager", 2024], *rows[:90], [], *rows[90:]]))
    assert len(found) > 5 and all("Shop\tManager\t2024\nShop " in passage for passage in found)
    assert sum(passage.count("Ida Berg") for passage in found) == 200


def test_a_wide_row_has_each_name_beside_its_value(tmp_path):
    names = [f"The figure for part {at}" for at in range(60)]
    found = passages(workbook(tmp_path, [["Shop", "Town", *names], ["Quay", "Lund", *range(100, 160)]]))
    assert len(found) > 2 and all("Shop: Quay\nTown: Lund\n" in passage for passage in found)
    assert found[-1].endswith("The figure for part 59: 159")


def test_a_header_of_two_rows_and_a_formula_without_a_value(tmp_path):
    document = workbook(tmp_path, [["Shop", "Sales"], [None, "May", "June"], ["Quay", 4, 6, "=B3+C3"]])
    assert document.text == "Sheet\n\nShop\tSales May\tJune\nQuay\t4\t6"
    assert document.unread == "the formulas that have no saved value in sheet Sheet"


def test_slides_are_read_from_the_top_and_keep_their_numbers(tmp_path):
    document = read(tmp_path, "a.pptx", talk())
    assert document.text == "Plan\n\nIt costs $80³\nBelow\n\nChart\tShare\nNorth\t25%\nSouth\t75%\n\nPause here."
    assert document.places == [(0, "slide 1"), (document.text.index("Chart"), "slide 3")]
    assert document.headings == [(0, 4, 1)]


def test_opendocument_slides():
    document = read_document(SAVED / "talk.odp.gz")
    assert "It costs $80³\n" in document.text and document.places[0] == (0, "slide 1")
    assert not any(word in document.text for word in ("Skipped", "Unseen", "70"))


def test_white_cells_are_read_only_on_a_fill(tmp_path):
    book = openpyxl.Workbook()
    for text in ("Offer", "Margin"):
        book.active.append([text])
        book.active.cell(book.active.max_row, 1).font = openpyxl.styles.Font(color="FFFFFF")
    book.active["A1"].fill = openpyxl.styles.PatternFill("solid", fgColor="000050")
    assert read(tmp_path, "a.xlsx", saved(book)).text == "Sheet\n\nOffer"


@pytest.mark.parametrize(
    ("name", "row"), [("a.csv", '{};"{}";{}'), ("a.tsv", "{}\t{}\t{}"), ("a.html", "<tr><td>{}<td>{}<td>{}")]
)
def test_each_passage_of_a_long_table_has_the_header(name, row, tmp_path):
    rows = [("Pier", "Fee", "Berths"), *((f"Pier {at}", f"{at},50", str(at)) for at in range(90))]
    document = read(tmp_path, name, "<table>" * (name == "a.html") + "\r\n".join(row.format(*one) for one in rows))
    passages = [document.text[start:end].split("\n") for start, end, _ in cut_passages(document)]
    assert len(passages) > 2 and {lines[0] for lines in passages} == {"Pier\tFee\tBerths"}
    assert [tuple(line.split("\t")) for lines in passages for line in lines[1:]] == rows[1:]


def test_a_first_row_of_values_is_not_repeated_and_broken_csv_stays_as_it_is(tmp_path):
    rows = "".join(f"<tr><td>Pier<td>{at}.50<td>open" for at in range(90))
    assert read(tmp_path, "a.html", f"<table>{rows}").text.count("Pier") == 90
    assert read(tmp_path, "a.csv", text := 'Item,Size\n"Pipe,12\nRod,3').text == text


@pytest.mark.parametrize(
    ("rows", "order"),
    [
        ([["Sales", "Staff", "Sites"], ["4m", "90", "3"]], "Sales 4m Staff 90 Sites 3"),
        ([["Lease", "Buy"], ["Monthly", "Once"]], "Lease Monthly Buy Once"),
        ([["Pilot", "May4"], ["Launch", "June9"]], "Pilot May4 Launch June9"),
        ([["Tea", "hot"], ["Milk", "cold"], ["Soup", "warm"]], "Tea hot Milk cold Soup warm"),
    ],
)
def test_cards_are_read_one_at_a_time_and_rows_across(rows, order, tmp_path):
    shapes = "".join(
        f"<sp><spPr><xfrm><off x='{x}000000' y='{y}000000'/><ext cx='900000' cy='900000'/></xfrm></spPr>"
        f"<txBody><p><r><t>{text}</t></r></p></txBody></sp>"
        for y, row in enumerate(rows)
        for x, text in enumerate(row)
    )
    deck = {
        "[Content_Types].xml": "",
        "_rels/.rels": links(a=("officeDocument", "ppt/show.xml")),
        "ppt/show.xml": "<show><sldIdLst><sldId id='s'/></sldIdLst></show>",
        "ppt/_rels/show.xml.rels": links(s=("slide", "s.xml")),
        "ppt/s.xml": f"<sld><cSld><spTree>{shapes}</spTree></cSld></sld>",
    }
    assert read(tmp_path, "a.pptx", zipped(deck)).text.split() == order.split()
