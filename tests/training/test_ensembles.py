"""An ensemble answers with its members' mean probabilities, and is a checkpoint like any other."""

import json

import pytest
import torch
from transformers import AutoModel, pipeline

import hf_mrc
from hf_mrc.cli.main import main
from tests.cloze_helpers import make_cloze, tiny_aoa, tiny_reranked
from tests.helpers import TINY, make_examples, tiny_bert, tiny_reader


def saved(folder, model, tokenizer):
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


@pytest.fixture
def rnets(tmp_path):
    """Of two sizes, each with words that the other lacks."""
    texts = [{"context": "Zebras graze in Kenya. " * 9, "question": "Who grazes?", "answer": "Zebras"}] * 9
    other = hf_mrc.build_reader(hf_mrc.RNetConfig(**TINY | {"hidden_size": 7}), texts + make_examples(3, seed=5))
    return [saved(tmp_path / "a", *tiny_reader()), saved(tmp_path / "b", *other)]


def ask(folder):
    return pipeline("question-answering", model=str(folder), device="cpu")


def test_rnets_with_different_words_give_their_mean_probabilities(rnets, tmp_path, capsys):
    assert main(["ensemble", *rnets, "--output", str(tmp_path / "both"), "--json"]) == 0
    both = json.loads(capsys.readouterr().out)["folder"]
    contexts = [make_examples(1)[0]["context"] + " Zebras graze in Kenya.", "Quilpan rained."]

    def probabilities(folder):
        reader = ask(folder)
        inputs = reader.tokenizer(["Who grazes?", "Where?"], contexts, padding=True, return_tensors="pt")
        with torch.no_grad():
            return torch.stack(reader.model(**inputs, return_dict=False)).softmax(-1)

    one, other = map(probabilities, rnets)
    assert (one - other).abs().max() > 0.01
    torch.testing.assert_close(probabilities(both), (one + other) / 2, atol=1e-5, rtol=0)
    assert type(AutoModel.from_pretrained(both)) is hf_mrc.ReaderEnsemble
    assert hf_mrc.evaluate(make_examples(5), both)["total"] == 5


def test_aoa_readers_give_each_word_its_mean_probability_and_keep_a_reranker(tmp_path):
    members = [saved(tmp_path / "a", *tiny_aoa(hidden_size=7)), saved(tmp_path / "b", *tiny_reranked())]
    both, row = hf_mrc.ensemble(members, tmp_path / "both"), make_cloze(1)[0]

    def by_word(folder):
        answers = ask(folder)(row["question"], row["context"], top_k=99, rerank=False)
        return {answer["answer"]: answer["score"] for answer in answers}

    one, other = map(by_word, members)
    assert by_word(both) == pytest.approx({word: (one[word] + other[word]) / 2 for word in one}, abs=1e-5)
    joined = ask(both)
    assert len(joined(row, show_features=True)["features"]) == 4
    assert hf_mrc.fit_reranker(joined.model, joined.tokenizer, make_cloze(20), make_cloze(9, seed=1), 5)["reader"]


def test_members_that_do_not_fit_are_refused_and_nothing_is_written(rnets, tmp_path):
    model, tokenizer = tiny_reader()
    lines = hf_mrc.GloveCharTokenizer(tokenizer.get_vocab(), "lines")
    for members, message in [
        (rnets[:1], "two members or more"),
        (rnets[0], "must be a list"),
        ([rnets[0], str(tmp_path / "absent")], "no model folder"),
        ([rnets[0], saved(tmp_path / "aoa", *tiny_aoa())], "is an aoa model, and"),
        ([rnets[0], saved(tmp_path / "bert", *tiny_bert())], "is a bert model"),
        ([rnets[0], saved(tmp_path / "lines", model, lines)], "differ in `splitting`"),
    ]:
        with pytest.raises(hf_mrc.InputError, match=message):
            hf_mrc.ensemble(members, tmp_path / "out")
    assert not (tmp_path / "out").exists()
    with pytest.raises(hf_mrc.InputError, match="not an empty folder"):
        hf_mrc.ensemble(rnets, rnets[0])


def test_what_needs_a_single_reader_says_so(rnets, tmp_path):
    both = hf_mrc.ensemble(rnets, tmp_path / "both")
    for call in (
        lambda: hf_mrc.export(both, tmp_path / "export"),
        lambda: hf_mrc.train("rnet", make_examples(9), start=both, output=tmp_path / "run"),
        lambda: hf_mrc.ensemble([both, rnets[0]], tmp_path / "more"),
    ):
        with pytest.raises(hf_mrc.InputError, match="is a reader-ensemble model"):
            call()
    with pytest.raises(hf_mrc.InputError, match="an R-Net or an AoA"):
        hf_mrc.explain(ask(both), "Who?", "Ida")
