"""Fine-tunes in a child process, so that it can be stopped. This module is that process's program too."""

import json
import os
import shutil
import subprocess
import sys
import threading
import time
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from hf_mrc.app.task import Task
from hf_mrc.errors import InputError

_REQUEST, _RESULT, _LOG, _MODEL = "request.json", "result.json", "log.txt", "model"
_WATCH_SECONDS = 0.1


@dataclass(frozen=True)
class Lesson:
    folder: str | None  # Of the new model. None if learning made the old one worse.
    scores: list[str]  # A line for each field: its F1 on held-out rows, before and after.
    has_forgotten: bool  # Much of what it knew about other questions.


def learn(examples: list[dict[str, Any]], start: str, folder: Path, task: Task, **options: Any) -> Lesson:
    """All is written in `folder`. `options` are those of `hf_mrc.train`."""
    (folder / _REQUEST).write_text(json.dumps({"data": examples, "start": start, **options}))
    command = [sys.executable, "-P", "-m", __name__, str(folder)]
    environment = os.environ | {"HF_HUB_OFFLINE": "1", "TMPDIR": str(folder), "PYTHONPATH": os.pathsep.join(sys.path)}
    with (
        (folder / _LOG).open("wb") as log,
        # In a session of its own, it is spared the terminal's Ctrl+C.
        subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=log, stderr=log, env=environment, start_new_session=True
        ) as child,
    ):
        while child.poll() is None:
            if task.is_stopping:
                child.kill()
            time.sleep(_WATCH_SECONDS)
    task.end_if_stopped()
    if not (folder / _RESULT).exists():
        sys.stderr.write((folder / _LOG).read_text(errors="replace"))
        raise InputError("Learning broke off, perhaps for lack of memory. Your corrections are kept.")
    if "problem" in (result := json.loads((folder / _RESULT).read_text())):
        raise InputError(result["problem"])
    return Lesson(**result)


def _end_with_parent() -> None:
    """The pipe closes however the parent ends."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def _main(folder: Path) -> None:
    from hf_mrc.training.run.retention import ENOUGH
    from hf_mrc.training.run.train import train

    try:
        run = train("rnet", output=folder / _MODEL, **json.loads((folder / _REQUEST).read_text()))
        for checkpoint in run.folder.glob("checkpoint-*"):  # Each is larger than the model, and is never resumed.
            shutil.rmtree(checkpoint)
        scores = [
            f"{name}: {run.fields_before[name]['f1']:.0f} to {after['f1']:.0f}, on {after['total']:,} answers."
            for name, after in run.fields.items()
        ]
        has_forgotten = any(share < ENOUGH for share in run.retained.values())
        result = asdict(Lesson(None if run.kept_start else str(run.folder), scores, has_forgotten))
    except InputError as error:
        result = {"problem": error.note.cause}
    (folder / _RESULT).write_text(json.dumps(result))


if __name__ == "__main__":
    threading.Thread(target=_end_with_parent, daemon=True).start()
    _main(Path(sys.argv[1]))
