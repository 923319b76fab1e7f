"""The text that the bundled reader is trained on has true labels."""

import random
import statistics

import pytest

from tests.helpers import make_examples
from tools.bundled.variations import Variations
from tools.everyday.documents import DocumentWriter, read_grammars
from tools.everyday.facts import TOPICS, read_topics
from tools.everyday.grammar import Expansion, read_grammar
from tools.everyday.look_alikes import FieldWriter, LookAlikeWriter, NoteWriter
from tools.everyday.marking import CLOSE, OPEN
from tools.everyday.texts import Writer
from tools.everyday.values import Values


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


def test_half_of_the_short_notes_answer_their_question(topics):
    writer = NoteWriter(topics, seed=0)
    examples = [writer.example() for _ in range(600)]
    assert all(map(labels_are_true, examples))
    assert statistics.mean(not one["answers"]["text"] for one in examples) == pytest.approx(0.53, abs=0.08)


@pytest.mark.parametrize("grammar", read_grammars(), ids=lambda grammar: grammar.name)
def test_whole_documents_are_labelled_and_some_lack_the_answer(grammar):
    writer = DocumentWriter([grammar], seed=0)
    examples = [writer.example() for _ in range(200)]
    assert all(map(labels_are_true, examples)) and not any("{" in one["question"] for one in examples)
    assert statistics.mean(not one["answers"]["text"] for one in examples) == pytest.approx(0.3, abs=0.12)


def test_a_grammar_marks_each_use_of_a_value_and_names_a_faulty_line(tmp_path):
    rules = "document:\n  {$who} \\| {^{$who}}{?0 x}\\n{=sum {*2-2 7}}\nwho:\n  {=who Ida}\n"
    rules += "ask who unless sum: Is it {$who}?"
    (path := tmp_path / "g.txt").write_text(rules)
    grammar = read_grammar(path)
    document = Expansion(grammar, Values(random.Random(0)))
    assert (document.text, document.answers) == ("Ida | IDA\n77", {"who": [(0, 3), (6, 9)], "sum": [(10, 12)]})
    assert document.question(grammar.asks[0]) == "Is it Ida?" and not document.allows(grammar.asks[0])
    path.write_text("document:\n  {a|b")
    with pytest.raises(ValueError, match="g.txt, line 2: a brace stays open"):
        read_grammar(path)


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
