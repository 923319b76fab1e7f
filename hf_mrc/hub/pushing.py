"""Uploads a saved checkpoint in one commit."""

import json
import os
import shutil
import tempfile
from pathlib import Path

from huggingface_hub import CommitInfo, CommitOperationAdd, CommitOperationDelete, HfApi, RepoUrl
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from hf_mrc.answering.loading import load_checkpoint
from hf_mrc.errors import InputError
from hf_mrc.hooks import HubToken
from hf_mrc.hub import card, uploading
from hf_mrc.hub.screening import screen
from hf_mrc.modeling import reranker_file
from hf_mrc.modeling.reader_config import ReaderConfig
from hf_mrc.pretrained import locate
from hf_mrc.reranking import reranker_of


def push(
    folder: str | os.PathLike[str],
    repo_id: str,
    *,
    private: bool = False,
    rerank: bool | None = None,
    token: HubToken = None,
) -> RepoUrl:
    """Uploads a reader with its tokenizer, its code and a card: all of them or none, and nothing else of the folder.

    Args:
        folder: A saved model, or a bundled checkpoint's name.
        repo_id: Such as user/model. The repository is made if need be.
        private: Make a new repository private, and refuse a public one.
        rerank: Upload an AoA model's re-ranker, which holds training text. By default, only if that is public.
        token: By default, that of `hf auth login` or `HF_TOKEN`.
    """
    source = Path(locate(folder))
    if not folder or not source.is_dir():
        raise InputError(f"There is no model folder {os.fspath(folder)!r}.")
    model, tokenizer = _load_for_publishing(source, rerank)
    api = HfApi(token=token)
    try:
        repository = api.create_repo(repo_id, private=private or None, exist_ok=True)
        if private and not api.model_info(repository.repo_id).private:
            raise InputError(
                f"{repository.repo_id} exists and is public. Make it private first, or push without --private."
            )
        upload(api, repository.repo_id, model, tokenizer, source, rerank=rerank)
    except Exception as error:
        if cause := uploading.describe_failure(error, token):
            raise InputError(cause) from error
        raise
    return repository


def _load_for_publishing(folder: Path, rerank: bool | None) -> tuple[PreTrainedModel, PreTrainedTokenizerBase]:
    model, tokenizer = load_checkpoint(folder)
    if not isinstance(model.config, ReaderConfig):
        raise InputError(f"{folder} is a {model.config.model_type} model. Push it with `hf upload`.")
    if rerank is False and hasattr(model.config, "has_reranker"):
        model.config.has_reranker = False
    reranker_of(model)  # Refuses a damaged file.
    if json.loads((folder / "config.json").read_text(encoding="utf-8")).get("dtype") == "float16":
        model.half()
    return model, tokenizer


def upload(
    api: HfApi,
    repo_id: str,
    model: PreTrainedModel,
    tokenizer: PreTrainedTokenizerBase,
    folder: Path,
    *,
    rerank: bool | None = None,
    message: str = "Upload model",
    revision: str | None = None,
) -> CommitInfo:
    """One commit to a repository that exists. Of the model's `folder`, only the card is read."""
    present = {file.rfilename for file in api.model_info(repo_id, revision=revision).siblings or []}
    with tempfile.TemporaryDirectory() as name:
        staged = Path(name)
        # Saved anew, so that the code is today's, and neither the optimizer's state nor any other file comes along.
        model.save_pretrained(staged)
        tokenizer.save_pretrained(staged)
        screen(staged, rerank)
        if "README.md" in present:
            shutil.copyfile(api.hf_hub_download(repo_id, "README.md", revision=revision), staged / "README.md")
        card.adopt_local_card(folder, staged)
        card.write_card(model, staged, repo_id, rerank=(staged / reranker_file.NAME).exists())

        added = sorted(os.listdir(staged))
        stale = present.intersection([reranker_file.NAME]).difference(added)
        operations = [CommitOperationAdd(file, staged / file) for file in added]
        # Not `upload_folder`, which with Xet may make several commits.
        return api.create_commit(
            repo_id, [*operations, *map(CommitOperationDelete, stale)], commit_message=message, revision=revision
        )
