"""Negatives, snippets, crops, grouping, the teacher and Muon."""

import numpy as np
import pytest
import torch

from hf_mrc import InputError, QuestionAnsweringPipeline, QuestionAnsweringTrainer
from hf_mrc.answering.windows import Window
from hf_mrc.tokenization.text_encoder import Tokens
from hf_mrc.training.datasets import teacher
from hf_mrc.training.datasets.cropping import snippet
from hf_mrc.training.datasets.window_dataset import LabelledWindow
from hf_mrc.training.optimizers import Muon, orthogonalise
from tests.helpers import (
    PEOPLE,
    PLACES,
    gradients,
    labelled_batch,
    make_examples,
    point,
    tiny_bert,
    tiny_reader,
    training_arguments,
)


def trainer_for(reader, folder, examples, arguments=(), **keywords):
    arguments = training_arguments(folder, **dict(arguments))
    return QuestionAnsweringTrainer(
        reader[0], arguments, train_dataset=examples, processing_class=reader[1], **keywords
    )


def read(trainer, index):
    """An item's question, passage and answer, as the model gets them."""
    batch, decode = trainer.data_collator([trainer.train_dataset[index]]), trainer.processing_class.decode
    ids = batch["input_ids"][0]
    return *decode(ids[1:-1]).split(" [SEP] "), decode(ids[batch["start_positions"] : batch["end_positions"] + 1])


def test_negatives_lack_the_answer_and_change_with_the_epoch(reader, tmp_path):
    rows = [row | {"question": "Who" + " ?" * (index + 1)} for index, row in enumerate(make_examples(20))]
    trainer = trainer_for(reader, tmp_path, rows, negatives=0.5, max_seq_len=40)
    epochs = []
    for epoch in (0, 1, 0):
        trainer.train_dataset.set_epoch(epoch)
        epochs.append([read(trainer, index) for index in range(20, len(trainer.train_dataset))])
    assert len(epochs[0]) == 10 and epochs[0] == epochs[2] != epochs[1]
    for question, passage, answer in epochs[0] + epochs[1]:
        assert answer == "[CLS]" and rows[question.count("?") - 1]["answers"]["text"][0] not in passage
    trainer.train()
    assert reader[0].config.trained_no_answer


def test_a_question_that_every_passage_is_asked_gets_no_negatives(reader, tmp_path):
    rows = [row | {"question": "Where?"} for row in make_examples(20)]
    trainer = trainer_for(reader, tmp_path, rows, negatives=1)
    assert "[CLS]" not in [read(trainer, index)[2] for index in range(len(trainer.train_dataset))]


@pytest.mark.parametrize("kind", ["rnet", "bert"])
@pytest.mark.parametrize("before", [0, 3, 50, 100])
def test_crops_hold_the_answer_and_end_after_their_epochs(reader, tmp_path, kind, before):
    context = "in " * before + "Ida Bo" + " in" * (100 - before)
    rows = [{"question": "?", "context": context, "answer": "Ida Bo"}] * 20
    trainer = trainer_for(reader if kind == "rnet" else tiny_bert(), tmp_path, rows, crop_epochs=1, crop_len=12)
    crops = [read(trainer, index) for index in range(20)]
    assert {(len(passage.split()), answer.lower()) for _, passage, answer in crops} == {(12, "ida bo")}
    assert before != 50 or len(set(crops)) > 3
    trainer.train_dataset.set_epoch(1)
    assert len(read(trainer, 0)[1].split()) == 102


@pytest.mark.parametrize("kind", ["rnet", "bert", "bert, context first"])
def test_snippets_pair_a_cued_answer_with_that_of_a_like_question(reader, tmp_path, kind):
    reader = reader if kind == "rnet" else tiny_bert()
    reader[1].padding_side = "left" if "first" in kind else "right"
    facts = {"Ida": ("Al", "Oslo"), "Bo": ("Al", "Lund"), "Ana": ("Zoe", "Graz"), "Tom": ("Zoe", "Cork")}
    rows = [
        {
            "question": f"{opening} {dropped} {who}",
            "context": f"{'in ' * 30}{who} in {place}{' in' * 30}",
            "answer": place,
        }
        for (who, (opening, place)), dropped in zip(facts.items(), ("Porto", "Gent", "Brno", "Turku"), strict=True)
    ] * 10
    trainer = trainer_for(reader, tmp_path, rows, snippets=1)
    found = []
    for index in range(len(rows), len(trainer.train_dataset)):
        *texts, answer = (text.title() for text in read(trainer, index))
        question, passage = texts[::-1] if "first" in kind else texts
        (opening, who), (other, place) = question.split(), [word for word in passage.split() if word != "In"]
        assert len(passage.split()) <= 9 and (opening, place) == (facts[who][0], facts[other][1])
        assert answer == (place if other == who else "[Cls]")
        found.append("own" if other == who else "like" if facts[other][0] == opening else "unlike")
    assert found.count("own") == len(found) / 2 == 40 and found.count("like") > 32


def test_a_snippet_that_fits_the_shortened_question_is_no_negative(reader, tmp_path):
    rows = [
        {"question": f"Where {who} lives", "context": f"{who}{' in' * 40} lives in {place} .", "answer": place}
        for who, place in zip(PEOPLE, PLACES, strict=True)
    ]
    trainer = trainer_for(reader, tmp_path, rows, snippets=1)
    found = [read(trainer, index) for index in range(8, 24)]
    assert {(question, answer) for question, _, answer in found} == {("Where lives", place) for place in PLACES}


def test_an_unknown_word_is_no_cue(reader, tmp_path):
    rows = [{"question": "Where Xyzzy works", "context": f"{'in ' * 40}Qwerty Oslo{' in' * 40}", "answer": "Oslo"}]
    question, passage, _ = read(trainer_for(reader, tmp_path, rows, snippets=1), 1)
    assert (question, len(passage.split())) == ("Where [UNK] works", 48)


def test_a_snippets_label_holds_without_special_tokens():
    question, context = np.array([[1], [2], [3]]), Tokens(np.array([[3], [4]]), None, None)
    item = LabelledWindow(Window(question, context, 0, 2, 3, 5, 0), (4, 4))
    short = snippet(item, frozenset(), 48, np.random.default_rng(0))
    assert (short.window.question.tolist(), short.window.length, short.positions) == ([[1], [3]], 4, (3, 3))


def test_a_passages_questions_stay_together(reader, tmp_path):
    rows = [row | {"context": f"{row['context']} {number}"} for number, row in enumerate(make_examples(24))] * 4
    orders = [list(trainer_for(reader, tmp_path, rows, questions_together=n)._get_train_sampler()) for n in (1, 4)]
    apart, together = (np.mean([len(set(batch % 24)) for batch in np.reshape(order, (-1, 8))]) for order in orders)
    assert sorted(orders[1]) == list(range(96)) and together == 2 and apart > 5


def test_resuming_with_all_of_them_ends_exactly(tmp_path):
    weights = []
    for start in (None, str(tmp_path / "checkpoint-7")):
        reader = tiny_reader()
        arguments = {"num_train_epochs": 3, "save_strategy": "no" if start else "steps", "save_steps": 7}
        options = {
            "negatives": 0.3,
            "snippets": 0.3,
            "omissions": 0.3,
            "replay": 0.5,
            "crop_epochs": 2,
            "crop_len": 6,
            "questions_together": 2,
        }
        optimizers = Muon(reader[0], 0.01, 0.1), None
        trainer_for(reader, tmp_path, make_examples(30), arguments, optimizers=optimizers, **options).train(start)
        weights.append(reader[0].state_dict())
    torch.testing.assert_close(*weights, atol=0, rtol=0)


@pytest.mark.parametrize(
    "option", [{"negatives": -1}, {"snippets": 2}, {"crop_len": 0}, {"questions_together": 1.5}], ids=str
)
def test_impossible_options_are_refused(reader, tmp_path, option):
    with pytest.raises(InputError, match=next(iter(option))):
        trainer_for(reader, tmp_path, make_examples(2), **option)


def test_a_teachers_pieces_become_words_and_half_of_the_loss(reader, tmp_path, monkeypatch):
    monkeypatch.setattr(teacher, "_folder", lambda _: tmp_path)
    rows = [{"question": "Who?", "context": "Ida in Wolfgangsson .", "answer": "Ida"}]
    guessing = point(*tiny_bert(), {"wolf": 50.0, "##gang": 50.0, "ida": 50.0}, {"##sson": 50.0})
    trainer = trainer_for(reader, tmp_path, rows, teacher=guessing)
    batch = trainer.data_collator([trainer.train_dataset[0]])
    output = reader[0](**batch)
    start, end = (logits[0].log_softmax(0) for logits in (output.start_logits, output.end_logits))
    soft = -(start[4] / 3 + 2 * start[6] / 3 + end[6])
    torch.testing.assert_close(trainer.compute_loss(reader[0], batch), (output.loss + soft) / 2)


def test_a_teacher_is_asked_once_and_only_so_many_questions(reader, tmp_path, monkeypatch):
    monkeypatch.setattr(teacher, "_ROUND", 4)
    guessing, asked = QuestionAnsweringPipeline(*tiny_bert(), device="cpu"), []
    guessing.model.register_forward_hook(lambda *call: asked.append(len(call[2].start_logits)))
    for most, total in ((8, 8), (8, 8), (None, 10)):
        trainer = trainer_for(reader, tmp_path, make_examples(10, seed=9), teacher=guessing, teacher_questions=most)
        assert sum(asked) == sum(item.soft is not None for item in trainer.train_dataset.items) == total
    assert np.isfinite(trainer.train().training_loss)


def test_a_teacher_reads_with_its_own_options_and_tokenizer_whatever_is_cached(reader, tmp_path):
    rows = [{"question": "Who?", "context": "Ida in Oslo . Bo in Lund .", "answer": "Ida"}]
    model, tokenizer = tiny_bert()
    vocab = tokenizer.get_vocab()
    swapped = type(tokenizer)(vocab=vocab | {"ida": vocab["bo"], "bo": vocab["ida"]}, model_max_length=512)
    guesses = []
    for splitter, options in ((tokenizer, {}), (swapped, {}), (tokenizer, {"max_seq_len": 8, "doc_stride": 1})):
        guessing = QuestionAnsweringPipeline(model, splitter, device="cpu", **options)
        guesses.append(trainer_for(reader, tmp_path, rows, teacher=guessing).train_dataset[0].soft[1])
    assert [np.count_nonzero(weights[0]) for weights in guesses[:2]] == [8, 8] and np.count_nonzero(guesses[2][0]) <= 3
    assert not np.array_equal(*guesses[:2])


def test_a_loss_for_each_gpu_is_corrected_by_the_teacher_as_one_loss_is(reader, tmp_path):
    def in_halves(**inputs):  # What nn.DataParallel returns from two GPUs.
        halves = [reader[0](**{name: value[part] for name, value in inputs.items()}) for part in ([0, 1], [2, 3])]
        joined = {name: torch.cat([torch.atleast_1d(half[name]) for half in halves]) for name in halves[0]}
        return type(halves[0])(**joined)

    guessing = QuestionAnsweringPipeline(*tiny_bert(), device="cpu")
    trainer = trainer_for(reader, tmp_path, make_examples(4), teacher=guessing)
    batch = trainer.data_collator(trainer.train_dataset.items)
    parallel, single = (trainer.compute_loss(model, dict(batch)) for model in (in_halves, reader[0]))
    assert parallel.shape == (2,)
    torch.testing.assert_close(parallel.mean(), single)


@pytest.mark.parametrize(
    ("context", "expected"),
    [
        ("Ida lives in Oslo. Bo works in Lund.", ["Ida lives in Oslo .", "Bo works in Lund ."]),
        ("works in Lund\nlives in Oslo", ["lives in Oslo", "works in Lund"]),
        ("works in Lund", ["works", "in Lund"]),
        ("in Lund", ["in Lund"] * 2),
        ("Bo works in Lund. Al in Lund", ["Bo works in Lund . Al in Lund"] * 2),
    ],
)
def test_an_omission_lacks_the_answers_statement_and_its_twin_another(reader, tmp_path, context, expected):
    row = {
        "question": "Where?",
        "context": context,
        "answers": {"text": ["Lund"], "answer_start": [context.index("Lund")]},
    }
    trainer = trainer_for(reader, tmp_path, [row], omissions=1)
    for index, text in enumerate(expected, start=1):
        batch = trainer.data_collator([trainer.train_dataset[index]])
        ids = batch["input_ids"][0].tolist()
        assert ids[4:-1] == reader[1].convert_tokens_to_ids(text.split())
        label = reader[1].convert_tokens_to_ids("Lund" if "Lund" in text else "[CLS]")
        assert ids[batch["start_positions"]] == ids[batch["end_positions"]] == label


@pytest.mark.parametrize("shape", [(12, 30), (30, 12)])
def test_orthogonalising_keeps_the_singular_vectors_and_evens_the_values(shape, backend):
    matrix = torch.randn(shape, generator=torch.manual_seed(0)) * torch.linspace(0.1, 3, shape[1])
    left, _, right = torch.linalg.svd(matrix, full_matrices=False)
    values = left.T @ orthogonalise(matrix[None])[0] @ right.T
    torch.testing.assert_close(values, values.diag().diag(), atol=1e-4 if backend == "plain" else 1e-3, rtol=0)
    assert values.diag().min() > 0.6 and values.diag().max() < 1.25


def test_muon_steps_matrices_its_way_and_the_rest_as_adam(reader):
    model, tokenizer = reader
    before = {name: weight.detach().clone() for name, weight in model.named_parameters()}
    _, found = gradients(model, labelled_batch(tokenizer, [9, 5]))
    Muon(model, 0.01, 0.0).step()
    steps = {name: (before[name] - weight.detach()) / 0.01 for name, weight in model.named_parameters()}
    expected = orthogonalise(found["pointer.key.weight"][None])[0] * 0.2 * 20**0.5
    torch.testing.assert_close(steps["pointer.key.weight"], expected, atol=1e-3, rtol=0)
    torch.testing.assert_close(steps["pointer.score"], found["pointer.score"].sign(), atol=1e-2, rtol=0)
