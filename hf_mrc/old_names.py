"""The names that went with transformers' own question-answering pipeline, for code that still imports them."""

import copyreg
import sys
from importlib.machinery import ModuleSpec
from importlib.util import find_spec, module_from_spec
from typing import Any

from transformers import pipelines

from hf_mrc.answering.question_answering import QuestionAnsweringPipeline

_MODULE = "transformers.pipelines.question_answering"


class _OnTransformers:
    """An attribute of every module object named `transformers`.

    transformers replaces that object while its parts are imported, so a program may hold an earlier one.
    All share a class with its other lazy modules.
    """

    def __get__(self, module: Any, owner: Any = None) -> Any:
        if module is None or module.__name__ != "transformers":
            raise AttributeError  # The module's own lookup takes over.
        return QuestionAnsweringPipeline


def _new_pipeline() -> QuestionAnsweringPipeline:
    return object.__new__(QuestionAnsweringPipeline)


def restore() -> None:
    if _MODULE in sys.modules or find_spec(_MODULE) is not None:
        return
    module = sys.modules[_MODULE] = module_from_spec(ModuleSpec(_MODULE, None))
    source = sys.modules[QuestionAnsweringPipeline.__module__].__file__
    vars(module).update(QuestionAnsweringPipeline=QuestionAnsweringPipeline, __file__=source)
    # Gradio knows a pipeline by its class's module. A pickle must still name this package, so that it gets imported.
    QuestionAnsweringPipeline.__module__ = _MODULE
    copyreg.pickle(QuestionAnsweringPipeline, lambda pipeline: (_new_pipeline, (), vars(pipeline)))
    vars(pipelines).update(QuestionAnsweringPipeline=QuestionAnsweringPipeline, question_answering=module)
    transformers: Any = sys.modules["transformers"]
    type(transformers).QuestionAnsweringPipeline = _OnTransformers()
