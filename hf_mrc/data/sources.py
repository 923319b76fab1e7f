"""Finds out by its content what a source is, and streams its rows."""

import logging
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import IO

from hf_mrc.data import cloze_files, layouts
from hf_mrc.data.columns import checked_columns, expected, how_to_name, lacks_columns
from hf_mrc.data.layouts.filled import with_unmarked_as_checked
from hf_mrc.data.layouts.frames import is_split
from hf_mrc.data.layouts.layout import Cursor
from hf_mrc.data.schema import Row
from hf_mrc.data.sheets import sheet_records
from hf_mrc.errors import InputError
from hf_mrc.files import limits, streams
from hf_mrc.files.archives import Archive
from hf_mrc.files.encodings import checked_encoding
from hf_mrc.files.json_records import JsonRecords
from hf_mrc.files.tables.delimited import delimited_sheet
from hf_mrc.files.tables.formats import binary_format, json_format, other_format, start_of, workbook_sheets
from hf_mrc.files.tables.header import PROSE_WORDS, count_words
from hf_mrc.files.tables.parquet import parquet_rows
from hf_mrc.terminal import shown

logger = logging.getLogger(__name__)

Source = str | os.PathLike[str] | Iterable[Mapping[str, object]]

_HUB_NAME = re.compile(r"(?P<name>\w[\w.-]*/\w[\w.-]*):(?:(?P<config>\w[\w.-]*):)?(?P<split>\w.*)")
_CNN = "CNN / Daily Mail"


class Rows:
    """Iterates over a source's flat rows. One that cannot be read is given as an `InputError`, and the rest follow.

    `format` and `encoding` are known once the first row has been taken.
    """

    def __init__(self, source: Source, columns: Mapping[str, str] | None = None, encoding: str | None = None) -> None:
        if isinstance(source, Mapping):
            raise InputError(
                f"Expected examples, but got a mapping with {', '.join(map(str, source))}. Pick one split."
            )
        self._source = source
        self.name = os.fspath(source) if isinstance(source, str | os.PathLike) else "the data"
        self.format = "rows"
        self.encoding: str | None = None  # Of a text file.
        self._named, self._named_encoding = checked_columns(columns), checked_encoding(encoding)
        self._packed = limits.UNPACKED_BYTES  # The size of the file, once there is one.

    def __iter__(self) -> Iterator[object]:
        cursor = Cursor(self.name, self._named)
        return with_unmarked_as_checked(self._counted(self._flat_rows(cursor)), cursor)

    def _counted(self, rows: Iterator[object]) -> Iterator[object]:
        for count, row in enumerate(rows, start=1):
            if count > self._packed:
                limits.check_proportion(count, "rows", self._packed, self.name)
            yield row

    def _flat_rows(self, cursor: Cursor) -> Iterator[object]:
        for cursor.number, record in enumerate(self._records()):
            for row in layouts.flatten(record, cursor):
                self.format = cursor.layout or self.format
                yield row
        cursor.require_named_columns()
        if cursor.textless:
            logger.warning("%s: left out the rows without a text: %d.", shown(self.name), cursor.textless)

    def _records(self) -> Iterable[object]:
        if not isinstance(self._source, str | os.PathLike):
            if not isinstance(self._source, Iterable):
                raise InputError(f"Expected a file, a Hub name or rows, not {type(self._source).__name__}.")
            return self._source.to_dict("records") if hasattr(self._source, "iterrows") else self._source  # type: ignore[attr-defined]
        path, member = streams.split_member(Path(self.name).expanduser())
        if self.name and path.is_dir():
            return self._from_folder(path)
        if self.name and path.exists():
            return self._from_file(path, member)
        if not (match := _HUB_NAME.fullmatch(self.name)):
            raise InputError(f"There is no file {self.name}. For a Hub dataset, add its split: rajpurkar/squad:train.")
        return self._from_hub(match["name"], match["config"], match["split"])

    def _from_hub(self, name: str, config: str | None, split: str) -> Iterable[object]:
        from datasets import load_dataset

        self.format = "Hub dataset"
        try:
            return load_dataset(name, config, split=split) if config else load_dataset(name, split=split)
        except Exception as error:  # The client's network errors share no narrower base class.
            raise InputError(f"Cannot load {self.name} from the Hub: {error}") from error

    def _from_folder(self, folder: Path) -> Iterator[Row]:
        paths = [path for path in streams.visible_files(folder) if ".question" in path.suffixes]
        if not paths:
            raise InputError(f"Cannot read the folder {folder}: it has no .question files. Name a file instead.")
        self.format = _CNN
        for path in paths:
            try:
                yield cloze_files.cnn_row(streams.read_text(path, self._named_encoding), path)
            except InputError as error:
                yield error

    def _from_file(self, path: Path, member: str | None) -> Iterator[object]:
        self._packed = streams.packed_size(path)
        with streams.open_packed(path) as content:
            if not isinstance(content, Archive):
                yield from self._from_stream(content, path)
            elif names := _question_files(content, member):
                yield from self._from_questions(content, names)
            else:
                with content.open(member) as stream:
                    yield from self._from_stream(stream, path)

    def _from_questions(self, archive: Archive, names: list[str]) -> Iterator[Row]:
        self.format = _CNN
        limits.check_unpacked(sum(map(archive.sizes.__getitem__, names)), self._packed, archive.path)
        for name in names:
            try:
                yield cloze_files.cnn_row(streams.read_member(archive, name, self._named_encoding), archive.path / name)
            except InputError as error:
                yield error

    def _from_stream(self, stream: IO[bytes], path: Path) -> Iterator[object]:
        if kind := binary_format(stream):
            self.format = kind
            with streams.unpacked_copy(stream, path) as copy:
                if kind == "Parquet":
                    yield from parquet_rows(copy, path, self._packed)
                else:
                    sheets = workbook_sheets(kind, copy, path, self._packed, self._is_header)
                    yield from sheet_records(sheets, str(path), self._named)
        elif kind := other_format(stream):
            raise InputError(f"{self.name} is a {kind}, not a table or a file of questions.")
        else:
            text = streams.as_text(stream, path, self._named_encoding)
            self.encoding = text.encoding.removesuffix("-sig")
            yield from self._from_text(text, path)

    def _is_header(self, cells: list[object]) -> bool:
        return layouts.is_known_header(cells, self._named)

    def _from_text(self, text: IO[str], path: Path) -> Iterator[object]:
        start = start_of(text)
        is_json = json_format(start)
        sheet = (
            None
            if is_json or cloze_files.is_cbt(start)
            else delimited_sheet(text, self.name, self._is_header, self._packed)
        )
        if sheet and sheet.header:
            self.format = "TSV" if sheet.dialect["delimiter"] == "\t" else "CSV"
            yield from sheet_records([sheet], self.name, self._named)
            return
        text.seek(0)
        if is_json or start.startswith(("{", "[")):
            yield from self._from_json(JsonRecords(text, self.name))
        elif cloze_files.is_barred(start):
            self.format = "||| cloze"
            yield from cloze_files.barred_rows(streams.lines(text, self.name), self.name)
        elif cloze_files.is_cbt(start):
            self.format = "CBT"
            yield from cloze_files.cbt_rows(streams.lines(text, self.name), self.name)
        elif cloze_files.is_cnn(start):
            self.format = _CNN
            yield cloze_files.cnn_row(streams.read_limited(text, path), path)
        elif not start:
            raise InputError(f"{self.name} is empty.")
        elif sheet and len(header := sheet.likely_names()) > 1 and max(map(count_words, header)) < PROSE_WORDS:
            raise lacks_columns(self.name, header, self._named, "columns")
        else:
            raise InputError(
                f"{self.name} is not JSON, Parquet, xlsx or a cloze file, and has no header with "
                f"{expected(self._named)}. It starts with {start.splitlines()[0][:200]!r}. "
                f"Plain passages, such as LAMBADA's, hold no questions. Is it a table? {how_to_name()}"
            )

    def _from_json(self, records: JsonRecords) -> Iterator[object]:
        for count, record in enumerate(records, start=1):
            if count > self._packed:  # A record may hold no row at all.
                limits.check_proportion(count, "rows", self._packed, self.name)
            if self.format == "rows":
                self.format = "JSON Lines" if records.is_lines else "JSON"
            inner = record.get("data") if isinstance(record, dict) and _is_wrapper(record) else None
            yield from inner if isinstance(inner, list) else [record]


def _is_wrapper(record: dict[str, object]) -> bool:
    return "question" not in record and not is_split(record)


def _question_files(archive: Archive, folder: str | None) -> list[str]:
    start = f"{folder}/" if folder else ""
    return sorted(name for name in archive.sizes if name.startswith(start) and name.endswith(".question"))
