"""A Word document, with its tracked changes accepted."""

import posixpath
from collections.abc import Iterator
from typing import IO

from hf_mrc.documents.document import Block, Document, assembled, joined
from hf_mrc.documents.formats.common.grid import Cell, table_blocks
from hf_mrc.documents.formats.common.numbering import whole_number
from hf_mrc.documents.formats.common.runs import Runs
from hf_mrc.documents.formats.common.symbols import BOXES, in_font
from hf_mrc.documents.formats.office.drawing import graphic_blocks
from hf_mrc.documents.formats.office.equations import equation_text
from hf_mrc.documents.formats.office.package import Element, Package, attribute, children, find, nearest
from hf_mrc.documents.formats.office.word_styles import WordStyles, is_on
from hf_mrc.documents.formats.origin import Origin
from hf_mrc.files.streams import parsing

_UNSEEN = ("del", "moveFrom", "pPr", "rPr", "sdtPr")
_MARKS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}


def read_docx(stream: IO[bytes], origin: Origin) -> Document:
    with parsing(origin.path, "a Word document"):
        package = Package(stream, origin)
        document = assembled(_Word(package).blocks(), origin.path)
        if not document.text:  # A scan that was pasted in.
            pictures = package.linked(package.main(), "image")
            parts = (origin.inner(package.data(name), posixpath.basename(name)) for name in sorted(set(pictures)))
            document = joined((("", part) for part in parts), origin.path)
    document.unread = "; ".join(filter(None, (document.unread, *package.unread)))
    return document


class _Word:
    def __init__(self, package: Package) -> None:
        self._package = package
        self._main = self._part = package.main()
        self._styles = WordStyles(self._trees("styles"), self._trees("numbering"))
        self._cited: set[tuple[str, str | None]] = set()  # The notes that visible text refers to.

    def _trees(self, kind: str) -> list[Element]:
        return [self._package.tree(name) for name in self._package.linked(self._main, kind)]

    def blocks(self) -> list[Block]:
        tree = self._package.tree(self._main)
        body, notes = list(self._blocks(find(tree, "body"))), list[Block]()
        for kind in ("footnote", "endnote"):
            for part in self._package.linked(self._main, f"{kind}s"):
                self._part = part
                for _, note in children(self._package.tree(part)):
                    notes += self._blocks(note) if (f"{kind}Reference", attribute(note, "id")) in self._cited else ()
        return [*self._margin(tree, "header"), *body, *notes, *self._margin(tree, "footer")]

    def _margin(self, tree: Element, kind: str) -> list[Block]:
        """The headers or footers that are switched on. Each comes once, though every section may repeat it."""
        has_even = any(is_on(find(settings, "evenAndOddHeaders")) for settings in self._trees("settings"))
        keys: dict[str | None, str | None] = {}  # A section keeps those of the one before.
        blocks: dict[str, Block] = {}
        for _, section in nearest(tree, "sectPr", unseen=("r",)):
            keys |= {attribute(one, "type"): attribute(one, "id") for one in section.iterfind(f"{{*}}{kind}Reference")}
            for pages, is_used in (("first", is_on(find(section, "titlePg"))), ("default", True), ("even", has_even)):
                if is_used and (part := self._package.take(self._main, keys.get(pages))):
                    self._part = part
                    blocks |= {
                        one.text: Block(one.text, 0, one.tight) for one in self._blocks(self._package.tree(part))
                    }
        return list(blocks.values())

    def _blocks(self, parent: Element | None) -> Iterator[Block]:
        for name, element in nearest(parent, "p", "tbl", "altChunk", unseen=_UNSEEN):
            if name == "tbl":
                rows = (row for _, row in nearest(element, "tr", unseen=_UNSEEN) if find(row, "trPr", "del") is None)
                yield from table_blocks(list(self._cells(row)) for row in rows)
            elif name == "p":
                yield from self._paragraph(element)
            else:
                yield from graphic_blocks(self._package, self._part, name, element)

    def _cells(self, row: Element) -> Iterator[Cell]:
        if skipped := whole_number(attribute(find(row, "trPr", "gridBefore")), 0):
            yield Cell([], skipped)
        for _, cell in nearest(row, "tc", unseen=_UNSEEN):
            merge, columns = find(cell, "tcPr", "vMerge"), whole_number(attribute(find(cell, "tcPr", "gridSpan")), 1)
            yield Cell(
                list(self._blocks(cell)), columns, is_covered=merge is not None and attribute(merge) != "restart"
            )

    def _paragraph(self, paragraph: Element) -> Iterator[Block]:
        style, runs = attribute(find(paragraph, "pPr", "pStyle")), Runs()
        beside: list[Block] = []
        fields: list[bool] = []  # For each that is open, whether its result has yet to come.
        self._add(paragraph, style, runs, fields, beside)
        text, mark = runs.take(), dict(children(find(paragraph, "pPr", "rPr")))
        is_gone = not text.strip() and ("del" in mark or "moveFrom" in mark or is_on(mark.get("vanish")))
        label = "" if is_gone else self._styles.label(paragraph, style)
        if text.strip():
            is_listed = find(paragraph, "pPr", "numPr") is not None or "List" in (style or "")
            yield Block(label + text, level := self._styles.level(style), is_listed and not level)
        yield from beside

    def _add(
        self, parent: Element | None, style: str | None, runs: Runs, fields: list[bool], beside: list[Block]
    ) -> None:
        for kind, run in nearest(parent, "r", "oMath", unseen=_UNSEEN):
            if kind == "oMath":
                runs.add(equation_text(run))
                continue
            is_hidden, shift, font = self._styles.look(run, style)
            for name, part in children(run):
                text = _MARKS.get(name, "")
                if name == "fldChar":
                    step = attribute(part, "fldCharType")
                    text = "" if any(fields) else _form_value(find(part, "ffData"))
                    fields[:] = [*fields, True] if step == "begin" else fields[:-1] + [False] * (step == "separate")
                    runs.add(text, 0, is_hidden)
                elif is_hidden or any(fields):
                    runs.add("", is_hidden=True)
                elif name == "t":
                    runs.add(in_font(part.text or "", font), shift)
                elif name == "sym":
                    runs.add(
                        in_font(chr(int(attribute(part, "char") or "20", 16)), attribute(part, "font") or ""), shift
                    )
                elif name == "ruby":
                    self._add(find(part, "rubyBase"), style, runs, fields, beside)
                elif name in ("footnoteReference", "endnoteReference"):
                    self._cited.add((name, attribute(part, "id")))
                elif name in ("drawing", "pict", "object"):
                    beside += self._drawn(part)
                else:
                    runs.add(text)

    def _drawn(self, drawing: Element) -> Iterator[Block]:
        if attribute(drawing.find("*/{*}docPr"), "hidden") in ("1", "true"):
            return
        for name, part in nearest(drawing, "txbxContent", "chart", "relIds", "OLEObject", "objectEmbed"):
            yield from (
                self._blocks(part) if name == "txbxContent" else graphic_blocks(self._package, self._part, name, part)
            )


def _form_value(field: Element | None) -> str:
    """Of a check box or a drop-down list, which have no text of their own."""
    if (box := find(field, "checkBox")) is not None:
        state = find(box, "checked")
        return BOXES[is_on(find(box, "default") if state is None else state)]
    choices = find(field, "ddList")
    entries = [attribute(entry) or "" for name, entry in children(choices) if name == "listEntry"]
    chosen = whole_number(attribute(find(choices, "result")) or attribute(find(choices, "default")), 0)
    return "".join(entries[chosen : chosen + 1])
