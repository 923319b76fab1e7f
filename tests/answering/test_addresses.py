"""An answer never cuts an email address or a URL."""

import time

import pytest

from hf_mrc.tokenization.addresses import with_whole_addresses
from tests.helpers import point, pointing, tiny_bert

pytestmark = pytest.mark.filterwarnings("ignore:.*unknown to this model")


@pytest.mark.parametrize(
    ("text", "first", "last", "answer"),
    [
        ("Write to hire@example.com.", "@", "com", "hire@example.com"),
        ("Write to <zoë.o'neil+jobs@mail.example.co.uk>, please", "mail", "mail", "zoë.o'neil+jobs@mail.example.co.uk"),
        ("E:HIRE@EXAMPLE.COM|T:555", "HIRE", "HIRE", "HIRE@EXAMPLE.COM"),
        ("Ask Ida at ida@example.com today", "Ask", "@", "Ask Ida at ida@example.com"),
        ("a@example.com,b@example.org", "b", "b", "b@example.org"),
        ("请写信到hire@example.com谢谢", "hire", "hire", "hire@example.com"),
        ("See https://example.com/jobs?id=7&x=y.", "example", "jobs", "https://example.com/jobs?id=7&x=y"),
        ("(see www.example.tv/Lund_(town))", "Lund", "Lund", "www.example.tv/Lund_(town)"),
        ("[jobs](https://example.com/a)", "example", "com", "https://example.com/a"),
        ("Apply at jobs.example.io/dev, now", "example", "example", "jobs.example.io/dev"),
        ("It rained in Oslo.It was cold", "Oslo", "Oslo", "Oslo"),
        ("Two at 3@4.50 each", "4.50", "4.50", "4.50"),
        ("Mail:ida@example.com", "Mail", "Mail", "Mail"),
    ],
)
def test_an_answer_takes_the_whole_address(text, first, last, answer):
    found = pointing({first: 20.0}, {last: 20.0})("Where?", text)
    assert found["answer"] == text[found["start"] : found["end"]] == answer


def test_also_with_another_model_and_for_runners_up():
    found = point(*tiny_bert(), {"ida": 20.0, "oslo": 19.0})("Who?", "Bo: ida@oslo.com", top_k=2, align_to_words=False)
    assert found[0]["answer"] == "ida@oslo.com" and found[1]["answer"].endswith(": ida@oslo.com")


@pytest.mark.parametrize("unit", ["a.", "a", "a-", "www.(", "a@"])
def test_a_long_run_without_spaces_takes_no_longer(unit):
    text, began = unit * 500_000, time.process_time()
    start, end = with_whole_addresses(text, 250_001, 250_002)
    assert end - start <= 4001 and time.process_time() - began < 0.5
