"""N-best re-ranking for the cloze reader: n-gram models, word classes and MIRA."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from transformers import PreTrainedModel

    from hf_mrc.reranking.reranker import Reranker


def reranker_of(model: "PreTrainedModel") -> "Reranker | None":
    """The model's re-ranker, read from its file on first use, or None if it has none."""
    file = getattr(model, "_reranker", None)
    if file is None or not model.config.has_reranker:
        return None
    if file.parsed is None:
        from hf_mrc.reranking.reranker import Reranker  # It imports Numba.

        file.parsed = Reranker.from_bytes(file.data)
    return file.parsed
