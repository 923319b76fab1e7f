"""Fine-tunes a reader on a few rows with the defaults, and prints what it gains and what it keeps.

    python -m tools.few_rows [RECEIPTS.csv] [--model default] [--rows 50] [--seeds 100 101 102]

RECEIPTS.csv has SROIE's receipts, with the columns id, text, company, date, address and total. The first rows are
trained on, and the rest are scored. Other fields are labelled by rule, from the keys that a receipt prints.

Each seed writes the made-up tasks anew. Their test rows are other texts in the same wordings, as a user's next
documents would be. The recipe was chosen on the first 50 receipts, on other shops' and on seeds below 100.
"""

import argparse
import csv
import re
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import redirect_stdout
from pathlib import Path

import hf_mrc
from tools.made_up_tasks import TASKS, Task, make_rows, make_table

TEST_ROWS = 200
FIELDS = {
    "company": "What is the name of the company?",
    "date": "What is the date on the receipt?",
    "address": "What is the address?",
    "total": "What is the total?",
}
_AMOUNT = r"[ :]*(?:RM ?)?(\d+\.\d\d)$"
PHONE = "What is the phone number?"
PRINTED = {
    PHONE: re.compile(r"\b(?:TEL|PHONE)(?: NO)?[ .:]*(\+?\d[\d -]{7,}\d)"),
    "What is the GST number?": re.compile(r"\bGST (?:ID|REG|NO)[A-Z .:#]*(\d{12})\b"),
    "What is the invoice number?": re.compile(r"\bINVOICE ?(?:NO|#)[ .:#]*([\w/-]*\d[\w/-]*)"),
    "How much cash was handed over?": re.compile(rf"(?m)^CASH{_AMOUNT}"),
    "What was the change?": re.compile(rf"(?m)^CHANGE{_AMOUNT}"),
}
_ANY_PHONE = re.compile(r"\b(?:TEL|PHONE|FAX|H/?P)\b|\b\+?6?0\d{1,2}[ -]+\d{3,4} ?\d{4}\b")

Row = dict[str, object]
Receipt = dict[str, str]


def row(name: str, question: str, text: str, answer: str = "") -> Row:
    return {"id": name, "question": question, "context": text, "answers": [answer] if answer else []}


def cells(receipts: list[Receipt], fields: dict[str, str]) -> list[Row]:
    """As a filled table gives them."""
    return [
        row(f"{one['id']}/{name}", question, one["text"], one.get(name, ""))
        for one in receipts
        for name, question in fields.items()
    ]


def without(text: str, pattern: re.Pattern[str]) -> str:
    return "\n".join(line for line in text.split("\n") if not pattern.search(line))


def printed(receipts: list[Receipt], questions: list[str]) -> Iterator[tuple[str, str, str]]:
    """A question, a text and its answer for each receipt that prints one of these keys. The keys take turns."""
    for at, one in enumerate(receipts):
        found = [(question, match[1]) for question in questions if (match := PRINTED[question].search(one["text"]))]
        if found:
            question, answer = found[at % len(found)]
            yield question, one["text"], answer


def cut_out(question: str, text: str, answer: str) -> list[Row]:
    """The question, of the text without every line that holds the answer or a part of it."""
    lines = [line for line in text.split("\n") if answer not in line and not (len(line) > 3 and line in answer)]
    is_gone = len(lines) <= text.count("\n") and lines
    return [row("cut", question, "\n".join(lines))] if is_gone else []


def compare(model: str, title: str, rows: list[Row], tests: dict[str, list[Row]]) -> None:
    """Trains, and prints a line for each test. The model is always free to abstain, as in `fill`."""
    assert {one["context"] for one in rows}.isdisjoint(one["context"] for test in tests.values() for one in test)
    with tempfile.TemporaryDirectory() as folder:
        with redirect_stdout(sys.stderr):
            wall, cpu = time.perf_counter(), time.process_time()
            hf_mrc.train("rnet", rows, output=folder, start=model)
        print(f"| {title} | seconds: {time.perf_counter() - wall:.0f}, of CPU {time.process_time() - cpu:.0f} | | | |")
        for name, test in tests.items():
            before, after = (hf_mrc.evaluate(test, one, handle_impossible_answer=True)["f1"] for one in (model, folder))
            print(f"| | {name} | {len(test)} | {before:.1f} | {after:.1f} |", flush=True)


def compare_on_receipts(model: str, path: Path, count: int) -> None:
    with path.open(newline="", encoding="utf-8") as stream:
        receipts = list(csv.DictReader(stream))
    first = receipts[:count]
    rest = [one for one in receipts[count:] if all(one["text"] != other["text"] for other in first)]
    keys, in_turn = list(printed(rest, list(PRINTED))), zip(rest, list(FIELDS) * len(rest), strict=False)
    tests = {
        "F1 on the four fields": cells(rest, FIELDS),
        "abstains where one is cut out": [
            cut for one, name in in_turn if one[name] for cut in cut_out(FIELDS[name], one["text"], one[name])
        ],
        "F1 on five other fields": [row("key", *one) for one in keys],
        "abstains where one of those is cut out": [cut for one in keys for cut in cut_out(*one)],
    }
    compare(model, "Receipts", cells(first, FIELDS), tests)
    lacking = [one | {"text": without(one["text"], _ANY_PHONE)} for one in first]
    tests = {"F1 on that column": [row("key", *one) for one in printed(rest, [PHONE])]}
    compare(model, "Receipts with an empty column for the phone", cells(lacking, FIELDS | {"phone": PHONE}), tests)


def compare_on_questions(model: str, title: str, task: Task, count: int, seed: int) -> None:
    present, absent = (make_rows(task, TEST_ROWS, f"test {seed} {kind}", kind) for kind in (True, False))
    tests = {"F1": present, "abstains where the field is left out": absent}
    compare(model, f"{title}, one question a text, seed {seed}", make_rows(task, count, f"train {seed}"), tests)


def compare_on_table(model: str, title: str, task: Task, count: int, seed: int) -> None:
    test = make_table(task, TEST_ROWS // 4, f"test {seed}")
    present, absent = ([one for one in test if bool(one["answer"]) == kind] for kind in (True, False))
    tests = {"F1": present, "abstains where the field is left out": absent}
    compare(model, f"{title}, a table, seed {seed}", make_table(task, count, f"train {seed}"), tests)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("receipts", nargs="?", type=Path)
    parser.add_argument("--model", default="default")
    parser.add_argument("--rows", type=int, default=50)
    parser.add_argument("--seeds", type=int, nargs="*", default=[100, 101, 102])
    arguments = parser.parse_args()
    print("| Trained on | Measure | Questions | Before | After |\n|---|---|---|---|---|")
    if arguments.receipts:
        compare_on_receipts(arguments.model, arguments.receipts, arguments.rows)
    for title, task in TASKS.items():
        for seed in arguments.seeds:
            compare_on_questions(arguments.model, title, task, arguments.rows, seed)
            compare_on_table(arguments.model, title, task, arguments.rows, seed)


if __name__ == "__main__":
    main()
