"""No correction is lost, and only an x counts as checked."""

import datetime

import pytest

import hf_mrc
from hf_mrc.answering.loading import open_reader
from hf_mrc.data.layouts.marks import EDITED, Mark
from hf_mrc.fields.job import Job
from tests.fields.test_tables import CHECKED, ENDINGS, SCORE, TEXTS, labels, loaded, saved

pytestmark = pytest.mark.filterwarnings("ignore:.*words are unknown")

FIELDS = {"total:amount": "What is the total?", "due:date": "When is it due?", "to": "Who is it for?"}
BILLS = [
    {"text": "The bill is for Ida Berg. Tax is $2.00, and the total is $12.50. It is due on 03/04/2024."},
    {"text": "The bill is for Bo Lund. The total is 7,50 €. It is due on 3 May."},
]


@pytest.fixture(scope="module")
def bundled():
    return open_reader("default")


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("ending", ENDINGS)
def test_no_cell_of_an_untouched_table_is_taken_for_a_correction(bundled, tmp_path, ending):
    first = hf_mrc.fill(BILLS, FIELDS, tmp_path / f"a{ending}", model=bundled)
    again = hf_mrc.fill(tmp_path / f"a{ending}", model=bundled, date_order="dmy")
    assert [row["due"] for row in again] == [datetime.date(2024, 4, 3), None] and first[0]["due"] is None


@pytest.mark.filterwarnings("error::UserWarning")
def test_an_amount_has_one_currency_whichever_of_its_mentions_is_chosen(bundled):
    rows = hf_mrc.fill([{"text": "TOTAL 35.20\nVISA RM35.20"}], {"total:amount": "What is the total?"}, model=bundled)
    assert (rows[0]["total"], rows[0]["total currency"]) == (35.2, "RM") and hf_mrc.fill(rows, model=bundled) == rows


def test_another_order_of_dates_is_no_correction(bundled):
    rows = hf_mrc.fill(BILLS, FIELDS, model=bundled, date_order="dmy")
    with pytest.warns(UserWarning, match="Cells without x got another answer: 1, such as due"):
        assert hf_mrc.fill(rows, model=bundled, date_order="mdy")[0]["due"] == datetime.date(2024, 3, 4)


@pytest.mark.filterwarnings("ignore:Cells without x")
@pytest.mark.parametrize("model", ["bundled", "ask"])
def test_corrections_without_x_outlive_each_filling(request, bundled, model):
    rows = hf_mrc.fill(BILLS, FIELDS, model=bundled)
    rows[0] |= {"total": 2, "due": "2024-04-03"}
    rows[1] |= {"to": "", "total currency": "EUR"}
    for _ in range(2):
        with pytest.warns(UserWarning, match="Cells changed by hand are kept"):
            rows = hf_mrc.fill(rows, model=request.getfixturevalue(model))
        assert (rows[0]["total"], rows[0]["due"]) == (2, datetime.date(2024, 4, 3))
        assert (rows[1]["to"], rows[1]["total currency"]) == ("", "EUR") and f"total: {EDITED}" in rows[0][CHECKED]


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("mark", ["", "x"])
@pytest.mark.parametrize("cell", [731, 731.0, "731"])
def test_zeros_that_a_spreadsheet_dropped_come_back(bundled, cell, mark):
    (row,) = hf_mrc.fill([{"text": "My order number is 00731."}], {"order": "What is the order number?"}, model=bundled)
    assert hf_mrc.fill([row | {"order": cell, CHECKED: mark}], model=bundled)[0]["order"] == "00731"


def test_a_spreadsheets_error_is_no_number(ask):
    rows = [{"Body": "It costs 0.", "a": "#DIV/0!", "a:number score (Body: How much?)": 1.0, CHECKED: "x"}]
    assert hf_mrc.fill(rows, model=ask) == rows


@pytest.mark.parametrize(
    ("cell", "tick", "remark"),
    [
        *((yes, str(yes), "") for yes in ("X", "x, see the scan", "✓", "Yes", True, 1)),
        *((remark, "", remark) for remark in ("wrong", "ok?", "x?", "xerox", "not done", "2")),
        ("x?? paid?: unsure", "x", ""),
        ("? paid?: unsure x", "x", ""),
        ("x ?", "x", ""),
        ("ask Bo ? paid?: unsure", "", "ask Bo"),
        (Mark("", {"paid?": "could be Model X"}).spelled(), "", ""),
    ],
)
def test_only_a_yes_is_a_tick(cell, tick, remark):
    mark = Mark.of(cell, ["paid?"])
    assert (mark.tick, mark.remark) == (tick, remark)


def test_a_comment_is_kept_and_checks_nothing(ask, caplog):
    rows = [{"Body": TEXTS[at], "town": "to", SCORE: None, CHECKED: mark} for at, mark in enumerate(["x", "wrong"])]
    assert [text for _, text, _ in labels(rows)] == TEXTS[:1] and "has 'wrong' in the column" in caplog.text
    with pytest.raises(hf_mrc.InputError, match="counts as checked only with an x"):
        labels(rows[1:])
    with pytest.warns(UserWarning, match="has 'wrong' in the column|Cells without x"):
        assert [(row["town"], row[CHECKED]) for row in hf_mrc.fill(rows, model=ask)] == [("to", "x"), ("", "wrong")]


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_lists_item_may_have_several_lines(tmp_path, ending):
    addresses = ["14 Mill Lane\nLeeds", "2 Park Row\nYork"]
    row = {"Body": " and ".join(addresses), "to": addresses, "to[] score (Body: Where?)": 1, CHECKED: "x"}
    Job([row], None, on_note=print).write(tmp_path / f"out{ending}")
    assert [answers for _, _, answers in labels(tmp_path / f"out{ending}")] == [addresses, addresses[1:], []]


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_table_from_before_types_and_marks_opens_whole(ask, tmp_path, ending):
    """It holds text, whatever its fields' names look like, and all its rows count."""
    texts, guard = ["Call +47 22 33 44 55 in Oslo; on 3 May.", TEXTS[1]], "'" * (ending in (".csv", ".tsv"))
    names = ["tel", "tel score (Body: Which number?)", "at:date", "at:date score (Body: When?)"]
    names += ["a[]", "a[] score (Body: Where?)"]
    cells = [[f"{guard}+47 22 33 44 55", 0.9, "3 May", 0.8, "Oslo; on", 0.7], ["", 0.6] * 3]
    rows = [{"Body": text} | dict(zip(names, own, strict=True)) for text, own in zip(texts, cells, strict=True)]
    (old := tmp_path / f"old{ending}").write_bytes(saved(ending, rows))
    assert [answers for _, _, answers in labels(old)] == [["+47 22 33 44 55"], ["3 May"], ["Oslo; on"], [], [], []]
    with pytest.warns(UserWarning, match="Cells without x got another answer: 3"):
        hf_mrc.fill(old, output=(new := tmp_path / f"new{ending}"), model=ask)
    assert [row["at:date"] for row in loaded(new)] == ["Oslo", ""]
    assert [answers for _, _, answers in labels(new)] == [["Oslo"]] * 3 + [[]] * 3
