"""Reads the rows of a Parquet file."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import IO, TYPE_CHECKING

from hf_mrc.files import limits
from hf_mrc.files.streams import parsing

if TYPE_CHECKING:
    import pyarrow
    from pyarrow.parquet import ParquetFile

_BATCH_ROWS, _BATCH_BYTES = 64, 64 * 2**20


def parquet_rows(stream: IO[bytes], path: Path, packed: int) -> Iterator[dict[str, object]]:
    from pyarrow import parquet

    with parsing(path, "Parquet"):
        file = parquet.ParquetFile(stream)
        groups = [file.metadata.row_group(number) for number in range(file.num_row_groups)]
        limits.check_unpacked(sum(group.total_byte_size for group in groups), packed, path)
        columns = range(file.metadata.num_columns)
        values = sum(group.column(column).num_values for group in groups for column in columns)
        limits.check_proportion(values * limits.VALUE_BYTES, "bytes of cells", packed, path)
        file = open_parquet(stream)
        coded = parquet.ParquetFile(stream, metadata=file.metadata, read_dictionary=list(columns))
        expected = size = rows = 0
        for number, group in enumerate(groups):
            measures = [_measure(coded, number, column) for column in columns]
            expected += sum(total for total, _ in measures)
            limits.check_unpacked(expected, packed, path, "bytes of cells")
            row_bytes = sum(max(longest, total // max(group.num_rows, 1)) for total, longest in measures)
            batch_rows = min(_BATCH_ROWS, _BATCH_BYTES // (row_bytes + 1) + 1)
            for batch in file.iter_batches(batch_rows, [number], use_threads=False):
                size += batch.nbytes
                limits.check_unpacked(size, packed, path, "bytes of cells")
                for at in range(len(batch) if batch.nbytes > limits.RECORD_CHARACTERS else 0):
                    if batch.slice(at, 1).nbytes > limits.RECORD_CHARACTERS:
                        raise limits.record_too_long(f"{path}, row {rows + at + 1},")
                rows += len(batch)
                yield from batch.to_pylist()


def open_parquet(stream: IO[bytes]) -> "ParquetFile":
    """Arrow's nanoseconds span 1677 to 2262, and other years wrap around. A file with any is read in microseconds."""
    from pyarrow import parquet

    fine, wide = (parquet.ParquetFile(stream, coerce_int96_timestamp_unit=unit) for unit in ("ns", "us"))
    # The old timestamps of Spark and Hive, which have nanoseconds for any year.
    columns = [at for at in range(len(fine.schema)) if fine.schema.column(at).physical_type == "INT96"]
    for column, group in product(columns, range(fine.num_row_groups)):
        nano, micro = (
            _leaf(file.reader.read_row_group(group, [column], use_threads=False).column(0).combine_chunks())
            for file in (fine, wide)
        )
        if (nano.drop_null().cast("int64").to_numpy() // 1000 != micro.drop_null().cast("int64").to_numpy()).any():
            return wide
    return fine


def _measure(coded: "ParquetFile", group: int, column: int) -> tuple[int, int]:
    """The bytes of a column with each repeated text written out, and of the longest text that may be repeated."""
    from pyarrow import compute

    chunk = coded.metadata.row_group(group).column(column)
    if chunk.physical_type != "BYTE_ARRAY":
        return chunk.num_values * (coded.schema.column(column).length or 4), 0
    # Arrow cannot read these as a dictionary. Texts that share their starts show their size only as they are read.
    if any(encoding.startswith("DELTA") for encoding in chunk.encodings):
        return chunk.total_uncompressed_size, chunk.total_uncompressed_size
    if not any(encoding.endswith("DICTIONARY") for encoding in chunk.encodings):
        return chunk.total_uncompressed_size, 0
    total = longest = 0
    for texts in map(_leaf, coded.reader.read_row_group(group, [column], use_threads=False).column(0).chunks):
        if hasattr(texts, "dictionary"):  # Decimals are stored as bytes too.
            lengths = compute.binary_length(texts.dictionary).take(texts.indices)
            total += compute.sum(lengths).as_py() or 0
            longest = max(longest, compute.max(lengths).as_py() or 0)
    return total, longest


def _leaf(array: "pyarrow.Array") -> "pyarrow.Array":
    """The values inside lists and structs of one field."""
    from pyarrow import types

    while array.type.num_fields:
        array = array.field(0) if types.is_struct(array.type) else array.values
    return array
