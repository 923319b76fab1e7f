"""What the configs, the models and the tokenizer do to a checkpoint's folder beyond what transformers does."""

import json
import os
import re
import shutil
import tempfile
from collections.abc import Collection, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from transformers.utils import PushToHubMixin, cached_file

from hf_mrc.errors import InputError
from hf_mrc.hooks import HOOKS
from hf_mrc.writing import whole_file

CODE_MODULE = "hf_mrc_readers"
_SETTINGS_FILES = ("config.json", "tokenizer_config.json")

# A save by hf-mrc 0.1 wrote each of these beside `hf_mrc_readers.py`.
_OLDER_CODE = [
    f"hf_mrc_{name}.py"
    for name in re.findall(
        r"\w+",
        """answering_errors aoa_attention call_forms cloze configuration_aoa configuration_rnet decoding guided_matching
        modeling_aoa modeling_errors modeling_rnet operations options question_answering ragged reader_config
        reader_model reranker_file rnet_layers splitting text_encoding tokenization_errors tokenization_glove_char
        windows word_batch word_embeddings word_match""",
    )
]
_READ_FILES = (*_SETTINGS_FILES, "tokenizer.json", "model.safetensors", "model.safetensors.index.json")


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


@contextmanager
def saving_with_code(folder: str | os.PathLike[str]) -> Iterator[None]:
    """Writes the code, so that the checkpoint loads where the package is not installed."""
    if os.path.isfile(folder):  # transformers has its own words for this.
        yield
        return
    os.makedirs(folder, exist_ok=True)
    with whole_file(Path(folder, f"{CODE_MODULE}.py")) as file:
        file.write(HOOKS.checkpoint_code())
    yield
    older = older_code_among(os.listdir(folder))
    # A part that has not been saved anew may still point at one of those files.
    settings = b"".join(path.read_bytes() for name in _SETTINGS_FILES if (path := Path(folder, name)).is_file())
    if not any(name.removesuffix("py").encode() in settings for name in older):
        for name in older:
            Path(folder, name).unlink(missing_ok=True)


def older_code_among(files: Collection[str]) -> list[str]:
    """The code files of a save by hf-mrc 0.1. Unless all are there, one of such a name may be the user's own."""
    return list(_OLDER_CODE) if set(_OLDER_CODE) <= set(files) else []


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
