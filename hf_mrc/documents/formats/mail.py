"""An email: who wrote to whom, when and about what, and then its body. Browsers save whole pages in this form too."""

import email
import email.policy
import io
import re
from collections.abc import Iterator
from email.message import EmailMessage
from pathlib import Path
from typing import IO, Any

from hf_mrc.documents.document import Block, Document, assembled
from hf_mrc.documents.formats.markup import html_blocks
from hf_mrc.errors import InputError, OnNote
from hf_mrc.files.streams import as_text, parsing

_SHOWN = ("From", "To", "Cc", "Date", "Subject")
_PADDED_BREAK = re.compile(rb"=[ \t]++(?=\r?\n)")  # Of quoted-printable. Python would stop decoding there.
_FLOWED_BREAK = re.compile(r"(?<!^--) \n(?![>\n]) ?", re.MULTILINE)
# Mail programs write the larger character set under the name of the smaller.
_MEANT = {"us-ascii": "utf-8", "iso-8859-1": "cp1252", "gb2312": "gb18030", "ks_c_5601-1987": "cp949"}


def read_email(stream: IO[bytes], path: Path, encoding: str | None, on_note: OnNote | None) -> Document:
    """`encoding` is for a body that declares none."""
    attached: list[str] = []

    def whole(message: EmailMessage) -> Iterator[Block]:
        for name in () if "Snapshot-Content-Location" in message else _SHOWN:  # A browser's are not the page's.
            if message[name]:
                yield Block(f"{name}: {message[name]}", level=int(name == "Subject"), tight=True)
        yield from content(message)

    def content(part: Any) -> Iterator[Block]:
        kind = part.get_content_type()
        if kind == "message/rfc822":
            yield Block(f"Attached: {part.get_filename() or 'a message'}")
            yield from whole(part.get_content())
        elif kind == "multipart/alternative" and part.is_multipart():
            forms = list(part.iter_parts())
            rich = [one for one in forms if any(each.get_content_type() == "text/html" for each in one.walk())]
            for form in rich[-1:] or forms[:1]:
                yield from content(form)
        elif part.get_content_maintype() == "multipart" and part.is_multipart():
            # After the first come a page's pictures, or a signature.
            for one in list(part.iter_parts())[: 1 if kind in ("multipart/related", "multipart/signed") else None]:
                yield from content(one)
        elif kind in ("text/plain", "text/html") and not part.is_attachment():
            text = _text(part, path, encoding, on_note)
            yield from html_blocks(text) if kind == "text/html" else [Block(text)]
        else:
            attached.append(part.get_filename() or kind)

    with parsing(path, "an email"):
        source = stream.read().removeprefix(b"\xef\xbb\xbf").lstrip()
        source = _PADDED_BREAK.sub(b"=", source)
        message = email.message_from_bytes(source, policy=email.policy.default)
        if source and not message.keys():
            raise InputError(f"{path} does not start with an email's headers. If it is plain text, name it .txt.")
        if message.get_content_subtype() in ("encrypted", "pkcs7-mime", "x-pkcs7-mime"):
            raise InputError(f"{path} is an encrypted email. Save it decrypted.")
        blocks = list(whole(message))
    document = assembled(blocks, path)
    if attached:
        document.unread = f"what is attached ({', '.join(attached)})"
    return document


def _text(part: Any, path: Path, encoding: str | None, on_note: OnNote | None) -> str:
    payload, charset = io.BytesIO(part.get_payload(decode=True)), part.get_content_charset()
    text = as_text(payload, path, _MEANT.get(charset, charset) or encoding, on_note).read().replace("\r\n", "\n")
    if part.get_param("format", "").lower() == "flowed":
        return _FLOWED_BREAK.sub("" if part.get_param("delsp", "").lower() == "yes" else " ", text)
    return text
