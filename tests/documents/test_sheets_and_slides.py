import openpyxl
import pytest

from hf_mrc.documents.passages import cut_passages
from hf_mrc.documents.sources import read_document
from tests.documents.office_files import SAVED, prices, read, saved, talk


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
