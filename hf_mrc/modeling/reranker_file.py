"""The re-ranker's file, which a model carries from checkpoint to checkpoint without reading it."""

import os
import warnings
from pathlib import Path
from typing import Any

from transformers import PreTrainedConfig
from transformers.utils import cached_file

from hf_mrc.modeling.shapes import RERANKER_FILES
from hf_mrc.writing import whole_binary_file

NAME, PRIVATE_NAME = RERANKER_FILES
UNUSED_NAME = f"_unused_{NAME}"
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
        for name in (NAME, PRIVATE_NAME) if source else ():
            if path := cached_file(source or "", name, _raise_exceptions_for_missing_entries=False, **hub):
                return cls(Path(path).read_bytes())
        warnings.warn(f"{source} has no {NAME}, so answers will not be re-ranked.", stacklevel=3)
        return None

    def save(self, folder: str | os.PathLike[str], private: bool = False) -> None:
        name, other = (PRIVATE_NAME, NAME) if private else (NAME, PRIVATE_NAME)
        Path(folder).mkdir(parents=True, exist_ok=True)
        with whole_binary_file(Path(folder, name)) as file:
            file.write(self.data)
        Path(folder, other).unlink(missing_ok=True)


def rename_reranker_file(folder: str | os.PathLike[str], new_name: str) -> None:
    for name in (NAME, PRIVATE_NAME):
        if Path(folder, name).exists():
            Path(folder, name).replace(Path(folder, new_name))
