"""An email: who wrote to whom, when and about what, its body, and its attachments. A page saved as .mht is one too."""

import codecs
import email
import email.policy
import mimetypes
import re
from collections.abc import Iterator
from contextlib import suppress
from email.errors import HeaderParseError
from email.header import decode_header
from email.message import Message
from typing import Any

from hf_mrc.documents.document import Block, Document, assembled, joined
from hf_mrc.documents.formats.common.charsets import decoded
from hf_mrc.documents.formats.mail import letters
from hf_mrc.documents.formats.mail.letters import Part
from hf_mrc.documents.formats.origin import Origin
from hf_mrc.documents.formats.web.html import declared_charset, html_blocks
from hf_mrc.errors import InputError
from hf_mrc.files.streams import parsing

_NEXT_MESSAGE = re.compile(rb"^From (?:\S.*\d:\d\d.*|[- \r]*)\n(?=[!-9;-~]+:)", re.MULTILINE)
_QUOTED_FROM = re.compile(rb"^>(?=>*From )", re.MULTILINE)
_PADDED_BREAK = re.compile(rb"=[ \t]++(?=\r?\n)")  # Of quoted-printable. Python would stop decoding there.
_FLOWED_BREAK = re.compile(r"(?<!^--) \n(?![>\n]) ?", re.MULTILINE)
_WORD = r"=\?[\w.:*-]+\?[BbQq]\?[ ->@-~]*\?="
_ENCODED = re.compile(rf"{_WORD}(?:\s*{_WORD})*")
_LOCKED = ("encrypted", "pkcs7-mime", "x-pkcs7-mime")


class _AsTyped(email.policy.Compat32):
    """The default policy fails on some addresses, and takes ten times as long."""

    def header_fetch_parse(self, name: str, value: str) -> str:
        return value.strip()


def read_email(data: bytes, origin: Origin) -> Document:
    with parsing(origin.path, "an email"):
        message = _parsed(data)
        if data.strip() and not message.keys():
            raise InputError(
                f"{origin.path} does not start with an email's headers. If it is plain text, name it .txt."
            )
        if message.get_content_subtype() in _LOCKED:
            raise InputError(f"{origin.path} is an encrypted email. Save it decrypted.")
        return _Letter(message, origin).read(letters.SHOWN)


def read_mailbox(data: bytes, origin: Origin) -> Document:
    """Each message starts with its subject, so that no passage gives it the sender of the next."""

    def messages() -> Iterator[Part]:
        order = ("Subject", *letters.SHOWN[:-1])
        for number, source in enumerate(filter(bytes.strip, _NEXT_MESSAGE.split(_plain(data))), start=1):
            try:
                with parsing(origin.path, "an email"):
                    message = _parsed(_QUOTED_FROM.sub(b"", source))
                    if not _is_deleted(message):
                        yield f"message {number}", _Letter(message, origin).read(order)
            except InputError:
                yield "", Document("", unread=f"its damaged message {number}")

    return joined(messages(), origin.path)


def _is_deleted(message: Message) -> bool:
    """Thunderbird only marks a message, until its folder is compacted."""
    return message.get("X-Mozilla-Status", "").strip().endswith(tuple("89abcdef"))


def _plain(data: bytes) -> bytes:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        data = data.decode("utf-16", "replace").encode()
    elif b"\0" in data[:2]:
        data = data.decode("utf-16-le" if data[0] else "utf-16-be", "replace").encode()
    if b"\n" not in data:
        data = data.replace(b"\r", b"\n")
    return data.removeprefix(codecs.BOM_UTF8).lstrip()


def _parsed(data: bytes) -> Message:
    return email.message_from_bytes(_PADDED_BREAK.sub(b"=", _plain(data)), policy=_AsTyped())


class _Letter:
    def __init__(self, message: Message, origin: Origin, depth: int = 0) -> None:
        self._message, self._origin, self._depth = message, origin, depth
        self._is_page = "Snapshot-Content-Location" in message or origin.path.suffix.lower() in (".mht", ".mhtml")
        self._cited: set[str] = set()  # The ids of the parts that its HTML shows.
        self._charset = next(filter(None, message.get_charsets()), None)
        self._sheets = {
            part["Content-Location"]: part for part in message.walk() if part.get_content_type() == "text/css"
        }

    def read(self, order: tuple[str, ...]) -> Document:
        headers = {name: self._header(self._message.get(name, "")) for name in order}
        is_saved = "Snapshot-Content-Location" in self._message  # A browser's headers are not the page's.
        top = assembled([] if is_saved else letters.header_blocks(headers), self._origin.path)
        return joined([("", top), *self._content(self._message)], self._origin.path)

    def _header(self, value: str) -> str:
        def words(found: re.Match[str]) -> str:
            with suppress(HeaderParseError):
                parts = decode_header(found[0])
                return "".join(decoded(data, (label or "").partition("*")[0], self._origin) for data, label in parts)
            return found[0]

        if not value.isascii() or "\x1b" in value:
            value = decoded(value.encode("utf-8", "surrogateescape"), self._charset, self._origin)
        return _ENCODED.sub(words, " ".join(value.split()))

    def _name(self, part: Message) -> str:
        name: Any = part.get_param("filename", header="Content-Disposition") or part.get_param("name") or ""
        if isinstance(name, tuple):  # As in RFC 2231: its character set, its language and its bytes.
            return decoded(name[2].encode("latin-1", "replace"), name[0], self._origin)
        return self._header(name)

    def _content(self, part: Any, is_related: bool = False) -> Iterator[Part]:
        kind, path = part.get_content_type(), self._origin.path
        if kind.endswith(("-signature", "/applefile")):
            return
        if part.get_content_subtype() in _LOCKED:
            yield "", Document("", unread="what is encrypted")
        elif kind in ("message/rfc822", "message/global"):
            yield from self._forwarded(part)
        elif kind == "multipart/alternative" and part.is_multipart():
            yield from self._best_form(part.get_payload())
        elif kind == "message/delivery-status":
            lines = (f"{name}: {self._header(value)}" for one in part.get_payload() for name, value in one.items())
            yield "", assembled((Block(line, tight=True) for line in lines), path)
        elif part.is_multipart():
            is_related = kind == "multipart/related"
            for at, one in enumerate(part.get_payload()[: 1 if is_related and self._is_page else None]):
                yield from self._content(one, is_related and at > 0)
        elif (kind in ("text/plain", "text/html") or kind.startswith("multipart/")) and (
            part.get_content_disposition() != "attachment" or not self._name(part)
        ):
            text = self._text(part)
            self._cited.update(letters.CITED.findall(text))
            yield "", assembled(html_blocks(text, self._sheet) if kind == "text/html" else [Block(text)], path)
        elif kind != "text/css" or not is_related:
            yield from self._file(part, is_related)

    def _best_form(self, forms: list[Message]) -> list[Part]:
        """The HTML form if it shows any text. Another may still be the one that has the attachments."""
        rich = [one for one in forms if any(each.get_content_type() == "text/html" for each in one.walk())]
        parts = [part for form in rich[-1:] for part in self._content(form)]
        for form in (one for one in forms if one not in rich):
            if any(not place and document.text for place, document in parts):
                break
            parts[:0] = self._content(form)
        return parts

    def _forwarded(self, part: Any) -> Iterator[Part]:
        if self._depth >= letters.DEEPEST:
            yield "", Document("", unread=f"the messages that are more than {letters.DEEPEST} deep")
            return
        message = part.get_payload(0)
        if not message.keys() and "base64" in part.get("Content-Transfer-Encoding", "").lower():  # Against the rules.
            message["Content-Transfer-Encoding"] = "base64"
            message = _parsed(message.get_payload(decode=True))
        inner = _Letter(message, self._origin, self._depth + 1).read(letters.SHOWN)
        yield from letters.attached(self._name(part), inner, self._origin)

    def _file(self, part: Any, is_related: bool) -> Iterator[Part]:
        kind, data = part.get_content_type(), part.get_payload(decode=True) or b""
        name = self._name(part) or f"unnamed{mimetypes.guess_extension(kind) or ''}"
        is_picture = "image/" in (kind[:6], (mimetypes.guess_type(name)[0] or "")[:6])
        is_placed = is_related or part.get("Content-ID", "").strip("<> \t\r\n") in self._cited
        if not letters.is_decoration(data, is_picture, is_placed or part.get_content_disposition() != "attachment"):
            if kind.startswith("text/") and kind != "text/html" and part.get_content_charset():
                data = self._text(part).encode()
            yield from letters.attached_file(data, name, self._origin)

    def _sheet(self, address: str) -> str:
        return self._text(self._sheets[address]) if address in self._sheets else ""

    def _text(self, part: Any) -> str:
        data, label = part.get_payload(decode=True) or b"", part.get_content_charset()
        if (
            label
            and label.startswith("utf-16")
            and b"\0" not in data
            and data.decode("utf-8", "ignore").encode() == data
        ):
            label = None  # The whole file was in UTF-16.
        label = label or (declared_charset(data) if part.get_content_subtype() == "html" else None)
        text = decoded(data, label, self._origin).replace("\r\n", "\n")
        if str(part.get_param("format", "")).lower() == "flowed":
            return _FLOWED_BREAK.sub("" if str(part.get_param("delsp", "")).lower() == "yes" else " ", text)
        return text
