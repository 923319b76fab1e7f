"""How many of a reader's errors are in the cells that `fill` marks.

    python -m tools.cells_to_check receipts.csv --model runs/receipts [--skip 50]

The table has SROIE's receipts in the column `text`, and their labels in `company`, `date`, `address` and `total`.
The model is fine-tuned on the rows that are skipped, with the questions below. A cell is wrong if its letters and
digits differ from its label's, apart from a currency.
"""

import argparse
import csv
import re

from hf_mrc.answering.loading import open_reader
from hf_mrc.fields.job import Job

FIELDS = {
    "company": "What is the name of the company?",
    "date": "What is the date on the receipt?",
    "address": "What is the address?",
    "total": "What is the total?",
}


def letters(text: str) -> str:
    return re.sub(r"^\s*rm(?=\s*\d)|[\W_]", "", text.lower())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("table")
    parser.add_argument("--model", default="default")
    parser.add_argument("--skip", type=int, default=50)
    arguments = parser.parse_args()
    with open(arguments.table, encoding="utf-8-sig", newline="") as stream:
        rows = list(csv.DictReader(stream))[arguments.skip :]
    job = Job([{"text": row["text"]} for row in rows], FIELDS, on_note=print)
    job.run(open_reader(arguments.model), {}, lambda done: None)
    pairs = [(own[name], row) for own, row in zip(job.cells, rows, strict=True) for name in FIELDS]
    wrong = [(cell, row) for cell, row in pairs if letters(cell.text) != letters(row[cell.field.name])]
    marked = sum(bool(cell.doubt) for cell, _ in pairs)
    lowest = sorted((cell for cell, _ in pairs), key=lambda cell: cell.score or 0)[:marked]
    print(f"{marked} of {len(pairs)} cells are marked ({marked / len(pairs):.0%}).")
    spelled = [(cell, row) for cell, row in wrong if letters(row[cell.field.name]) in letters(row["text"])]
    for title, errors in (("errors", wrong), ("errors whose label the text has", spelled)):
        found = sum(bool(cell.doubt) for cell, _ in errors)
        by_score = sum(any(cell is one for one in lowest) for cell, _ in errors)
        print(f"They hold {found} of the {len(errors)} {title}. As many of the lowest scores hold {by_score}.")


if __name__ == "__main__":
    main()
