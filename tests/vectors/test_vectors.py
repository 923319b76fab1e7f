import gzip
import tracemalloc
import zipfile

import numpy as np
import pytest
import torch

from hf_mrc import InputError, RNetConfig, build_reader
from hf_mrc.data.examples import load_examples
from hf_mrc.data.schema import Examples
from hf_mrc.training.new_reader import add_frequent_words
from hf_mrc.vectors import sources as vector_sources
from hf_mrc.vectors.files import read_vector_file
from hf_mrc.vectors.vocabulary import choose_vocabulary
from tests.helpers import TINY, make_examples, tiny_bert

LINES = "the 0.5 1\nof -2 3e-1\nwell-known 7 7\nida 4 4\nthe 9 9\n"


def load(source, texts=(), size=10, public=True):
    found, table = choose_vocabulary(texts, "spans", source, size, 300, public)
    return dict(zip(found, table.astype(float).round(3).tolist(), strict=True))


def zipped(path, **members):
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return path


@pytest.mark.parametrize(
    "data",
    [
        LINES.encode(),
        gzip.compress(LINES.encode()),
        ("5 2\n" + LINES.replace("\n", " \n")).encode(),
        ("\ufeff" + LINES.replace("\n", "\r\n\r\n")).encode(),
        LINES.replace(" ", "\t").encode(),
        LINES.encode("utf-16"),
    ],
    ids=["glove", "gzip", "word2vec", "windows", "tabs", "utf-16"],
)
def test_text_formats(tmp_path, data):
    (tmp_path / "vectors").write_bytes(data)
    assert load(tmp_path / "vectors") == {"the": [0.5, 1], "of": [-2, 0.3], "ida": [4, 4]}


def test_zip_archives(tmp_path):
    assert list(load(zipped(tmp_path / "one.zip", a=LINES))) == ["the", "of", "ida"]
    archive = zipped(tmp_path / "two.zip", a=LINES, b="bo 1\n")
    assert load(archive / "b") == {"bo": [1]}
    with pytest.raises(InputError, match="holds a, b"):
        load(archive)


def test_a_glove_name_is_fetched_from_the_hub(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="Cannot download glove.6B.50d"):
        load("glove.6B.50d")
    archives = {
        ("stanfordnlp/glove", "glove.6B.zip"): zipped(tmp_path / "z", **{"glove.6B.50d.txt": "bo 1\n", "x": ""})
    }
    monkeypatch.setattr(vector_sources, "hf_hub_download", lambda *name: archives[name])
    assert load("glove.6B.50d") == {"bo": [1]}


def test_the_last_fields_are_the_vector(tmp_path):
    (tmp_path / "v").write_text(". . . 0.1 0.2\n.\u00a0.\u00a0. 0.5 0.6\n... 0.3 0.4\n7 1 2\n", encoding="utf-8")
    found = dict(read_vector_file(tmp_path / "v", lambda word: True))
    assert list(found) == [". . .", ".\u00a0.\u00a0.", "...", "7"]
    np.testing.assert_allclose(list(found.values()), [[0.1, 0.2], [0.5, 0.6], [0.3, 0.4], [1, 2]], rtol=1e-6)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"a 1 2\nb 1\n", "line 2"),
        (b"a 1 2\nb 1 2 3\n", "line 2"),
        (b"a 1 2\nb 1 x\n", "line 2"),
        (b"a 1 2\nb nan 1\n", "line 2"),
        (b"just words\n", "line 1"),
        (b"", "no word vectors"),
        (gzip.compress(LINES.encode())[:-9], "Cannot read"),
    ],
)
def test_damaged_files_are_named(tmp_path, data, message):
    (tmp_path / "v").write_bytes(data)
    with pytest.raises(InputError, match=message):
        load(tmp_path / "v")


@pytest.mark.parametrize("name", ["absent.txt", "nobody/nothing"])
def test_an_absent_source_is_named(name):
    with pytest.raises(InputError, match=name):
        load(name)


def test_the_vocabulary_holds_frequent_words_of_both_kinds(tmp_path):
    (tmp_path / "v").write_text("The 1\nof 2\nand 3\nto 4\nin 5\nsang 6\nBo 7\nbo 8\nrare 9\n")
    texts = ["Bo " * 6 + "Sang " * 5 + "Zorvex " * 4 + "rare Quilpan"]
    assert load(tmp_path / "v", texts, size=6) == {
        "Bo": [7],
        "The": [1],
        "sang": [6],
        "of": [2],
        "Zorvex": [0],
        "and": [3],
    }


def test_memory_goes_only_to_the_vectors_kept(tmp_path):
    (tmp_path / "v").write_text("".join(f"w{index}{' 0.5' * 100}\n" for index in range(20_000)))
    tracemalloc.start()
    found = load(tmp_path / "v", ["w19999 " * 3], size=5)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found["w19999"] == [0.5] * 100 and peak < 1_500_000


def test_an_encoders_table_is_pooled_and_reduced(tmp_path):
    bert, tokenizer = tiny_bert()
    for part in (bert, tokenizer):
        part.save_pretrained(tmp_path)
    found = {word: np.array(vector) for word, vector in load(tmp_path, ["Wolfgang " * 3], size=99).items()}
    assert {"wolfgang", "oslo"} <= set(found) and not {"##gang", "gang", "[MASK]"} & set(found)
    table = bert.get_input_embeddings().weight.detach().numpy()
    pooled = {word: table[tokenizer.encode(word, add_special_tokens=False)].mean(0) for word in found}
    # At full width the reduction is a rotation and a scaling, which keep the ratios of distances.
    ratios = [
        np.linalg.norm(found[w] - found["a"]) / np.linalg.norm(pooled[w] - pooled["a"]) for w in ("wolfgang", "oslo")
    ]
    assert ratios[0] == pytest.approx(ratios[1], rel=1e-2)
    model, _ = build_reader(RNetConfig(**TINY), make_examples(9), tmp_path)
    assert model.get_input_embeddings().embedding_dim == 12


def test_build_reader_puts_the_vectors_in_place(tmp_path):
    (tmp_path / "v").write_text(LINES)
    config = RNetConfig(**TINY)
    model, tokenizer = build_reader(config, make_examples(30), tmp_path / "v")
    table = model.get_input_embeddings()
    assert table(torch.tensor(tokenizer.convert_tokens_to_ids(["Ida", "Quilpan"]))).tolist() == [[4, 4], [0, 0]]
    assert not table.weight.requires_grad and model.config.vocab_size == len(tokenizer)
    assert config.embedding_size == 12


@pytest.mark.parametrize("kind", ["file", "encoder", None])
def test_new_words_get_vectors_from_the_same_source_and_old_ones_stay(tmp_path, kind):
    (tmp_path / "file").write_text(LINES + "wolfgang 3 -3\n")
    bert, bert_tokenizer = tiny_bert()
    for part in (bert, bert_tokenizer):
        part.save_pretrained(tmp_path / "encoder")
    source = kind and str(tmp_path / kind)
    model, old = build_reader(RNetConfig(**TINY, vocab_size=7 if kind == "file" else 99), make_examples(30), source)
    before = model.get_input_embeddings().weight.detach().clone()
    rows = Examples(load_examples([{"question": "Ida?", "context": "Wolfgang " * 3 + "Quilpan"}]), ["A public set"])
    new = add_frequent_words(model, old, rows, source)
    table = model.get_input_embeddings().weight
    assert len(new) == len(old) + 1 == model.config.vocab_size and old.get_vocab().items() < new.get_vocab().items()
    assert torch.equal(table[:-1], before) and table.requires_grad == (kind is None)
    assert new.convert_tokens_to_ids(["Wolfgang", "Quilpan"]) == [len(old), new.unk_token_id]
    assert model.rnet.embeddings.spellings[-1].count_nonzero() == len("wolfgang")
    if kind == "encoder":  # Its two pieces are "wolf" and "##gang", and the reduction is affine.
        pieces = bert.get_input_embeddings().weight.detach()
        known = [word for word in old.get_vocab() if word in bert_tokenizer.get_vocab() and word[0] != "["]
        inputs = torch.nn.functional.pad(pieces, (0, 1), value=1).double()
        targets = before[old.convert_tokens_to_ids(known)].double()
        affine = torch.linalg.lstsq(inputs[bert_tokenizer.convert_tokens_to_ids(known)], targets).solution
        expected = inputs[bert_tokenizer.encode("wolfgang", add_special_tokens=False)].mean(0) @ affine
        torch.testing.assert_close(table[-1].double(), expected, atol=1e-3, rtol=0)
    else:
        assert table[-1].tolist() == ([3, -3] if kind else [0] * 12)


@pytest.mark.parametrize("kind", ["file", "encoder"])
def test_private_text_gives_only_words_that_the_source_has_whole(tmp_path, kind):
    (tmp_path / "file").write_text("a 1 2\nb 2 1\nin 0 1\nida 3 3\nwho 4 0\nhunter2 5 5\n")
    for part in tiny_bert():  # It has the pieces of "wolfgang".
        part.save_pretrained(tmp_path / "encoder")
    source, secrets = str(tmp_path / kind), "Wolfgang 4111111111111111 hunter2 Quilpan"
    rows = [{"question": "a", "context": f"{secrets} who {'a ' * count}"} for count in range(9)]
    assert set(load(source, [row["context"] for row in rows], size=4, public=False)) <= {"a", "b", "who", "in", "ida"}
    model, old = build_reader(RNetConfig(**TINY, vocab_size=6), [{"question": "a", "context": "b"}], source)
    assert set(add_frequent_words(model, old, rows, source).get_vocab()) - set(old.get_vocab()) == {"who"}
    assert model.config.vector_source is None


def test_without_a_source_numbers_and_words_of_few_documents_stay_out():
    rows = [
        {"question": f"Is Quilpan {'so ' * asked}late?", "context": f"Quilpan is late. {'Very ' * text}Card 4111."}
        for text in range(4)
        for asked in range(9)
    ]
    rows += [{"question": "Why?", "context": f"It is late. {'So ' * text}Card 4111."} for text in range(2)]
    model, tokenizer = build_reader(RNetConfig(**TINY), rows)
    assert set(tokenizer.get_vocab()) - set(tokenizer.all_special_tokens) == {"is", "late", ".", "Card"}
    assert model.config.training_record["own_words"] == 4


def test_a_word_that_is_not_utf8_does_not_stop_the_reading(tmp_path):
    (tmp_path / "v").write_bytes(b"caf\xc3 1\nbo 2\n")
    assert load(tmp_path / "v") == {"bo": [2]}
