"""Text whose file says how it is encoded, and may be wrong."""

import codecs
from contextlib import suppress

import webencodings

from hf_mrc.documents.formats.origin import Origin
from hf_mrc.files.encodings import guess_encoding

_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_LARGER = {"gbk": "gb18030", "iso2022_jp": "iso2022_jp_ext"}  # As in a browser.
_CODE_PAGES = {1200: "utf-16-le", 10000: "mac-roman", 20127: "ascii", 20866: "koi8-r", 21866: "koi8-u", 20932: "euc-jp"}
_CODE_PAGES |= {50220: "iso-2022-jp", 50221: "iso-2022-jp", 50222: "iso-2022-jp", 51932: "euc-jp", 51949: "euc-kr"}
_CODE_PAGES |= {54936: "gb18030", 65001: "utf-8"} | {28590 + part: f"iso-8859-{part}" for part in range(1, 16)}


def code_page(number: int | None) -> str | None:
    """The label for a number of Windows."""
    return _CODE_PAGES.get(number, f"cp{number}") if number else None


def decoded(data: bytes, label: str | None, origin: Origin) -> str:
    """Labels mean what they mean to a browser. A stray byte becomes U+FFFD.

    Programs save a page again as UTF-8 and leave its label, so what is plainly UTF-8 is read as that.
    """
    text = data.decode("utf-8-sig", "replace")
    stray = text.count("\ufffd")
    if len(text) - len(text.encode("ascii", "ignore")) - stray > 2 * stray and not data.startswith(_MARKS[1:]):
        return text
    name = None if data.startswith(_MARKS) else _codec(label or "")
    return data.decode(name or origin.encoding or guess_encoding([data], origin.path, origin.on_note), "replace")


def _codec(label: str) -> str | None:
    """None where the label tells nothing about bytes that are not UTF-8."""
    known = webencodings.lookup(label)
    name = known.codec_info.name if known and known.name not in ("replacement", "x-user-defined") else label
    with suppress(LookupError, ValueError):
        b"a".decode(name, "replace")
        return None if "ascii" in label.lower() or name == "utf-8" else _LARGER.get(name, name)
    return None
