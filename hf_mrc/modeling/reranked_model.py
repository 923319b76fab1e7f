"""A model that loads and saves a re-ranker's file, if its config says that it has one."""

import os
import re
from pathlib import Path
from typing import Any

from hf_mrc.hooks import HOOKS
from hf_mrc.modeling.reader_model import ReaderPreTrainedModel
from hf_mrc.modeling.reranker_file import PRIVATE_NAME, UNUSED_NAME, RerankerFile, rename_reranker_file


class RerankedModel(ReaderPreTrainedModel):
    _reranker: RerankerFile | None = None

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: Any, *args: Any, **kwargs: Any) -> Any:
        loaded = super().from_pretrained(pretrained_model_name_or_path, *args, **kwargs)
        model = loaded[0] if isinstance(loaded, tuple) else loaded
        if model.config.has_reranker:
            model._use_reranker(RerankerFile.find(pretrained_model_name_or_path, model.config, kwargs))
        return loaded

    def _use_reranker(self, reranker: RerankerFile | None) -> None:
        self._reranker, self.config.has_reranker = reranker, reranker is not None

    def save_pretrained(self, save_directory: str | os.PathLike[str], *args: Any, **kwargs: Any) -> None:
        """Saves the re-ranker too, unless `config.has_reranker` has been turned off."""
        reranker = self._reranker if self.config.has_reranker else None
        self.config.has_reranker = reranker is not None
        if kwargs.get("is_main_process", True) and not os.path.isfile(save_directory):
            # A Trainer, which names `state_dict`, may go on to upload its output folder without any screening.
            by_trainer, folder = "state_dict" in kwargs, Path(save_directory)
            if by_trainer and re.fullmatch(r"checkpoint-\d+", folder.name):
                rename_reranker_file(folder.parent, PRIVATE_NAME)  # That of the model from before the training.
            if reranker:  # Before the rest, which may end in an upload of the folder.
                reranker.save(folder, private=by_trainer and not HOOKS.has_public_data(self.config.training_record))
            else:
                rename_reranker_file(folder, UNUSED_NAME)  # One from an earlier save is no part of this model.
        super().save_pretrained(save_directory, *args, **kwargs)
