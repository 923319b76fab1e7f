"""A Word document, with its tracked changes accepted."""

import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml import parse_xml
from docx.oxml.ns import qn
from docx.package import Package

from hf_mrc.documents.document import Block, Document, assembled, table_row
from hf_mrc.documents.formats.numbering import WordNumbers
from hf_mrc.files import limits
from hf_mrc.files.streams import packed_size, parsing

_PARAGRAPH, _TABLE, _ROW, _CELL, _RUN, _TEXT_BOX = map(qn, ("w:p", "w:tbl", "w:tr", "w:tc", "w:r", "w:txbxContent"))
# Word writes each text box twice, the second time for older programs.
_UNSEEN = (qn("w:del"), qn("w:moveFrom"), "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback")
_HEADING = re.compile(r"heading ([1-9])|title", re.IGNORECASE)  # Word stores these names in English.


def read_docx(stream: IO[bytes], path: Path) -> Document:
    with parsing(path, "a Word document"):
        _check_size(stream, path)
        main: Any = Package.open(stream).main_document_part
        # A template, or a document with macros, is a part that python-docx leaves as bytes.
        body = main.element if hasattr(main, "element") else parse_xml(main.blob)
        sheets = _related(main, RELATIONSHIP_TYPE.STYLES)
        numbers = WordNumbers(_related(main, RELATIONSHIP_TYPE.NUMBERING), sheets)
        levels = {
            style.styleId: int(found[1] or 1)
            for styles in sheets
            for style in styles.style_lst
            if (found := _HEADING.fullmatch(style.name_val or ""))
        }

        def around(*kinds: str) -> list[Block]:
            """Each once, though every section may repeat it."""
            parts = (part for kind in kinds for part in _related(main, kind))
            return list(
                {block.text: block for part in parts for block in _blocks(part, {}, WordNumbers([], []))}.values()
            )

        notes = around(RELATIONSHIP_TYPE.FOOTNOTES, RELATIONSHIP_TYPE.ENDNOTES, RELATIONSHIP_TYPE.FOOTER)
        return assembled([*around(RELATIONSHIP_TYPE.HEADER), *_blocks(body, levels, numbers), *notes], path)


def _check_size(stream: IO[bytes], path: Path) -> None:
    """python-docx holds every part in memory, and an element takes far more there than in the file."""
    packed, elements = packed_size(path), 0
    with zipfile.ZipFile(stream) as archive:
        limits.check_unpacked(sum(entry.file_size for entry in archive.infolist()), packed, path)
        for name in (name for name in archive.namelist() if name.endswith(".xml")):
            with archive.open(name) as part:
                while chunk := part.read(2**20):
                    elements += chunk.count(b"<") - chunk.count(b"</")
                    limits.check_proportion(elements, "XML elements", packed, path)


def _related(main: Any, kind: str) -> list[Any]:
    return [parse_xml(link.target_part.blob) for link in main.rels.values() if link.reltype == kind]


def _nearest(element: Any, *tags: str) -> Iterator[Any]:
    """Such elements below this one, through wrappers like links, insertions and a form's controls."""
    for child in element:
        if child.tag in tags:
            yield child
        elif child.tag not in _UNSEEN:
            yield from _nearest(child, *tags)


def _blocks(parent: Any, levels: dict[str, int], numbers: WordNumbers) -> Iterator[Block]:
    for element in _nearest(parent, _PARAGRAPH, _TABLE):
        if element.tag == _TABLE:
            for row in _nearest(element, _ROW):
                yield from table_row([list(_blocks(cell, levels, numbers)) for cell in _nearest(row, _CELL)])
            continue
        runs = [run for run in _nearest(element, _RUN) if run.rPr is None or not _is_on(run.rPr.vanish)]
        listed = element.pPr is not None and (element.pPr.numPr is not None or "List" in (element.style or ""))
        is_deleted = not runs and element.xpath("w:pPr/w:rPr/w:del | w:pPr/w:rPr/w:moveFrom")
        label = "" if is_deleted else numbers.label(element)
        if (text := "".join(run.text for run in runs)).strip():
            yield Block(label + text, level := levels.get(element.style, 0), listed and not level)
        for box in (box for run in runs for box in _nearest(run, _TEXT_BOX)):
            yield from _blocks(box, levels, numbers)


def _is_on(switch: Any) -> bool:
    return switch is not None and switch.val
