"""A message that Outlook has saved. Its properties are numbered as in Microsoft's specification [MS-OXPROPS].

python-oxmsg reads neither a body in RTF nor an attached message.
"""

import datetime
import email.utils
import mimetypes
import struct
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from typing import Any

from hf_mrc.documents.document import Block, Document, assembled, joined
from hf_mrc.documents.formats.common.charsets import code_page, decoded
from hf_mrc.documents.formats.mail import letters
from hf_mrc.documents.formats.office.rtf import rtf_blocks
from hf_mrc.documents.formats.origin import Origin
from hf_mrc.documents.formats.web.html import declared_charset, html_blocks

_SUBJECT, _SENT, _RECEIVED, _STARTS, _ENDS, _HEADERS, _CLASS = 0x37, 0x39, 0xE06, 0x60, 0x61, 0x7D, 0x1A
_BODY, _RTF, _HTML, _BODY_PAGE, _PAGE = 0x1000, 0x1009, 0x1013, 0x3FDE, 0x3FFD
_SENDER, _SENDER_ADDRESSES = (0x42, 0xC1A), (0x5D02, 0x65, 0x5D01, 0xC1F)
_ROLE, _NAME, _ADDRESSES = 0xC15, (0x3001,), (0x39FE, 0x3003)
_FILE_NAMES, _DATA, _CONTENT_ID, _IS_HIDDEN, _FLAGS = (0x3707, 0x3704, 0x3001), 0x3701, 0x3712, 0x7FFE, 0x3714
_EPOCH = datetime.datetime(1601, 1, 1, tzinfo=datetime.UTC)


class _Storage:
    """A message, a recipient or an attachment. `skipped` is the size of what precedes its list of numbers."""

    def __init__(self, file: Any, entry: Any, path: list[str], skipped: int, origin: Origin, page: int = 0) -> None:
        self._file, self._path, self.origin = file, path, origin
        self._entries = {kid.name.lower(): kid for kid in entry.kids}
        listed = (self._stream("__properties_version1.0") or b"")[skipped:]
        entries = struct.iter_unpack("<HH4xQ", listed[: len(listed) // 16 * 16])
        self.numbers = {key: value & {0x40: -1, 0xB: 0xFF}.get(kind, 0xFFFFFFFF) for kind, key, value in entries}
        self._page = self.numbers.get(_PAGE) or self.numbers.get(_BODY_PAGE) or page

    def has(self, name: str) -> bool:
        return name in self._entries

    def _stream(self, name: str) -> bytes | None:
        return self._file.openstream([*self._path, name]).read() if self.has(name) else None

    def data(self, key: int, kind: int = 0x102) -> bytes | None:
        return self._stream(f"__substg1.0_{key:04x}{kind:04x}")

    def text(self, *keys: int) -> str:
        """Of the first of these properties that it has."""
        for key in keys:
            if text := (self.data(key, 0x1F) or b"").decode("utf-16-le", "replace").rstrip("\0"):
                return text
            if data := (self.data(key, 0x1E) or b"").rstrip(b"\0"):
                return decoded(data, code_page(self._page), self.origin)
        return ""

    def inside(self, prefix: str, skipped: int = 8) -> Iterator["_Storage"]:
        for name in sorted(name for name in self._entries if name.startswith(prefix)):
            yield _Storage(self._file, self._entries[name], [*self._path, name], skipped, self.origin, self._page)

    def person(self, names: tuple[int, ...], addresses: tuple[int, ...]) -> str:
        """Exchange's own addresses are not shown."""
        name, address = (
            self.text(*names),
            next((text for text in map(self.text, addresses) if "@" in text and text[0] != "/"), ""),
        )
        return f"{name} <{address}>" if name and address and address not in name else name or address

    def time(self, *keys: int) -> str:
        with suppress(OverflowError, StopIteration):
            ticks = next(self.numbers[key] for key in keys if self.numbers.get(key))
            return email.utils.format_datetime(_EPOCH + datetime.timedelta(microseconds=ticks // 10))
        return ""


def read_msg(file: Any, origin: Origin) -> Document:
    return _letter(_Storage(file, file.root, [], 32, origin), 0)


def _letter(message: _Storage, depth: int) -> Document:
    people = [(one.numbers.get(_ROLE, 1) & 3, one.person(_NAME, _ADDRESSES)) for one in message.inside("__recip")]
    sent = email.message_from_string(message.text(_HEADERS))["Date"]  # In the sender's time zone.
    headers = {
        "From": message.person(_SENDER, _SENDER_ADDRESSES),
        "To": ", ".join(person for role, person in people if role == 1) or message.text(0xE04),
        "Cc": ", ".join(person for role, person in people if role == 2) or message.text(0xE03),
        "Date": str(sent or message.time(_SENT, _RECEIVED)),
        "Subject": message.text(_SUBJECT),
    }
    if message.text(_CLASS).startswith(("IPM.Appointment", "IPM.Schedule")):
        headers |= {"Start": message.time(_STARTS), "End": message.time(_ENDS)}
    body, source = _body(message)
    cited, path = set(letters.CITED.findall(source)), message.origin.path
    files = (part for one in message.inside("__attach") for part in _attachment(one, cited, depth))
    return joined([("", assembled(letters.header_blocks(headers), path)), ("", assembled(body, path)), *files], path)


def _body(message: _Storage) -> tuple[list[Block], str]:
    """Its text and its source. The plain form shows what is hidden or struck out, so it is the last choice."""
    page, plain = message.data(_HTML) or b"", message.text(_BODY).replace("\r\n", "\n")
    label = code_page(message.numbers.get(_BODY_PAGE)) or declared_charset(page)
    if blocks := html_blocks(markup := message.text(_HTML) or decoded(page, label, message.origin)):
        return blocks, markup
    rich = b""
    if packed := message.data(_RTF):
        from compressed_rtf import decompress

        with suppress(Exception) if plain else nullcontext():  # The library has no class of its own for damage.
            rich = decompress(packed)
    blocks = [] if plain and b"\\fromtext" in rich[:200] else rtf_blocks(rich)
    return blocks or [Block(plain)], markup + rich.decode("latin-1")


def _attachment(file: _Storage, cited: set[str], depth: int) -> Iterator[letters.Part]:
    name, data = file.text(*_FILE_NAMES), file.data(_DATA)
    inner = next(file.inside(f"__substg1.0_{_DATA:04x}000d", 24), None)
    if inner and inner.text(_CLASS, _SUBJECT, _BODY) and depth < letters.DEEPEST:
        yield from letters.attached(name, _letter(inner, depth + 1), file.origin)
    elif data is None:
        is_picture = inner is not None and inner.has("contents")  # Pasted into a body in RTF.
        yield "", Document("", unread="" if is_picture else f"its attached object {name}".strip())
    else:
        is_inline = file.numbers.get(_IS_HIDDEN) or file.numbers.get(_FLAGS, 0) & 4 or file.text(_CONTENT_ID) in cited
        if not letters.is_decoration(data, (mimetypes.guess_type(name)[0] or "").startswith("image/"), bool(is_inline)):
            yield from letters.attached_file(data, name or "unnamed", file.origin)
