"""The part of the trainer that remembers data and scores, and puts them on the model's card."""

import shutil
import tempfile
import warnings
from concurrent.futures import Future
from pathlib import Path
from typing import Any, cast

from huggingface_hub import CommitInfo, HfApi
from torch import Tensor
from transformers import PreTrainedModel, PreTrainedTokenizerBase, Trainer
from transformers.trainer import TRAINING_ARGS_NAME

from hf_mrc.checkpoint import give_weights_the_usual_mode
from hf_mrc.hub import card, record
from hf_mrc.hub.privacy import screen
from hf_mrc.hub.upload import describe_failure, explained_failure, upload
from hf_mrc.modeling.reader_config import ReaderConfig
from hf_mrc.modeling.reranker_file import NAME, rename_reranker_file


class PublishingTrainer(Trainer):
    """Any other model than this package's gets the stock card."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self._results: list[record.Result] = []  # All of them, since training may go back to its best weights.
        super().__init__(*args, **kwargs)

    @property
    def _reader(self) -> PreTrainedModel | None:
        is_ours = isinstance(getattr(self.model, "config", None), ReaderConfig)
        return cast(PreTrainedModel, self.model) if is_ours else None

    def _note_data(self, names: list[str]) -> None:
        if self._reader is not None and names:
            record.note_data(self._reader.config, names)

    def _note_scores(self, names: list[str], questions: int, scores: dict[str, float]) -> None:
        if self._reader is not None:
            self._results.append(record.result(self._reader, names, questions, scores))
            record.note_results(self._reader, self._results)

    def _save(self, output_dir: str | None = None, state_dict: dict[str, Tensor] | None = None) -> None:
        super()._save(output_dir, state_dict)
        # This trainer screens what it uploads, so a private re-ranker need not hide under another name.
        rename_reranker_file(output_dir or self.args.output_dir or "", NAME)
        give_weights_the_usual_mode(output_dir or str(self.args.output_dir))  # For models of any kind.

    def _load_best_model(self) -> None:
        super()._load_best_model()
        if self._reader is not None:
            record.note_results(self._reader, self._results)

    def create_model_card(self, *args: Any, **kwargs: Any) -> None:
        """Of Trainer's arguments, this package's card takes `language`, `license`, `tags` and `dataset_tags`."""
        if self._reader is None:
            return super().create_model_card(*args, **kwargs)
        if self.is_world_process_zero():
            folder = Path(str(self.args.output_dir))
            folder.mkdir(parents=True, exist_ok=True)
            given = dict(zip(("language", "license", "tags"), args, strict=False)) | kwargs
            metadata = {name: given.get(name) for name in ("language", "license", "tags")}
            name = self.hub_model_id or self.args.hub_model_id or folder.absolute().name
            card.write_card(self._reader, folder, name, True, datasets=given.get("dataset_tags"), **metadata)

    def init_hf_repo(self, token: str | None = None, *args: Any, **kwargs: Any) -> None:
        with explained_failure(token or self.args.hub_token):
            super().init_hf_repo(token, *args, **kwargs)

    def push_to_hub(
        self,
        commit_message: str | None = "End of training",
        blocking: bool = True,
        token: str | None = None,
        revision: str | None = None,
        private: bool | None = None,
        **kwargs: Any,
    ) -> Any:
        """Uploads what `hf_mrc.push` does. The rest of the output folder, such as the arguments, names local files."""
        token = token or self.args.hub_token
        with explained_failure(token):
            if self._reader is None:
                return super().push_to_hub(commit_message, blocking, token, revision, private, **kwargs)
            if self.hub_model_id is None:
                self.init_hf_repo(token, private)
            self.save_model(_internal_call=True)
            if not self.is_world_process_zero():
                return None
            self.create_model_card(**kwargs)
            self._finish_current_push()
            commit = self._upload(self._reader, commit_message or "End of training", token, revision)
        done: Future[CommitInfo] = Future()
        done.set_result(commit)
        return commit if blocking else done

    def _push_from_checkpoint(self, checkpoint_folder: str) -> None:
        if self._reader is None or self.args.hub_strategy == "end":
            super()._push_from_checkpoint(checkpoint_folder)
        elif self.is_world_process_zero():
            message = f"Training in progress, step {self.state.global_step}"
            try:
                self._upload(self._reader, message, self.args.hub_token)
                if self.args.hub_strategy != "every_save":
                    self._upload_checkpoint(Path(checkpoint_folder), f"{message}, checkpoint")
            except Exception as error:  # A failed upload must not end the training.
                warnings.warn(describe_failure(error, self.args.hub_token) or str(error), stacklevel=2)

    def _upload_checkpoint(self, folder: Path, message: str) -> None:
        """A screened copy. Resuming does not read the arguments, which name local files."""
        with tempfile.TemporaryDirectory() as parent:
            staged = shutil.copytree(folder, Path(parent, "upload"), ignore=shutil.ignore_patterns(TRAINING_ARGS_NAME))
            screen(staged)
            HfApi(token=self.args.hub_token).upload_folder(
                repo_id=str(self.hub_model_id),
                folder_path=staged,
                path_in_repo="last-checkpoint" if self.args.hub_strategy == "checkpoint" else folder.name,
                commit_message=message,
                revision=self.args.hub_revision,
            )

    def _upload(
        self, model: PreTrainedModel, message: str, token: str | None, revision: str | None = None
    ) -> CommitInfo:
        self.callback_handler.on_push_begin(self.args, self.state, self.control)
        tokenizer, folder = cast(PreTrainedTokenizerBase, self.processing_class), Path(str(self.args.output_dir))
        revision = revision or self.args.hub_revision
        return upload(
            HfApi(token=token), str(self.hub_model_id), model, tokenizer, folder, message=message, revision=revision
        )
