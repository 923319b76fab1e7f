"""Seeded properties of the tokenizer's offsets and of the file readers."""

import contextlib
import random

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from hf_mrc import GloveCharTokenizer, InputError, QuestionAnsweringPipeline
from hf_mrc.data.checks import is_blank
from hf_mrc.data.examples import load_examples
from tests.data.writers import PACKINGS, WRITERS
from tests.helpers import make_examples, tiny_reader

SEEDED = settings(derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))
AWKWARD = st.sampled_from([*"\"',;|\t\n\r =-[]{}\\\u2028\ufeff\u0301\u00ad", "007", "NA", "n't", "京", "🎉"])


def texts(characters):
    return st.lists(characters | AWKWARD, min_size=1, max_size=12).map("".join).filter(lambda text: not is_blank(text))


@st.composite
def examples(draw, characters):
    text = texts(characters)
    before, answer, after = draw(text), draw(text).strip(), draw(text)
    answers = {"text": [answer], "answer_start": [len(before)]}
    row = {"id": draw(text), "title": "", "context": before + answer + after, "question": draw(text)}
    return row | {"answers": answers}


@pytest.fixture(scope="module")
def ask():
    return QuestionAnsweringPipeline(*tiny_reader(), device="cpu")


@pytest.mark.filterwarnings("ignore:.*unknown to this model")
@settings(SEEDED, max_examples=150)
@given(texts(st.characters()))
def test_offsets_give_the_answer_back(ask, context):
    for answer in ask("Who?", context, top_k=20):
        assert context[answer["start"] : answer["end"]] == answer["answer"] != ""
    for tokenizer in (ask.tokenizer, GloveCharTokenizer(splitting="words")):
        words, offsets = tokenizer.split(context)
        assert [len(word) for word in words] == [end - start for start, end in offsets] and words


@pytest.mark.parametrize("name", WRITERS)
@settings(SEEDED, max_examples=25)
@given(data=st.data())
def test_what_is_written_reads_back_equal(tmp_path, name, data):
    # XML cannot hold control characters or unassigned ones, and reads a carriage return as a line feed.
    characters = st.characters(exclude_categories=["Cs", "Cc", "Cn"] if name == "xlsx" else ["Cs"])
    rows = data.draw(
        st.lists(
            examples(characters).filter(lambda row: name != "xlsx" or "\\r" not in repr(row)), min_size=1, max_size=3
        )
    )
    (tmp_path / "file").write_bytes(WRITERS[name](rows))
    assert load_examples(tmp_path / "file", strict=True) == rows


@pytest.mark.parametrize("packing", PACKINGS)
@pytest.mark.parametrize("name", [*WRITERS, "CBT"])
def test_a_damaged_file_raises_only_the_packages_error(tmp_path, name, packing):
    cbt = b"1 Ida sang .\n2 Bo left .\n3 XXXXX sang .\tIda\t\tBo|Ida\n\n" * 2
    whole = PACKINGS[packing](cbt if name == "CBT" else WRITERS[name](make_examples(2)))
    rng, refused = random.Random(0), 0
    for _ in range(60):
        at, patch = rng.randrange(len(whole)), rng.choice([rng.randbytes(1), rng.randbytes(4), b"", b"[", b'"', b"0"])
        (tmp_path / "file").write_bytes(whole[:at] + patch + whole[at + rng.choice([1, 4, len(whole)]) :])
        refused += 1
        with contextlib.suppress(InputError):
            load_examples(tmp_path / "file")
            refused -= 1
    assert refused > 10
