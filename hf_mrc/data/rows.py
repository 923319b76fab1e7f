"""Checks a flat row, and gives it the shape of an example."""

import ast
import datetime
import json
import math
import re
from collections.abc import Mapping
from contextlib import suppress

from hf_mrc.checks import checked, checked_candidates
from hf_mrc.data import limits
from hf_mrc.data.columns import EXPECTED, describe_keys, find_columns
from hf_mrc.data.schema import UNCALCULATED, UNKNOWN_START, Answers, Example
from hf_mrc.errors import InputError
from hf_mrc.tokenization.splitting import BLANK

_NUMBER = re.compile(r"(?<![\w.,])-?[0-9]+(?:,[0-9]{3})*(?:\.[0-9]+)?%?")
_QUOTED = re.compile(r"""('(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")(\s+(?=['"]))?""")
_LONGEST_LITERAL = 100_000


def fields_of(row: object) -> dict[str, object]:
    """A row's values by the names of their fields."""
    if not isinstance(row, Mapping):
        return {}
    keys = tuple(row)
    fields = {field: row[keys[place]] for field, place in find_columns(keys).items()}
    return {field: _plain(value) for field, value in fields.items()}


def _plain(value: object) -> object:
    """Python's own values for those of NumPy and pandas."""
    if isinstance(value, Mapping):
        return {key: part.tolist() if hasattr(part, "tolist") else part for key, part in value.items()}
    value = value.tolist() if hasattr(value, "tolist") else value
    return None if isinstance(value, float) and math.isnan(value) else value


def id_of(fields: Mapping[str, object], index: int) -> str:
    """Rows without an id are numbered from 0."""
    return str(index) if fields.get("id") in (None, "") else _as_typed(fields["id"])


def to_example(row: object, index: int, source: str, labelled: bool = True) -> Example:
    """Unless `labelled`, the row's answers are neither read nor checked."""
    fields = fields_of(row)
    if "question" not in fields or "context" not in fields:
        found = f"the keys {describe_keys(row)}" if isinstance(row, Mapping) else f"a {type(row).__name__}"
        raise InputError(
            f"Item {index} of {source} must have {EXPECTED}, or SQuAD's paragraphs, MRQA's qas or "
            f"Label Studio's data, but found {found}."
        )
    name = id_of(fields, index)
    where = f" of {name} in {source}"
    context, question = fields["context"], fields["question"]
    if isinstance(question, str) and BLANK.search(question):  # A table's cell may hold a list of sentences.
        sentences = _literal(context, where)
        context = (
            sentences if isinstance(sentences, list) and all(isinstance(one, str) for one in sentences) else context
        )
    if isinstance(context, list) and all(isinstance(sentence, str) for sentence in context):
        context = "\n".join(context)
    if UNCALCULATED in (question, context):
        raise InputError(f"The row{where} has a formula without a saved value. Open and save the workbook.")
    question, context = checked(question, context, where)
    for field, text, limit in (
        ("context", context, limits.CONTEXT_CHARACTERS),
        ("question", question, limits.QUESTION_CHARACTERS),
    ):
        if len(text) > limit:
            raise InputError(f"The {field}{where} has {len(text):,} characters, and the limit is {limit:,}.")
    if len(context) > limits.WORD_CHARACTERS:
        limits.check_words(context, f"The context{where}")
    title = "" if fields.get("title") is None else _as_typed(fields["title"])
    answers = _answers(fields, context, where) if labelled else None
    example = Example(id=name, title=title, context=context, question=question, answers=answers)
    # Options beside a question without a blank belong to some other task.
    candidates = None if isinstance(fields.get("candidates"), Mapping) else fields.get("candidates")
    if BLANK.search(question) and (candidates is not None or "answer" in fields):
        example["candidates"] = _candidates(candidates, where)
    return example


def _as_typed(value: object) -> str:
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def _candidates(value: object, where: str) -> list[str]:
    value = _literal(value, where)
    if isinstance(value, str):
        value = [word.strip() for word in re.split(r"\|" if "|" in value else r"[,;]\s", value) if word.strip()]
    return checked_candidates(value, where) or []


def _literal(cell: object, where: str) -> object:
    """The list or dict that a cell holds as JSON or as pandas prints it, or else the cell."""
    if not isinstance(cell, str):
        return cell
    limits.check_values(cell, f"A cell{where}")
    if not re.match(r"""\s*(\[\s*[\]{"']|\{\s*["'])""", cell):
        return cell
    with suppress(ValueError, RecursionError):
        return json.loads(cell)
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        if len(cell) <= _LONGEST_LITERAL:
            return ast.literal_eval(_WithoutArrays().visit(ast.parse(_with_commas(cell.strip()), mode="eval")))
    return cell


def _with_commas(literal: str) -> str:
    """NumPy prints a list of texts without commas, and Python would join those into one."""
    return _QUOTED.sub(lambda match: match[1] + "," * bool(match[2]), literal)


class _WithoutArrays(ast.NodeTransformer):
    """Turns `array([0], dtype=int32)` into `[0]`."""

    def visit_Call(self, node: ast.Call) -> ast.expr:
        return node.args[0] if ast.unparse(node.func) == "array" and node.args else node


def _answers(fields: Mapping[str, object], context: str, where: str) -> Answers | None:
    """From the Hub's dict of lists, a list of dicts or of texts, or one text."""
    if str(fields.get("is_impossible")).strip().lower() in ("true", "1"):
        return Answers(text=[], answer_start=[])
    value = fields.get("answer") if fields.get("answers") is None else fields["answers"]
    if value is None:
        return None
    if not (isinstance(value, str) and value in context):  # An answer may itself look like a list.
        value = _literal(value, where)
    starts = _literal(fields.get("answer_start"), where)
    if isinstance(value, Mapping):
        texts, starts = value.get("text"), value.get("answer_start")
    elif isinstance(value, list) and all(isinstance(answer, Mapping) for answer in value):
        texts = [_text_of(answer, context) for answer in value]
        starts = [answer.get("answer_start", answer.get("start")) for answer in value]
    elif isinstance(value, str) and not value.strip():
        return Answers(text=[], answer_start=[])
    else:
        texts = value
    texts = texts if isinstance(texts, list) else [texts]
    if starts in (None, ""):
        starts = [None] * len(texts)
    starts = starts if isinstance(starts, list) else [starts]
    if len(starts) != len(texts):
        raise InputError(f"The answers{where} need one answer_start for each text.")
    offsets = [to_offset(start, where) for start in starts]
    typed = [(_to_text(text, start, context, where), start) for text, start in zip(texts, offsets, strict=True)]
    kept = [(text, start) for text, start in typed if text]  # Some exports write "no answer" as one empty text.
    return Answers(text=[text for text, _ in kept], answer_start=[start for _, start in kept])


def _text_of(answer: Mapping[str, object], context: str) -> object:
    """Label Studio can leave the text out of a span."""
    start, end = answer.get("start"), answer.get("end")
    if "text" not in answer and isinstance(start, int) and isinstance(end, int):
        return context[start:end]
    return answer.get("text")


def _to_text(value: object, start: int, context: str, where: str) -> str:
    """A spreadsheet keeps 007 and 1.50 as numbers. The context says how they were typed."""
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        found = re.search(rf"(?i)\b{value}\b", context)
        return found[0] if found else str(value)
    if isinstance(value, int | float):
        equal = [match for match in _NUMBER.finditer(context) if _has_value(match[0], value)]
        equal.sort(key=lambda match: (match.start() != start, match[0] != _as_typed(value)))
        return equal[0][0] if equal else _as_typed(value)
    if value is UNCALCULATED:
        raise InputError(f"The answer{where} is a formula without a saved value. Open and save the workbook.")
    if isinstance(value, datetime.date | datetime.time | datetime.timedelta):
        raise InputError(f"The answer{where} was stored as the date or time {value}. Format its column as text.")
    raise InputError(f'The answers{where} must be text, or look like {{"text": ["Ida"], "answer_start": [0]}}.')


def _has_value(text: str, value: float) -> bool:
    number = float(text.replace(",", "").rstrip("%")) / (100 if text.endswith("%") else 1)
    return abs(value) < 1e300 and math.isclose(number, value, rel_tol=1e-14)


def to_offset(start: object, where: str) -> int:
    """Exports also write 14 as 14.0, "14" or 1.4E+01, and a missing offset as NA or NaN."""
    if str(start).strip().lower() in ("", "none", "null", "na", "n/a", "nan"):
        return UNKNOWN_START
    if isinstance(start, str) and re.fullmatch(r"\s*[0-9]([.,][0-9]+)?[eE]\+?0*[0-8]\s*", start):
        start = float(start.replace(",", "."))
    if not (match := re.fullmatch(r"(-?[0-9]{1,9})([.,]0{0,2}|\.0*)?", str(start).strip())):
        raise InputError(f"An answer_start{where} is {start!r}, not a character offset.")
    return int(match[1])
