"""Windows and decoding, with stand-in models that point at chosen words."""

import base64
import random
import tracemalloc

import pytest
import torch
from transformers import XLMRobertaTokenizer

from hf_mrc import InputError, QuestionAnsweringPipeline
from hf_mrc.answering.options import Options
from hf_mrc.answering.windows import collate, make_windows
from hf_mrc.tokenization.text_encoder import TextEncoder
from tests.helpers import point, pointing, tiny_bert, words


def span(answer):
    return answer["answer"], answer["start"], answer["end"]


@pytest.mark.parametrize(
    ("context", "first", "last", "start", "end"),
    [
        ("  \n Tom  has   a boat.", "boat", "boat", 17, 21),
        ("🎉🎉 Mina won.", "Mina", "Mina", 3, 7),
        ("Zoe\u0308 lives in Lund.", "Lund", "Lund", 14, 18),
        ("Zoe\u0308 lives in Lund.", "Zoë", "Zoë", 0, 4),
        ("私は京都に住む", "京", "都", 2, 4),
        ("\ud83c half Lund", "Lund", "Lund", 7, 11),
        ("a [SEP] b Lund", "Lund", "Lund", 10, 14),
    ],
    ids=range(7),
)
def test_offsets_index_the_text_as_given(context, first, last, start, end):
    answer = pointing({first: 9.0}, {last: 9.0})(question="What?", context=context)
    assert span(answer) == (context[start:end], start, end)


def test_masking_comes_before_the_maximum():
    ask = pointing({"Ida": -120.0, "Bo": -121.0}, {"Bo": 0.0}, rest=-500.0, no_answer=-500.0)
    answers = ask(question="Who?", context=["Ida Bo", "so " * 20], top_k=2)[0]
    assert [answer["score"] for answer in answers] == pytest.approx([0.731, 0.269], abs=1e-3)


def test_a_long_context_in_a_list_with_a_short_one():
    context = words(2995) + " The key is in Lund."
    answers = pointing({"Lund": 20.0})(question="Where?", context=["In Lund.", context])
    assert list(map(span, answers)) == [("Lund", 3, 7), ("Lund", len(context) - 5, len(context) - 1)]


def test_a_long_question_is_cut(reader):
    ask, question = QuestionAnsweringPipeline(*reader), words(400)
    for limit, options in ((64, {}), (5, {"max_question_len": 5})):
        cut = " ".join(question.split()[:limit])
        assert ask(question, "Ida sang.", **options) == ask(cut, "Ida sang.", max_question_len=400)
    assert ask(question, "Ida sang.") != ask(question, "Ida sang.", max_question_len=5)


@pytest.mark.parametrize("stride", [None, 0, 1, 10, 14, 15, 19, 20, 21])
def test_every_word_is_in_some_window_or_the_stride_is_refused(stride):
    ask, context = pointing({}), " ".join(f"w{index}" for index in range(47))
    options = {"max_seq_len": 20, "doc_stride": stride, "max_answer_len": 1, "top_k": 99}
    if stride is not None and stride >= 15:
        with pytest.raises(InputError, match=f"max_seq_len=20.*doc_stride={stride}"):
            ask("Who?", context, **options)
    else:
        assert sorted(answer["answer"] for answer in ask("Who?", context, **options)) == sorted(context.split())


@pytest.mark.parametrize("kind", ["rnet", "bert", "context first"])
def test_windows_are_those_of_the_tokenizer_itself(reader, kind):
    tokenizer = reader[1] if kind == "rnet" else tiny_bert(padding_side="right" if kind == "bert" else "left")[1]
    encoder, question, context = TextEncoder(tokenizer), "Who in Oslo?", "Wolfgang " + words(90)
    windows = make_windows(
        encoder, encoder.encode(question), encoder.encode(context), Options(max_seq_len=30, doc_stride=7)
    )
    texts, cut = (
        ((context, question), "only_first") if kind == "context first" else ((question, context), "only_second")
    )
    options = {"max_length": 30, "stride": 7, "padding": True, "padding_side": "right", "return_tensors": "pt"}
    expected = tokenizer(*texts, truncation=cut, return_overflowing_tokens=True, **options)
    inputs = collate(encoder, windows)
    assert len(windows) > 3 and len(inputs) >= 3
    for name in inputs.keys() - {"word_identity"}:
        assert inputs[name].tolist() == expected[name].tolist()


@pytest.mark.parametrize("before", range(8))
def test_a_name_across_a_windows_edge_stays_whole(before):
    ask = point(*tiny_bert(), {"##gang": 20.0}, max_seq_len=10, doc_stride=1)
    context = "a " * before + "Wolfgangsson b a b a b"
    assert ask("Who?", context)["answer"] == "Wolfgangsson"
    assert ask("Who?", context, align_to_words=False)["answer"] == "gang"


@pytest.mark.parametrize(
    ("context", "piece", "expected"),
    [("私は京都に住む", "京都", "京都"), ("in London.", "don", "London"), ("in Zoe\u0308.", "▁Zoe", "Zoe\u0308")],
)
def test_words_of_a_tokenizer_that_splits_only_at_spaces(context, piece, expected):
    pieces = ["<s>", "<pad>", "</s>", "<unk>", "▁a", "▁b", "▁in", "▁Lon", "don", "▁Zoe", ".", "▁", "京都"]
    tokenizer = XLMRobertaTokenizer(vocab=[(text, -1.0) for text in pieces], cls_token="<s>")
    ask = point(tiny_bert()[0], tokenizer, {piece: 20.0}, max_answer_len=1)
    assert ask("a", context)["answer"] == expected


def test_a_window_longer_than_the_model_is_refused():
    with pytest.raises(InputError, match="512"):
        QuestionAnsweringPipeline(*tiny_bert())("Who?", "Ida", max_seq_len=600)


def test_a_short_context_has_only_its_own_spans():
    ask = pointing({"Oslo": 1.0})
    for top_k in range(2, 41):
        assert [answer["answer"] for answer in ask("Where?", "in Oslo", top_k=top_k)] == ["Oslo", "in Oslo", "in"][
            :top_k
        ]
    assert ask("Where?", "in Oslo", top_k=1)["answer"] == "Oslo"


@pytest.mark.parametrize("kind", ["rnet", "bert"])
def test_each_span_comes_once_with_a_probability(kind):
    ask = pointing({"oslo": 20.0}) if kind == "rnet" else point(*tiny_bert(), {"oslo": 20.0})
    answers = ask("Where?", words(300) + " Oslo " + words(300), top_k=30, doc_stride=300)
    assert answers[0]["answer"] == "Oslo" and len(set(map(span, answers))) == 30
    assert all(0 <= answer["score"] <= 1 for answer in answers)


def test_top_k_only_lengthens_the_list(reader):
    for ask in (QuestionAnsweringPipeline(*reader), QuestionAnsweringPipeline(*tiny_bert()), pointing({})):
        results = [ask("Who?", "Wolfgang " + words(80), top_k=count, max_seq_len=32) for count in (1, 4, 5)]
        assert results[0] == results[1][0] and results[1] == results[2][:4]


def test_decoding_equals_a_search_of_all_spans():
    rng, names = random.Random(0), [f"w{index}" for index in range(12)]
    starts, ends = ({name: rng.gauss(0, 2) for name in names} for _ in range(2))
    first, last = (torch.tensor([*table.values(), 0.5]).softmax(0).tolist() for table in (starts, ends))
    scores = {" ".join(names[i : j + 1]): first[i] * last[j] for i in range(12) for j in range(i, min(i + 4, 12))}
    scores[""] = first[-1] * last[-1]
    ask = pointing(starts, ends, no_answer=0.5, max_answer_len=4, handle_impossible_answer=True)
    answers = ask("Which?", " ".join(names), top_k=99)
    assert [answer["answer"] for answer in answers] == sorted(scores, key=scores.get, reverse=True)
    assert {answer["answer"]: answer["score"] for answer in answers} == pytest.approx(scores, rel=1e-5)


def test_no_answer_must_win_in_every_window():
    ask = pointing({"Lund": 14.0}, no_answer=10.0, handle_impossible_answer=True, max_seq_len=32)
    assert span(ask("Where?", words(100))) == ("", 0, 0)
    assert ask("Where?", words(100) + " Lund")["answer"] == "Lund"
    assert ask("Where?", words(100), handle_impossible_answer=False)["answer"]


def test_runners_up_can_be_kept_from_repeating_the_best():
    ask = pointing({"Ana": 9.0, "Dr": 8.0, "Tom": 7.0}, {"Berg": 9.0, "Lind": 7.0}, top_k=2)
    context = "Dr. Ana Berg signed. Later Tom Lind signed too."
    assert [answer["answer"] for answer in ask("Who?", context)] == ["Ana Berg", "Dr. Ana Berg"]
    assert [answer["answer"] for answer in ask("Who?", context, allow_overlap=False)] == ["Ana Berg", "Tom Lind"]


@pytest.mark.parametrize(
    "blob",
    [base64.b64encode(random.Random(0).randbytes(150_000)).decode(), "QUJD" * 50_000],
    ids=["random", "unbroken"],
)
def test_one_huge_word(blob):
    ask = pointing({"Lund": 20.0})
    tracemalloc.start()
    answer = ask("Where?", blob + " The key is in Lund.")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert span(answer) == ("Lund", 200_015, 200_019) and peak < 20_000_000


def test_logits_that_are_not_numbers_are_reported():
    with pytest.raises(InputError, match="not finite"):
        pointing({"Ida": float("nan")})("Who?", "Ida sang.")
