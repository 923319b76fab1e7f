"""A safetensors file, read without torch and with little memory."""

import os
import weakref
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path

import numpy as np
from safetensors import safe_open
from xxhash import xxh3_128

_DTYPES = {"F32": "<f4", "F16": "<f2", "I32": "<i4", "I8": "i1", "U8": "u1"}
_BLOCK = 2**18
_LARGE = 2**22  # Bytes.


class WeightsFile(Mapping[str, np.ndarray]):
    """Reads an array when it is asked for. A large table is mapped, since a job may need few of its rows.

    The file stays open, because a save may replace it.
    """

    def __init__(self, path: Path) -> None:
        self._file = path.open("rb")
        weakref.finalize(self, self._file.close)
        self._bytes = np.asarray(np.memmap(self._file, mode="c"))
        self._mapped: dict[str, tuple[np.ndarray, int]] = {}  # Each with its start.
        with safe_open(path, "np") as file:  # It checks that the arrays fill the rest of the file, without gaps.
            start = 8 + int.from_bytes(self._read(0, 8), "little")
            for name in file.offset_keys():
                part = file.get_slice(name)
                array = np.ndarray(part.get_shape(), _DTYPES[part.get_dtype()], self._bytes, start)
                self._mapped[name], start = (array, start), start + array.nbytes
        self.shapes = {name: array.shape for name, (array, _) in self._mapped.items()}

    def __getitem__(self, name: str) -> np.ndarray:
        array, start = self._mapped[name]
        if array.nbytes >= _LARGE:
            return array
        return np.ndarray(array.shape, array.dtype, bytearray(self._read(start, array.nbytes)))

    def __iter__(self) -> Iterator[str]:
        return iter(self._mapped)

    def __len__(self) -> int:
        return len(self._mapped)

    def rows(self, name: str, indices: np.ndarray) -> np.ndarray:
        """As `self[name][indices]`, for which the system may map 2 MB around each row."""
        table, start = self._mapped[name]
        size = table.strides[0]
        found = b"".join([self._read(start + index * size, size) for index in indices.tolist()])
        return np.frombuffer(found, table.dtype).reshape(len(indices), -1)

    @cached_property
    def fingerprint(self) -> str:
        digest = xxh3_128()
        for start in range(0, len(self._bytes), _BLOCK):
            digest.update(self._read(start, _BLOCK))
        return digest.hexdigest()

    def _read(self, start: int, size: int) -> bytes:
        if hasattr(os, "pread"):  # Not on Windows.
            return os.pread(self._file.fileno(), size, start)
        return self._bytes[start : start + size].tobytes()
