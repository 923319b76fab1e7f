import datasets
import pytest
import torch
from transformers import (
    AutoModelForQuestionAnswering,
    AutoTokenizer,
    DataCollatorWithPadding,
    Trainer,
    default_data_collator,
    pipeline,
)

import hf_mrc
from hf_mrc import QuestionAnsweringPipeline, QuestionAnsweringTrainer
from tests.helpers import make_examples, tiny_bert, tiny_reader, training_arguments


def trainer_for(reader, arguments, examples=None, **keywords):
    return QuestionAnsweringTrainer(
        reader[0], arguments, train_dataset=examples, processing_class=reader[1], **keywords
    )


@pytest.mark.parametrize("padding", ["max_length", False])
def test_the_stock_recipe_works_with_only_the_name_changed(checkpoint, tmp_path, padding):
    tokenizer, model = (
        AutoTokenizer.from_pretrained(checkpoint),
        AutoModelForQuestionAnswering.from_pretrained(checkpoint),
    )

    def prepare(rows):
        options = {"max_length": 22, "stride": 4, "padding": padding, "return_overflowing_tokens": True}
        encoded = tokenizer(rows["question"], rows["context"], truncation="only_second", **options)
        starts, ends = [], []
        for window, sample in enumerate(encoded.pop("overflow_to_sample_mapping")):
            start, text = (rows["answers"][sample][key][0] for key in ("answer_start", "text"))
            starts.append(encoded.char_to_token(window, start, sequence_index=1) or 0)
            ends.append(encoded.char_to_token(window, start + len(text) - 1, sequence_index=1) or 0)
        return {**encoded, "start_positions": starts, "end_positions": ends}

    examples = datasets.Dataset.from_list(make_examples(64))
    features = examples.map(prepare, batched=True, remove_columns=examples.column_names, num_proc=2)
    assert len(features) > 64 and 0 in features["start_positions"]
    collator = default_data_collator if padding else DataCollatorWithPadding(tokenizer)
    trainer = Trainer(model, training_arguments(tmp_path, num_train_epochs=4), collator, features, features)
    before = trainer.evaluate()["eval_loss"]
    trainer.train()
    assert trainer.evaluate()["eval_loss"] < before / 2


def test_training_learns_the_task_and_keeps_the_best_model(reader, tmp_path):
    strategy = {"eval_strategy": "epoch", "save_strategy": "epoch", "metric_for_best_model": "f1"}
    arguments = training_arguments(tmp_path, num_train_epochs=3, load_best_model_at_end=True, **strategy)
    examples, held_out = hf_mrc.read_examples(make_examples(320)), make_examples(40, seed=1)
    trainer = trainer_for(reader, arguments, examples, eval_dataset=held_out)
    trainer.train()
    logged = [entry for entry in trainer.state.log_history if "eval_f1" in entry]
    assert len(logged) == 3 and all({"eval_loss", "eval_exact_match"} <= set(entry) for entry in logged)
    assert trainer.evaluate()["eval_f1"] == max(entry["eval_f1"] for entry in logged) > 90
    assert not reader[0].config.trained_no_answer


@pytest.mark.parametrize("kind", ["rnet", "bert"])
def test_predict_and_the_pipeline_agree(reader, tmp_path, kind):
    reader, examples = reader if kind == "rnet" else tiny_bert(), make_examples(50)
    options = {"max_seq_len": 20, "doc_stride": 3, "max_answer_len": 4}
    trainer = trainer_for(reader, training_arguments(tmp_path, train_sampling_strategy="group_by_length"), **options)
    expected = QuestionAnsweringPipeline(*reader, device="cpu", **options)(examples)
    for rows in (examples, [{**row, "answers": None} for row in examples]):
        output = trainer.predict(rows)
        assert [row["prediction_text"] for row in output.predictions] == [row["answer"] for row in expected]
        assert [row["score"] for row in output.predictions] == pytest.approx(
            [row["score"] for row in expected], abs=1e-5
        )
        assert output.predictions[7]["id"] == "q7" and ("test_f1" in output.metrics) == (rows is examples)


def test_named_sets_and_extra_metrics(reader, tmp_path):
    sets = {"one": make_examples(3), "two": make_examples(5)}
    extra = {"compute_metrics": lambda result: {"count": len(result.predictions)}}
    scores = trainer_for(reader, training_arguments(tmp_path), eval_dataset=sets, **extra).evaluate()
    assert (scores["eval_one_count"], scores["eval_two_count"]) == (3, 5) and "eval_two_f1" in scores


def test_evaluation_reads_every_window_whatever_the_arguments(reader, tmp_path):
    arguments = training_arguments(tmp_path, dataloader_drop_last=True, eval_do_concat_batches=False)
    assert len(trainer_for(reader, arguments).predict(make_examples(11)).predictions) == 11
    assert arguments.dataloader_drop_last
    with pytest.raises(hf_mrc.InputError, match="data_collator"):
        trainer_for(reader, arguments, data_collator=default_data_collator)


@pytest.mark.parametrize(("given", "saved"), [(None, 30), (4, 4)])
def test_the_saved_limit_on_answers_suits_the_data(reader, tmp_path, given, saved):
    answer = " ".join(["rained"] * 30)
    long = {"context": f"Ida. {answer}.", "answers": {"text": [answer], "answer_start": [5]}}
    examples = [row | long if index < 4 else row for index, row in enumerate(make_examples(10))]
    trainer = trainer_for(reader, training_arguments(tmp_path, max_steps=1), examples, max_answer_len=given)
    trainer.train()
    trainer.save_model()
    answers = pipeline("question-answering", model=str(tmp_path))("Who?", "so " * 40, top_k=999)
    assert max(len(one["answer"].split()) for one in answers) == saved


def test_unanswerable_questions_teach_the_model_to_abstain(reader, tmp_path):
    none = {"question": "Where is Quilpan?", "answers": {"text": [], "answer_start": []}}
    examples = [row | none if index % 2 else row for index, row in enumerate(make_examples(160))]
    trainer = trainer_for(reader, training_arguments(tmp_path), examples)
    trainer.train()
    assert reader[0].config.trained_no_answer
    assert [bool(row["prediction_text"]) for row in trainer.predict(examples[:8]).predictions] == [True, False] * 4
    trainer_for(reader, training_arguments(tmp_path, max_steps=1), make_examples(8)).train()
    assert not reader[0].config.trained_no_answer


@pytest.mark.parametrize("step", [3, 6, 9])  # Within the first epoch, at its end, and within the second.
def test_resuming_ends_where_an_unbroken_run_does(tmp_path, step):
    weights = []
    for start in (None, str(tmp_path / f"checkpoint-{step}")):
        reader = tiny_reader()
        arguments = training_arguments(
            tmp_path, num_train_epochs=3, save_strategy="no" if start else "steps", save_steps=3
        )
        trainer_for(reader, arguments, make_examples(45)).train(resume_from_checkpoint=start)
        weights.append(reader[0].state_dict())
    torch.testing.assert_close(*weights, atol=0, rtol=0)


def test_accumulating_two_halves_is_one_whole_batch(tmp_path):
    weights = []
    for size in (8, 4):
        reader = tiny_reader(dropout=0)
        batch = {"per_device_train_batch_size": size, "gradient_accumulation_steps": 8 // size}
        arguments = training_arguments(tmp_path, optim="sgd", max_grad_norm=0, learning_rate=0.1, max_steps=3, **batch)
        trainer_for(reader, arguments, make_examples(32)).train()
        weights.append(reader[0].state_dict())
    torch.testing.assert_close(*weights, atol=1e-5, rtol=0)
