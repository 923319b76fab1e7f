import pytest

from hf_mrc import InputError, QuestionAnsweringPipeline, QuestionAnsweringTrainer
from hf_mrc.data.examples import load_examples
from hf_mrc.training.datasets.holdout import hold_out
from tests.cloze_helpers import make_cloze, tiny_aoa, tiny_reranked
from tests.helpers import training_arguments


def trainer_for(reader, folder, examples=None, epochs=1, **keywords):
    arguments = training_arguments(folder, num_train_epochs=epochs, learning_rate=0.03)
    return QuestionAnsweringTrainer(
        reader[0], arguments, train_dataset=examples, processing_class=reader[1], **keywords
    )


def test_training_learns_the_task(tmp_path):
    trainer = trainer_for(tiny_aoa(), tmp_path, make_cloze(160), 5, eval_dataset=make_cloze(40, seed=1))
    assert trainer.evaluate()["eval_accuracy"] < 50
    trainer.train()
    assert trainer.evaluate()["eval_accuracy"] == 100


@pytest.mark.parametrize("make", [tiny_aoa, tiny_reranked])
def test_predict_and_the_pipeline_agree(tmp_path, make):
    reader = make()
    rows = [row | {"context": row["context"] + " so" * index} for index, row in enumerate(make_cloze(21, seed=3))]
    expected = QuestionAnsweringPipeline(*reader, device="cpu")(rows)
    found = trainer_for(reader, tmp_path).predict(rows).predictions
    assert [(one["prediction_text"], one["start"]) for one in found] == [
        (one["answer"], one["start"]) for one in expected
    ]


def test_an_answer_that_is_no_word_of_the_document_is_skipped_counted_and_scored(tmp_path, caplog):
    rows = make_cloze(8)
    for row, answer in zip(rows, ("zebra", "oat", "the boat"), strict=False):
        row["answer"] = answer
    trainer = trainer_for(tiny_aoa(), tmp_path, rows)
    assert len(trainer.train_dataset) == 5
    assert "not in the context in 1 question (c0)" in caplog.text and "not one word" in caplog.text
    scores = trainer.evaluate(rows[:3])
    assert (scores["eval_accuracy"], scores["eval_loss"]) == (0, 0)
    with pytest.raises(InputError, match="c1"):
        trainer_for(tiny_aoa(), tmp_path, rows[1:], strict=True)


def test_bad_input_stops_the_run_before_it_starts(tmp_path):
    for change, message in (({"question": "Who?"}, "no blanks"), ({"context": "boat " * 20_001}, "20,001 words")):
        with pytest.raises(InputError, match=message):
            trainer_for(tiny_aoa(), tmp_path, [*make_cloze(3), make_cloze(1)[0] | change])
    with pytest.raises(InputError, match="answer with spans"):
        trainer_for(tiny_aoa(), tmp_path, make_cloze(3), negatives=1)


def test_held_out_documents_share_no_sentence_with_training(caplog):
    book = [f"This is sentence number {number} of the book ." for number in range(105)]
    rows = [
        {
            "context": ["Read this passage, and then fill in the blank.", *book[at : at + 5]],
            "question": "a ___",
            "answer": "book",
        }
        for at in range(100)
    ]
    training, validation = hold_out(load_examples(rows), seed=0)
    assert [one["id"] for one in (training[-1], validation[0], validation[-1])] == ["85", "90", "99"]
    assert "leaves out 4 questions" in caplog.text


def test_a_reader_from_model_init_is_a_cloze_reader_too(tmp_path):
    trainer = trainer_for((None, tiny_aoa()[1]), tmp_path, make_cloze(8), model_init=lambda: tiny_aoa()[0])
    trainer.train()
    scores = trainer.evaluate(make_cloze(8))
    assert "eval_accuracy" in scores and "eval_f1" not in scores
