"""The bundled checkpoints, by name."""

import os
from pathlib import Path

BUNDLED = {"default": str(Path(__file__).with_name("rnet-everyday"))}
DEFAULT_MODEL = BUNDLED["default"]


def locate(model: str | os.PathLike[str]) -> str:
    """The folder of a bundled checkpoint's name. Any other folder or Hub name stays, and `./default` is a folder."""
    return BUNDLED[model] if isinstance(model, str) and model in BUNDLED else os.path.expanduser(model)
