"""Streams the records of a JSON or JSON Lines file, so that memory holds one record and not the file."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from hf_mrc.errors import InputError
from hf_mrc.files import limits
from hf_mrc.files.streams import as_text, open_bytes

_CHUNK = 2**18
_LONGEST_TOKEN = 16  # Other than strings and numbers. An error this near the buffer's end may be the buffer's fault.
_SPACE = re.compile(r"[ \t\r\n\ufeff]*")
# SQuAD's outer object, up to its list of articles.
_WRAPPER = re.compile(
    r'\{\s*(?:"(?!question"|context")[^"\\]*"\s*:\s*(?:"[^"\\]*"|[\w.+-]+)\s*,\s*)*"data"\s*:\s*\[(?=\s*\{)'
)


class _Malformed(InputError):
    """Text that is not JSON, as against a record that is past a limit."""


class JsonRecords:
    """Iterates over the items of a list, those of a list under "data", or values that follow each other.

    A broken line of JSON Lines is given as an `InputError`, and the lines after it are still read.
    """

    def __init__(self, text: IO[str], name: str) -> None:
        self._text, self._name = text, name
        self._buffer, self._at, self._line, self._ended = "", 0, 1, False
        self._decode = json.JSONDecoder().raw_decode
        self.is_lines = False

    def __iter__(self) -> Iterator[object]:
        first = self._next_character()
        wrapper = _WRAPPER.match(self._buffer, self._at)
        if first == "[" or wrapper:
            self._at = wrapper.end() if wrapper else self._at + 1
            yield from self._items()
            while wrapper and self._take(",}") == ",":
                self.value()
                self._take(":")
                self.value()
            self.require_end()
            return
        self.is_lines = True
        while self._next_character():
            try:
                yield self.value()
            except _Malformed as error:
                # In a file of indented values, there is no telling where the broken one ends.
                end = self._line_end()
                if not self._buffer[self._at + 1 : end].strip():
                    raise
                self._at = end
                while self._next_character() not in ("{", ""):
                    self._at = self._line_end()
                yield error

    def _items(self) -> Iterator[object]:
        if self._next_character() == "]":
            self._at += 1
            return
        yield self.value()
        while self._take(",]") == ",":
            yield self.value()

    def value(self) -> object:
        self._next_character()
        while True:
            try:
                value, end = self._decode(self._buffer, self._at)
                if end < len(self._buffer) or self._ended:  # Otherwise a number may go on.
                    self._at = end
                    return value
            except json.JSONDecodeError as error:
                cut_short = error.pos >= len(self._buffer) - _LONGEST_TOKEN or error.msg.startswith("Unterminated")
                if self._ended or not cut_short:
                    raise self._malformed(error.msg.removesuffix(" at"), error.pos) from None
            except RecursionError:
                raise self._malformed("It is nested too deeply", self._at) from None
            except ValueError as error:  # A number with thousands of digits.
                raise self._malformed(str(error), self._at) from None
            self._read_more()

    def require_end(self) -> None:
        if self._next_character():
            raise self._malformed("Extra data", self._at)

    def _take(self, expected: str) -> str:
        found = self._next_character()
        if not found or found not in expected:
            raise self._malformed(f"Expecting {' or '.join(map(repr, expected))}", self._at)
        self._at += 1
        return found

    def _next_character(self) -> str:
        """Skip white space. At the end of the file, the result is empty."""
        while True:
            self._at = _SPACE.match(self._buffer, self._at).end()  # type: ignore[union-attr]
            if self._at < len(self._buffer) or self._ended:
                return self._buffer[self._at : self._at + 1]
            self._read_more()

    def _line_end(self) -> int:
        while (end := self._buffer.find("\n", self._at)) < 0 and not self._ended:
            self._read_more()
        return len(self._buffer) if end < 0 else end

    def _read_more(self) -> None:
        """Double what is unread, so that a long record is parsed only a few times, but never far past a limit."""
        self._line += self._buffer.count("\n", 0, self._at)
        self._buffer, self._at = self._buffer[self._at :], 0
        room = limits.RECORD_CHARACTERS + 1 - len(self._buffer)
        if room <= 0:
            raise limits.record_too_long(f"{self._name}, line {self._line},")
        limits.check_values(self._buffer, f"{self._name}, line {self._line},")
        more = self._text.read(min(max(_CHUNK, len(self._buffer)), room, 2 * limits.RECORD_VALUES))
        self._buffer, self._ended = self._buffer + more, not more

    def _malformed(self, problem: str, at: int) -> _Malformed:
        line = self._line + self._buffer.count("\n", 0, at)
        return _Malformed(f"{self._name} is not JSON or JSON Lines: {problem} at line {line}.")


def read_json(path: Path) -> Any:
    """The one value of a file."""
    with open_bytes(path) as stream:
        records = JsonRecords(as_text(stream, path), str(path))
        value = records.value()
        records.require_end()
    return value
