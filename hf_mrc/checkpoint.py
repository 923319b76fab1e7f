"""What the configs, the models and the tokenizer do to a checkpoint's folder beyond what transformers does."""

import json
import os
import re
import shutil
import tempfile
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from transformers.utils import PushToHubMixin, cached_file

from hf_mrc.errors import InputError
from hf_mrc.hooks import HOOKS
from hf_mrc.writing import whole_file

CODE_MODULE = "hf_mrc_readers"
_READ_FILES = (
    "config.json",
    "tokenizer_config.json",
    "tokenizer.json",
    "model.safetensors",
    "model.safetensors.index.json",
)


class Uploadable(PushToHubMixin):
    """Uploads a copy of what was saved, from which the package has taken what is private."""

    def _upload_modified_files(
        self,
        working_dir: str | os.PathLike[str],
        repo_id: str,
        files_timestamps: dict[str, float],
        *args: Any,
        **kwargs: Any,
    ) -> str:
        # The last step of each of transformers' ways of pushing.
        def unchanged(folder: str, names: list[str]) -> list[str]:
            return [name for name in names if os.path.getmtime(Path(folder, name)) <= files_timestamps.get(name, -1)]

        with tempfile.TemporaryDirectory() as parent:
            staged = shutil.copytree(working_dir, Path(parent, "upload"), ignore=unchanged)
            HOOKS.before_upload(getattr(self, "model", self), staged, repo_id, kwargs.get("token"))
            return super()._upload_modified_files(staged, repo_id, {}, *args, **kwargs)


class CheckpointPart(Uploadable):
    """A config, model or tokenizer. It comes before transformers' class among the bases."""

    @classmethod
    def register_for_auto_class(cls, *args: object, **kwargs: object) -> None:
        """transformers calls this on what a checkpoint's code gives it, and each later save would then copy the
        class's own module. For the package's classes, that module is not the whole code."""
        if not cls.__module__.startswith("hf_mrc."):
            super().register_for_auto_class(*args, **kwargs)  # type: ignore[misc]

    def push_to_hub(self, *args: Any, **kwargs: Any) -> str:
        """As in transformers. A failure gets a note that names its cause."""
        with HOOKS.around_push(kwargs.get("token")):
            return super().push_to_hub(*args, **kwargs)

    def _get_files_timestamps(self, working_dir: str | os.PathLike[str]) -> dict[str, float]:
        # A save that pushes leaves out the files that were there before it, and the code is written just before.
        found = super()._get_files_timestamps(working_dir)
        return {name: time for name, time in found.items() if name != f"{CODE_MODULE}.py"}


def explained_if_pushing(options: Mapping[str, Any]) -> AbstractContextManager[object]:
    """For the options of a `save_pretrained`."""
    return HOOKS.around_push(options.get("token")) if options.get("push_to_hub") else nullcontext()


def save_code(folder: str | os.PathLike[str], model_type: str | None = None) -> None:
    """So that the checkpoint loads where the package is not installed. A tokenizer goes by the folder's config."""
    if os.path.isfile(folder):  # transformers has its own words for this.
        return
    if model_type is None:
        with suppress(OSError, ValueError, LookupError, TypeError):
            model_type = str(json.loads(Path(folder, "config.json").read_bytes())["model_type"])
    os.makedirs(folder, exist_ok=True)
    code = HOOKS.checkpoint_code(model_type)  # First, since it may be read from the file that it replaces.
    with whole_file(Path(folder, f"{CODE_MODULE}.py")) as file:
        file.write(code)


def give_weights_the_usual_mode(folder: str | os.PathLike[str], variant: str | None = None) -> None:
    """safetensors makes its files readable by their owner alone, whatever the umask."""
    stem = re.escape(f"model.{variant}" if variant else "model")
    for path in Path(folder).glob("model*.safetensors"):
        if re.fullmatch(rf"{stem}(-\d+-of-\d+)?", path.stem):
            with suppress(OSError):  # Some file systems have no modes.
                shutil.copymode(Path(folder, "config.json"), path)


def refuse_damaged_files(source: str | os.PathLike[str], options: Mapping[str, Any] | None = None) -> None:
    """Names the file of a folder, or of a repository's cache, that is cut short. The libraries' errors do not.

    Args:
        options: Those of the `from_pretrained` that failed.
    """
    place = {name: value for name in ("cache_dir", "revision", "subfolder") if (value := (options or {}).get(name))}
    for name in _READ_FILES:
        try:
            path = cached_file(source, name, local_files_only=True, **place)
        except (OSError, ValueError):  # It is absent, or the source is no name at all.
            continue
        try:
            if path and name.endswith(".safetensors"):
                safe_open(path, "pt")
            elif path and not isinstance(json.loads(Path(path).read_text(encoding="utf-8")), dict):
                raise ValueError("it holds no JSON object")
        except (ValueError, SafetensorError) as error:
            raise InputError(f"{path} is cut short or damaged ({error}). Get the file again.") from error
