"""`fill`: a table and some named questions, to the same table with their answers."""

import warnings
from collections.abc import Mapping
from typing import Any

from tqdm import tqdm

from hf_mrc.answering.loading import open_reader
from hf_mrc.answering.reader import Reader
from hf_mrc.fields.job import MOST_NAMED, Job
from hf_mrc.fields.sources import Name, Source
from hf_mrc.terminal import shown


def fill(
    source: Source,
    fields: Mapping[str, str] | None = None,
    output: Name | None = None,
    *,
    model: Reader | Name | None = None,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    date_order: str | None = None,
    **options: Any,
) -> Any:
    """The table with two more columns for each field: its answer, empty where there is none, and its score.

    An amount also gets its currency. A last column names the cells to check, and takes an x for a checked row. A table
    that is filled already keeps its checked rows and the cells known to be changed by hand. The rest is refilled.

    A pandas frame, a `datasets.Dataset` or an Arrow table comes back as a new one of its type, and any other source
    as a list of dicts. A row that cannot be asked is named in a warning, and gets None in the new columns.

    Args:
        source: A CSV, TSV, xlsx, xls, ods, JSON Lines or Parquet file; a folder or a list of documents; or rows.
        fields: Each new column's name, such as `order`, `total:amount` or `to:email[]`, with its question. By default,
            those of a filled table.
        output: A new file to write as well. If the call is interrupted, the same call goes on where it stopped.
        model: A pipeline, a folder or a Hub name. By default the bundled reader.
        columns: The column of text, as in `{"context": "Body"}`. By default, the one that has most words by far.
        encoding: That of text files. By default it is guessed.
        date_order: How to read 03/04/2024: `dmy`, `mdy` or `ymd`. By default, as the other dates show.
        options: The pipeline's. A model that can abstain may do so, unless these say how.
    """
    notes: list[str] = []
    job = Job(source, fields, output, columns, encoding, date_order, on_note=notes.append)
    _warn(notes)
    reader = open_reader(model)
    with tqdm(total=job.size, unit=" rows", disable=None, delay=1) as bar:
        job.run(reader, options, lambda done: bar.update(done - bar.n))
    if job.problems:
        notes += [*job.problems[:MOST_NAMED], job.describe_problems()]
    _warn(notes)
    return job.result()


def _warn(notes: list[str]) -> None:
    """Gives each note as a warning, and empties the list."""
    while notes:
        warnings.warn(shown(notes.pop(0)), stacklevel=3)
