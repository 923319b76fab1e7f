"""The paths that users name, and what messages call them."""

import os
from pathlib import Path


class LabelledPath(type(Path())):  # type: ignore[misc]  # Python 3.11 cannot subclass Path itself.
    """Messages and answers call it by its label. An upload lies in a folder that means nothing to its user."""

    label: str | None = None  # A path made from this one has none.

    def __str__(self) -> str:
        return self.label or super().__str__()

    def __fspath__(self) -> str:
        return super().__str__()


def labelled(path: str | os.PathLike[str], label: str) -> Path:
    made = LabelledPath(path)
    made.label = label
    return made


def as_path(name: str | os.PathLike[str]) -> Path:
    """With `~` expanded."""
    return name if isinstance(name, LabelledPath) else Path(os.path.expanduser(name))
