"""`push`, and what every way of pushing shares: the privacy check, the card, and the cause of a failure."""

import json
import os
import re
import shutil
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from huggingface_hub import CommitInfo, CommitOperationAdd, CommitOperationDelete, HfApi, RepoUrl, get_token
from huggingface_hub.errors import HFValidationError, LocalTokenNotFoundError, OfflineModeIsEnabled
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from hf_mrc.answering.loading import load_checkpoint
from hf_mrc.errors import InputError
from hf_mrc.hooks import HubToken
from hf_mrc.hub import card
from hf_mrc.hub.card import restore_card, write_card
from hf_mrc.hub.privacy import screen
from hf_mrc.modeling import reranker_file
from hf_mrc.modeling.reader_config import ReaderConfig
from hf_mrc.modeling.reader_model import ReaderPreTrainedModel
from hf_mrc.pretrained import locate
from hf_mrc.reranking import reranker_of

_SAFE = "The local model is unchanged."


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
        if cause := describe_failure(error, token):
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


def prepare_upload(part: object, staged: Path, repo_id: str, token: HubToken) -> None:
    """For transformers' ways of pushing a model, a config or a tokenizer."""
    api, card = HfApi(token=token), staged / "README.md"
    screen(staged)
    if card.exists() and api.file_exists(repo_id, card.name):
        # transformers has parsed the repository's card and written it anew, which can lose parts of its metadata.
        restore_card(card, Path(api.hf_hub_download(repo_id, card.name)))
    if isinstance(part, ReaderPreTrainedModel):
        reranked = (staged / reranker_file.NAME).exists()
        write_card(part, staged, repo_id, rerank=reranked)
        if hasattr(part.config, "has_reranker") and not reranked and api.file_exists(repo_id, reranker_file.NAME):
            warnings.warn(
                f"{repo_id} still has the {reranker_file.NAME} of an earlier push, which may hold training text. "
                "`hf-mrc push` removes the file, but only deleting the repository removes it from the history.",
                stacklevel=3,
            )


@contextmanager
def explained_failure(token: HubToken = None) -> Iterator[None]:
    """Adds a note, and keeps the client's own exception for programs that catch it."""
    try:
        yield
    except Exception as error:
        if (cause := describe_failure(error, token)) and cause not in getattr(error, "__notes__", []):
            error.add_note(cause)
        raise


def describe_failure(error: BaseException, token: HubToken = None) -> str | None:
    """None for an error that has nothing to do with the Hub."""
    status = getattr(getattr(error, "response", None), "status_code", None)
    said = str(getattr(error, "server_message", None) or "").strip().partition("\n")[0]
    # Xet's client has no response to show, and calls any refusal a ConnectionError.
    if status is None and (found := re.search(r"HTTP status \w+ error \((\d{3}) ([^)]*)\)", str(error))):
        status, said = int(found[1]), found[2]
    if isinstance(error, HFValidationError):
        return f"That is no name for a Hub repository, which looks like user/model: {error}"
    if isinstance(error, OfflineModeIsEnabled):
        return "HF_HUB_OFFLINE is set, so nothing can be pushed. Unset it."
    if isinstance(error, LocalTokenNotFoundError) or (status == 401 and not isinstance(token, str) and not get_token()):
        return f"Pushing needs a Hub token that may write. Run `hf auth login`, or set HF_TOKEN. {_SAFE}"
    if status in (401, 403):
        return (
            f"The Hub refused the token ({status} {said}). It must be valid, and may write to that repository. {_SAFE}"
        )
    if status is not None:
        return f"The Hub refused the upload ({status} {said}). {_SAFE}"
    if isinstance(error, ConnectionError | TimeoutError) or type(error).__module__.startswith("http"):
        return f"The connection to the Hub failed ({error}). {_SAFE} Push again to finish the upload."
    return describe_failure(error.__cause__, token) if error.__cause__ else None
