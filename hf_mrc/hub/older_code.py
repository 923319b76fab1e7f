"""Lets the package answer for a checkpoint of hf-mrc 0.1 that is loaded with `trust_remote_code=True`.

Such a checkpoint's code imports the package, if it is installed, and then goes on to define its own classes. From
that import on transformers builds the package's models, which that code's pipeline would run without their re-ranker.
"""

import sys
from types import ModuleType

from hf_mrc.checkpoint import CODE_MODULE
from hf_mrc.hub.code import CLASSES


class _TakenOver(ModuleType):
    def __getattribute__(self, name: str) -> object:
        return CLASSES[name] if name in CLASSES else super().__getattribute__(name)


def take_over_from_older_code() -> None:
    """The module that caused this import is still running, so plain attributes set on it would be overwritten."""
    for name, module in list(sys.modules.items()):
        if name.startswith("transformers_modules.") and name.endswith(f".{CODE_MODULE}"):
            module.__class__ = _TakenOver
