"""An email: who wrote to whom, when and about what, and then its body."""

import email
import email.policy
from pathlib import Path
from typing import IO

from hf_mrc.data.files import parsing
from hf_mrc.documents.document import Block, Document, assembled
from hf_mrc.documents.formats.markup import html_blocks
from hf_mrc.errors import InputError

_SHOWN = ("From", "To", "Cc", "Date")


def read_email(stream: IO[bytes], path: Path) -> Document:
    with parsing(path, "an email"):
        message = email.message_from_bytes(stream.read().removeprefix(b"\xef\xbb\xbf"), policy=email.policy.default)
        if message.get_content_subtype() in ("encrypted", "pkcs7-mime", "x-pkcs7-mime"):
            raise InputError(f"{path} is an encrypted email. Save it decrypted.")
        blocks = [Block(f"{name}: {message[name]}", tight=True) for name in _SHOWN if message[name]]
        if message["Subject"]:
            blocks.append(Block(f"Subject: {message['Subject']}", level=1, tight=True))
        if body := message.get_body(("html", "plain")):
            text = body.get_content().replace("\r\n", "\n")
            blocks += html_blocks(text) if body.get_content_subtype() == "html" else [Block(text)]
        attached = [part.get_filename() or part.get_content_type() for part in message.iter_attachments()]
    document = assembled(blocks, path)
    if attached:
        document.unread = f"what is attached ({', '.join(attached)})"
    return document
