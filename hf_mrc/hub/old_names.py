"""The names that went with transformers' own question-answering pipeline, for code that still imports them."""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import find_spec, module_from_spec
from types import ModuleType, SimpleNamespace

from transformers import pipelines

from hf_mrc.hub.pipeline import QuestionAnsweringPipeline

_MODULE = "transformers.pipelines.question_answering"


class _OnTransformers:
    """An attribute of every module object named `transformers`.

    transformers replaces that object while its parts are imported, so a program may hold an earlier one.
    All share a class with its other lazy modules.
    """

    def __get__(self, module: ModuleType | None, owner: type | None = None) -> type[QuestionAnsweringPipeline]:
        if module is None or module.__name__ != "transformers":
            raise AttributeError  # The module's own lookup takes over.
        return QuestionAnsweringPipeline


class _BothNames(str):
    """The name of the pipeline's module, which prints as the old one.

    Gradio takes only a pipeline whose `str(__module__)` is in transformers. A pickle, and the code that a checkpoint
    carries, need the true name.
    """

    def __str__(self) -> str:
        return _MODULE

    def __format__(self, spec: str) -> str:
        return format(self[:], spec)

    def __reduce__(self) -> tuple[type[str], tuple[str]]:
        return str, (self[:],)


def restore() -> None:
    if _MODULE in sys.modules or find_spec(_MODULE) is not None:
        return
    module = sys.modules[_MODULE] = module_from_spec(ModuleSpec(_MODULE, None))
    source = sys.modules[QuestionAnsweringPipeline.__module__].__file__
    vars(module).update(QuestionAnsweringPipeline=QuestionAnsweringPipeline, __file__=source)
    vars(pipelines).update(QuestionAnsweringPipeline=QuestionAnsweringPipeline, question_answering=module)
    type(sys.modules["transformers"]).QuestionAnsweringPipeline = _OnTransformers()  # type: ignore[attr-defined]
    QuestionAnsweringPipeline.__module__ = _BothNames(QuestionAnsweringPipeline.__module__)
    _restore_what_gradio_asks_for()


def _restore_what_gradio_asks_for() -> None:
    """Before each call it checks for other pipelines' classes, in modules that are removed or not yet imported."""
    lookup = vars(pipelines).get("__getattr__")

    def attribute(name: str) -> object:
        if name == "text2text_generation":  # `isinstance(x, ())` is always False.
            return SimpleNamespace(Text2TextGenerationPipeline=(), TranslationPipeline=())
        if name in ("text_classification", "token_classification", "object_detection"):
            return import_module(f"{pipelines.__name__}.{name}")
        if lookup is None:
            raise AttributeError(f"module {pipelines.__name__!r} has no attribute {name!r}")
        return lookup(name)

    vars(pipelines).update(__getattr__=attribute)
