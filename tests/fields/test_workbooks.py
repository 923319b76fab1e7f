"""Workbooks as other programs write them: which cells are read, and where the answers go."""

import datetime
import io
import tracemalloc
import zipfile
from pathlib import Path

import openpyxl
import pytest
from openpyxl.worksheet.table import Table

import hf_mrc
from hf_mrc.files.tables.number_formats import shown_number
from tests.data.writers import workbook

pytestmark = pytest.mark.filterwarnings("ignore:.*words are unknown")

SCORE = "town score (Body: Where?)"
ROWS = [["id", "Body"], [1, "We moved to Oslo in May."], [2, "Send it to Lund, please."]]
PRODUCTS = [["sku", "About"], *([f"S{at}", "A lamp of brass with a green shade."] for at in range(20))]


def book(change=lambda sheet: None, rows=ROWS):
    made, data = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        made.active.append(row)
    change(made.active)
    made.save(data)
    return data.getvalue()


def edited(content, *replacements, rename=str):
    source, data, unused = zipfile.ZipFile(io.BytesIO(content)), io.BytesIO(), {old for old, _ in replacements}
    with zipfile.ZipFile(data, "w") as archive:
        for name in source.namelist():
            text = source.read(name).decode()
            for old, new in replacements:
                unused -= {old} if old in text else set()
                text = text.replace(old, new)
            archive.writestr(rename(name), text)
    assert not unused
    return data.getvalue()


def towns(path):
    return [one["answers"]["text"] for one in hf_mrc.read_examples(path)]


STRICT = [
    ("schemas.openxmlformats.org/spreadsheetml/2006/main", "purl.oclc.org/ooxml/spreadsheetml/main"),
    (
        "schemas.openxmlformats.org/officeDocument/2006/relationships",
        "purl.oclc.org/ooxml/officeDocument/relationships",
    ),
]
WRITTEN_BY_OTHERS = {
    "strict": edited(book(), *STRICT),
    "backslashes": edited(book(), rename=lambda name: name.replace("/", "\\")),
    "lower case": edited(book(), rename=str.lower),
    "an empty style": edited(book(), ("</fills>", "<fill/></fills>")),
    "a phonetic guide": edited(book(), ("Body</t>", "Body</t><rPh><r><t>bodi</t></r></rPh>")),
    "an unknown attribute": edited(book(), ("<sheetView ", '<sheetView zoomToFit="1" ')),
    "no references": edited(book(), *((f' r="{column}{row}"', "") for column in ("", "A", "B") for row in "123")),
}


@pytest.mark.parametrize("case", WRITTEN_BY_OTHERS)
def test_what_does_not_matter_refuses_no_workbook(fill, case):
    assert towns(fill("in.xlsx", WRITTEN_BY_OTHERS[case], columns={"context": "Body"})) == [["Oslo"], ["Lund"]]


def test_escapes_are_read_in_either_case(fill):
    content = edited(book(), (" in May.", "_x000d_\n_xD83D__xde00_ _x005F_x0041_ _x00e9_"))
    assert hf_mrc.read_examples(fill("in.xlsx", content))[0]["context"] == "We moved to Oslo\r\n😀 _x0041_ é"


def hide_the_rest(sheet):
    sheet.column_dimensions.group("C", "XFD", hidden=True)


def hide_a_title(sheet):
    sheet.insert_rows(1)
    sheet["C1"], sheet.column_dimensions["C"].hidden = "secret", True


@pytest.mark.parametrize(
    ("change", "first"),
    [
        (lambda sheet: sheet.merge_cells("B3:E3"), "F"),
        (lambda sheet: sheet.cell(3, 3, '=IF(A3>0,"","none")'), "D"),
        (lambda sheet: sheet.cell(3, 4, " "), "E"),
        (lambda sheet: sheet.cell(2, 6, "ask Bo"), "C"),
        (lambda sheet: sheet.cell(2, 16_384, "stray"), "C"),
        (lambda sheet: sheet.cell(1, 16_384, "stray"), "C"),
        (hide_the_rest, "C"),
        (hide_a_title, "D"),
    ],
    ids=range(8),
)
def test_answers_go_where_they_show_and_replace_nothing(fill, change, first):
    output = fill("in.xlsx", content := book(change))
    before, after = (openpyxl.load_workbook(one).active for one in (io.BytesIO(content), output))
    assert all(after[cell.coordinate].value == cell.value for cell in [*before._cells.values()] if cell.value)
    assert [cell.value for cell in after[first]][-3:] == ["town", "Oslo", "Lund"]
    column = after[f"{first}1"].column
    assert not any(
        one.hidden and one.min <= column + 1 and one.max >= column for one in after.column_dimensions.values()
    )
    assert towns(output) == [["Oslo"], ["Lund"]]


def test_other_hidden_columns_stay_hidden(fill):
    columns = openpyxl.load_workbook(fill("in.xlsx", book(hide_the_rest))).active.column_dimensions.values()
    assert [(one.min, one.max, one.hidden) for one in columns] == [(3, 5, False), (6, 16_384, True)]


def test_a_sheet_without_room_is_refused_before_the_work(tmp_path):
    (tmp_path / "in.xlsx").write_bytes(edited(book(lambda sheet: sheet.merge_cells("B3:C3")), ("B3:C3", "B3:XFC3")))
    with pytest.raises(hf_mrc.InputError, match="no 3 free columns"):
        hf_mrc.fill(tmp_path / "in.xlsx", {"town": "Where?"}, tmp_path / "out.xlsx", model="./absent")


@pytest.mark.parametrize("ending", [".xlsx", ".csv"])
def test_a_stray_cell_far_away_costs_nothing(fill, ending):
    content = book(lambda sheet: sheet.cell(2, 16_384, "stray"), ROWS + ROWS[1:] * 250)
    fill("warm.xlsx", book(), ".tsv")
    tracemalloc.start()
    output = fill("in.xlsx", content, ending)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 15_000_000 and towns(output) == [["Oslo"], ["Lund"]] * 251


def test_answers_join_a_table_or_a_note_says_that_they_do_not(fill):
    def with_note(column):
        return book(lambda sheet: (sheet.add_table(Table(displayName="T", ref="A1:B3")), sheet.cell(2, column, "x")))

    output = fill("in.xlsx", with_note(6))
    table = openpyxl.load_workbook(output).active.tables["T"]
    assert (table.ref, table.autoFilter.ref, table.column_names) == (
        "A1:E3",
        "A1:E3",
        ["id", "Body", "town", SCORE, "checked (put x)"],
    )
    output.unlink()
    with pytest.warns(UserWarning, match="from column D, are outside the table T and will not sort with it"):
        assert towns(fill("in.xlsx", with_note(3))) == [["Oslo"], ["Lund"]]


def test_a_sheet_of_texts_that_is_not_filled_is_named(fill):
    with pytest.warns(UserWarning, match="not filled, .* no column Body: Sheet2"):
        assert towns(fill("in.xlsx", workbook(ROWS, PRODUCTS))) == [["Oslo"], ["Lund"]]


def test_the_user_chooses_between_sheets_of_different_texts(fill):
    content = workbook(PRODUCTS, ROWS)
    with pytest.raises(hf_mrc.InputError, match=r"each of About \(sheet Sheet1\), Body \(sheet Sheet2\) could be"):
        fill("in.xlsx", content)
    with pytest.warns(UserWarning, match="no column Body: Sheet1"):
        assert towns(fill("in.xlsx", content, columns={"context": "Body"})) == [["Oslo"], ["Lund"]]


def test_a_summary_is_not_filled_in_place_of_texts_without_a_header(fill):
    with pytest.raises(hf_mrc.InputError, match="sheet Sheet2, seems to have no header"):
        fill("in.xlsx", workbook([["Measure", "Value"], ["Total", 2]], ROWS[1:]))


def test_csv_gets_what_the_sheet_shows_and_a_note_of_what_it_lacks(fill):
    def change(sheet):
        sheet["A2"].number_format, sheet["C2"].number_format = "00000", "0%"

    content = book(change, [["zip", "Body", "share", "sum"], [501, ROWS[1][1], -0.25, "=A2*2"]])
    with pytest.warns(UserWarning, match="formulas without a saved value, first in .* row 2"):
        assert fill("in.xlsx", content, ".csv").read_text().split("\n")[1] == f"00501,{ROWS[1][1]},-25%,,Oslo,1.0000,"


@pytest.mark.parametrize(
    ("value", "code", "shown"),
    [
        (12.5, "0.00", "12.50"),
        (1.2345, "0.0", "1.2345"),
        (0.07, "0%", "7%"),
        (-1200, '"$"#,##0.00', "-$1,200.00"),
        (-1200, "#,##0_);[Red](#,##0)", "(1,200)"),
        (-3, "0;[Red]0", "-3"),
        (9.5, "#,##0.00\\ [$€-407]", "9.50 €"),
        (12345678, "000\\-00\\-0000", "012-34-5678"),
        (5550142, "###-####", "555-0142"),
        (7, '"INV-"0000', "INV-0007"),
        (1200, "0.0E+00", None),
        (1200, "#,##0,", None),
        (0.5, "# ?/?", None),
    ],
)
def test_number_formats(value, code, shown):
    assert shown_number(value, code) == shown


@pytest.mark.parametrize("name", ["messages.xls", "messages.ods"])
def test_workbooks_of_other_formats_are_read(fill, name):
    """LibreOffice wrote these. Their second sheet and their last column are hidden."""
    content = Path(__file__).with_name("files").joinpath(name).read_bytes()
    with pytest.warns(UserWarning) as caught:
        as_text, as_workbook = fill(name, content, ".csv"), fill(name, content, ".xlsx")
    notes = " ".join(str(one.message) for one in caught)
    assert "hidden or have no column Body: Old" in notes and "hidden columns paid" in notes
    assert as_text.read_text().split("\n", 1)[1] == (
        '00501,"We moved  to Oslo\nin May.",25%,2024-05-01,12.50,Oslo,1.0000,\n'
        '10115,"Send it to Lund, please.",25%,,0.25,Lund,1.0000,\n'
    )
    first = [cell.value for cell in openpyxl.load_workbook(as_workbook).active[2]]
    assert first == ["00501", "We moved  to Oslo\nin May.", 0.25, datetime.datetime(2024, 5, 1), 12.5, "Oslo", 1, None]


@pytest.mark.parametrize("ending", [".xlsx", ".xls", ".ods"])
def test_a_damaged_workbook_is_named(fill, ending):
    if ending == ".xlsx":
        content = edited(book(), ("</sheetData>", ""))
    else:
        content = Path(__file__).with_name("files").joinpath(f"messages{ending}").read_bytes()[:3000]
    with pytest.raises(hf_mrc.InputError, match=f"in{ending}"):
        fill(f"in{ending}", content, ".csv")
