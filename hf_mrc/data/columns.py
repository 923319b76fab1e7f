"""The names that files give to the fields of an example."""

import re
from collections.abc import Iterable
from functools import lru_cache

from hf_mrc.errors import InputError

# Each field's names, without case, spaces or underscores. Its own name wins over the others.
_NAMES = {
    "id": ("id", "qid", "questionid", "qasid"),
    "title": ("title", "documenttitle", "articletitle"),
    "context": ("context", "passage", "paragraph", "document", "sentences", "story", "article", "contexttext"),
    "question": ("question", "query", "questiontext"),
    "answers": ("answers",),
    "answer": ("answer", "answertext"),
    "answer_start": ("answerstart", "start", "startposition", "answeroffset"),
    "candidates": ("candidates", "options", "choices"),
    "is_impossible": ("isimpossible",),
}
EXPECTED = "a question (or query) and a context (or passage, paragraph, document)"


@lru_cache(256)
def find_columns(keys: tuple[object, ...]) -> dict[str, int]:
    """The place among `keys` of each field that is there."""
    plain = [re.sub(r"[\W_]", "", str(key)).lower() for key in keys]
    found = {}
    for field, names in _NAMES.items():
        places = [place for place, key in enumerate(keys) if key == field]
        places = places or [place for place, key in enumerate(plain) if key == names[0]]
        places = places or [place for place, key in enumerate(plain) if key in names]
        if len(places) > 1 and field not in ("id", "title", "candidates"):
            rivals = describe_keys(keys[place] for place in places)
            raise InputError(f"Each of {rivals} could be the {field}. Give that name to one of them alone.")
        if places:
            found[field] = places[0]
    if "text" in plain:  # The context in annotation tools, and the answer in a flattened SQuAD.
        if "context" not in found:
            found["context"] = plain.index("text")
        elif "answer_start" in found:
            found.setdefault("answer", plain.index("text"))
    return found


def is_header(cells: Iterable[object]) -> bool:
    return {"question", "context"} <= find_columns(tuple(cells)).keys()


def describe_keys(keys: Iterable[object]) -> str:
    shown = [str(key)[:40] for key in keys if key not in (None, "")]
    return ", ".join(shown[:20]) + ", ..." * (len(shown) > 20)
