import pickle
import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from transformers import AutoTokenizer, DataCollatorWithPadding

from hf_mrc import GloveCharTokenizer, InputError
from hf_mrc.tokenization import splitting
from tests.helpers import words


@pytest.fixture
def tokenizer():
    return GloveCharTokenizer(["ida", "Bo", "bo", "'s", "final", "vertrag", "zoë", "sang", ".", '"'])


@pytest.mark.parametrize(
    ("rule", "text", "expected"),
    [
        ("spans", "I don't know Ida's, can’t say", "I do n't know Ida 's , ca n’t say"),
        ("spans", "The U.S. paid 1,000 or 3.5, O'Brien.", "The U.S. paid 1,000 or 3.5 , O'Brien ."),
        ("spans", "a rat-catcher 'sure'", "a rat - catcher ' sure '"),
        ("spans", "私は京都にBo Zoe\u0308", "私 は 京 都 に Bo Zoe\u0308"),
        ("spans", "नमस्ते दुनिया", "नमस्ते दुनिया"),
        ("words", "rat-catcher's p9.jpg, @entity12.", "rat-catcher 's p9.jpg , @entity12 ."),
        ("words", "她 喜欢 熊猫。 ___ XXXXX [MASK] @placeholder?", "她 喜欢 熊猫 。 ___ XXXXX [MASK] @placeholder ?"),
    ],
)
def test_splitting(rule, text, expected):
    assert GloveCharTokenizer(splitting=rule).split(text)[0] == expected.split(" ")


@pytest.mark.parametrize("rule", ["spans", "lines", "words"])
def test_the_rust_and_python_splitters_agree_on_any_text(rule):
    tokenizer, rng = GloveCharTokenizer(splitting=rule), random.Random(0)
    pieces = [
        *"aAnNtTsS19 .,'’ʼ-_@/&\n\r\t\0京はーกัé🎉ſK٣½",
        "\u0308",
        "\u00ad",
        "\u200b",
        "\u200d",
        "\u00a0",
        "\ud800",
        "n't",
        "[SEP]",
    ]
    latin = [*"aAnt19 .,'’-_@/&\n\r\t\0éÉſ½€[]\\^", "\u00ad", "\u200b", "\u200d", "\u00a0", "\u2028", "n't", "[MASK]"]
    for choice in [pieces, latin] * 1500:
        text = "".join(rng.choices(choice, k=rng.randrange(25)))
        found, offsets = tokenizer.split(text)
        encoded = tokenizer(text, add_special_tokens=False, return_offsets_mapping=True)
        assert offsets.tolist() == [list(pair) for pair in encoded["offset_mapping"]], ascii(text)
        assert found == [text[start:end].replace("\ud800", "\ufffd") for start, end in offsets]


def test_a_pair_has_ids_spellings_and_identities(tokenizer):
    encoded = tokenizer("Zorvex IDA", "Quilpan zorvex Bo")
    tokens = ["[CLS]", "[UNK]", "ida", "[SEP]", "[UNK]", "[UNK]", "Bo", "[SEP]"]
    assert tokenizer.convert_ids_to_tokens(encoded["input_ids"]) == tokens
    assert encoded["token_type_ids"] == [0, 0, 0, 0, 1, 1, 1, 1]
    assert encoded["word_identity"] == [0, 1, 2, 0, 3, 1, 4, 0]
    assert encoded["char_ids"][0] == [0] * 16 and encoded["char_ids"][6] == [67, 112] + [0] * 14
    assert encoded.sequence_ids() == [None, 0, 0, None, 1, 1, 1, None]
    assert tokenizer("京" + " " + "x" * 99)["char_ids"][1:3] == [[229, 187, 173] + [0] * 13, [121] * 16]
    assert GloveCharTokenizer(splitting="words")("Bo bo Bo")["word_identity"] == [0, 1, 2, 1, 0]


def test_every_lookup_falls_back_to_lower_case(tokenizer):
    assert tokenizer.tokenize("IDA Bo BO Al") == ["ida", "Bo", "bo", "[UNK]"]
    assert tokenizer.convert_tokens_to_ids("Ida") == tokenizer.convert_tokens_to_ids("ida") != tokenizer.unk_token_id
    assert tokenizer.decode(tokenizer.encode("Ida sang"), skip_special_tokens=True) == "ida sang"


@pytest.mark.parametrize(
    ("fancy", "plain"),
    [("Ida’s", "Ida's"), ("ﬁnal", "final"), ("Ver\u00adtrag", "Vertrag"), ("Zoe\u0308", "Zo\u00eb"), ("“Bo”", '"Bo"')],
)
def test_typography_changes_no_id(tokenizer, fancy, plain):
    assert dict(tokenizer(fancy)) == dict(tokenizer(plain))
    assert tokenizer.unk_token_id not in tokenizer(fancy)["input_ids"]


def test_a_typed_special_token_is_text(tokenizer):
    assert tokenizer("a [SEP] b")["input_ids"].count(tokenizer.sep_token_id) == 1


def test_all_input_forms_agree(tokenizer):
    expected = dict(tokenizer(["Ida sang"], ["Zorvex Bo ."]))
    assert dict(tokenizer([("Ida sang", "Zorvex Bo .")])) == expected
    assert dict(tokenizer([["Ida", "sang"]], [["Zorvex", "Bo ."]], is_split_into_words=True)) == expected
    tensors = tokenizer(["Ida", "sang"], ["Zorvex", "Bo ."], is_split_into_words=True, return_tensors="pt")
    assert {name: values.tolist() for name, values in tensors.items()} == expected


def test_windows_carry_their_own_words(tokenizer):
    contexts = [words(30), "Bo"]
    options = {"max_length": 14, "stride": 3, "truncation": "only_second", "padding": "max_length"}
    encoded = tokenizer(["Who", "Al"], contexts, return_overflowing_tokens=True, return_offsets_mapping=True, **options)
    assert encoded["overflow_to_sample_mapping"] == [0, 0, 0, 0, 1]
    for window, sample in enumerate(encoded["overflow_to_sample_mapping"]):
        for place, part in enumerate(encoded.sequence_ids(window)):
            spelled = bytes(value - 1 for value in encoded["char_ids"][window][place] if value).decode()
            start, end = encoded["offset_mapping"][window][place]
            assert spelled == ("" if part is None else [["Who", "Al"][sample], contexts[sample]][part][start:end])


@pytest.mark.parametrize(("question", "stride"), [("Who", 9), ("Who", 40), (words(50), 0)])
def test_windows_that_cannot_fit_are_refused(tokenizer, question, stride):
    with pytest.raises(InputError, match=f"max_length=12 with stride={stride}"):
        tokenizer(question, words(50), max_length=12, stride=stride, truncation="only_second")
    assert len(tokenizer("Ida")["input_ids"]) == 3


@pytest.mark.parametrize("side", ["left", "right"])
def test_the_stock_collator_pads_every_input(tokenizer, side):
    tokenizer.padding_side = side
    pairs = [("Who", "Ida sang ."), ("Al", "Bo")]
    batch = DataCollatorWithPadding(tokenizer, pad_to_multiple_of=8)([tokenizer(*pair) for pair in pairs])
    expected = tokenizer(pairs, padding=True, pad_to_multiple_of=8)
    assert {name: values.tolist() for name, values in batch.items()} == dict(expected)


def test_a_saved_tokenizer_keeps_its_rules_when_the_code_changes(tmp_path, monkeypatch):
    saved = GloveCharTokenizer(["well-known"], splitting="words", max_word_bytes=5)
    saved.save_pretrained(tmp_path)
    monkeypatch.setitem(splitting.PATTERNS, "words", ".")
    copies = (
        AutoTokenizer.from_pretrained(tmp_path),
        GloveCharTokenizer.from_pretrained(tmp_path, trust_remote_code=True),
    )
    for copy in (*copies, pickle.loads(pickle.dumps(saved))):
        assert dict(copy("A Well-known inn")) == dict(saved("A Well-known inn"))
        assert copy.split("well-known inn")[0] == ["well-known", "inn"]


def test_added_words_match_whole_words_only(tmp_path):
    tokenizer = GloveCharTokenizer(splitting="words")
    assert tokenizer.tokenize("@entity1") == ["[UNK]"]
    tokenizer.add_tokens(["@entity1", "New York"])
    tokenizer.save_pretrained(tmp_path)
    for one in (tokenizer, AutoTokenizer.from_pretrained(tmp_path)):
        assert one.tokenize("@entity1 @entity12 New York") == ["@entity1", "[UNK]", "New York"]
        assert one.split("@entity12 New York")[0] == ["@entity12", "New York"]


def test_threads_keep_their_own_truncation(tokenizer):
    def lengths(limit):
        return {len(tokenizer("Who", words(200), max_length=limit, truncation=True)["char_ids"]) for _ in range(40)}

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lengths, [20, 40, 60, 80])) == [{20}, {40}, {60}, {80}]
