"""Which dates, numbers and addresses a text has."""

import time

import pytest

from hf_mrc.data.field import TYPES, Field
from hf_mrc.data.values import mentions
from hf_mrc.files.tables.cells import spelled

FOUND = {
    "date": {
        "We may sell 12 of v10.11.12.13 on 31/02/2024; call 03-40210276.": [],
        "on Monday, 3 May 2024, May 4th, 2024 or 2024-05-06T10:00": ["2024-05-03", "2024-05-04", "2024-05-06"],
        "03/04/2024, 25.12.2017 and 12/25/17 10:30": ["2024-03-04 or 2024-04-03", "2017-12-25", "2017-12-25"],
        "3. März 2024, 1er mai 2024, 5 de mayo de 2024": ["2024-03-03", "2024-05-01", "2024-05-05"],
        "the twenty-first of May, 2024; this 14th day of June, 2011": ["2024-05-21", "2011-06-14"],
        "03MAR18 and 09-Jan-85 and Sept. 5 '21 and 2024年5月3日": [
            "2018-03-03",
            "1985-01-09",
            "2021-09-05",
            "2024-05-03",
        ],
        "3 May 10:30, in May 2024, or next Friday": ["has no year", "has no day", "is no calendar date"],
    },
    "amount": {
        "$1,249.90, 1.249,90 €, CHF 1'249.90 and 1 249,90 kr": ["1249.9 $", "1249.9 €", "1249.9 CHF", "1249.9 kr"],
        "-5.00 EUR, RM39.80, 12,- €, 12.50USD 4.45, $5 CAD": ["-5 EUR", "39.8 RM", "12 €", "12.5 USD", "4.45", "5 CAD"],
        "£2m, 1.5 million dollars, twelve euros, ₹1,23,456.00": [
            "2000000 £",
            "1500000 dollars",
            "12 euros",
            "123456 ₹",
        ],
        "1,5 Mio. €, 2 Mrd. €, 50 Tsd. Euro, 60 k€": ["1500000 €", "2000000000 €", "50000 Euro", "60000 €"],
        "12 Millionen Euro, 80 TEUR or 50p at 5p.m.": ["12000000 Euro", "80000 EUR", "50 p", "5"],
        "2 101.76 at 6% on 12/05/2024 10:30": ["2", "101.76"],
        "$120k-150k or 120-150k": ["is a range $", "is a range"],
    },
    "number": {
        "twenty-five, two hundred and five, a hundred, two dozen, someone": ["25", "205", "100", "24"],
        "1,250, 0.125, 1,250,000, 25%, -3 and 5kg": ["1.25 or 1250", "0.125", "1250000", "25", "-3", "5"],
        "555-0142, 555-123-4567, 3rd, A4, 1.2.3 and 2024-05-01": [],
        "one and a half, 12345678901234567890": ["has a fraction", "has too many digits for a number"],
    },
    "email": {
        "Ida@example.org, bo [at] example [dot] org, cy at example dot org.": [
            "Ida@example.org",
            "bo@example.org",
            "cy@example.org",
        ],
        "See us at example.org, or https://example.org/a@b.org": [],
    },
    "url": {
        "See https://example.org/x?y=1. Or www.example.com, not c@example.com": [
            "https://example.org/x?y=1",
            "www.example.com",
        ]
    },
    "phone": {
        "In 2019-2024 we sold 1.249.900.": [],
        "TEL:03-3362 4395 / (555) 123-4567 10:30": ["03-3362 4395", "(555) 123-4567"],
        "+4722334455 or +44 (0)20 7946 0958 24 hours": ["+47 22 33 44 55", "+44 20 7946 0958"],
        "2024-05-01 12.05.2024 1234567.50, order 48213": [],
    },
}


@pytest.mark.parametrize(("kind", "text"), [(kind, text) for kind in FOUND for text in FOUND[kind]])
def test_a_texts_values(kind, text):
    found = [
        f"{' or '.join(sorted(map(spelled, one.values))) or one.lack} {one.currency or ''}".strip()
        for one in mentions(kind, text)
    ]
    assert found == FOUND[kind][text]


@pytest.mark.parametrize("kind", TYPES[1:])
def test_a_long_run_of_marks_takes_linear_time(kind):
    mentions(kind, "warm")
    start = time.process_time()
    assert not mentions(kind, "a-" * 20_000 + " " + "a." * 5_000)
    assert time.process_time() - start < 2


@pytest.mark.parametrize(
    ("label", "parts"),
    [
        ("total: Amount", ("total", "amount", False)),
        ("to:email[]", ("to", "email", True)),
        ("roles[]", ("roles", "text", True)),
        ("Re: subject", ("Re: subject", "text", False)),
        ("Start:date:text", ("Start:date", "text", False)),
        ("date", ("date", "text", False)),
    ],
)
def test_a_label_gives_a_name_and_a_type(label, parts):
    field = Field.of(label, "What?")
    assert (field.name, field.type, field.is_list) == parts and Field.of(field.label, "What?") == field


@pytest.mark.parametrize(
    ("kind", "text", "caveats"),
    [
        ("amount", "£45,000 to £55,000, or between 6 and 7 €", ["is one end of a range"] * 4),
        ("amount", "Cut from $9 to $5. Add $5 and $6 (or $7.00) - 8.00 - 1.00", [None] * 7),
        ("amount", "$(45.00), 12.00 CR, minus 5 € and 3.50-", ["may be negative"] * 4),
        ("amount", "5 dollars and 50 cents", ["is part of a longer number", None]),
        ("number", "half a dozen", ["is part of a longer number"]),
        ("date", "3-5 May 2024, not 7 May 2024", ["is one end of a range", None]),
    ],
)
def test_a_value_that_is_not_the_whole_story_says_so(kind, text, caveats):
    assert [one.caveat for one in mentions(kind, text)] == caveats
