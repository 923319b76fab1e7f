"""The bundled checkpoints, by name."""

import os
from pathlib import Path

DEFAULT_MODEL = str(Path(__file__).with_name("rnet-contextual"))
FAST_MODEL = str(Path(__file__).with_name("rnet-everyday"))
CLOZE_MODEL = str(Path(__file__).with_name("aoa-stories"))
BUNDLED = {"default": DEFAULT_MODEL, "fast": FAST_MODEL, "cloze": CLOZE_MODEL}


def locate(model: str | os.PathLike[str]) -> str:
    """The folder of a bundled checkpoint's name. Any other folder or Hub name stays, and `./default` is a folder.

    `default` always means ours. Any other name yields to a checkpoint of that name, which a user's script may rely on.
    """
    if isinstance(model, str) and model in BUNDLED and (model == "default" or not Path(model, "config.json").exists()):
        return BUNDLED[model]
    return os.path.expanduser(model)
