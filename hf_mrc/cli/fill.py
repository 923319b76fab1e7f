"""Ask the same questions of every row of a table, or every file of a folder, and add the answers as columns."""

import argparse
import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from tqdm import tqdm

from hf_mrc.cli.flags import (
    add_file_arguments,
    add_model_arguments,
    add_second_reader_arguments,
    file_options,
    load_reader,
)
from hf_mrc.data.field import TYPES
from hf_mrc.data.layouts.marks import CHECKED
from hf_mrc.data.values.dates import ORDERS
from hf_mrc.errors import InputError
from hf_mrc.terminal import note, shown

if TYPE_CHECKING:
    from hf_mrc.fields.cells import Cell

_LOG_SECONDS = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", nargs="+", metavar="PATH", help="a table, or documents and folders of them")
    parser.add_argument(
        "--field",
        action="append",
        metavar="NAME=QUESTION",
        help=f"a new column; may be repeated (a filled table's own). NAME:TYPE gives it a type ({', '.join(TYPES)}), "
        "and [] after that makes it a list",
    )
    parser.add_argument("--date-order", choices=ORDERS, help="how to read 03/04/2024 (as the other dates show)")
    parser.add_argument("--output", type=Path, metavar="FILE", help="a new .xlsx, .csv, .tsv, .jsonl or .parquet file")
    add_file_arguments(parser, "context=NAME", "the column of text (the one with most words)")
    add_model_arguments(parser)
    add_second_reader_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    from hf_mrc.fields.job import MOST_NAMED, Job
    from hf_mrc.fields.spelling import parse_fields
    from hf_mrc.files.tables.writers import to_json

    fields = parse_fields(arguments.field) if arguments.field else None
    job = Job(
        arguments.source,
        fields,
        arguments.output,
        **file_options(arguments),
        date_order=arguments.date_order,
        on_note=note,
    )
    reader, table = load_reader(arguments), job.table
    note(f"reading the column {table.column} of {table.name}: {job.size:,} rows.")
    if kept := sum(map(job.is_checked, range(len(table.rows)))):
        note(f"keeping the checked rows: {kept:,}.")
    try:
        with tqdm(total=job.size, unit=" rows", disable=None) as bar:
            job.run(reader, {}, _reporter(bar, job.size, kept))
    except KeyboardInterrupt:
        if job.output:
            note("the same command will go on from here.")
        raise
    if job.output:
        summary = {"output": str(job.output), "rows": len(table.rows), "problems": job.problems}
        print(json.dumps(summary) if arguments.json else shown(job.output))
    elif arguments.json:
        for record in table.records(job.headers, job.added()):
            print(to_json(record, ensure_ascii=True))
    else:
        for row, cells in zip(table.rows, job.cells, strict=True):
            if not row.problem:
                print(shown("  ".join([row.place, *(_described(cells[name]) for name in job.fields)])))
    for line in job.summary():
        note(line)
    if job.output and (urgent := job.urgent_rows()):
        note(f"first correct the rows that have ?? in the column {CHECKED}, such as {table.rows[urgent[0]].place}.")
    for problem in job.problems[:MOST_NAMED]:
        note(problem)
    if job.problems:
        raise InputError(job.describe_problems())


def _described(cell: "Cell") -> str:
    notes = ["checked" if cell.is_checked else f"{cell.score:.2f}" if cell.choices else None, cell.doubt]
    answer = (
        f"{cell.text} {cell.currency}" if cell.currency and None not in (one.value for one in cell.items) else cell.text
    )
    return f"{cell.field.name}: {answer or '(no answer)'} ({'; '.join(filter(None, notes))})"


def _reporter(bar: tqdm, total: int, kept: int) -> Callable[[int], None]:
    """Moves the bar in a terminal. A log gets a line now and then."""
    last: float | None = None

    def report(done: int) -> None:
        nonlocal last
        if last is None:
            last, bar.initial, bar.n, bar.last_print_n = time.monotonic(), done, done, done
            if done > kept:
                bar.write(f"hf-mrc: resuming after {done:,} rows.", file=sys.stderr)
        elif bar.disable and time.monotonic() - last >= _LOG_SECONDS:
            last = time.monotonic()
            note(f"{done:,} of {total:,} rows.")
        bar.update(done - bar.n)

    return report
