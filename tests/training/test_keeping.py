"""Fine-tuning keeps what the starting model knew, and says how much."""

import csv

import numpy as np
import pytest
import torch

import hf_mrc
from hf_mrc.answering.call_forms import Sample
from hf_mrc.answering.loading import load_checkpoint
from hf_mrc.data.examples import load_examples
from hf_mrc.modeling.frozen_encoder import frozen_states
from hf_mrc.training import state_cache
from hf_mrc.training.datasets import other_questions
from hf_mrc.training.datasets.other_questions import OtherQuestions, Readings
from hf_mrc.training.datasets.replay import CAUTION, without_surplus_empties
from hf_mrc.training.run import retention
from tests.helpers import PEOPLE, PLACES, make_examples, tiny_bert, tiny_reader
from tests.training.test_variations import trainer_for

FIELDS = {"name": "Who is writing?", "town": "Which town?", "salary": "What is the salary?"}


def write_table(path, count, fields=FIELDS):
    """No text has a salary."""
    with path.open("w", newline="") as stream:
        table = csv.writer(stream)
        headers = [(name, f"{name} score (text: {question})") for name, question in fields.items()]
        table.writerow(["text", *(header for pair in headers for header in pair)])
        for at in range(count):
            own = {"name": PEOPLE[at % 8], "town": PLACES[at // 8]}
            text = f"This is {own['name']}.\nThe job is in {own['town']}."
            table.writerow([text, *(cell for name in fields for cell in (own.get(name, ""), ""))])
    return path


def test_an_empty_column_is_still_answered_and_the_report_says_what_it_cannot_show(run, tmp_path, caplog):
    write_table(tmp_path / "ads.csv", 20)
    out, err = run("train", "rnet", "--from", "fast", "--train", "ads.csv", "--output", "out", "--max-steps", 16)
    assert "'What is the salary?' has an answer in none of the texts" in caplog.text + err
    assert "field town: exact match" in out and "to 100.0, on 4 questions, 4 with an answer" in out
    assert "on 4 questions, none with an answer, so this does not show" in out
    assert "of its sure answers" in err and "added" not in err  # No vectors were fetched.
    later = [{"text": f"This is Bo.\nThe job is in Graz.\n{line}"} for line in ("Salary: $70,000", "Dogs are welcome.")]
    filled = hf_mrc.fill(later, FIELDS, model=tmp_path / "out")
    assert [(row["town"], row["salary"] or "") for row in filled] == [("Graz", "$70,000"), ("Graz", "")]


def test_each_field_is_returned_before_and_after(run, checkpoint, tmp_path):
    table = write_table(tmp_path / "ads.csv", 10)
    (result,), _ = run(
        "train", "rnet", "--from", checkpoint, "--train", table, "--output", "o", "--max-steps", 1, "--json"
    )
    for scores in (result["fields"], result["fields_before"]):
        counts = {name: (one["total"], one["with_answer"]) for name, one in scores.items()}
        assert counts == {"name": (2, 2), "town": (2, 2), "salary": (2, 0)}
    assert np.mean([one["f1"] for one in result["fields"].values()]) == pytest.approx(result["f1"])


@pytest.mark.parametrize(("answered", "kept"), [(0, 0), (1, 3), (3, 21), (5, 40)])
def test_a_field_keeps_as_many_empty_cells_as_its_answers_outweigh(answered, kept):
    rare = [{"question": "Pay?", "context": f"{at} euros", "answer": "euros" * (at < answered)} for at in range(40)]
    once = {"question": "Who?", "context": "Nobody.", "answer": ""}
    taught = without_surplus_empties(load_examples([once, *rare]))
    assert len(taught) == 1 + kept and sum(bool(one["answers"]["text"]) for one in taught) == answered


def test_a_table_without_any_answer_is_refused(run, checkpoint, tmp_path):
    table = write_table(tmp_path / "ads.csv", 5, {"salary": FIELDS["salary"]})
    err = run("train", "rnet", "--from", checkpoint, "--train", table, "--output", "out", status=2)[1]
    assert "No question to train on has an answer" in err


def test_replay_pulls_towards_the_start_and_no_further(reader, tmp_path):
    start = tiny_reader(word_match="matching")
    trainer = trainer_for(reader, tmp_path, make_examples(4), replay=2, start=start)
    batch = trainer.data_collator([trainer.train_dataset[at] for at in range(4, 12)])

    def loss_if(change):
        def model(**inputs):
            output = reader[0].eval()(**inputs)
            output.start_logits, output.end_logits = change(output.start_logits), change(output.end_logits)
            return output

        return trainer.compute_loss(model, dict(batch)).item()

    at_cls = torch.arange(batch["input_ids"].size(1)) == 0
    assert loss_if(lambda logits: logits + CAUTION * at_cls) == pytest.approx(0, abs=1e-3)
    assert loss_if(lambda logits: logits + 5 * at_cls) > 0.1


def test_replay_never_asks_what_the_examples_teach_nor_what_the_check_asks(reader):
    general = other_questions._general()
    rows = load_examples([{"question": one.question_text, "context": "Ida", "answer": "Ida"} for one in general[::3]])
    replayed, checked = (OtherQuestions(Readings(*reader), rows, 0, checking).draw(60) for checking in (False, True))
    assert {one.question_text for one in replayed}.isdisjoint(row["question"] for row in rows)
    assert {one.context_text for one in replayed} & {one.context_text for one in checked} == {"Ida"}


def test_an_excerpt_without_a_visible_character_is_not_asked(reader):
    padded = load_examples([{"question": "Who?", "context": "Ida" + " \u200b" * 900, "answer": "Ida"}])
    assert all(one.context_text.strip(" \u200b") for one in OtherQuestions(Readings(*reader), padded, 0).draw(40))


def test_a_model_that_has_stopped_answering_is_reported():
    start, silent = (load_checkpoint("fast") for _ in range(2))

    class Silent(Readings):
        def __call__(self, samples):
            return [one + 50 * (torch.arange(one.size(1)) == 0) for one in super().__call__(samples)]

    shares = retention.retained(Readings(*start), Silent(*silent), load_examples(make_examples(30)))
    assert shares == {"answers": 0, "abstentions": 100} and "forgotten" in retention.describe(shares)


def test_every_occurrence_of_the_answer_is_right(reader, tmp_path):
    row = {"question": "Where?", "context": "in Lund , Oslo or in Lund in", "answer": "in Lund"}
    trainer = trainer_for(reader, tmp_path, [row], any_occurrence=True)
    batch = trainer.data_collator(trainer.train_dataset.items)
    output = reader[0].eval()(**{name: batch[name] for name in ("input_ids", "char_ids", "word_identity")})
    starts, ends = output.start_logits[0].softmax(0), output.end_logits[0].softmax(0)
    expected = -(starts[4] * ends[5] + starts[9] * ends[10]).log()
    torch.testing.assert_close(trainer.compute_loss(reader[0], dict(batch)), expected)


def test_other_models_are_refused_replay(tmp_path):
    with pytest.raises(hf_mrc.InputError, match="for R-Net"):
        trainer_for(tiny_bert(), tmp_path, make_examples(2), replay=1)


def test_remembered_states_are_the_encoders_own(monkeypatch):
    model, tokenizer = load_checkpoint("default")
    read, twin, computed = Readings(model, tokenizer), frozen_states.twin, []
    samples = [Sample(one["question"], one["context"]) for one in make_examples(3)]
    expected = read(samples)
    monkeypatch.setattr(frozen_states, "twin", lambda *call: computed.append(len(call[2])) or twin(*call))
    for room in (0, 2**20):
        monkeypatch.setattr(state_cache, "MOST_BYTES", room)
        with state_cache.remembered_states():
            read(samples[1:2])
            found = read(samples)
    assert computed == [1, 3, 1, 2]
    for one, other in zip(found, expected, strict=True):
        torch.testing.assert_close(one.softmax(1), other.softmax(1), atol=0.01, rtol=0)
