"""Three folders of office documents with questions in other words than theirs, all model-written and model-labelled.

Settings are chosen on the two for tuning, and figures come from reported.txt. `=== NAME` starts a file, whose text is
Markdown with a paragraph on each line. `? QUESTION => ANSWER | ANSWER` follows, with no answer if no file has one.
At the end, `! QUESTION => WORDS` wants a sentence or steps of any file, which must hold the words.
"""

import re
import textwrap
from email import message_from_string, policy
from html import escape
from itertools import groupby
from pathlib import Path
from typing import Any

import docx
from markdown_it import MarkdownIt
from reportlab.lib.styles import getSampleStyleSheet
from reportlab.platypus import Paragraph, SimpleDocTemplate, Table

Part = tuple[str, Any]  # "#" or "##" with a heading, "" with a paragraph, or "|" with rows of cells.


def write_office(part: str, folder: Path) -> list[dict[str, Any]]:
    """Writes the files of a part such as "reported", and returns the questions, each with its `file` and `answers`."""
    questions = []
    for entry in re.split(r"(?m)^=== ", _source(part))[1:]:
        name, *lines = entry.strip().split("\n")
        write_file(folder / name, "\n".join(line for line in lines if not line.startswith(("? ", "! "))))
        for question, _, answers in (line[2:].partition(" =>") for line in lines if line.startswith("? ")):
            texts = [text.strip() for text in answers.split("|") if text]
            questions.append({"question": question, "file": str(folder / name), "answers": texts})
    return questions


def sentence_questions(part: str) -> dict[str, str]:
    """Each with words that its answer must hold, which are empty if no file has one."""
    return dict(re.findall(r"(?m)^! (.*) => ?(.*)$", _source(part)))


def _source(part: str) -> str:
    return Path(__file__).with_name(f"{part}.txt").read_text(encoding="utf-8")


def write_file(path: Path, source: str) -> None:
    """In the format that the name's ending says."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix in _BINARY:
        _BINARY[path.suffix](path, source)
        return
    text = re.sub(r"(?m)^([^|\n].*|\|.*(?=\n[^|]))\n", r"\1\n\n", source)
    if path.suffix == ".html":
        body = MarkdownIt().enable("table").render(text)
        text = f"<!doctype html><style>p {{ margin: 1em }}</style><nav><a href='/'>Home</a></nav><main>{body}</main>"
    path.write_text(text, encoding="utf-8")


def _parts(source: str) -> list[Part]:
    parts: list[Part] = []
    for is_table, lines in groupby(source.split("\n"), lambda line: line.startswith("|")):
        if is_table:
            parts.append(("|", [line.strip("| ").split(" | ") for line in lines if not line.startswith("|-")]))
        else:
            parts += [tuple(line.split(" ", 1)) if line.startswith("#") else ("", line) for line in lines]
    return parts


def _write_pdf(path: Path, source: str) -> None:
    sheet = getSampleStyleSheet()
    styles = {"#": sheet["Title"], "##": sheet["Heading2"], "": sheet["BodyText"]}
    story = [Table(one) if kind == "|" else Paragraph(escape(one), styles[kind]) for kind, one in _parts(source)]
    SimpleDocTemplate(str(path), pagesize=(420, 595), leftMargin=40, rightMargin=40).build(story)  # A5


def _write_docx(path: Path, source: str) -> None:
    document = docx.Document()
    for kind, content in _parts(source):
        if kind == "|":
            for row, texts in zip(document.add_table(len(content), len(content[0])).rows, content, strict=True):
                for cell, text in zip(row.cells, texts, strict=True):
                    cell.text = text
        else:
            document.add_paragraph(content, f"Heading {len(kind)}" if kind else None)
    document.save(str(path))


def _write_email(path: Path, source: str) -> None:
    headers, _, body = source.partition("\n\n")
    message = message_from_string(headers, policy=policy.SMTP)
    message.set_content("\n\n".join(textwrap.fill(line, 72) for line in body.split("\n")), cte="quoted-printable")
    path.write_bytes(message.as_bytes())


_BINARY = {".pdf": _write_pdf, ".docx": _write_docx, ".eml": _write_email}
