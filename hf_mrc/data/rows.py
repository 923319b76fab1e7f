"""Checks a flat row, and gives it the shape of an example."""

import datetime
import math
import re
from collections.abc import Mapping
from typing import Any

from hf_mrc.data.cells import literal, to_offset
from hf_mrc.data.checks import checked, checked_candidates, is_blank
from hf_mrc.data.columns import expected, find_columns, lacks_columns
from hf_mrc.data.schema import Answers, Example, NothingAsked
from hf_mrc.errors import InputError
from hf_mrc.files import limits
from hf_mrc.files.tables.cells import UNCALCULATED, plain
from hf_mrc.tokenization.splitting import BLANK

_NUMBER = re.compile(r"(?<![\w.,])-?[0-9]+(?:,[0-9]{3})*(?:\.[0-9]+)?%?")
# SubjQA and QuAC end each context with one of these words, and give it as the answer where there is none.
_NO_ANSWER_WORDS = ("ANSWERNOTFOUND", "CANNOTANSWER")
_NOT_COMPARED = re.compile(r"\\[nrt]|[\W_]")


def fields_of(row: object) -> dict[str, object]:
    """A row's values by the names of their fields."""
    if not isinstance(row, Mapping):
        return {}
    keys = tuple(row)
    fields = {field: row[keys[place]] for field, place in find_columns(keys).items()}
    return {field: plain(value) for field, value in fields.items()}


def id_of(fields: Mapping[str, object], index: int) -> str:
    """Rows without an id are numbered from 0."""
    return str(index) if fields.get("id") in (None, "") else _as_typed(fields["id"])


def to_example(row: object, index: int, source: str, labelled: bool = True) -> Example:
    """Unless `labelled`, the row's answers are neither read nor checked."""
    if not isinstance(row, Mapping):
        raise InputError(f"Item {index} of {source} must have {expected()}, but is a {type(row).__name__}.")
    fields = fields_of(row)
    if "question" not in fields or "context" not in fields:
        raise lacks_columns(f"Item {index} of {source}", row)
    name = id_of(fields, index)
    where = f" of {name} in {source}"
    context, question = fields["context"], fields["question"]
    if isinstance(question, str) and BLANK.search(question):  # A table's cell may hold a list of sentences.
        sentences = literal(context, where)
        context = (
            sentences if isinstance(sentences, list) and all(isinstance(one, str) for one in sentences) else context
        )
    if isinstance(context, list) and all(isinstance(sentence, str) for sentence in context):
        context = "\n".join(context)
    if UNCALCULATED in (question, context):
        raise InputError(f"The row{where} has a formula without a saved value. Open and save the workbook.")
    context = _without_last_word(context)
    for field, value in (("question", question), ("context", context)):
        if value is None or (isinstance(value, str) and is_blank(value)):
            raise NothingAsked(f"The {field}{where} is {'missing' if value is None else 'empty'}.", name)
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


def _without_last_word(text: Any) -> Any:
    """Without the word for "no answer", if that follows the text."""
    if isinstance(text, str) and (stripped := text.rstrip()).endswith(_NO_ANSWER_WORDS):
        before, _, word = stripped.rpartition(" ")
        return before if word in _NO_ANSWER_WORDS and before else text
    return text


def _as_typed(value: object) -> str:
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def _candidates(value: object, where: str) -> list[str]:
    value = literal(value, where)
    if isinstance(value, str):
        value = [word.strip() for word in re.split(r"\|" if "|" in value else r"[,;]\s", value) if word.strip()]
    return checked_candidates(value, where) or []


def _answers(fields: Mapping[str, object], context: str, where: str) -> Answers | None:
    """From the Hub's dict of lists, a list of dicts or of texts, or one text."""
    if str(fields.get("is_impossible")).strip().lower() in ("true", "1"):
        return Answers(text=[], answer_start=[])
    value = fields.get("answer") if fields.get("answers") is None else fields["answers"]
    if value is None:
        return None
    if not (isinstance(value, str) and value in context):  # An answer may itself look like a list.
        value = literal(value, where)
    starts = literal(fields.get("answer_start"), where)
    if isinstance(value, Mapping):
        texts, starts = value.get("text"), value.get("answer_start")
    elif isinstance(value, list) and all(isinstance(answer, Mapping) for answer in value):
        texts = [_text_of(answer, context, where) for answer in value]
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
    if any(text.endswith(_NO_ANSWER_WORDS) for text, _ in kept):
        spans = [(_without_last_word(text), at) for text, at in kept if text not in _NO_ANSWER_WORDS or text in context]
        kept = spans if 2 * len(spans) > len(kept) else []  # As in QuAC's scorer, half of the references decide.
    return Answers(text=[text for text, _ in kept], answer_start=[start for _, start in kept])


def _text_of(answer: Mapping[str, object], context: str, where: str) -> object:
    """Annotation tools may leave a span's text out, or write it with other spaces, escapes or brackets."""
    text, start = answer.get("text"), answer.get("answer_start", answer.get("start"))
    if type(text) is str and text and type(start) is int and context.startswith(text, start):
        return text
    end = answer.get("end")
    if isinstance(start, int) and isinstance(end, int) and (text is None or (text == "" and 0 <= start < end)):
        if not 0 <= start < end <= len(context) or context[start:end].isspace():
            raise InputError(f"The span {start}:{end}{where} marks no text in a context of {len(context)} characters.")
        return context[start:end]
    end = answer.get("answer_end", end)
    if not isinstance(text, str) or (end is None and "\u2039" not in text):  # Haystack writes that for "<".
        return text
    text, start = _without_last_word(text), to_offset(start, where)
    end = start + len(text) if end is None else plain(end)
    if start < 0 or not isinstance(end, int | float) or not math.isfinite(end):
        return text
    marked, around = context[start : int(end)], context[max(start - len(text), 0) : int(end) + len(text)]
    if text.strip() in around:  # The text is right, even if an offset is not.
        return text
    letters = _NOT_COMPARED.sub("", text)
    is_same = letters == _NOT_COMPARED.sub("", marked) if letters else text.replace("\u2039", "<") == marked
    return marked if is_same else text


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
