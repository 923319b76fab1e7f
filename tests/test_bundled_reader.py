"""The bundled R-Nets' accuracy. The texts and labels are model-written, and training has none of them."""

import pytest
from transformers import pipeline

import hf_mrc
from hf_mrc.answering.call_forms import Sample
from hf_mrc.answering.loading import open_reader

FORM = "Locker request\nStudent: Mina Okafor\nClass: 8B\nLocker number: 214\nDeposit: $15\nKey collected: 3 September"
RECEIPT = (
    "TIDEWATER ROPE & SAIL LTD\n14 CHANDLER QUAY\nFALMOUTH TR11 3JQ\nTEL 01326 555 018\n03/06/2024 11:42\n"
    "SHACKLE 8MM 9.00\nMOORING LINE 30.00\nSUBTOTAL 39.00\nVAT 20% 7.80\nTOTAL 46.80\nCASH 50.00\nCHANGE 3.20"
)
EMAIL = (
    "Hi Jonas,\n\nI have moved our project review to Thursday 14 March at 2:30 pm, in Room 4B. Please bring the signed "
    "contract and your laptop. The budget for the pilot is $12,500. If anything comes up, call me on 555-0142.\n\n"
    "Best regards,\nHelen Whitaker\nOperations Manager, Northwind Ltd"
)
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


@pytest.fixture(scope="module", params=[hf_mrc.DEFAULT_MODEL, hf_mrc.FAST_MODEL], ids=["default", "fast"])
def ask(request):
    return pipeline("question-answering", request.param)


def test_it_answers_everyday_questions(ask):
    assert hf_mrc.evaluate([row for row in ROWS if row["answer"]], ask)["f1"] >= 80


def test_the_default_reader_abstains_where_a_short_text_has_no_answer_and_seldom_elsewhere():
    report = hf_mrc.evaluate(ROWS)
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


def test_it_abstains_on_a_heading_with_a_year(ask):
    assert not ask("When does the shop open?", "Invoice 2019", handle_impossible_answer=True)["answer"]


def test_an_answer_stops_at_the_end_of_its_phrase(ask):
    answers = ask(["What is my name?", "Where do I live?"], "My name is Clara and I live in Berkeley.")
    assert [answer["answer"] for answer in answers] == ["Clara", "Berkeley"]


def test_a_line_end_parts_the_fields_of_a_form_but_not_wrapped_prose(ask):
    assert not any("\n" in answer["answer"] for answer in ask(list(TEXTS[FORM]), FORM))
    wrapped = "After a long search, the committee gave the prize to Agnes\nMuir, who had designed the lighthouse."
    assert ask("Who got the prize?", wrapped)["answer"] == "Agnes\nMuir"


def test_it_finds_values_that_have_no_key(ask):
    questions = [
        "What is the name of the shop?",
        "What is the address?",
        "What is the total?",
        "What is the fax number?",
    ]
    answers = [answer["answer"] for answer in ask(questions, RECEIPT, handle_impossible_answer=True)]
    assert answers == ["TIDEWATER ROPE & SAIL LTD", "14 CHANDLER QUAY\nFALMOUTH TR11 3JQ", "46.80", ""]


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("How much does the laptop cost?", ""),
        ("What is the invoice number?", ""),
        ("What is the wifi password?", ""),
        ("What is Helen's email address?", ""),
        ("Where is the meeting?", "Room 4B"),
        ("What is the budget?", "$12,500"),
    ],
)
def test_the_default_reader_turns_down_near_misses(question, answer):
    assert open_reader(None)(question, EMAIL, handle_impossible_answer=True)["answer"] == answer


def test_only_the_default_reader_has_an_encoder_and_it_is_not_always_used():
    default, fast = open_reader("default"), open_reader("fast")
    assert default.engine.config.contextual_shape and not fast.engine.config.contextual_shape
    read = default.read([Sample(row["question"], row["context"]) for row in ROWS])
    assert {windows[0].contextual for _, windows in read} == {True, False}
