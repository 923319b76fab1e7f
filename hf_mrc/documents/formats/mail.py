"""An email: who wrote to whom, when and about what, and then its body."""

import email
import email.policy
import io
import re
from pathlib import Path
from typing import IO, cast

from hf_mrc.data.files import as_text, parsing
from hf_mrc.documents.document import Block, Document, assembled
from hf_mrc.documents.formats.markup import html_blocks
from hf_mrc.errors import InputError

_SHOWN = ("From", "To", "Cc", "Date")
_PADDED_BREAK = re.compile(rb"=[ \t]++(?=\r?\n)")  # Of quoted-printable. Python would stop decoding there.


def read_email(stream: IO[bytes], path: Path, encoding: str | None) -> Document:
    """`encoding` is for a body that declares none."""
    with parsing(path, "an email"):
        source = stream.read().removeprefix(b"\xef\xbb\xbf").lstrip()
        source = _PADDED_BREAK.sub(b"=", source)
        message = email.message_from_bytes(source, policy=email.policy.default)
        if source and not message.keys():
            raise InputError(f"{path} does not start with an email's headers. If it is plain text, name it .txt.")
        if message.get_content_subtype() in ("encrypted", "pkcs7-mime", "x-pkcs7-mime"):
            raise InputError(f"{path} is an encrypted email. Save it decrypted.")
        blocks = [Block(f"{name}: {message[name]}", tight=True) for name in _SHOWN if message[name]]
        if message["Subject"]:
            blocks.append(Block(f"Subject: {message['Subject']}", level=1, tight=True))
        if body := message.get_body(("html", "plain")):
            payload = io.BytesIO(cast(bytes, body.get_payload(decode=True)))
            text = body.get_content() if body.get_content_charset() else as_text(payload, path, encoding).read()
            text = text.replace("\r\n", "\n")
            blocks += html_blocks(text) if body.get_content_subtype() == "html" else [Block(text)]
        mixed = (part for part in message.walk() if part.get_content_type() == "multipart/mixed")
        others = [part for whole in mixed for part in whole.iter_attachments()]
        if body is None and not message.is_multipart():
            others.append(message)
        attached = [part.get_filename() or part.get_content_type() for part in others if part is not body]
    document = assembled(blocks, path)
    if attached:
        document.unread = f"what is attached ({', '.join(attached)})"
    return document
