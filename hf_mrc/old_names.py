"""The names that went with transformers' own question-answering pipeline, for code that still imports them."""

import sys
from importlib.machinery import ModuleSpec
from importlib.util import find_spec, module_from_spec
from types import ModuleType

from transformers import pipelines

from hf_mrc.answering.question_answering import QuestionAnsweringPipeline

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


def restore() -> None:
    if _MODULE in sys.modules or find_spec(_MODULE) is not None:
        return
    module = sys.modules[_MODULE] = module_from_spec(ModuleSpec(_MODULE, None))
    source = sys.modules[QuestionAnsweringPipeline.__module__].__file__
    vars(module).update(QuestionAnsweringPipeline=QuestionAnsweringPipeline, __file__=source)
    vars(pipelines).update(QuestionAnsweringPipeline=QuestionAnsweringPipeline, question_answering=module)
    type(sys.modules["transformers"]).QuestionAnsweringPipeline = _OnTransformers()  # type: ignore[attr-defined]
