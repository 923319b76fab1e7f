"""What every way of pushing shares: the screening, the card, and the cause of a failure in plain words."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from huggingface_hub import HfApi, get_token
from huggingface_hub.errors import HFValidationError, LocalTokenNotFoundError, OfflineModeIsEnabled

from hf_mrc.hooks import HubToken
from hf_mrc.hub.card import restore_card, write_card
from hf_mrc.hub.screening import screen
from hf_mrc.modeling import reranker_file
from hf_mrc.modeling.reader_model import ReaderPreTrainedModel

_SAFE = "The local model is unchanged."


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
