"""Three model-written tasks that the bundled readers cannot do, as single questions or as tables."""

import random
from collections.abc import Callable
from dataclasses import dataclass


@dataclass
class Field:
    value: Callable[[random.Random], str]
    wordings: str  # Parted by " | ", with {} for the value.
    questions: str


@dataclass
class Task:
    openings: str
    separators: tuple[str, ...]
    fields: tuple[Field, ...]


def word(rng: random.Random) -> str:
    return "".join(rng.choice("bdfghklmnprstvw") + rng.choice("aeiou") for _ in range(rng.randint(2, 3)))


def number(low: int, high: int, *forms: str) -> Callable[[random.Random], str]:
    return lambda rng: rng.choice(forms or ["{}"]).format(rng.randint(low, high), rng.randint(1, 9))


def name(*forms: str) -> Callable[[random.Random], str]:
    return lambda rng: rng.choice(forms).format(word(rng), rng.randint(1, 40), Cap=word(rng).title())


def address(rng: random.Random) -> str:
    return ".".join(str(rng.randrange(256)) for _ in range(4))


SERVER_LOG = Task(
    "INFO gateway | WARN edge: slow reply | ERROR proxy: gave up | [ingress] | DEBUG router done",
    (" ", ", ", "; "),
    (
        Field(address, "src={} | peer={} | from {}", "Who called? | Which client was it? | Where did it come from?"),
        Field(address, "dst={} | up={} | via {}", "Which backend served it? | Where was it forwarded?"),
        Field(number(200, 504), "sc={} | rc={} | -> {}", "What was the status? | Which response code?"),
        Field(number(3, 900), "rt={} | dur={} | t:{}", "How long did it take? | What was the latency?"),
        Field(number(40, 9000), "len={} | bs={} | out:{}", "How big was the reply? | How many bytes?"),
        Field(name("{}", "{}{}"), "u={} | sub={} | as {}", "Which account? | Who was logged in?"),
        Field(name("{}-{}", "{}"), "pod={} | on {} | n:{}", "Which machine? | Where did it run?"),
    ),
)
TONNES = number(8, 700, "{}.{} mt", "{} t", "{} tonnes")
PORT = name("{Cap}", "Port {Cap}", "{Cap} Bay")
NOON_REPORT = Task(
    "NOON REPORT | Daily position report | Master to operations | Good day, figures as follows",
    ("\n", "\n- ", " / "),
    (
        Field(
            TONNES, "Fuel left: {} | Heavy oil in tanks {} | We still hold {} of fuel", "Bunkers ROB? | ROB at noon?"
        ),
        Field(TONNES, "Fuel burnt: {} | Engine used {} | {} consumed since yesterday", "ME cons? | What was the FOC?"),
        Field(TONNES, "Fresh water: {} | Drinking water {} | {} of water aboard", "FW? | How much potable?"),
        Field(number(40, 900, "{} nm", "{} miles"), "Remaining: {} | {} still to sail", "DTG? | What is the DTG?"),
        Field(number(40, 900, "{} nm", "{} miles"), "Day's run: {} | Covered {} in 24 h", "DMG? | Give the DMG."),
        Field(PORT, "Bound for {} | Next call: {} | Cargo goes to {}", "Disport? | What is the POD?"),
        Field(PORT, "Sailed from {} | Last call: {} | Cargo taken at {}", "Loadport? | What is the POL?"),
    ),
)
DAY = number(1, 28, "{}. März", "{}. Oktober", "{}.{}.", "{}. Juli", "{}. Dezember")
EUROS = number(20, 900, "{} Euro", "{},{}0 €", "{} EUR")
GERMAN_BOOKING = Task(
    "Guten Tag! | Liebe Gäste, vielen Dank. | Hier die Angaben zur Buchung. | Hallo zusammen, kurz zur Reise.",
    (" ", "\n"),
    (
        Field(
            DAY,
            "Die Anreise ist am {} geplant. | Wir erwarten Sie am {} gegen Abend. | Ab dem {} ist das Zimmer frei.",
            "Wann kommen wir an? | Wann beginnt der Aufenthalt?",
        ),
        Field(
            DAY,
            "Die Abreise erfolgt am {} früh. | Bitte räumen Sie am {} das Zimmer. | Sie bleiben bis zum {} bei uns.",
            "Wann fahren wir ab? | Wann endet der Aufenthalt?",
        ),
        Field(
            EUROS,
            "Insgesamt berechnen wir {}. | Der Preis beträgt {}. | {} kostet alles zusammen.",
            "Wie teuer ist es? | Was müssen wir im Ganzen zahlen?",
        ),
        Field(
            EUROS,
            "Vorab überweisen Sie bitte {}. | Die Anzahlung liegt bei {}. | {} werden sofort fällig.",
            "Wie hoch ist der Vorschuss? | Was zahlen wir im Voraus?",
        ),
        Field(
            name("Frau {Cap}", "Herr {Cap}", "Familie {Cap}"),
            "Bei Fragen hilft {} weiter. | {} empfängt Sie vor Ort. | Den Schlüssel hat {}.",
            "Wer ist unser Kontakt? | Wer kümmert sich um uns?",
        ),
        Field(
            name("{Cap}straße {1}", "{Cap}weg {1}", "{Cap}er Platz {1}"),
            "Das Haus hat die Anschrift {}. | Sie finden uns unter {}. | {} lautet das Ziel fürs Navi.",
            "Wo ist die Unterkunft? | Wohin müssen wir fahren?",
        ),
    ),
)
TASKS = {"server log": SERVER_LOG, "ship's report": NOON_REPORT, "German booking": GERMAN_BOOKING}


def make_rows(task: Task, count: int, seed: str, answerable: bool = True) -> list[dict[str, object]]:
    """Each text has some of the fields, in any order. A question without an answer asks for one that is left out."""
    rng = random.Random(seed)
    rows: list[dict[str, object]] = []
    for _ in range(count):
        fields = rng.sample(task.fields, len(task.fields))
        shown = fields[: rng.randint(len(fields) - 3, len(fields) - 1)]
        asked = rng.choice(shown) if answerable else fields[-1]
        context, separator = rng.choice(task.openings.split(" | ")), rng.choice(task.separators)
        answers: dict[str, list[object]] = {"text": [], "answer_start": []}
        for field in shown:
            value, (before, after) = field.value(rng), rng.choice(field.wordings.split(" | ")).split("{}")
            context += separator + before
            if field is asked:
                answers = {"text": [value], "answer_start": [len(context)]}
            context += value + after
        rows.append({"context": context, "question": rng.choice(asked.questions.split(" | ")), "answers": answers})
    return rows


def make_table(task: Task, count: int, seed: str) -> list[dict[str, object]]:
    """The cells of a filled table: every text is asked for every field, each in one wording."""
    rng = random.Random(seed)
    cells: list[dict[str, object]] = []
    for row in range(count):
        context, separator = rng.choice(task.openings.split(" | ")), rng.choice(task.separators)
        values = {}
        for at in rng.sample(range(len(task.fields)), rng.randint(len(task.fields) - 3, len(task.fields) - 1)):
            values[at] = task.fields[at].value(rng)
            context += separator + rng.choice(task.fields[at].wordings.split(" | ")).format(values[at])
        for at, field in enumerate(task.fields):
            question = field.questions.split(" | ")[0]
            cells.append({"id": f"{row}/{at}", "question": question, "context": context, "answer": values.get(at, "")})
    return cells
