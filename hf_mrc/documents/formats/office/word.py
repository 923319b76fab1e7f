"""A Word document, with its tracked changes accepted.

python-docx passes over tracked insertions, content controls and list numbers, and reads hidden text.
"""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import IO

from hf_mrc.documents.document import Block, Document, assembled, with_notes
from hf_mrc.documents.formats.common.colours import PAPER
from hf_mrc.documents.formats.common.grid import Cell, table_blocks
from hf_mrc.documents.formats.common.numbering import whole_number
from hf_mrc.documents.formats.common.runs import Runs
from hf_mrc.documents.formats.common.symbols import BOXES, in_font
from hf_mrc.documents.formats.office.drawing import graphic_blocks
from hf_mrc.documents.formats.office.equations import equation_text
from hf_mrc.documents.formats.office.package import Element, Package, attribute, children, find, nearest, tag
from hf_mrc.documents.formats.office.word_styles import WordStyles, is_on, shaded
from hf_mrc.documents.formats.origin import Origin
from hf_mrc.files.streams import parsing

_UNSEEN = ("del", "moveFrom", "pPr", "rPr", "sdtPr")
_BACKDROP = re.compile(rb"""behindDoc=["'](?:1|true)|z-index:-|:background (?![^>]*["']FFFFFF)""")
_MARKS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}


def read_docx(stream: IO[bytes], origin: Origin) -> Document:
    with parsing(origin.path, "a Word document"):
        package = Package(stream, origin)
        document = assembled(_Word(package).blocks(), origin.path)
        if not document.text:  # A photo that was pasted in may not look like print.
            pictures = sorted(set(package.linked(package.main(), "image")) - package.pictures_read)
            document = assembled((one for name in pictures for one in package.inner_blocks(name)), origin.path)
    document.unread = "; ".join(filter(None, (document.unread, *package.unread)))
    return document


class _Word:
    def __init__(self, package: Package) -> None:
        self._package = package
        self._main = self._part = package.main()
        self._styles = WordStyles(self._trees("styles"), self._trees("numbering"))
        self._notes: dict[tuple[str, str | None], tuple[str, Element]] = {}  # Each with its part.
        self._cited: list[Block] = []  # The text of those that the last blocks refer to.

    def _trees(self, kind: str) -> list[Element]:
        return [self._package.tree(name) for name in self._package.linked(self._main, kind)]

    def blocks(self) -> list[Block]:
        tree = self._package.tree(self._main)
        for kind in ("footnote", "endnote"):
            for part in self._package.linked(self._main, f"{kind}s"):
                notes = children(self._package.tree(part))
                self._notes |= {(f"{kind}Reference", attribute(note, "id")): (part, note) for _, note in notes}
        body = list(with_notes(self._blocks(find(tree, "body"), self._paper()), self._cited))
        return [*self._margin(tree, "header"), *body, *self._margin(tree, "footer")]

    def _paper(self) -> str | None:
        """Its colour, unless the page has one of its own, or a shape or a picture behind its text."""
        parts = [
            self._main,
            *(name for kind in ("header", "footer") for name in self._package.linked(self._main, kind)),
        ]
        return None if any(_BACKDROP.search(self._package.data(name)) for name in parts) else PAPER

    def _cite(self, key: tuple[str, str | None]) -> None:
        """Reads a note, once. Its links are those of its own part."""
        if key in self._notes:
            outer, (self._part, note) = self._part, self._notes.pop(key)
            self._cited += list(self._blocks(note))
            self._part = outer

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

    def _blocks(self, parent: Element | None, behind: str | None = None) -> Iterator[Block]:
        for name, element in nearest(parent, "p", "tbl", "altChunk", unseen=_UNSEEN):
            if name == "tbl":
                rows = (row for _, row in nearest(element, "tr", unseen=_UNSEEN) if find(row, "trPr", "del") is None)
                fill = self._styles.behind(element, "tblPr", attribute(find(element, "tblPr", "tblStyle")), behind)
                yield from table_blocks(list(self._cells(row, fill)) for row in rows)
            elif name == "p":
                yield from self._paragraph(element, behind)
            else:
                yield from graphic_blocks(self._package, self._part, name, element)

    def _cells(self, row: Element, behind: str | None) -> Iterator[Cell]:
        behind = shaded(find(row, "tblPrEx", "shd"), behind)
        if skipped := whole_number(attribute(find(row, "trPr", "gridBefore")), 0):
            yield Cell([], skipped)
        for _, cell in nearest(row, "tc", unseen=_UNSEEN):
            merge, columns = find(cell, "tcPr", "vMerge"), whole_number(attribute(find(cell, "tcPr", "gridSpan")), 1)
            blocks = list(self._blocks(cell, shaded(find(cell, "tcPr", "shd"), behind)))
            yield Cell(blocks, columns, is_covered=merge is not None and attribute(merge) != "restart")

    def _paragraph(self, paragraph: Element, behind: str | None) -> Iterator[Block]:
        style, runs = attribute(find(paragraph, "pPr", "pStyle")), Runs()
        beside: list[Block] = []
        fields: list[bool] = []  # For each that is open, whether its result has yet to come.
        look = partial(
            self._styles.look, paragraph_style=style, behind=self._styles.behind(paragraph, "pPr", style, behind)
        )
        self._add(paragraph, look, runs, fields, beside)
        text, mark = runs.take(), dict(children(find(paragraph, "pPr", "rPr")))
        is_gone = not text.strip() and ("del" in mark or "moveFrom" in mark or is_on(mark.get("vanish")))
        label = "" if is_gone else self._styles.label(paragraph, style)
        if text.strip():
            is_listed = find(paragraph, "pPr", "numPr") is not None or "List" in (style or "")
            yield Block(label + text, level := self._styles.level(style), is_listed and not level)
        yield from beside

    def _add(
        self,
        parent: Element | None,
        look: Callable[[Element], tuple[bool, int, str]],
        runs: Runs,
        fields: list[bool],
        beside: list[Block],
    ) -> None:
        for kind, run in nearest(parent, "r", "oMath", unseen=_UNSEEN):
            if kind == "oMath":
                runs.add(equation_text(run))
                continue
            is_hidden, shift, font = look(run)
            for name, part in children(run):
                text = _MARKS.get(name, "")
                if name == "fldChar":
                    step = attribute(part, "fldCharType")
                    text = "" if any(fields) else _form_value(find(part, "ffData"))
                    if step == "begin":
                        fields.append(True)
                    else:
                        fields[-1:] = [False] if step == "separate" else []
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
                    self._add(find(part, "rubyBase"), look, runs, fields, beside)
                elif name in ("footnoteReference", "endnoteReference"):
                    self._cite((name, attribute(part, "id")))
                elif name in ("drawing", "pict", "object"):
                    beside += self._drawn(part)
                else:
                    runs.add(text)

    def _drawn(self, drawing: Element) -> Iterator[Block]:
        if attribute(drawing.find("*/{*}docPr"), "hidden") in ("1", "true"):
            return
        pictures = () if tag(drawing) == "object" else ("blip", "imagedata")  # An object's picture only repeats it.
        for name, part in nearest(drawing, "txbxContent", "chart", "relIds", "OLEObject", "objectEmbed", *pictures):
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
