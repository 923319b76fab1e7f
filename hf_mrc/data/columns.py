"""The names that files give to the fields of an example."""

import re
import shlex
from collections.abc import Iterable, Mapping
from functools import lru_cache

from hf_mrc.errors import InputError

Named = tuple[tuple[str, str], ...]  # Fields with the user's own names for them.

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
ANSWER_FIELDS = frozenset({"answer", "answers"})
# As the name of the context's column, for questions whose context comes from elsewhere. The question stands in.
NO_COLUMN = "\0"
_USUAL = {"question": "a question (or query)", "context": "a context (or passage, paragraph, document)"}


def checked_columns(columns: Mapping[str, str] | None) -> Named:
    if columns is None:
        return ()
    if not isinstance(columns, Mapping) or not all(isinstance(name, str) and name for name in columns.values()):
        raise InputError(f'columns must look like {{"question": "Frage"}}, not {columns!r:.80}.')
    if unknown := [field for field in columns if field not in _NAMES]:
        raise InputError(
            f"{unknown[0]!r} is not a field. Write FIELD=NAME, where FIELD is one of: {', '.join(_NAMES)}."
        )
    if columns.keys() >= ANSWER_FIELDS:
        raise InputError("Name a column for answer or for answers, not both.")
    if columns.get("question", 0) == columns.get("context"):
        raise InputError(f"The column {columns['question']} cannot be both the question and the context.")
    return tuple(columns.items())


def plain_name(key: object) -> str:
    return re.sub(r"[\W_]", "", str(key)).lower()


@lru_cache(256)
def find_columns(keys: tuple[object, ...], named: Named = ()) -> dict[str, int]:
    """The place among `keys` of each field that is there. A `named` field goes by that name alone."""
    plain, found = list(map(plain_name, keys)), {}
    for field, name in named:
        places = [place for place, key in enumerate(keys) if str(key) == name]
        places = places or [place for place, key in enumerate(plain) if key and key == plain_name(name)]
        if len(places) > 1:
            raise InputError(f"{len(places)} columns are called {name}. Rename all but one.")
        if places:
            found[field] = places[0]
    free = [place for place in range(len(keys)) if place not in found.values()]
    settled = {field for field, _ in named}
    settled |= ANSWER_FIELDS if settled & ANSWER_FIELDS else set()
    for field, names in _NAMES.items():
        if field in settled:
            continue
        places = [place for place in free if keys[place] == field]
        places = places or [place for place in free if plain[place] == names[0]]
        places = places or [place for place in free if plain[place] in names]
        if len(places) > 1 and field not in ("id", "title", "candidates"):
            rivals = describe_keys(keys[place] for place in places)
            raise InputError(f"Each of {rivals} could be the {field}. {how_to_name(field, keys[places[0]])}")
        if places:
            found[field] = places[0]
    for place in (place for place in free if plain[place] == "text"):
        # The context in annotation tools, and the answer in a flattened SQuAD.
        if "context" not in found and "context" not in settled:
            found["context"] = place
        elif "answer_start" in found and "answer" not in settled:
            found.setdefault("answer", place)
        break
    if ("context", NO_COLUMN) in named and "question" in found:
        found["context"] = found["question"]
    return found


def is_header(cells: Iterable[object], named: Named = ()) -> bool:
    return {"question", "context"} <= find_columns(tuple(cells), named).keys()


def describe_keys(keys: Iterable[object]) -> str:
    shown = [str(key)[:40] for key in keys if key not in (None, "")]
    return ", ".join(shown[:30]) + (", ..." if len(shown) > 30 else "")


def expected(named: Named = ()) -> str:
    """What a row cannot do without."""
    own = dict(named)
    needed = {field: text for field, text in _USUAL.items() if own.get(field) != NO_COLUMN}
    return " and ".join(f"a {field} called {own[field]}" if field in own else text for field, text in needed.items())


def how_to_name(field: str = "question", name: object = "NAME") -> str:
    flag = shlex.quote(f"{field}={name}")
    return f'Name the column, as in --column {flag} or columns={{"{field}": "{name}"}}.'


def lacks_columns(where: str, keys: Iterable[object], named: Named = (), kind: str = "keys") -> InputError:
    keys = tuple(keys)
    missing = "context" if "question" in find_columns(keys, named) else "question"
    found = f"the {kind} {describe_keys(keys)}" if describe_keys(keys) else f"no {kind}"
    nested = ", or SQuAD's paragraphs" if kind == "keys" and not named else ""
    advice = how_to_name(missing)
    if kind == "columns":
        advice += " A table from `fill` needs its score columns."
    return InputError(f"{where} must have {expected(named)}{nested}, but found {found}. {advice}")
