"""An OpenDocument text, presentation or workbook, as LibreOffice saves them, with its tracked changes accepted."""

import re
from collections.abc import Iterator
from typing import IO

from hf_mrc.documents.document import Block, Document, assembled, check_length, joined, with_notes
from hf_mrc.documents.formats.common.colours import PAPER, blends_in, colour
from hf_mrc.documents.formats.common.grid import Cell, table_blocks
from hf_mrc.documents.formats.common.numbering import LEVELS, Level, Numbers, whole_number
from hf_mrc.documents.formats.common.runs import LOWERED, RAISED, Runs
from hf_mrc.documents.formats.common.sheet_layout import SheetCells, sheet_document
from hf_mrc.documents.formats.common.symbols import BOXES, in_font
from hf_mrc.documents.formats.office.package import Element, Package, attribute, children, find, nearest, tag
from hf_mrc.documents.formats.origin import Origin
from hf_mrc.files.streams import parsing
from hf_mrc.files.tables.cells import SHEET_COLUMNS

_UNSEEN = (
    *("annotation", "tracked-changes", "forms", "title", "desc", "ruby-text", "number", "hidden-text", "script"),
    *("binary-data", "covered-table-cell", "page-number"),
)
_MARKS = {"tab": "\t", "line-break": "\n", "s": " "}
_SPACE = re.compile(r"[ \t\r\n]+")
_TICKED = "vnd.oasis.opendocument.field.FORMCHECKBOX"
Look = dict[str, str]  # A style's properties.


def read_opendocument(stream: IO[bytes], origin: Origin) -> Document:
    with parsing(origin.path, "an OpenDocument file"):
        package = Package(stream, origin)
        if package.entry("META-INF/manifest.xml") and b"encryption-data" in package.data("META-INF/manifest.xml"):
            raise ValueError("it is locked with a password. Save it without one.")
        return _OpenDocument(package).read()


def _count(element: Element, name: str) -> int:
    return whole_number(attribute(element, name), 1)


class _OpenDocument:
    def __init__(self, package: Package) -> None:
        self._package, self._path = package, package.origin.path
        self._content = package.tree("content.xml")
        self._common = package.tree("styles.xml") if package.entry("styles.xml") else None
        self._looks: dict[str | None, Look] = {}
        self._levels: dict[str | None, dict[int, Level]] = {}
        self._numbers, self._notes = Numbers(), list[Block]()
        self._last_list: dict[str | None, object] = {}  # By a list's style or id: what its items are counted under.
        self._controls = {attribute(one, "id"): one for form in self._content.iter("{*}form") for one in form}
        self._use_styles(self._content)

    def _use_styles(self, part: Element | None) -> None:
        """Each part has automatic styles of its own, under the same names."""
        holders = find(self._common, "styles"), find(part, "automatic-styles")
        self._styles = {(name, attribute(one, "name")): one for holder in holders for name, one in children(holder)}
        self._looks = {}

    def _look(self, element: Element) -> Look:
        if (name := attribute(element, "style-name")) not in self._looks:
            chain, base = list[Element](), name
            while (style := self._styles.get(("style", base))) is not None and len(chain) < 20:
                chain.append(style)
                base = attribute(style, "parent-style-name")
            settings = (item for style in reversed(chain) for part in (style, *style) for item in part.items())
            self._looks[name] = {key.rpartition("}")[2]: value for key, value in settings if value != "transparent"}
        return self._looks[name]

    def read(self) -> Document:
        kind, body = next(children(find(self._content, "body")))
        if kind == "spreadsheet":
            document = joined(self._sheets(body), self._path)
        elif kind == "text":
            blocks = list(with_notes(self._blocks(body, self._paper()), self._notes))
            used = {look.get("master-page-name") for look in self._looks.values()} - {None, ""}
            first = next((element for _, element in nearest(body, "p", "h", "table", unseen=_UNSEEN)), None)
            used |= {"Standard"} if first is None or not self._look(first).get("master-page-name") else set()
            self._use_styles(self._common)
            document = assembled([*self._margin("header", used), *blocks, *self._margin("footer", used)], self._path)
        else:
            pages = enumerate(body.iterchildren("{*}page"), start=1)
            shown = ((number, page) for number, page in pages if self._look(page).get("visibility") != "hidden")
            document = joined(
                ((f"slide {at}", assembled(self._blocks(page), self._path)) for at, page in shown), self._path
            )
        document.unread = "; ".join(filter(None, (document.unread, *self._package.unread)))
        return document

    def _paper(self) -> Look:
        """Its colour, unless something larger than a cell has one of its own, or lies behind the text."""
        larger = ("page-layout", "drawing-page", "section", "table", "table-row")
        for part in (self._content, self._common):
            for one in () if part is None else part.iter(*(f"{{*}}{name}-properties" for name in (*larger, "graphic"))):
                is_filled = attribute(one, "background-color") not in (None, "transparent", "#ffffff") or attribute(
                    one, "fill"
                ) not in (None, "none")
                if attribute(one, "run-through") == "background" if tag(one).startswith("graphic") else is_filled:
                    return {}
        return {"paper": PAPER}

    def _margin(self, kind: str, used: set[str | None]) -> list[Block]:
        pages = [page for _, page in children(find(self._common, "master-styles"))]
        used = used | {attribute(page, "next-style-name") for page in pages if attribute(page, "name") in used}
        parts = (
            one
            for page in pages
            if attribute(page, "name") in used
            for name, one in children(page)
            if name.startswith(kind)
        )
        return list(
            {
                block.text: block
                for one in parts
                if attribute(one, "display") != "false"
                for block in self._blocks(one)
            }.values()
        )

    def _blocks(self, parent: Element | None, look: Look | None = None) -> Iterator[Block]:
        for name, element in children(parent):
            if name in ("p", "h"):
                yield from self._paragraph(element, look or {})
            elif name == "list":
                yield from self._list(element, None, None, 0, look or {})
            elif name == "table":
                rows = (row for _, row in nearest(element, "table-row"))
                yield from table_blocks(
                    [self._cell(cell, look or {}) for cell in row.iterchildren("{*}table-cell")] for row in rows
                )
            elif name == "image" and parent is not None and element is parent[0]:  # A later one only repeats an object.
                target = attribute(element, "href") or ""
                if self._package.entry(target) and self._package.is_new(target):
                    yield from self._package.picture_blocks(target)
                yield from self._blocks(element)
            elif name in ("object", "object-ole"):
                yield from self._object(element)
            elif name not in _UNSEEN and attribute(element, "display") != "none":
                for block in self._blocks(element, look):
                    yield Block(block.text, 1) if attribute(element, "class") == "title" else block

    def _object(self, link: Element) -> Iterator[Block]:
        """A chart or a sheet has a table of its own."""
        name = (attribute(link, "href") or "").removeprefix("./").rstrip("/") + "/content.xml"
        body = (
            find(self._package.tree(name), "body") if self._package.entry(name) and self._package.is_new(name) else None
        )
        if body is None:
            self._package.unread["its embedded objects"] = None
        yield from self._blocks(body)

    def _cell(self, cell: Element, look: Look) -> Cell:
        spans = _count(cell, "number-columns-spanned"), _count(cell, "number-rows-spanned")
        return Cell(list(self._blocks(cell, look | self._look(cell))), *spans)

    def _label(self, style: tuple[str, str | None], name: object, depth: int, start: str | None) -> str:
        if style[1] not in self._levels:
            levels = self._levels[style[1]] = {}
            for _, level in children(self._styles.get(style)):
                at, kind = min(_count(level, "level"), LEVELS - 1), attribute(level, "num-format")
                numbers = ".".join(
                    f"%{above}" for above in range(max(at - _count(level, "display-levels"), 0) + 1, at + 1)
                )
                pattern = (attribute(level, "num-prefix") or "") + numbers + (attribute(level, "num-suffix") or "")
                levels.setdefault(at - 1, Level(pattern if kind else "", kind or "1", _count(level, "start-value")))
        return self._numbers.label(name, self._levels[style[1]], depth, whole_number(start, 1) if start else None)

    def _list(self, element: Element, style: str | None, name: object, depth: int, look: Look) -> Iterator[Block]:
        style = attribute(element, "style-name") or style
        if name is None:
            earlier = attribute(element, "continue-list") or (
                attribute(element, "continue-numbering") == "true" and style
            )
            name = self._last_list[style] = self._last_list.get(earlier or "", object())
            self._last_list[attribute(element, "id")] = name
        for kind, item in children(element):
            for at, (part, child) in enumerate(children(item)):
                if part == "list":
                    yield from self._list(child, style, name, depth + 1, look)
                elif part in ("p", "h"):
                    is_counted = kind == "list-item" and at == (tag(item[0]) == "soft-page-break")
                    label = (
                        self._label(("list-style", style), name, depth, attribute(item, "start-value"))
                        if is_counted
                        else ""
                    )
                    yield from self._paragraph(child, look, label)

    def _paragraph(self, paragraph: Element, look: Look, label: str | None = None) -> Iterator[Block]:
        """`label` is None outside a list."""
        runs, beside, look = Runs(), list[Block](), look | self._look(paragraph)
        level = _count(paragraph, "outline-level") if tag(paragraph) == "h" else 0
        if (
            level
            and label is None
            and look.get("list-style-name") != ""
            and attribute(paragraph, "is-list-header") != "true"
        ):
            label = self._label(("outline-style", "Outline"), "Outline", level - 1, attribute(paragraph, "start-value"))
        self._add(paragraph, look, runs, beside)
        if (text := runs.take()).strip():
            yield Block((label or "") + text, level, label is not None and not level)
        yield from beside

    def _add(self, element: Element, look: Look, runs: Runs, beside: list[Block]) -> None:
        is_hidden = look.get("display") == "none" or look.get("text-line-through-style", "none") != "none"
        if "paper" in look and look.get("use-window-font-color") != "true" and look.get("text-outline") != "true":
            is_hidden |= blends_in(colour(look.get("color")), colour(look.get("background-color", look["paper"])))
        height = look.get("text-position", "0")
        shift = LOWERED if height.startswith(("sub", "-")) else 0 if height.startswith("0") else RAISED

        def add(text: str | None) -> None:
            runs.add(in_font(_SPACE.sub(" ", text or ""), look.get("font-name", "").rstrip("1")), shift, is_hidden)

        add(element.text)
        for child in element:
            if (name := tag(child)) in _MARKS:
                runs.add(_MARKS[name], shift, is_hidden)
            elif name == "note":
                self._notes += () if is_hidden else list(self._blocks(find(child, "note-body")))
            elif name in ("control", "fieldmark"):
                add(_form_value(self._controls.get(attribute(child, "control")) if name == "control" else child))
            elif name and ":drawing:" in child.tag and name != "a" or name == "frame":
                beside += () if is_hidden else self._blocks(child)
            elif name and name not in _UNSEEN:
                self._add(child, look | self._look(child), runs, beside)
            add(child.tail)

    def _sheets(self, body: Element) -> Iterator[tuple[str, Document]]:
        for table in body.iterchildren("{*}table"):
            sheet = SheetCells(attribute(table, "name") or "", self._look(table).get("display") == "false")
            column = number = size = 0
            for _, described in nearest(table, "table-column", unseen=("table-row", "shapes")):
                start, column = column, min(column + _count(described, "number-columns-repeated"), SHEET_COLUMNS)
                sheet.hidden_columns.update(
                    range(start, column) if attribute(described, "visibility") == "collapse" else ()
                )
            for _, row in nearest(table, "table-row", unseen=("shapes",)):
                texts, column = dict[int, str](), 0
                for name, element in children(row):
                    start, column = column, min(column + _count(element, "number-columns-repeated"), SHEET_COLUMNS)
                    if name == "table-cell" and len(element):
                        cell = self._cell(element, {})
                        texts |= dict.fromkeys(range(start, column), " ".join(block.text for block in cell.blocks))
                        if cell.rows > 1:
                            sheet.merged.append((number, number + cell.rows, start))
                first, number = number, number + _count(row, "number-rows-repeated")
                if texts:
                    check_length(
                        size := size + (number - first) * sum(len(text) + 1 for text in texts.values()), self._path
                    )
                    sheet.rows |= dict.fromkeys(range(first, number), texts)
                    sheet.hidden_rows.update(
                        range(first, number) if attribute(row, "visibility") in ("collapse", "filter") else ()
                    )
            yield sheet_document(sheet, self._path)


def _form_value(control: Element | None) -> str:
    settings = {attribute(one, "name"): attribute(one, "value") or "" for _, one in children(control)}
    if control is None or (tag(control) == "fieldmark" and attribute(control, "type") == _TICKED):
        return "" if control is None else BOXES[settings.get("Checkbox_Checked") == "true"]
    if tag(control) == "fieldmark":  # A drop-down list from Word.
        entries = [attribute(one, "value") or "" for one in control if attribute(one, "name") == "Dropdown_ListEntry"]
        return "".join(entries[whole_number(settings.get("Dropdown_Selected"), 0) :][:1])
    if tag(control) in ("checkbox", "radio"):
        is_ticked = attribute(control, "current-state") == "checked" or attribute(control, "current-selected") == "true"
        return f"{BOXES[is_ticked]} {attribute(control, 'label') or ''}"
    chosen = (attribute(one, "label") or "" for one in control if attribute(one, "current-selected") == "true")
    return "" if tag(control) in ("password", "hidden") else attribute(control, "current-value") or ", ".join(chosen)
