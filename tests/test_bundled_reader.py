"""The bundled reader's accuracy. The texts and labels are model-written, and training has none of them."""

from pathlib import Path

import pytest
from transformers import pipeline

import hf_mrc

FORM = "Locker request\nStudent: Mina Okafor\nClass: 8B\nLocker number: 214\nDeposit: $15\nKey collected: 3 September"
# Each text with its questions. An empty answer means that the text has none.
TEXTS = {
    "Hi Tom,\n\nthe choir rehearsal has moved to Thursday at 7 pm, in the library. Bring your blue folder. "
    "Tickets for the concert cost £12.\n\nCheers,\nNadia": {
        "What time is the rehearsal?": "7 pm",
        "Where is the rehearsal?": "the library",
        "How much is a ticket?": "£12",
        "Who wrote the message?": "Nadia",
        "What is Tom's phone number?": "",
    },
    FORM: {
        "Who is the student?": "Mina Okafor",
        "Which locker did she get?": "214",
        "How much was the deposit?": "$15",
        "When was the key collected?": "3 September",
        "Who is the teacher?": "",
    },
    "Fruit\tCrates\tSupplier\nApples\t40\tHillside Farm\nPears\t25\tBrook Orchard\nPlums\t12\tMeadow Growers": {
        "How many crates of pears are there?": "25",
        "Who supplies the plums?": "Meadow Growers",
        "How many crates of cherries are there?": "",
    },
    "The kettle holds 1.7 litres and weighs 900 grams. Descale it every two months with white vinegar. "
    "It comes with a three-year warranty.": {
        "How heavy is the kettle?": "900 grams",
        "How often should I descale it?": "every two months",
        "What do I descale it with?": "white vinegar",
        "How long is the guarantee?": "three-year",
        "What does the kettle cost?": "",
    },
    "The pool opens at 6 am and closes at 9 pm. Children under five swim for free.": {
        "When does the pool open?": "6 am",
        "When does the pool close?": "9 pm",
        "Who swims for free?": "Children under five",
        "Who manages the pool?": "",
    },
    "The lighthouse on Skerry Point was designed by Agnes Muir and first lit in 1871. A storm destroyed its lantern in "
    "1903, and the keepers left when it was automated in 1968. It is now a museum of shipwrecks.": {
        "Who designed the lighthouse?": "Agnes Muir",
        "What destroyed the lantern?": "A storm",
        "When was it automated?": "1968",
        "What is the lighthouse today?": "a museum of shipwrecks",
        "How tall is the lighthouse?": "",
    },
}
ROWS = [
    {"context": text, "question": question, "answer": answer}
    for text, questions in TEXTS.items()
    for question, answer in questions.items()
]


@pytest.fixture(scope="module")
def ask():
    return pipeline("question-answering")


def test_it_answers_everyday_questions(ask):
    assert hf_mrc.evaluate([row for row in ROWS if row["answer"]], ask)["f1"] >= 80


def test_it_abstains_where_a_short_text_has_no_answer_and_seldom_elsewhere(ask):
    report = hf_mrc.evaluate(ROWS, ask)
    assert report["has_answer"]["f1"] >= 75 and report["no_answer"]["f1"] >= 60


@pytest.mark.parametrize("hours", ["The shop opens at 9 am.", "We are open from 8 am to 5 pm."])
def test_it_abstains_on_a_note_about_something_else(ask, hours):
    contexts = [
        hours,
        "Please water the plants.",
        "Ida paid 40 euros for the ticket.",
        "The boiler was serviced in March.",
    ]
    answers = ask("When does the shop open?", contexts, handle_impossible_answer=True)
    assert [bool(answer["answer"]) for answer in answers] == [True, False, False, False]


@pytest.mark.xfail(strict=True, reason="it may take a date in a very short text, as its card says")
def test_it_abstains_on_a_heading_with_a_year(ask):
    assert not ask("When does the shop open?", "Invoice 2019", handle_impossible_answer=True)["answer"]


def test_an_answer_stops_at_the_end_of_its_phrase(ask):
    answers = ask(["What is my name?", "Where do I live?"], "My name is Clara and I live in Berkeley.")
    assert [answer["answer"] for answer in answers] == ["Clara", "Berkeley"]


def test_a_line_end_parts_the_fields_of_a_form_but_not_wrapped_prose(ask):
    assert not any("\n" in answer["answer"] for answer in ask(list(TEXTS[FORM]), FORM))
    wrapped = "After a long search, the committee gave the prize to Agnes\nMuir, who had designed the lighthouse."
    assert ask("Who got the prize?", wrapped)["answer"] == "Agnes\nMuir"


def test_it_is_at_most_32_megabytes():
    assert sum(path.stat().st_size for path in Path(hf_mrc.DEFAULT_MODEL).iterdir()) <= 32_000_000
