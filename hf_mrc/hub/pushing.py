"""Uploads a saved checkpoint in one commit."""

import json
import os
import shutil
import tempfile
from pathlib import Path

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi, RepoUrl
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from hf_mrc.answering.loading import load_checkpoint
from hf_mrc.checkpoint import older_code_among
from hf_mrc.errors import InputError
from hf_mrc.hooks import HubToken
from hf_mrc.hub import card, uploading
from hf_mrc.modeling import reranker_file
from hf_mrc.modeling.reader_config import ReaderConfig
from hf_mrc.pretrained import locate
from hf_mrc.reranking import reranker_of


def push(
    folder: str | os.PathLike[str], repo_id: str, *, private: bool = False, rerank: bool = True, token: HubToken = None
) -> RepoUrl:
    """Uploads a reader with its tokenizer, its code and a card: all of them or none, and nothing else of the folder.

    Args:
        folder: A saved model, or a bundled checkpoint's name.
        repo_id: Such as user/model. The repository is made if need be.
        private: Make a new repository private, and refuse a public one.
        rerank: Upload an AoA model's re-ranker too, which holds training text.
        token: By default, that of `hf auth login` or `HF_TOKEN`.
    """
    source = Path(locate(folder))
    if not folder or not source.is_dir():
        raise InputError(f"There is no model folder {os.fspath(folder)!r}.")
    model, tokenizer = _load_for_publishing(source, rerank)
    uploading.warn_of_reranker(model, "stop this and add --no-rerank, or rerank=False in Python")
    with tempfile.TemporaryDirectory() as staged:
        # Saved anew, so that the code is today's, and neither the optimizer's state nor any other file comes along.
        model.save_pretrained(staged)
        tokenizer.save_pretrained(staged)
        try:
            return _commit(HfApi(token=token), repo_id, private, model, source, Path(staged))
        except Exception as error:
            if cause := uploading.describe_failure(error, token):
                raise InputError(cause) from error
            raise


def _load_for_publishing(folder: Path, rerank: bool) -> tuple[PreTrainedModel, PreTrainedTokenizerBase]:
    model, tokenizer = load_checkpoint(folder)
    if not isinstance(model.config, ReaderConfig):
        raise InputError(f"{folder} is a {model.config.model_type} model. Push it with `hf upload`.")
    if not rerank and hasattr(model.config, "has_reranker"):
        model.config.has_reranker = False
    reranker_of(model)  # Refuses a damaged file.
    if getattr(model.config, "vector_source", None):
        model.config.vector_source = card.public_name(model.config.vector_source)
    if json.loads((folder / "config.json").read_text(encoding="utf-8")).get("dtype") == "float16":
        model.half()
    return model, tokenizer


def _commit(api: HfApi, repo_id: str, private: bool, model: PreTrainedModel, source: Path, staged: Path) -> RepoUrl:
    repository = api.create_repo(repo_id, private=private or None, exist_ok=True)
    name = repository.repo_id
    info = api.model_info(name)
    if private and not info.private:
        raise InputError(f"{name} exists and is public. Make it private first, or push without --private.")
    present = {file.rfilename for file in info.siblings or []}
    if "README.md" in present:
        shutil.copyfile(api.hf_hub_download(name, "README.md"), staged / "README.md")
    card.adopt_local_card(source, staged)
    card.write_card(model, staged, name)

    added = sorted(os.listdir(staged))
    stale = sorted(present.intersection([reranker_file.NAME, *older_code_among(present)]).difference(added))
    operations = [CommitOperationAdd(file, staged / file) for file in added]
    # Not `upload_folder`, which with Xet may make several commits.
    api.create_commit(name, [*operations, *map(CommitOperationDelete, stale)], commit_message="Upload model")
    return repository
