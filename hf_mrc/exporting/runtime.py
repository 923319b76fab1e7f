"""Answers with an exported model. With all that it imports from the package, this becomes the export's answer.py."""

import argparse
import json
import os
import sys
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from hf_mrc.answering.call_forms import Sample, read_call, with_candidates
from hf_mrc.answering.cloze import ClozeTask
from hf_mrc.answering.decoding import Answer, ScoredWindow, score_window, sure_enough
from hf_mrc.answering.options import Options
from hf_mrc.answering.spans import SpanTask
from hf_mrc.answering.text_encoding import TextEncoder
from hf_mrc.answering.windows import Window, collate
from hf_mrc.errors import InputError
from hf_mrc.terminal import shown
from hf_mrc.tokenization.words import WordReading

MODEL_FILE, SETTINGS_FILE, VOCABULARY_FILE = "model.onnx", "settings.json", "vocabulary.json"
TASKS = {task.__name__: task for task in (SpanTask, ClozeTask)}
_NUMBER_FLAGS = {"top_k": int, "min_score": float, "max_answer_len": int, "max_seq_len": int, "doc_stride": int}


class ExportedTokenizer(WordReading):
    is_fast = True

    def __init__(self, vocabulary: dict[str, int], settings: dict[str, Any]) -> None:
        self.vocabulary = vocabulary
        self._set_rules(**settings["rules"])
        vars(self).update(settings["tokens"])

    def _exact_id(self, form: str) -> int | None:
        return self.vocabulary.get(form)


class Reader:
    """Is called as hf-mrc's pipeline is, with the same options and results.

    Args:
        folder: An export. By default, the one that this file is in.
        threads: For ONNX Runtime. Python's threads can share a reader too.
    """

    def __init__(self, folder: str | os.PathLike[str] | None = None, threads: int = 1, **options: Any) -> None:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # Read as it starts, and else it reports to its makers.
        import onnxruntime

        path = Path(__file__).parent if folder is None else Path(folder)
        how = onnxruntime.SessionOptions()
        how.intra_op_num_threads = threads
        try:
            settings, vocabulary = (json.loads((path / name).read_bytes()) for name in (SETTINGS_FILE, VOCABULARY_FILE))
            self.session = onnxruntime.InferenceSession(path / MODEL_FILE, how, providers=["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors have no narrower base.
            raise InputError(f"The export in {path} is incomplete or damaged: {error}") from error
        self.model: Any = SimpleNamespace(config=SimpleNamespace(**settings["config"]))
        self.options = Options.of(self.model.config).updated(**options)
        self.encoder = TextEncoder(ExportedTokenizer(vocabulary, settings))
        self.task = TASKS[settings["task"]](self.encoder)

    def __call__(
        self, *inputs: Any, question: Any = None, context: Any = None, candidates: Any = None, **changes: Any
    ) -> Any:
        options = self.options.updated(**changes)
        samples, shape = read_call(inputs, question, context)
        self.task.check_call(self.model, options, candidates is not None)
        results = (self._answer(sample, options) for sample in with_candidates(samples, shape, candidates))
        return next(results) if shape == "one" else list(results) if shape == "list" else results

    def _answer(self, sample: Sample, options: Options) -> Answer | list[Answer]:
        question, context = map(self.encoder.encode, (sample.question_text, sample.context_text))
        scored = list(map(self._score, self.task.windows(sample, question, context, options)))
        answers = sure_enough(self.task.decode(self.model, sample, scored, options), scored, options.min_score)
        return answers[0] if options.top_k == 1 else answers

    def _score(self, window: Window) -> ScoredWindow:
        return score_window(window, np.concatenate(self.session.run(None, collate(self.encoder, [window]))))


_own_reader = cache(Reader)


def answer(*inputs: Any, **keywords: Any) -> Any:
    """Calls the reader of this file's folder, which is loaded at the first call."""
    return _own_reader()(*inputs, **keywords)


def _items(arguments: dict[str, Any]) -> Iterable[object]:
    question, context, file, lines = (arguments.pop(name) for name in ("question", "context", "context_file", "input"))
    if (question is None) == (lines is None):
        raise InputError("Give --question with --context or --context-file, or else --input alone.")
    try:
        if lines is not None:
            return [json.loads(line) for line in lines.read_text("utf-8-sig").split("\n") if line.strip()]
        context = context if file is None else file.read_bytes().decode("utf-8-sig")
    except ValueError as error:
        raise InputError(f"{file or lines} must be {'text' if file else 'JSON Lines'} in UTF-8: {error}") from error
    return [{"question": one, "context": context} for one in question]


def main() -> int:
    parser = argparse.ArgumentParser(description="Answers a question about a text.", allow_abbrev=False)
    parser.add_argument("--question", action="append", help="may be repeated")
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--context", metavar="TEXT")
    source.add_argument("--context-file", type=Path, metavar="FILE", help="a text in UTF-8")
    source.add_argument("--input", type=Path, metavar="FILE", help="JSON Lines, each with a question and a context")
    parser.add_argument("--candidates", nargs="+", metavar="WORD", help="what may fill a blank")
    parser.add_argument("--handle-impossible-answer", action="store_true", help="let the empty answer compete")
    for name, kind in _NUMBER_FLAGS.items():
        parser.add_argument("--" + name.replace("_", "-"), type=kind, metavar="N")
    parser.add_argument("--allow-overlap", action="store_true", help="let a runner-up overlap a better answer")
    parser.add_argument("--json", action="store_true", help="print results as JSON, one a line")
    arguments = vars(parser.parse_args())
    as_json = arguments.pop("json")
    try:
        results = answer(_items(arguments), **arguments)
    except (InputError, OSError) as error:
        print(f"{parser.prog}: {shown(error)}", file=sys.stderr)
        return 2
    for result in results:
        for one in result if isinstance(result, list) else [result]:
            line = f"{shown(one['answer']) or '(no answer)'}  (score {one['score']:.2f})"
            encoding = sys.stdout.encoding
            print(json.dumps(one) if as_json else line.encode(encoding, "backslashreplace").decode(encoding))
    return 0


if __name__ == "__main__":
    sys.exit(main())
