"""A run's output folder: what may be written there, and what the run can resume from."""

import json
import re
import zipfile
from collections.abc import Callable
from fnmatch import fnmatchcase
from pathlib import Path

from safetensors import SafetensorError, safe_open

from hf_mrc.errors import InputError
from hf_mrc.training.run.record import RUN_FILE, is_record

_STATE = "trainer_state.json"
_MODEL_FILES = ("config.json", "*.safetensors", "pytorch_model*.bin")
# What a save writes or deletes, in the folder and in each checkpoint.
_SAVED = (*_MODEL_FILES, "tokenizer.json", "tokenizer_config.json", "training_args.bin", _STATE, "hf_mrc_*.py")
_CHECKPOINT_FILES = (*_SAVED, "optimizer.pt", "scheduler.pt", "scaler.pt", "rng_state*.pth", ".*", "__pycache__")
_CHECKPOINT = re.compile(r"checkpoint-([0-9]+)")
_CARD_MARK = b"<!-- Written by hf-mrc"


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path

    def check(self, resume: bool) -> None:
        """Refuse a folder in which training would replace or delete a model, or anything that is not its own."""
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"--output {self.path} is a file, not a folder.")
        ours = is_record(self.path / RUN_FILE)
        saved = ours and self.has_checkpoints()
        if saved and not resume:
            raise InputError(f"{self.path} already holds a model. Add --resume to go on, or choose another --output.")
        if not saved and _matching(self.path, _MODEL_FILES):
            raise InputError(f"{self.path} already holds a model and no run to resume. Choose another --output.")
        if foreign := self._foreign() if ours else _matching(self.path, (*_SAVED, RUN_FILE, "checkpoint-*")):
            raise InputError(
                f"Training would replace or delete {foreign[0]}, which it did not write. "
                "Move that away, or choose another --output."
            )

    def has_checkpoints(self) -> bool:
        """Whether any save was finished. Trainer writes its state last."""
        return any(_is_whole(checkpoint / _STATE) for checkpoint in self._checkpoints())

    def _foreign(self) -> list[Path]:
        """Trainer deletes any folder named checkpoint-* once it is among the oldest, with all that it holds."""
        found = []
        for path in _matching(self.path, ("checkpoint-*",)):
            if not _CHECKPOINT.fullmatch(path.name):
                found += [path] if path.is_dir() else []
            else:
                found += sorted({*path.iterdir()} - {*_matching(path, _CHECKPOINT_FILES)}) if path.is_dir() else [path]
        return found

    def _checkpoints(self) -> list[Path]:
        """The latest first."""
        steps = {
            path: int(step[1]) for path in self.path.glob("checkpoint-*") if (step := _CHECKPOINT.fullmatch(path.name))
        }
        return sorted(steps, key=steps.__getitem__, reverse=True)

    def last_whole_checkpoint(self, with_optimizer: bool, note: Callable[[str], None]) -> Path | None:
        """None where no save was ever finished."""
        needed = ["config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"]
        if with_optimizer:
            needed += ["optimizer.pt", "scheduler.pt"]
        damaged: list[Path] = []
        for checkpoint in self._checkpoints():
            if not _is_whole(checkpoint / _STATE):
                continue
            files = [*(checkpoint / name for name in needed), *checkpoint.glob("*.pt"), *checkpoint.glob("*.pth")]
            if bad := next((path for path in files if not _is_whole(path)), None):
                damaged.append(bad)
                continue
            _require_best_weights(checkpoint)
            for path in damaged:
                note(f"{path} is missing or cut short, so that checkpoint is passed over.")
            return checkpoint
        if damaged:
            raise InputError(
                f"{damaged[0]} is missing or cut short, and no checkpoint is whole. If its weights load, go on with "
                f"--from {damaged[0].parent} and another --output."
            )
        note(f"{self.path} has no checkpoint, so training starts from the beginning.")
        return None

    def has_foreign_readme(self) -> bool:
        readme = self.path / "README.md"
        return readme.exists() and _CARD_MARK not in readme.read_bytes()


def _matching(folder: Path, patterns: tuple[str, ...]) -> list[Path]:
    """Whatever the case of the letters, which many file systems ignore."""
    paths = sorted(folder.glob("*"))
    return [path for path in paths if any(fnmatchcase(path.name.lower(), pattern) for pattern in patterns)]


def _is_whole(path: Path) -> bool:
    """Each of the three formats shows by its end, or by its size, whether it was cut."""
    try:
        if path.suffix == ".json":
            json.loads(path.read_bytes())
        else:
            with safe_open(path, "pt") if path.suffix == ".safetensors" else zipfile.ZipFile(path):
                pass
    except (FileNotFoundError, NotADirectoryError, ValueError, SafetensorError, zipfile.BadZipFile):
        return False
    return True


def _require_best_weights(checkpoint: Path) -> None:
    """Trainer would read them only after its last step."""
    best = json.loads((checkpoint / _STATE).read_bytes()).get("best_model_checkpoint")
    if best and Path(best).is_dir() and not _is_whole(Path(best, "model.safetensors")):
        raise InputError(f"The weights of {best}, the best so far, are missing or cut short. Delete it to go on.")
