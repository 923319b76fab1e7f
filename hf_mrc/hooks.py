"""What the readers and the tokenizer ask of the layers above them. hub/registration.py fills the table.

The defaults serve in a checkpoint's copy of the code, where those layers are absent.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HubToken = str | bool | None


@dataclass
class Hooks:
    # The code that a save writes, for a model type or for all. In a checkpoint, this very file is all of it.
    checkpoint_code: Callable[[str | None], str] = lambda _: Path(__file__).read_text(encoding="utf-8")
    # Around a push, to explain its failure.
    around_push: Callable[[HubToken], AbstractContextManager[object]] = nullcontext
    # With what is pushed, a copy of its files and the repository's name, to screen them and write the card.
    before_upload: Callable[[object, Path, str, HubToken], None] = lambda *_: None
    # Whether a config's `training_record` names public data alone.
    has_public_data: Callable[[Any], bool] = lambda _: False


HOOKS = Hooks()
