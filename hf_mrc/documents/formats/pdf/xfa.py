"""An XFA form, which keeps its labels and values as XML. Its page may say no more than "Please wait"."""

import ctypes
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import TypeAlias

import pypdfium2
from lxml import etree
from pypdfium2 import raw

from hf_mrc.documents.document import Block
from hf_mrc.documents.formats.common.symbols import EMPTY, TICKED
from hf_mrc.errors import InputError

MOST_PARTS = 200_000  # Labels and fields. Each row of data repeats those of its group.
Element: TypeAlias = etree._Element
_GROUPS = ("subform", "subformSet", "area", "exclGroup")
_NOT_SHOWN = ("button", "passwordEdit", "imageEdit", "signature")


@dataclass
class Form:
    blocks: list[Block] = field(default_factory=list)
    values: dict[str, str] = field(default_factory=dict)  # By the names that the page's fields have: "a[0].b[0]".


class _Data:
    """Hands out each of a group's values once, in their order."""

    def __init__(self, group: Element | None) -> None:
        self._left: dict[str, list[Element]] = defaultdict(list)
        for one in reversed(group if group is not None else []):
            self._left[etree.QName(one).localname].append(one)
        self._groups: dict[str, _Data] = {}

    def take(self, path: str) -> Element | None:
        name, _, rest = path.partition(".")
        name = name.partition("[")[0]
        if not rest:
            return self._left[name].pop() if self._left[name] else None
        if name not in self._groups:
            self._groups[name] = _Data(self._left[name][-1] if self._left[name] else None)
        return self._groups[name].take(rest)


def read_xfa(pdf: pypdfium2.PdfDocument, path: Path) -> Form:
    packets = []
    for index in range(raw.FPDF_GetXFAPacketCount(pdf)):
        raw.FPDF_GetXFAPacketContent(pdf, index, None, 0, size := ctypes.c_ulong())
        raw.FPDF_GetXFAPacketContent(pdf, index, packet := ctypes.create_string_buffer(size.value), size.value, size)
        packets.append(packet.raw)
    parser = etree.XMLParser(recover=True, resolve_entities=False, remove_comments=True, remove_pis=True)
    root, form = etree.fromstring(b"".join(packets).strip() or b"<none/>", parser), Form()
    if root is not None and (top := root.find(".//{*}template/{*}subform")) is not None:
        etree.strip_tags(root, etree.Entity)
        record = _Data(root.find(".//{*}datasets/{*}data/*"))
        form.blocks = list(islice(_blocks(top, record, record, f"{top.get('name')}[0]", form.values), MOST_PARTS + 1))
    if len(form.blocks) > MOST_PARTS:
        raise InputError(f"{path} is a form of more than the limit of {MOST_PARTS:,} parts. Print it to a new PDF.")
    return form


def _blocks(group: Element, data: _Data, record: _Data, name: str, values: dict[str, str]) -> Iterator[Block]:
    counts: dict[str, int] = defaultdict(int)
    for one in _in_page_order(group):
        kind, own = etree.QName(one).localname, one.get("name") or f"#{etree.QName(one).localname}"
        if one.get("presence", "visible") != "visible":
            continue
        if kind == "draw":
            yield Block(_text(one.find("{*}value")), tight=True)
            continue
        repeats = one.find("{*}occur") is not None and one.find("{*}occur").get("max", "1") != "1"
        bound = _bound(one, data, record)
        while True:
            path, counts[own] = f"{name}.{own}[{counts[own]}]", counts[own] + 1
            if kind == "field":
                values[path] = _text(bound)
                yield _field(one, values[path] if bound is not None else _text(one.find("{*}value")))
            elif kind == "exclGroup":
                values[path] = _text(bound)
                yield from (_field(option, values[path]) for option in one.iterfind("{*}field"))
            else:
                inner = _blocks(one, data if bound is None else _Data(bound), record, path, values)
                is_row = one.get("layout") == "row"
                yield from [Block("\t".join(cell.text for cell in inner), tight=True)] if is_row else inner
            if not repeats or (bound := _bound(one, data, record)) is None:
                break


def _in_page_order(group: Element) -> list[Element]:
    parts = list(group.iterchildren(*(f"{{*}}{kind}" for kind in (*_GROUPS, "field", "draw"))))
    if group.get("layout", "position") == "position":
        parts.sort(key=lambda one: (round(_points(one.get("y", "0")) / 8), _points(one.get("x", "0"))))
    return parts


def _points(length: str) -> float:
    try:
        return float(length.rstrip("cimnpt")) * {"mm": 72 / 25.4, "cm": 72 / 2.54, "pt": 1}.get(length[-2:], 72)
    except ValueError:
        return 0


def _bound(one: Element, data: _Data, record: _Data) -> Element | None:
    bind = one.find("{*}bind")
    if bind is not None and (path := bind.get("ref")):
        source = record if path.startswith("$record.") else data
        return source.take(path.removeprefix("$record.").removeprefix("$."))
    return None if bind is not None and bind.get("match") == "none" else data.take(one.get("name", ""))


def _field(one: Element, value: str) -> Block:
    label, lists = _text(one.find("{*}caption/{*}value")), [list(map(_text, each)) for each in one.iterfind("{*}items")]
    if any(one.find(f"{{*}}ui/{{*}}{kind}") is not None for kind in _NOT_SHOWN):
        return Block("")
    if one.find("{*}ui/{*}checkButton") is not None:
        return Block(f"{TICKED if [value] == (lists[0][:1] if lists else ['1']) else EMPTY} {label}", tight=True)
    if len(lists) == 2:  # What is shown, and what is saved for it.
        shown, saved = lists[::-1] if one.find("{*}items").get("save") == "1" else lists
        value = dict(zip(saved, shown, strict=False)).get(value, value)
    return Block("\t".join(filter(None, (label, value))), tight=True)


def _text(one: Element | None) -> str:
    if one is None or one.find("{*}image") is not None:
        return ""
    paragraphs = one.findall(".//{*}p") or [one]
    return " ".join(" ".join("".join(each.itertext()) for each in paragraphs).split())
