"""Doubtful questions go to a second reader, with only the text that the first found best."""

import pytest
from transformers import pipeline

import hf_mrc
from hf_mrc.answering.stages import SECOND_PASSAGES
from tests.documents.folders import folder_of
from tests.helpers import ROOT, point, pointing, tiny_bert

pytestmark = pytest.mark.filterwarnings("ignore:.*unknown to this model")

RAIN = "It rained all day. " * 150
TORN = f"{RAIN}Ida is in Oslo. {RAIN}Bo is in Lund. {RAIN}"
CLOSE = "Ida is in Oslo. It rained. Bo is in Lund."
PLACES = {"Oslo": 20.0, "Lund": 20.0, "rained": 17.0}


def second(logits, **options):
    """It keeps the contexts that it is given."""
    reader = point(*tiny_bert(), logits, **options)
    reader.seen, read = [], reader.read
    reader.read = lambda samples, *rest: reader.seen.extend(one.context_text for one in samples) or read(samples, *rest)
    return reader


def test_only_doubtful_questions_are_passed_on_and_cropped():
    other = second({"lund": 20.0})
    sure, torn = pointing(PLACES, second_reader=other)("Where?", ["In Oslo.", CLOSE])
    assert [(one["answer"], one["reader"]) for one in (sure, torn)] == [("Oslo", "first"), ("Lund", "second")]
    assert other.seen == ["Ida is in Oslo.\n\nBo is in Lund."] and CLOSE[torn["start"] : torn["end"]] == "Lund"
    assert "reader" not in pointing(PLACES)("Where?", CLOSE)


def test_a_long_context_is_cropped_across_its_windows():
    other = second({"lund": 20.0})
    found = pointing({"Oslo": 20.0, "Lund": 20.0}, second_reader=other, no_answer=10.0)("Where?", TORN, second_below=1)
    assert (found["start"], found["reader"]) == (TORN.index("Lund"), "second") and len(other.seen[0]) < 50


def test_one_setting_decides_how_many():
    ask = pointing(PLACES, second_reader=second({"lund": 20.0, "oslo": 15.0}))
    readers = [
        [one["reader"] for one in ask("Where?", ["In Oslo.", CLOSE], second_below=below)] for below in (0, 0.5, 1)
    ]
    assert readers == [["first", "first"], ["first", "second"], ["second", "second"]]


def test_the_first_answer_stands_if_the_second_has_no_idea():
    assert pointing(PLACES, second_reader=second({}))("Where?", CLOSE)["reader"] == "first"


def test_the_second_may_abstain_and_thresholds_come_after_it():
    ask = pointing(PLACES, second_reader=second({}, no_answer=20.0))
    found = ask("Where?", CLOSE, handle_impossible_answer=True)
    assert (found["answer"], found["end"], found["reader"]) == ("", 0, "second")
    ask = pointing(PLACES, second_reader=second({"lund": 20.0}), min_score=0.9, top_k=3)
    assert [one["answer"] for one in ask("Where?", CLOSE)] == ["Lund"]


def test_of_documents_it_reads_only_the_best_passages(tmp_path):
    documents = hf_mrc.Documents(
        folder_of(tmp_path, {"bo": CLOSE} | {f"{n}": f"It rained {n} times." for n in range(20)})
    )
    found = pointing(PLACES, second_reader=(other := second({"lund": 20.0})))("Where is Bo?", documents)
    assert (found["answer"], found["reader"], found["sentence"]) == ("Lund", "second", "Bo is in Lund.")
    assert len(other.seen) == SECOND_PASSAGES


def test_by_name_from_the_pipeline_and_the_commands(checkpoint, run, tmp_path):
    for part in tiny_bert():
        part.save_pretrained(tmp_path / "bert")
    ask = pipeline("question-answering", str(checkpoint), second_reader=tmp_path / "bert", second_below=1)
    assert ask.second_reader.model.config.model_type == "bert"
    flags = ["--model", checkpoint, "--second-reader", "bert", "--second-below", 1, "--json"]
    assert run("answer", "--question", "Who?", "--context", CLOSE, *flags)[0] == [ask("Who?", CLOSE)]
    assert run("evaluate", "data.json", *flags)[0][0]["f1"] == hf_mrc.evaluate("data.json", ask)["f1"]
    assert "needs --second-reader" in run("evaluate", "data.json", "--second-below", 1, status=2)[1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"second_reader": "./absent"}, "no model folder"),
        ({"second_reader": 7}, "not int"),
        ({"second_reader": ROOT / "tests/checkpoints/aoa-format-1"}, "must answer with spans"),
        ({"second_below": 2}, "from 0 to 1"),
    ],
)
def test_mistakes(options, message):
    with pytest.raises(hf_mrc.InputError, match=message):
        pointing(PLACES, **options)
