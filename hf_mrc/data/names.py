"""What data may be called in a checkpoint. Only public data is named, and all other data counts as private."""

import os
import re

UNNAMED = "unnamed data"
SQUAD_TRAIN = "rajpurkar/squad:train"
_HUB_SPLIT = re.compile(r"(\w[\w.-]*/\w[\w.-]*):\w.*", re.ASCII)


def hub_dataset(name: str) -> str | None:
    """The repository in a name such as `rajpurkar/squad:train`."""
    match = _HUB_SPLIT.fullmatch(name)
    return match[1] if match else None


def public_name(source: object) -> str:
    """The name of a Hub dataset that anyone can see. Any other source is UNNAMED."""
    name = source if isinstance(source, str) else getattr(getattr(source, "info", None), "dataset_name", None) or ""
    repository = hub_dataset(name)
    if repository is None or os.path.exists(name) or os.path.exists(repository):  # `datasets` loads folders too.
        return UNNAMED
    return name if repository == hub_dataset(SQUAD_TRAIN) or _is_visible(repository) else UNNAMED


def are_public(names: list[str]) -> bool:
    return bool(names) and UNNAMED not in names


def _is_visible(repository: str) -> bool:
    from huggingface_hub import HfApi  # It would double the time that a command takes to start.

    try:
        return not HfApi().dataset_info(repository, token=False, timeout=10).private
    except Exception:  # The client's network errors share no narrower base class.
        return False
