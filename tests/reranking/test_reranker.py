import copy
import pickle
import shutil

import numpy as np
import pytest
import safetensors.numpy
from transformers import pipeline

import hf_mrc
from hf_mrc import InputError, QuestionAnsweringPipeline
from hf_mrc.reranking import reranker_of
from hf_mrc.reranking.reranker import Reranker
from tests.cloze_helpers import make_cloze, tiny_aoa, tiny_reranked
from tests.helpers import labelled_batch

TEST = make_cloze(40, seed=2)


@pytest.fixture
def saved(tmp_path):
    for part in tiny_reranked():
        part.save_pretrained(tmp_path / "model")
    return tmp_path / "model"


def right(answers):
    return sum(answer["answer"] == row["answer"] for answer, row in zip(answers, TEST, strict=True))


def test_language_models_mend_an_untrained_reader():
    ask = QuestionAnsweringPipeline(*tiny_reranked(), device="cpu")
    assert right(ask(TEST, rerank=False)) < 20 and right(ask(TEST)) == 40


def test_scores_are_the_softmax_of_the_weighted_features_of_the_five_best():
    ask, row = QuestionAnsweringPipeline(*tiny_reranked(), device="cpu"), TEST[0] | {"candidates": None}
    answers, alone = ask(row, top_k=7, show_features=True), ask(row, top_k=7, rerank=False)
    assert list(answers[0]["features"]) == ["reader", "global", "local", "word_class"]
    weights = np.exp(np.array([[*one["features"].values()] for one in answers[:5]]) @ reranker_of(ask.model).weights)
    assert [one["score"] for one in answers] == pytest.approx([*weights / weights.sum(), 0, 0])
    reader = {one["answer"]: np.exp(one["features"]["reader"]) for one in answers}
    assert reader == pytest.approx({one["answer"]: one["score"] for one in alone})
    assert [one["answer"] for one in answers[5:]] == [one["answer"] for one in alone[5:]]
    assert ask(row, top_k=2, show_features=True) == answers[:2]


def test_the_local_model_knows_the_document_and_shares_out_all_probability():
    reranker = Reranker.fit([np.array([10, 11, 12])], 2)
    document = [np.array([20, 21]), np.array([], int), np.array([10, 22])]
    overall, local, by_class = reranker.score([np.array([20, 21]), np.array([20, 22]), np.array([20, 99])], document).T
    assert local[0] > local[1] > local[2] and len(set(overall)) == len(set(by_class)) == 1
    # One unseen word, then the end: 6 counts of 5 kinds at the lowest order, and 3 + 3 words, unknown and the end.
    unseen = 0.75 * (0.75 * 5 / 6 / 8)
    assert reranker.score([np.array([99])], document)[0, 1] == pytest.approx(np.log(unseen * (1.25 + 0.75 * 5 / 8) / 6))


def test_absent_candidates_alone_score_nothing():
    ask = QuestionAnsweringPipeline(*tiny_reranked(), device="cpu")
    answers = ask("Bo rows the ___ .", "Ida sang .", candidates=["bell", "boat"], top_k=2)
    assert [(one["answer"], one["score"]) for one in answers] == [("boat", 0), ("bell", 0)]


def test_a_repeated_sentence_counts_once():
    files = []
    for repeats in (1, 3):
        model, tokenizer = tiny_aoa()
        hf_mrc.fit_reranker(model, tokenizer, make_cloze(20) * repeats, TEST, classes=5)
        files.append(model._reranker.data)
    assert files[0] == files[1]


def test_a_pruned_one_is_saved_without_the_text(tmp_path):
    model, tokenizer = tiny_aoa()
    hf_mrc.fit_reranker(model, tokenizer, make_cloze(200), make_cloze(40, seed=1), classes=5, min_count=2)
    for part in (model, tokenizer):
        part.save_pretrained(tmp_path)
    ask = pipeline("question-answering", model=str(tmp_path), device="cpu")
    assert right(ask(TEST)) == 40 and b"global.text" not in (tmp_path / "reranker.safetensors").read_bytes()[:2000]
    with pytest.raises(InputError, match="min_count must"):
        hf_mrc.fit_reranker(model, tokenizer, make_cloze(20), TEST, min_count=0)


def test_it_is_read_on_first_use_and_outlives_its_folder(saved, tmp_path):
    ask = pipeline("question-answering", model=str(saved), device="cpu")
    shutil.rmtree(saved)
    ask(TEST[0], rerank=False)
    assert ask.model._reranker.parsed is None and right(ask(TEST)) == 40
    pickle.loads(pickle.dumps(copy.deepcopy(ask.model))).save_pretrained(saved)
    ask.tokenizer.save_pretrained(saved)
    assert pipeline("question-answering", model=str(saved), device="cpu")(TEST) == ask(TEST)


def test_further_training_drops_it_from_the_model_and_from_its_folder(saved):
    ask = pipeline("question-answering", model=str(saved), device="cpu")
    with pytest.warns(UserWarning, match="drops the re-ranker"):
        ask.model.train()(**labelled_batch(ask.tokenizer, [5]))
    ask.model.eval().save_pretrained(saved)
    assert ask(TEST) == ask(TEST, rerank=False) and not (saved / "reranker.safetensors").exists()


def test_without_its_file_the_reader_answers_and_says_so(saved):
    (saved / "reranker.safetensors").unlink()
    with pytest.warns(UserWarning, match="will not be re-ranked"):
        ask = pipeline("question-answering", model=str(saved), device="cpu")
    assert ask(TEST) == ask(TEST, rerank=False)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (None, "damaged"),
        ({"version": np.array([2])}, "damaged"),
        ({"version": np.array([3])}, "Upgrade"),
        ({"weights": np.zeros(3)}, "damaged"),
        ({"global.rows": np.array([10**9], np.int32)}, "damaged"),
    ],
)
def test_a_damaged_file_is_named(saved, changes, message):
    path = saved / "reranker.safetensors"
    data = path.read_bytes()
    path.write_bytes(safetensors.numpy.save(safetensors.numpy.load(data) | changes) if changes else data[:-9])
    with pytest.raises(InputError, match=message):
        pipeline("question-answering", model=str(saved), device="cpu")(TEST[0])


def test_it_is_never_tuned_on_training_questions(reader, caplog):
    model, tokenizer = tiny_aoa()
    train = make_cloze(20)
    with pytest.raises(InputError, match="in the training data"):
        hf_mrc.fit_reranker(model, tokenizer, train, train)
    leaked = TEST[0] | {"question": train[0]["context"].split("\n")[0].replace("the", "___"), "answer": "the"}
    hf_mrc.fit_reranker(model.train(), tokenizer, train, [leaked, *TEST[1:]])
    assert "not tuned on 1 question (c0)" in caplog.text and model.training
    with pytest.raises(InputError, match="Only an AoA"):
        hf_mrc.fit_reranker(*reader, train, TEST)
