"""An email as it is shown, whichever format it was saved in."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import PurePosixPath

from hf_mrc.documents.document import Block, Document, assembled
from hf_mrc.documents.formats.origin import Origin

Part = tuple[str, Document]  # With the name of its place.

SHOWN = ("From", "To", "Cc", "Date", "Subject")
DEEPEST = 20  # Messages in messages.
CITED = re.compile(r"""cid:([^\s"'<>()\]\\}]+)""")  # A picture that the body shows.
_QUOTING = re.compile(r'"([^",]*)"(?= ?<)|(?:^|(?<=, ))<([^<>]*)>')  # Around a plain name, or an address alone.
_LARGEST_LOGO = 250_000  # Bytes. A photo has more.


def header_blocks(headers: Mapping[str, str]) -> list[Block]:
    lines = ((name, " ".join(value.split())) for name, value in headers.items())
    lines = ((name, _QUOTING.sub(r"\1\2", value) if name in SHOWN[:3] else value) for name, value in lines)
    return [Block(f"{name}: {value}", level=int(name == "Subject"), tight=True) for name, value in lines if value]


def is_decoration(data: bytes, is_picture: bool, is_inline: bool) -> bool:
    return is_picture and is_inline and len(data) <= _LARGEST_LOGO


def attached_file(data: bytes, name: str, origin: Origin) -> Iterator[Part]:
    name = _file_name(name)
    inner = origin.inner(data, name)
    yield from attached(name, inner, origin) if inner.text else [("", inner)]


def attached(name: str, inner: Document, origin: Origin) -> Iterable[Part]:
    """Its headings stand below its name, and that below the subject."""
    place = f"attachment {name}" if name else "attached message"
    headings = [(start, end, level + 2) for start, end, level in inner.headings]
    return (place, assembled([Block(f"Attached: {name or 'a message'}", 2)], origin.path)), (
        place,
        replace(inner, headings=headings),
    )


def _file_name(name: str) -> str:
    return PurePosixPath(re.sub(r"\s+", " ", name).replace("\\", "/")).name[-200:]
