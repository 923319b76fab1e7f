import math

import pytest
import torch

from hf_mrc import InputError, QuestionAnsweringPipeline
from hf_mrc.answering import tasks
from hf_mrc.modeling import modeling_aoa
from hf_mrc.modeling.aoa_attention import Attention
from tests.cloze_helpers import make_cloze, tiny_aoa


@pytest.fixture
def ask():
    return QuestionAnsweringPipeline(*tiny_aoa(), device="cpu")


@pytest.fixture
def attend(monkeypatch):
    """Makes s the given shares, by the word's place in the document."""

    def attend(shares):
        def attention(document, _):
            attended = torch.full((len(document.table),), 1e-20)
            attended[list(shares)] = torch.tensor(list(shares.values()))
            return Attention(None, None, attended.log())

        monkeypatch.setattr(modeling_aoa, "attention_over_attention", attention)

    return attend


def test_far_apart_occurrences_add_up(ask, attend):
    words = ["so"] * 900
    words[5] = words[450] = words[890] = "Ida"
    words[200] = "Bo"
    attend({5: 0.19, 450: 0.22, 890: 0.19, 200: 0.4})
    expected = {"answer": "Ida", "score": 0.6, "start": 1351, "end": 1354}
    assert ask("___ sang .", " ".join(words)) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("context", "word"), [("Ina owns the well-known inn .", "well-known"), ("她 很 喜欢 熊猫 。", "熊猫")]
)
def test_compounds_are_one_word(ask, attend, context, word):
    attend({3: 1.0})
    assert ask("a ___", context, candidates=[word, "inn"])["answer"] == ask("a ___", context)["answer"] == word


def test_every_way_to_type_the_blank_gives_the_same_answer():
    ask = QuestionAnsweringPipeline(*tiny_aoa(use_characters=True), device="cpu")
    blanks = ["XXXXX", "@placeholder", "___", "______", "[MASK]"]
    answers = [ask(f"Ida rows the {blank}.", "Bo rows the boat .", top_k=3) for blank in blanks]
    assert answers == [answers[0]] * len(blanks)


def test_candidates_share_the_score_and_absent_ones_get_none(ask, attend):
    attend({0: 0.1, 2: 0.3, 3: 0.4, 4: 0.2})
    answers = ask("___ .", "Ida met Ana Berg .", candidates=["Zed", "Ida", "Ana Berg", "Berg Ana", " Ida"], top_k=9)
    assert [tuple(one.values()) for one in answers] == [
        (pytest.approx(0.75), 8, 16, "Ana Berg"),
        (pytest.approx(0.25), 0, 3, "Ida"),
        (0, 0, 0, "Zed"),
        (0, 0, 0, "Berg Ana"),
    ]
    none = ask("___ .", "Ida met Ana Berg .", candidates=["Zed", "a b c d e f g h"], show_features=True)
    assert none == {"score": 0, "start": 0, "end": 0, "answer": "Zed", "features": {"reader": math.log(1e-12)}}


def test_candidates_come_with_the_call_or_with_each_item(ask):
    rows = [{"question": "___ .", "context": "Ida met Bo", "candidates": [word]} for word in ("Bo", "met")]
    for result in (
        ask(rows),
        ask(iter(rows)),
        map(ask, rows),
        ask(["___ ."] * 2, "Ida met Bo", candidates=[["Bo"], ["met"]]),
    ):
        assert [one["answer"] for one in result] == ["Bo", "met"]
    assert [one["answer"] for one in ask(rows, candidates=["Ida"])] == ["Ida", "Ida"]


def test_a_list_gives_what_single_calls_give(ask):
    rows = [row | {"context": row["context"] * (1 + index)} for index, row in enumerate(make_cloze(9))]
    assert ask(rows, batch_size=4) == [pytest.approx(ask(row), abs=1e-5) for row in rows]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ({"question": "Who sang?"}, "no blanks"),
        ({"question": "___ and XXXXX"}, "2 blanks"),
        ({"question": "___" + " so" * tasks.MOST_QUESTION_WORDS}, "501 words"),
        ({"context": "so " * (tasks.MOST_DOCUMENT_WORDS + 1)}, "up to 20,000"),
        ({"candidates": "Ida"}, "list of words"),
        ({"candidates": ["Ida", " "]}, "list of words"),
        ({"question": ["___"] * 3, "candidates": [["Ida"]]}, "3 questions but 1 lists"),
    ],
    ids=range(7),
)
def test_bad_input_is_named(ask, call, message):
    with pytest.raises(InputError, match=message):
        ask(**{"question": "___ sang", "context": "Ida sang"} | call)


def test_a_span_model_refuses_candidates_and_passes_over_the_key(reader):
    ask = QuestionAnsweringPipeline(*reader, device="cpu")
    with pytest.raises(InputError, match="for an AoA model"):
        ask("Who?", "Ida", candidates=["Ida"])
    assert ask({"question": "Who?", "context": "Ida", "candidates": 5})["answer"] == "Ida"
