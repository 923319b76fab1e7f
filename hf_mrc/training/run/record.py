"""run.json, which holds all that a resumed run must repeat."""

import hashlib
import json
import re
from collections.abc import Callable, Mapping
from pathlib import Path

from hf_mrc.data.schema import Example
from hf_mrc.errors import InputError
from hf_mrc.writing import whole_file

RUN_FILE = "run.json"
EDITION = "recipe_edition"
Record = dict[str, object]

_REPAIRED = "data_was_repaired"  # Older runs lack it, and their digest is of the examples before any repair.
_SOURCES = ("--from", "--vectors")  # Older runs lack these too.
# A resumed run may change these, since they do not change the steps already taken.
_FREE_ON_RESUME = (
    "num_train_epochs",
    "max_steps",
    "logging_steps",
    "disable_tqdm",
    "use_cpu",
    "dataloader_num_workers",
)


def describe(choices: Mapping[str, object], *parts: list[Example]) -> Record:
    digest = hashlib.sha256(b"[")  # Of the parts as one JSON list, without holding all of that text.
    for number, part in enumerate(parts):
        digest.update(b", [" if number else b"[")
        for index, example in enumerate(part):
            digest.update((b", " if index else b"") + json.dumps(example).encode())
        digest.update(b"]")
    digest.update(b"]")
    fixed = {name: value for name, value in choices.items() if name not in _FREE_ON_RESUME}
    return json.loads(json.dumps(fixed, default=str)) | {"data": digest.hexdigest(), _REPAIRED: True}


def save(folder: Path, record: Record) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with whole_file(folder / RUN_FILE) as stream:
        json.dump(record, stream, indent=2)


def load(folder: Path) -> Record:
    return {EDITION: 0} | json.loads((folder / RUN_FILE).read_bytes())


def vectors_of(folder: Path) -> str | None:
    """The vectors of the run in this folder, if any. The model's config names no file."""
    name = load(folder).get("--vectors") if is_record(folder / RUN_FILE) else None
    return name if isinstance(name, str) and name != "none" else None


def is_record(path: Path) -> bool:
    """Whether training wrote this file, whose name is a common one."""
    try:
        found = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return False
    return isinstance(found, dict) and "recipe" in found and bool(re.fullmatch("[0-9a-f]+", str(found.get("data"))))


def require_same(earlier: Record, record: Record, note: Callable[[str], None]) -> None:
    unchecked = [name for name in _SOURCES if name not in earlier]
    if _REPAIRED not in earlier and earlier["data"] != record["data"]:
        unchecked.append("data")
    names = [name for name in earlier | record if name not in (*unchecked, _REPAIRED)]
    changed = [name for name in names if earlier.get(name) != record.get(name)]
    if EDITION in changed and {*changed} <= {EDITION, "data"} and ("--from" in unchecked or changed == [EDITION]):
        raise InputError(
            "This run began with another --from, or with a version of the recipe that is no longer kept. "
            "Repeat its command, or go on with --from its last checkpoint and another --output."
        )
    if changed:
        implied = (EDITION, "data") if "--from" in changed else (EDITION,)  # The held-out part follows the recipe.
        changed = [name for name in changed if name not in implied] or changed
        shown = [f"{name} (it was {earlier[name] or 'not given'})" if name in _SOURCES else name for name in changed]
        raise InputError(f"--resume must repeat the run's command, but this one changes: {', '.join(shown)}.")
    if unchecked:
        note(f"cannot check that this older run had the same {', '.join(unchecked)}; going on.")
