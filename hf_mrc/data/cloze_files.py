"""Reads the text formats of the Children's Book Test, of People's Daily and its kin, and of CNN / Daily Mail."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from hf_mrc.data.schema import Row
from hf_mrc.errors import InputError
from hf_mrc.files import limits

_NUMBERED = re.compile(r"([0-9]{1,4})(?:[ \t](.*))?", re.DOTALL)
_CBT_START = re.compile(r"1 [^\r\n]*[\r\n]+2 ")
_BARRED_START = re.compile(r"1[ \t]*\|\|\|")
_QUERY_ID = re.compile(r"<(qid_\w+)>")
_CNN_START = re.compile(r"\w+://\S*\s*\n\s*\n")


def is_cbt(start: str) -> bool:
    return bool(_CBT_START.match(start))


def is_barred(start: str) -> bool:
    return bool(_BARRED_START.match(start))


def is_cnn(start: str) -> bool:
    return bool(_CNN_START.match(start))


def cbt_rows(lines: Iterable[str], name: str) -> Iterator[Row]:
    """Numbered sentences, the last of which is the query, then a tab, the answer, two tabs and the candidates."""
    for first, block in _blocks(lines, name):
        where = f"{name}, line {first}"
        numbered = [_NUMBERED.fullmatch(line) for line in block]
        if [match and int(match[1]) for match in numbered] != list(range(1, len(block) + 1)):
            yield InputError(f"{where}: the lines of a Children's Book Test question must be numbered from 1.")
            continue
        *sentences, last = (match[2] or "" for match in numbered if match)
        question, *fields = last.split("\t")
        if not question.strip():
            yield {"context": sentences, "question": ""}  # Reported as any empty question is.
            continue
        if not fields or not fields[-1].strip():
            yield InputError(f"{where}: the question's last line must end in a tab, the answer and the candidates.")
            continue
        candidates = fields[-1] if len(fields) > 1 else ""
        yield {"context": sentences, "question": question, "answer": fields[0] or None, "candidates": candidates}


def barred_rows(lines: Iterable[str], name: str) -> Iterator[Row]:
    """`n ||| sentence`, and last `n ||| query ||| answer`. A test set ends in `<qid_n> ||| query` instead."""
    for first, block in _blocks(lines, name):
        where = f"{name}, line {first}"
        *sentences, last = ([part.strip() for part in line.split("|||")] for line in block)
        query_id = _QUERY_ID.fullmatch(last[0])
        numbers = [line[0] for line in (sentences if query_id else [*sentences, last])]
        if numbers != [str(number + 1) for number in range(len(numbers))] or any(len(one) != 2 for one in sentences):
            yield InputError(f"{where}: a question's sentences must look like `n ||| sentence`, numbered from 1.")
        elif not any(last[1:2]):
            yield {"id": query_id and query_id[1], "context": "", "question": ""}
        elif not (len(last) == 3 and last[2]) and not (len(last) == 2 and query_id):
            yield InputError(f"{where}: the question's last line must look like `n ||| query ||| answer`.")
        else:
            row = {"context": [sentence for _, sentence in sentences], "question": last[1], "candidates": []}
            yield {**row, "id": query_id and query_id[1], "answer": last[2] if len(last) == 3 else None}


def _blocks(lines: Iterable[str], name: str) -> Iterator[tuple[int, list[str]]]:
    """Each question's first line number and its lines."""
    block: list[str] = []
    first = size = 0
    for number, raw in enumerate(lines, start=1):
        if not (line := raw.strip()):
            continue
        if block and line.startswith(("1 ", "1\t", "1|")):
            yield first, block
            block = []
        if not block:
            first, size = number, 0
        block.append(line)
        if (size := size + len(line)) > limits.RECORD_CHARACTERS:
            raise limits.record_too_long(f"{name}, line {first},")
    if block:
        yield first, block


def cnn_row(text: str, path: Path) -> Row:
    """Blocks between blank lines: a URL, the document, the query, the answer, and perhaps the entities' names."""
    blocks = re.split(r"\n\s*\n", text.replace("\r\n", "\n").strip())
    if len(blocks) < 4:
        return InputError(f"{path} must hold a URL, a document, a query and an answer, with blank lines between them.")
    url, document, query, answer = (block.strip() for block in blocks[:4])
    return {"id": path.stem, "title": url, "context": document, "question": query, "answer": answer, "candidates": []}
