"""The text that the bundled reader is trained on has true labels."""

import statistics

import pytest

from tests.helpers import make_examples
from tools.bundled.variations import Variations
from tools.everyday.facts import TOPICS, read_topics
from tools.everyday.look_alikes import FieldWriter, LookAlikeWriter
from tools.everyday.marking import CLOSE, OPEN
from tools.everyday.texts import Writer


@pytest.fixture(scope="module")
def topics():
    return [topic for path in sorted(TOPICS.glob("*.txt")) for topic in read_topics(path)]


def labels_are_true(example):
    pairs = zip(example["answers"]["text"], example["answers"]["answer_start"], strict=True)
    clean = not {OPEN, CLOSE} & set(example["context"] + example["question"])
    return clean and all(text.strip() and example["context"].startswith(text, start) for text, start in pairs)


def test_generated_texts_are_labelled_and_their_length_does_not_tell_whether_they_answer(topics):
    writer = Writer(topics, seed=0)
    examples = [writer.example() for _ in range(1500)]
    assert all(map(labels_are_true, examples))
    assert not [one for one in examples if set("{}<>") & set(one["context"] + one["question"])]
    answered, unanswered = (
        [len(one["context"]) for one in examples if bool(one["answers"]["text"]) == wanted] for wanted in (True, False)
    )
    assert len(unanswered) / len(examples) == pytest.approx(0.25, abs=0.04)
    assert statistics.mean(unanswered) == pytest.approx(statistics.mean(answered), rel=0.15)
    assert Writer(topics, seed=0).example() == examples[0]


@pytest.mark.parametrize(("kind", "folder"), [(LookAlikeWriter, "alike"), (FieldWriter, "fields")])
def test_texts_with_values_of_one_kind_are_labelled_and_some_lack_the_answer(kind, folder):
    writer = kind([topic for path in sorted(TOPICS.glob(f"{folder}/*.txt")) for topic in read_topics(path)], seed=0)
    examples = [writer.example() for _ in range(1000)]
    assert all(map(labels_are_true, examples))
    assert not [one for one in examples if set("{}<>") & set(one["context"] + one["question"])]
    assert 0.15 < statistics.mean(not one["answers"]["text"] for one in examples) < 0.45


def test_varied_questions_keep_their_answers_and_those_asked_elsewhere_have_none():
    examples = make_examples(300)
    variations = Variations(examples, seed=0, short_share=0.5)
    varied = list(map(variations.varied, examples))
    assert all(map(labels_are_true, varied))
    assert sum(new["context"] != old["context"] for new, old in zip(varied, examples, strict=True)) > 100
    for example in examples:
        moved = variations.elsewhere(example)
        assert not moved["answers"]["text"] and example["answers"]["text"][0] not in moved["context"]


def test_a_faulty_template_is_named(tmp_path):
    (tmp_path / "t.txt").write_text("== Pets\ntitle: Pets\n\na = {animal}\nsay: I have <a>.\nask a: What do I have?")
    with pytest.raises(ValueError, match="t.txt: unknown slot or stray sign '{animal}"):
        read_topics(tmp_path / "t.txt")
