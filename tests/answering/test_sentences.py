"""Yes-or-no, how-to and why questions get whole sentences and steps."""

from itertools import pairwise

import pytest

import hf_mrc
from hf_mrc.answering.loading import open_reader
from hf_mrc.answering.sentences import kind_of
from tests.documents.folders import folder_of
from tests.helpers import pointing

pytestmark = pytest.mark.filterwarnings("ignore:.*unknown to this model")
HOW, WHY, WHETHER = "How do I do it?", "Why is that?", "Can I do it?"
KINDS = {
    "whether": [
        "Can I swap a shift?",
        "isn’t it free",
        "If I leave, do I repay it?",
        "Can you park here?",
        "I ski. May I go?",
    ],
    "how": [
        "How do I log in?",
        "how to print",
        "What should I do in a fire?",
        "What are the steps to enrol?",
        "How can staff apply?",
        "How does the bonus work?",
    ],
    "why": ["Why is it late?", " How come?"],
    None: ["How long is it?", "How is it pronounced?", "Can you tell me who sang?", "Isaac's age?", "Wer singt?"],
}


def test_the_kinds_of_question():
    assert {kind: [one for one in own if kind_of(one) == kind] for kind, own in KINDS.items()} == KINDS


@pytest.mark.parametrize(
    ("question", "before", "answer", "after"),
    [
        (WHETHER, "It rained. ", "The Zed is not covered.", " Bo left."),
        (WHETHER, "Can I take the Zed?\n\n", "No. It stays here.", " Bo left."),
        (WHETHER, "It rained.\n\n", "These are not covered:\n\n- a bag\n- a Zed\n- a hat", "\n\nBo left."),
        (WHETHER, "- Bags are free.\n", "- A Zed costs more.", "\n- Hats are free."),
        (WHY, "It rained. ", "Use the Zed. This is because it is dry.", " Bo left."),
        (HOW, "It rained.\n\n", "1. Open it. Wait.\n2. Press Zed.\n\n3. Shut it.", "\n\nBo left."),
        (HOW, "It rained. ", "To start the Zed:\nLid up\nLever down", "\n\nBo left."),
        (HOW, "It rained. ", "Open the lid. In the menu, select Zed. Then wait.", " Bo left."),
        (HOW, "It rained. " * 400, "Bo has a Zed.", " Bo left." * 400),
        ("Who has it?", "Bo has a ", "Zed", "."),
    ],
)
def test_the_answer_is_the_sentence_or_the_steps_around_the_span(question, before, answer, after):
    ask, text = pointing({"Zed": 9.0}), before + answer + after
    found = ask(question, text, whole_sentences=True)
    assert (found["answer"], found["start"]) == (answer, len(before)) and found["score"] > 0.9
    assert ask(question, text)["answer"] == "Zed"


def test_runners_up_do_not_overlap():
    found = pointing({"Zed": 9.0})(HOW, "- Zed\n" * 600, whole_sentences=True, top_k=5)
    spans = sorted((one["start"], one["end"]) for one in found)
    assert spans and all(end <= start for (_, end), (start, _) in pairwise(spans))


def test_a_heading_gives_way_to_its_steps_even_past_the_passage(tmp_path):
    steps = [
        f"{number}. Turn the wheel {number} times, and wait for the little bell to ring." for number in range(1, 15)
    ]
    folder = folder_of(tmp_path, {"a.md": "# Manual\n\n## Zed\n\n" + "\n".join(steps) + "\n\n## Care\n\nWipe it."})
    ask, documents = pointing({"Zed": 9.0}), hf_mrc.Documents(folder)
    assert ask("How do I start the Zed?", documents, passages=1)["answer"].split("\n")[1:] == steps[1:]
    assert ask("How do I start the Zed?", documents, whole_sentences=False)["answer"] == "Zed"


def test_the_default_reader_says_what_a_budget_does_not_cover(tmp_path):
    text = (
        "# Learning\nEveryone has a budget of $1,500 a year. It pays for courses. Hardware purchases are not covered."
    )
    documents = hf_mrc.Documents(
        folder_of(tmp_path, {"learning.md": text, "desks.txt": "Laptops are locked at night."})
    )
    assert open_reader(None)("Can I buy a laptop with my budget?", documents)["answer"] == text[-35:]
