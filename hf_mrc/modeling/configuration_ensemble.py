"""An ensemble's settings, which are those of its members."""

# No `from __future__ import annotations` here: it would turn the type checks of `strict` off.
from huggingface_hub.dataclasses import strict

from hf_mrc.errors import InputError
from hf_mrc.modeling.reader_config import ReaderConfig
from hf_mrc.modeling.shapes import FORMAT_VERSION


@strict
class ReaderEnsembleConfig(ReaderConfig):
    """`hf_mrc.ensemble` makes it.

    Args:
        members: Each member's config. They are all R-Nets or all AoA readers, and share a tokenizer.
        has_reranker: Whether the checkpoint has a re-ranker's file, for AoA readers.
        training_record: The data and the scores that the model card shows.
        format_version: The checkpoint format. Newer ones than this release knows are refused.
    """

    model_type = "reader-ensemble"

    members: list[dict] | None = None
    has_reranker: bool = False
    training_record: dict | None = None
    format_version: int = FORMAT_VERSION

    @property
    def reader_type(self) -> str:
        return self.members[0]["model_type"] if self.members else "rnet"

    @classmethod
    def class_names(cls) -> tuple[str, str, str]:
        return "ReaderEnsembleConfig", "ReaderEnsemble", "ReaderEnsemble"

    def check(self) -> None:
        kinds = {member.get("model_type") for member in self.members or []}
        if kinds not in (set(), {"rnet"}, {"aoa"}):
            raise InputError(f"An ensemble's members must be all rnet or all aoa, not {sorted(map(str, kinds))}.")
