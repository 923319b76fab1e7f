import pytest
from transformers import AutoTokenizer

from hf_mrc import GloveCharTokenizer
from hf_mrc.tokenization.splitting import BREAK_WORDS


def read(tokenizer, text):
    return tokenizer.convert_ids_to_tokens(tokenizer.encode_words(tokenizer.split(text)[0])[:, 0].tolist())


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r", "  \n "])
def test_every_line_ending_reads_the_same(end):
    tokenizer = GloveCharTokenizer(["a", "b", *BREAK_WORDS], "lines")
    text = "\na\t\tb\na\n\n\nb\n".replace("\n", end)
    assert " ".join(read(tokenizer, text)) == "a ⇥ b ↵ a ¶ b"
    assert " ".join(tokenizer.convert_ids_to_tokens(tokenizer(text)["input_ids"][1:-1])) == "a ⇥ b ↵ a ¶ b"


def test_an_unknown_word_gets_its_stem_only_if_asked_and_also_after_saving(tmp_path):
    words, text = ["refund", "ref", "cart"], "Refundable refs cartographer"
    assert read(GloveCharTokenizer(words), text) == ["[UNK]"] * 3
    GloveCharTokenizer(words, stems=True).save_pretrained(tmp_path)
    loaded = AutoTokenizer.from_pretrained(tmp_path)
    assert read(loaded, text) == ["refund", "[UNK]", "[UNK]"]
    assert loaded(text)["input_ids"][1] == loaded.get_vocab()["refund"]
