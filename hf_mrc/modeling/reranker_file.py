"""The re-ranker's file, which a model carries from checkpoint to checkpoint without reading it."""

import os
import warnings
from pathlib import Path
from typing import Any

from transformers import PreTrainedConfig
from transformers.utils import cached_file

from hf_mrc.writing import whole_binary_file

NAME = "reranker.safetensors"
_HUB_OPTIONS = ("cache_dir", "force_download", "proxies", "token", "revision", "local_files_only", "subfolder")


class RerankerFile:
    """Holds the bytes and not a path, so the model stays whole if its folder is replaced or removed."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self.parsed: Any = None  # What the package makes of the bytes, on first use.

    def __getstate__(self) -> dict[str, bytes | None]:
        return {"data": self.data, "parsed": None}

    @classmethod
    def find(
        cls, source: str | os.PathLike[str] | None, config: PreTrainedConfig, options: dict[str, Any]
    ) -> "RerankerFile | None":
        hub = {name: options[name] for name in _HUB_OPTIONS if options.get(name) is not None}
        if commit := getattr(config, "_commit_hash", None):  # The one that the weights came from.
            hub["revision"] = commit
        path = source and cached_file(source, NAME, _raise_exceptions_for_missing_entries=False, **hub)
        if not path:
            warnings.warn(f"{source} has no {NAME}, so answers will not be re-ranked.", stacklevel=3)
            return None
        return cls(Path(path).read_bytes())

    def save(self, folder: str | os.PathLike[str]) -> None:
        Path(folder).mkdir(parents=True, exist_ok=True)
        with whole_binary_file(Path(folder, NAME)) as file:
            file.write(self.data)


def set_reranker_file_aside(folder: str | os.PathLike[str]) -> None:
    """One from an earlier save is no part of this model. Trainer uploads no file whose name starts with `_`."""
    if Path(folder, NAME).exists():
        Path(folder, NAME).replace(Path(folder, f"_unused_{NAME}"))
