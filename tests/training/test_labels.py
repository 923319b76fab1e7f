import shutil
from pathlib import Path

import pytest

from hf_mrc import GloveCharTokenizer, InputError
from hf_mrc.answering import metrics
from hf_mrc.answering.options import Options
from hf_mrc.data.examples import load_examples
from hf_mrc.tokenization.text_encoder import TextEncoder
from hf_mrc.training.datasets import token_cache
from hf_mrc.training.datasets.holdout import hold_out
from hf_mrc.training.datasets.sampler import LengthSampler
from hf_mrc.training.datasets.window_dataset import WindowCollator, WindowDataset
from tests.helpers import make_examples, tiny_bert

TOKENIZER = GloveCharTokenizer(["Ida", "Bo", "sang", "bats", "Ana", "Berg"])
ENCODER = TextEncoder(TOKENIZER)


def example(context, *answers):
    references = {"text": [text for text, _ in answers], "answer_start": [start for _, start in answers]}
    return {"id": "q", "title": "", "question": "Who?", "context": context, "answers": references}


def labels(examples, strict=False, **options):
    dataset = WindowDataset(load_examples(examples, strict), ENCODER, Options(**options), training=True, strict=strict)
    batch = WindowCollator(ENCODER)(dataset.items)
    rows = zip(batch["input_ids"], batch["start_positions"], batch["end_positions"], strict=True)
    return [(TOKENIZER.decode(ids[start : end + 1]), int(start)) for ids, start, end in rows]


@pytest.mark.parametrize(
    ("context", "answers", "expected"),
    [
        ("\n Ida sang.", [("\n Ida", 0)], ("Ida", 4)),
        ("Ida sang.", [("Ida ", 0)], ("Ida", 4)),
        ("We fed two bats.", [("bat", 11)], ("bats", 7)),
        ("Ida sang.", [("Bo", -1), ("sang", 4)], ("sang", 5)),
        ("Bo met Al. Then Bo left.", [("Bo", 15)], ("Bo", 9)),
        ("Ida sang.", [], ("[CLS]", 0)),
    ],
)
def test_labels(context, answers, expected):
    assert labels([example(context, *answers)]) == [expected]


def test_a_window_without_the_whole_answer_points_at_cls():
    found = labels([example("a b c Ana Berg d e f g", ("Ana Berg", 6))], max_seq_len=9, doc_stride=2)
    assert [text for text, _ in found] == ["[CLS]", "Ana Berg", "[CLS]", "[CLS]"]


def test_a_long_document_keeps_the_windows_with_the_answer_and_a_few_others():
    long = example("so " * 200 + "Ana Berg" + " so" * 200, ("Ana Berg", 600))
    texts = [text for text, _ in labels([long], max_seq_len=25, doc_stride=10)]
    assert sorted(texts) == ["Ana Berg"] * 2 + ["[CLS]"] * 3
    assert len(WindowDataset([long], ENCODER, Options(max_seq_len=25, doc_stride=10), training=False)) == 40


def test_an_answer_that_no_window_holds_is_reported_and_left_out(caplog):
    rows = [example("a b c d e f g h", ("b c d e f g", 2)), example("Ida sang.", ("Ida", 0))]
    assert labels(rows, max_seq_len=9, doc_stride=2) == [("Ida", 4)]
    assert "No window holds the whole answer in 1 question" in caplog.text


def test_bad_answers_are_reported_or_refused(caplog):
    moved, absent = example("Ida sang.", ("Ida", 3)), example("Ida sang.", ("Bo", 0))
    assert labels([moved, absent]) == [("Ida", 4)]
    assert "wrong in 1 question (q)" in caplog.text and "not in the context in 1 question (q)" in caplog.text
    for bad in (moved, absent):
        with pytest.raises(InputError, match=r"1 question \(q\)"):
            labels([bad], strict=True)
    with pytest.raises(InputError, match="nothing to train on"):
        labels([absent])
    with pytest.raises(InputError, match="Training needs `answers`"):
        labels([moved | {"answers": None}])


@pytest.mark.parametrize(
    ("prediction", "references", "exact", "f1"),
    [
        ("The  boat!", ["a Boat"], 100, 100),
        ("red boat", ["car", "big red boat"], 0, 80),
        ("bo bo", ["bo"], 0, 200 / 3),
        ("", [], 100, 100),
        ("Bo", [], 0, 0),
        ("", ["Bo", "the"], 0, 0),
        (None, [], 0, 0),
    ],
)
def test_scores(prediction, references, exact, f1):
    scores = metrics.score([prediction], [example("x", *[(text, 0) for text in references])])
    assert scores == pytest.approx({"exact_match": exact, "f1": f1})


@pytest.mark.parametrize(
    ("context", "prediction", "reference", "exact", "f1"),
    [
        ("他住在北京市。", "北京", "北京市", 0, 80),
        ("他住在北京市。", "北京。", "北京", 100, 100),
        ("他在1932年到了北京。", "1932", "1932年", 0, 200 / 3),
        ("The capital's name is written 北京市 in full, and Beijing in English.", "北京", "北京市", 0, 0),
    ],
    ids=range(4),
)
def test_texts_without_spaces_are_scored_by_characters(context, prediction, reference, exact, f1):
    scores = metrics.score([prediction], [example(context, (reference, 0))])
    assert scores == pytest.approx({"exact_match": exact, "f1": f1})


def test_each_epoch_has_every_window_once_in_batches_of_like_length():
    sampler = LengthSampler(WindowDataset(make_examples(403), ENCODER, Options(), training=True), 4, seed=1)
    first = list(sampler)
    assert sorted(first) == list(range(403)) and list(sampler) == first
    batches = sampler.dataset.lengths[first[:400]].reshape(-1, 4)
    assert (batches.max(1) == batches.min(1)).mean() > 0.9
    sampler.set_epoch(1)
    assert list(sampler) != first


@pytest.mark.parametrize("one_title", [False, True])
def test_validation_shares_no_document_with_training(one_title):
    examples = [row | {"title": "same"} if one_title else row for row in make_examples(100)]
    training, validation = hold_out(examples, seed=0)
    key = "context" if one_title else "title"
    assert (len(training), len(validation)) == (90, 10)
    assert not {row[key] for row in training} & {row[key] for row in validation}


@pytest.mark.parametrize("kind", ["rnet", "bert"])
def test_tokens_are_cached_for_the_same_tokenizer_and_texts_only(tmp_path, monkeypatch, kind):
    monkeypatch.setattr(token_cache, "SMALLEST_CACHED", 0)
    monkeypatch.setattr(token_cache, "_folder", lambda: tmp_path)
    encoder, calls = TextEncoder(TOKENIZER if kind == "rnet" else tiny_bert()[1]), []
    encode = encoder.encode
    encoder.encode = lambda text: calls.append(text) or encode(text)

    def tokens(texts, by=encoder):
        return [[array.tolist() for array in vars(one).values()] for one in token_cache.encode_texts(by, texts)]

    texts = ["Wolfgang sang.", "Who?"]
    assert tokens(texts) == tokens(texts) and len(calls) == 2
    next(tmp_path.glob("*.npz")).write_bytes(b"damaged")
    assert tokens(texts) == tokens(texts) and len(calls) == 4
    assert tokens(texts[::-1]) == tokens(texts)[::-1]
    assert tokens(texts, TextEncoder(GloveCharTokenizer(["sang"]))) != tokens(texts)
    code = shutil.copytree(Path(token_cache.tokenization.__file__).parent, tmp_path / "code")
    monkeypatch.setattr(token_cache.tokenization, "__file__", str(code / "__init__.py"))
    calls.clear()
    assert tokens(texts) and not calls
    (code / "words.py").write_text("# Another way to read words.")
    assert tokens(texts) and len(calls) == 2
