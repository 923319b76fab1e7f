"""SQuAD's articles and paragraphs, which QuAC and Haystack's export share, and QuAC's rows on the Hub."""

from collections.abc import Iterator, Mapping

from hf_mrc.data.layouts.layout import Cursor, Layout, Record, having, is_flat, listed
from hf_mrc.errors import InputError


def questions(record: Record, cursor: Cursor) -> Iterator[Record]:
    """Each question of an article or a paragraph, with what it shares with the others."""
    for paragraph in cursor.children(record, "paragraphs") if "paragraphs" in record else [record]:
        shared = {"title": record.get("title"), "context": paragraph.get("context")}
        outer = {**record, **paragraph}
        own = {name: outer[name] for _, name in cursor.named if name in outer}
        for entry in cursor.children(paragraph, "qas"):
            yield {**own, **entry, **shared}


def _rows(record: Record, cursor: Cursor) -> Iterator[Record]:
    return map(cursor.renamed, questions(record, cursor))


def _turns(dialogue: Record, cursor: Cursor) -> Iterator[Record]:
    answers = dialogue["answers"]
    columns = dialogue["turn_ids"], dialogue["questions"], answers.get("texts"), answers.get("answer_starts")
    lists = [listed(column) or [] for column in columns]
    if len(set(map(len, lists))) > 1:
        raise InputError(f"{cursor.where} needs as many turn_ids, texts and answer_starts as questions.")
    shared = {"title": dialogue.get("wikipedia_page_title"), "context": dialogue["context"]}
    for name, question, texts, starts in zip(*lists, strict=True):
        yield {**shared, "id": name, "question": question, "answers": {"text": texts, "answer_start": starts}}


NESTED = Layout("SQuAD", lambda keys: keys & {"paragraphs", "qas"} and not is_flat(keys), _rows)
QUAC_DIALOGUE = Layout(
    "QuAC",
    having("context", "questions", "answers", "turn_ids"),
    _turns,
    lambda record, _: isinstance(record["answers"], Mapping),
)
