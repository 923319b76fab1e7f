"""Labels as people type them."""

import pytest

import hf_mrc
from hf_mrc import InputError
from hf_mrc.data.examples import collect, load_examples
from hf_mrc.data.sources import Rows
from tests.cloze_helpers import make_cloze, tiny_aoa
from tests.helpers import make_examples, training_arguments

RECEIPT = "Notable Shop\r\n12 Mill Lane,\r\n  Cork\tT12\nTotal 1 200\u00a0EUR\nPost to 12 Mill\nLane,Cork"


@pytest.mark.parametrize(
    ("typed", "start", "found"),
    [
        ("12 Mill Lane, Cork T12", None, "12 Mill Lane,\r\n  Cork\tT12"),
        ("Shop\n12", None, "Shop\r\n12"),
        ("1 200  EUR", None, "1 200\u00a0EUR"),
        ("12 Mill Lane, Cork", 12, "12 Mill Lane,\r\n  Cork"),
        ("12 Mill Lane, Cork", 60, "12 Mill\nLane,Cork"),
        ("12 Mill Lane, Cork", 999, "12 Mill\nLane,Cork"),
        ("No table", None, None),
        ("1200 EUR", None, None),
        ("2 Mill Lane, Cork", None, None),
    ],
)
def test_white_space_is_matched_loosely(typed, start, found):
    (example,) = load_examples([{"question": "Where?", "context": RECEIPT, "answer": typed, "answer_start": start}])
    assert example["answers"] == {"text": [found or typed], "answer_start": [RECEIPT.index(found) if found else -1]}


def trainer_for(parts, rows, folder, **options):
    return hf_mrc.QuestionAnsweringTrainer(
        parts[0], training_arguments(folder), train_dataset=rows, processing_class=parts[1], **options
    )


def test_training_stops_when_a_question_has_lost_most_of_its_labels(reader, tmp_path):
    def rows(lost, label="Elsewhere"):
        own = [{"question": "Which town?", "context": "Bo lives in Oslo. " * 20, "answer": "Oslo"} for _ in range(8)]
        return make_examples(40) + [row | {"answer": label} for row in own[:lost]] + own[lost:]

    assert trainer_for(reader, rows(4), tmp_path).train_dataset
    with pytest.raises(InputError, match=r"'Which town\?' has lost 5 of its 8 labels, such as 'Elsewhere'"):
        trainer_for(reader, rows(5), tmp_path)
    with pytest.raises(InputError, match="lost 8 of its 8 labels.*Raise doc_stride"):
        trainer_for(reader, rows(8, "Bo lives in Oslo. " * 19), tmp_path, max_seq_len=48, doc_stride=8)


def test_training_stops_when_most_of_all_labels_are_lost(tmp_path):
    rows = [row | {"question": f"{row['question']} {row['id']}"} for row in make_cloze(10)]
    with pytest.raises(InputError, match="The training data has lost 6 of its 10 labels"):
        trainer_for(tiny_aoa(), [row | {"answer": "moon"} for row in rows[:6]] + rows[6:], tmp_path)


@pytest.mark.parametrize(
    ("block", "empty"),
    [
        (
            "1 Ida sang .\n2 XXXXX sang .\tIda\t\tIda|Bo\n\n",
            ["1 Ida sang .\n2 \tIda\t\tIda|Bo\n\n", "1 Ida sang .\n2\n\n"],
        ),
        ("1 ||| Ida sang\n2 ||| XXXXX sang ||| Ida\n", ["1 ||| Ida sang\n2 |||  ||| Ida\n", "1 |||  ||| \n"]),
    ],
    ids=["cbt", "barred"],
)
def test_empty_questions_are_reported_and_the_rest_are_read(tmp_path, caplog, block, empty):
    (path := tmp_path / "cloze.txt").write_text("".join([block, *empty, block]))
    assert [example["id"] for example in load_examples(path)] == ["0", "3"]
    assert "empty in 2 questions (1, 2). They are left out." in caplog.text
    with pytest.raises(InputError, match=r"empty in 2 questions \(1, 2\)"):
        load_examples(path, strict=True)


@pytest.mark.parametrize("minimal", [False, True])
@pytest.mark.parametrize(
    ("text", "start", "end", "expected"),
    [
        ("Ana", 3, 14, "Ana de Berg"),
        ("Berg", 3, 14, "Ana de Berg"),
        ("\U0001f600", 20, 22, "\U0001f600"),
        ("sang", 3, 14, "sang"),
    ],
)
def test_label_studios_offsets_win_over_a_part_of_the_span(minimal, text, start, end, expected):
    data = {"context": "So Ana de Berg sang \U0001f600!", "question": "Who?"}
    span = {"start": start, "end": end, "text": text, "labels": ["Answer"]}
    full = {"data": data, "annotations": [{"result": [{"from_name": "answer", "to_name": "text", "value": span}]}]}
    (example,), _ = collect(Rows([data | {"label": [span]} if minimal else full]))
    assert example["answers"] == {"text": [expected], "answer_start": [data["context"].index(expected)]}
