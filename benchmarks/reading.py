"""Reading a file of questions, and one ten times as large."""

import csv
import json
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measuring import in_new_process, peak_megabytes, print_table, resident_megabytes
from hf_mrc.data.examples import load_examples
from hf_mrc.data.schema import Example

COPIES = (1, 10)


def run(train: list[Example]) -> None:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "questions")
        for title, write in (("SQuAD JSON", _write_squad), ("CSV", _write_table)):
            for copies in COPIES:
                write(_copied(train, copies), path)
                count, seconds, memory = in_new_process(measure, str(path))
                rows.append(
                    [title, f"{count:,}", f"{path.stat().st_size / 1e6:.0f}", f"{seconds:.1f}", f"{memory:.0f}"]
                )
    print_table("Reading and repairing a file", ["", "questions", "MB of file", "seconds", "MB of memory"], rows)


def measure(path: str) -> tuple[int, float, float]:
    before, start = resident_megabytes(), time.perf_counter()
    return len(load_examples(path)), time.perf_counter() - start, peak_megabytes() - before


def _copied(train: list[Example], copies: int) -> Iterator[Example]:
    """No two copies share a context, since the reader would keep that once."""
    for copy in range(copies):
        yield from (one | {"id": f"{one['id']}-{copy}", "context": f"{one['context']} {copy}"} for one in train)


def _write_squad(examples: Iterator[Example], path: Path) -> None:
    paragraphs: dict[str, list[dict]] = {}
    for one in examples:
        paragraphs.setdefault(one["context"], []).append({name: one[name] for name in ("id", "question", "answers")})
    articles = [{"paragraphs": [{"context": context, "qas": entries}]} for context, entries in paragraphs.items()]
    path.write_text(json.dumps({"data": articles}))


def _write_table(examples: Iterator[Example], path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.writer(stream)
        writer.writerow(["id", "question", "context", "answer", "answer_start"])
        for one in examples:
            writer.writerow(
                [one["id"], one["question"], one["context"], *(part[0] for part in one["answers"].values())]
            )
