"""The output folder of `hf-mrc train`: what may be overwritten, and what a run can resume from."""

import hashlib
import json
import sys
from pathlib import Path
from typing import Any

from hf_mrc.data.schema import Example
from hf_mrc.errors import InputError

RUN_FILE = "run.json"
_REPAIRED = "data_was_repaired"  # Older runs lack it, and their digest is of the examples before any repair.
_EDITION = "recipe_edition"  # Absent for a recipe's first edition.
# A resumed run may change these, since they do not change the steps already taken.
_FREE_ON_RESUME = (
    "num_train_epochs",
    "max_steps",
    "logging_steps",
    "disable_tqdm",
    "use_cpu",
    "dataloader_num_workers",
)


def find_checkpoint(output: Path, resume: bool) -> str | None:
    """The latest checkpoint whose saving was finished. Trainer writes its state last."""
    if output.is_file():
        raise InputError(f"--output {output} is a file, not a folder.")
    states = sorted(output.glob("checkpoint-[0-9]*/trainer_state.json"), key=lambda path: (len(str(path)), path))
    whole = [state.parent for state in states if state.read_bytes().rstrip().endswith(b"\n}")]
    if resume and whole:
        return str(whole[-1])
    if whole or any(next(output.glob(name), None) for name in ("config.json", "*.safetensors", "pytorch_model*.bin")):
        fix = "Add --resume to go on, or choose" if whole else "Choose"
        raise InputError(
            f"{output} already holds a model{'' if whole else ' and no checkpoint'}. {fix} another --output."
        )
    if resume:
        print(f"hf-mrc: {output} has no checkpoint, so training starts from the beginning.", file=sys.stderr)
    return None


def describe_run(settings: dict[str, Any], edition: int, *parts: list[Example]) -> dict[str, Any]:
    """All that a resumed run must repeat."""
    digest = hashlib.sha256(b"[")  # Of the parts as one JSON list, without holding all of that text.
    for number, part in enumerate(parts):
        digest.update(b", [" if number else b"[")
        for index, example in enumerate(part):
            digest.update(b", " * bool(index) + json.dumps(example).encode())
        digest.update(b"]")
    digest.update(b"]")
    settings = settings | ({_EDITION: edition} if edition else {})
    return {name: value for name, value in settings.items() if name not in _FREE_ON_RESUME} | {
        "data": digest.hexdigest(),
        _REPAIRED: True,
    }


def save_run(output: Path, run: dict[str, Any]) -> None:
    output.mkdir(parents=True, exist_ok=True)
    (output / RUN_FILE).write_text(json.dumps(run, indent=2))


def _read_run(output: Path) -> dict[str, Any]:
    try:
        return json.loads((output / RUN_FILE).read_text())
    except (OSError, ValueError) as error:
        raise InputError(f"--resume needs the {RUN_FILE} that `hf-mrc train` wrote: {error}") from error


def recipe_edition(output: Path) -> int:
    return _read_run(output).get(_EDITION, 0)


def require_same_run(output: Path, run: dict[str, Any]) -> None:
    earlier = _read_run(output)
    if _REPAIRED not in earlier:
        if earlier.get("data") != run["data"]:
            print("hf-mrc: cannot check that this older run had the same data; going on.", file=sys.stderr)
        earlier |= {name: run[name] for name in ("data", _REPAIRED)}
    if changed := [name for name in earlier | run if earlier.get(name) != run.get(name)]:
        raise InputError(f"--resume must repeat the run's command, but this one changes: {', '.join(changed)}.")
