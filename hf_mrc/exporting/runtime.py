"""Answers with an exported model. With all that it imports from the package, this becomes the export's answer.py."""

import argparse
import json
import os
import sys
from collections.abc import Callable, Iterable
from functools import cache, partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from hf_mrc.answering.options import Options
from hf_mrc.answering.reader import Reader
from hf_mrc.engines.onnx_engine import OnnxEngine
from hf_mrc.errors import InputError
from hf_mrc.graphs.session import Session
from hf_mrc.terminal import shown
from hf_mrc.tokenization.words import PlainTokenizer

SETTINGS_FILE, VOCABULARY_FILE = "settings.json", "vocabulary.json"
MODEL_FILES = {True: "model.onnx", False: "first_reading.onnx"}  # With a contextual encoder, if any, and without.
_NUMBER_FLAGS = {"top_k": int, "min_score": float, "max_answer_len": int, "max_seq_len": int, "doc_stride": int}


class ExportedReader(Reader):
    """Is called as hf-mrc's pipeline is, with the same options and results.

    Args:
        folder: An export. By default, the one that this file is in.
        threads: For ONNX Runtime. Python's threads can share a reader too.
    """

    def __init__(self, folder: str | os.PathLike[str] | None = None, threads: int = 1, **options: Any) -> None:
        path = Path(__file__).parent if folder is None else Path(folder)
        settings, vocabulary = (_opened(_read_json, path / name) for name in (SETTINGS_FILE, VOCABULARY_FILE))
        config, start = SimpleNamespace(**settings["config"]), partial(Session, threads=threads)
        engine = OnnxEngine(config, lambda contextual: _opened(start, path / MODEL_FILES[contextual]))
        engine.session(not (path / MODEL_FILES[False]).exists())
        tokenizer = PlainTokenizer(vocabulary, settings["tokenizer"])
        super().__init__(engine, tokenizer, Options.of(config).updated(**options))


def _read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def _opened(read: Callable[[Path], Any], path: Path) -> Any:
    try:
        return read(path)
    except Exception as error:  # ONNX Runtime's errors have no narrower base.
        raise InputError(f"The export in {path.parent} is incomplete or damaged: {error}") from error


_own_reader = cache(ExportedReader)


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
