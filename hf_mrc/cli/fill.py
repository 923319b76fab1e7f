"""Ask the same questions of every row of a table, or every file of a folder, and add the answers as columns."""

import argparse
import json
import sys
import time
from collections.abc import Callable
from pathlib import Path

from tqdm import tqdm

from hf_mrc.cli.flags import (
    add_file_arguments,
    add_model_arguments,
    add_second_reader_arguments,
    file_options,
    load_reader,
)
from hf_mrc.errors import InputError
from hf_mrc.terminal import note, shown

_LOG_SECONDS = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", nargs="+", metavar="PATH", help="a table, or documents and folders of them")
    parser.add_argument(
        "--field", action="append", required=True, metavar="NAME=QUESTION", help="a new column; may be repeated"
    )
    parser.add_argument("--output", type=Path, metavar="FILE", help="a new .xlsx, .csv, .tsv, .jsonl or .parquet file")
    add_file_arguments(parser, "context=NAME", "the column of text (the one with most words)")
    add_model_arguments(parser)
    add_second_reader_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    from hf_mrc.fields.fill import MOST_NAMED, Job, parse_fields
    from hf_mrc.files.tables.writers import to_json

    fields = parse_fields(arguments.field)
    job = Job(arguments.source, fields, arguments.output, **file_options(arguments), on_note=note)
    reader, table = load_reader(arguments), job.table
    note(f"reading the column {table.column} of {table.name}: {job.size:,} rows.")
    try:
        with tqdm(total=job.size, unit=" rows", disable=None) as bar:
            added = job.run(reader, {}, _reporter(bar, job.size))
    except KeyboardInterrupt:
        if job.output:
            note("the same command will go on from here.")
        raise
    if job.output:
        summary = {"output": str(job.output), "rows": len(table.rows), "problems": job.problems}
        print(json.dumps(summary) if arguments.json else shown(job.output))
    for row, record in zip(table.rows, table.records(added), strict=True) if not job.output else ():
        if arguments.json:
            print(to_json(record, ensure_ascii=True))
        elif not row.problem:
            pairs = zip(job.headers[::2], job.headers[1::2], strict=True)
            answers = (f"{name}: {record[name] or '(no answer)'} ({record[score]:.2f})" for name, score in pairs)
            print(shown("  ".join([row.place, *answers])))
    for problem in job.problems[:MOST_NAMED]:
        note(problem)
    if job.problems:
        raise InputError(job.describe_problems())


def _reporter(bar: tqdm, total: int) -> Callable[[int], None]:
    """Moves the bar in a terminal. A log gets a line now and then."""
    last: float | None = None

    def report(done: int) -> None:
        nonlocal last
        if last is None:
            last, bar.initial, bar.n, bar.last_print_n = time.monotonic(), done, done, done
            if done:
                bar.write(f"hf-mrc: resuming after {done:,} rows.", file=sys.stderr)
        elif bar.disable and time.monotonic() - last >= _LOG_SECONDS:
            last = time.monotonic()
            note(f"{done:,} of {total:,} rows.")
        bar.update(done - bar.n)

    return report
