"""Markdown stays as it was typed, so that an answer's offsets are the file's."""

import re

from markdown_it import MarkdownIt

from hf_mrc.documents.document import Document

_LINE = re.compile(r"[^\r\n]*+(?:\r\n?|\n|\Z)")
_FRONT_MATTER = re.compile(r"\A---\r?\n\w+:.*?\n---\r?\n", re.DOTALL)
_BLOCKS = MarkdownIt("commonmark").disable("inline")


def read_markdown(source: str) -> Document:
    lines, document = list(_LINE.finditer(source)), Document(source)
    for token in _BLOCKS.parse(_FRONT_MATTER.sub(lambda found: "\n" * found[0].count("\n"), source)):
        if token.type == "heading_open" and token.map:
            line = lines[token.map[0]]
            start, end = line.end() - len(line[0].lstrip()), line.start() + len(line[0].rstrip())
            document.headings.append((start, end, int(token.tag[1])))
    return document
