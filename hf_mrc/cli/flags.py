"""The flags that several commands share: the model with its options, and how to read a file."""

import argparse
from typing import TYPE_CHECKING, Any

from hf_mrc.answering.loading import open_reader, torch_engine
from hf_mrc.answering.options import Options
from hf_mrc.answering.reader import Reader
from hf_mrc.errors import InputError
from hf_mrc.files.encodings import checked_encoding

if TYPE_CHECKING:
    from hf_mrc.hub.pipeline import QuestionAnsweringPipeline

_NUMBERS = {
    "max_answer_len": "the longest answer, in tokens (the model's, or 15)",
    "max_seq_len": "the length of a window with its question, in tokens (384)",
    "doc_stride": "the overlap between windows, in tokens (128)",
    "max_question_len": "cut longer questions to this many tokens (64)",
    "batch_size": "windows in each call of the model",
}
_SWITCHES = {
    "handle_impossible_answer": "let the empty answer compete (on, if the model can abstain)",
    "align_to_words": "widen answers to whole words (on)",
    "rerank": "use an AoA model's re-ranker (on)",
}


class GivenOnce(argparse.Action):
    """For a flag that holds the user's input, where argparse would keep the last and drop the rest."""

    def __call__(
        self, parser: argparse.ArgumentParser, namespace: argparse.Namespace, value: object, flag: str | None = None
    ) -> None:
        if getattr(namespace, self.dest) is not None:
            parser.error(f"{flag} can be given only once")
        setattr(namespace, self.dest, value)


def add_model_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", help="a folder, a Hub name, or a bundled reader: default, fast or cloze (default)")
    parser.add_argument("--device", help="such as cpu or cuda:0 (the CPU for our readers; else a GPU if there is one)")
    parser.add_argument("--min-score", type=float, metavar="P", help="give no answer that scores less, from 0 to 1 (0)")
    for name, text in _NUMBERS.items():
        parser.add_argument("--" + name.replace("_", "-"), type=int, metavar="N", help=text)
    for name, text in _SWITCHES.items():
        parser.add_argument("--" + name.replace("_", "-"), action=argparse.BooleanOptionalAction, help=text)


def add_second_reader_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--second-reader", metavar="MODEL", help="a slower, better model for the doubtful questions")
    parser.add_argument(
        "--second-below",
        type=float,
        metavar="P",
        help=f"it gets those whose answer scores less, from 0 for none to 1 for all ({Options.second_below})",
    )


def load_reader(arguments: argparse.Namespace, **options: Any) -> Reader:
    options |= {name: getattr(arguments, name, None) for name in ("second_reader", "second_below")}
    if options["second_reader"] is None and options["second_below"] is not None:
        raise InputError("--second-below needs --second-reader.")
    return open_reader(arguments.model, arguments.device, **options, **_options(arguments))


def load_torch_pipeline(arguments: argparse.Namespace) -> "QuestionAnsweringPipeline":
    from hf_mrc.hub.pipeline import QuestionAnsweringPipeline

    engine, tokenizer = torch_engine("default" if arguments.model is None else arguments.model, arguments.device)
    return QuestionAnsweringPipeline(engine.model, tokenizer, device=engine.device, **_options(arguments))


def _options(arguments: argparse.Namespace) -> dict[str, Any]:
    return {name: getattr(arguments, name) for name in (*_NUMBERS, *_SWITCHES, "min_score")}


def add_encoding_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--encoding", type=_encoding, metavar="NAME", help="of text files, such as cp1250 (guessed)")


def add_file_arguments(
    parser: argparse.ArgumentParser,
    form: str = "FIELD=NAME",
    text: str = "the file's own name for a field, as in question=Frage; may be repeated",
) -> None:
    parser.add_argument("--column", action="append", default=[], type=_column, metavar=form, help=text)
    add_encoding_argument(parser)


def file_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """As `read_examples` takes them."""
    columns: dict[str, str] = {}
    for field, name in arguments.column:
        if columns.setdefault(field, name) != name:
            raise InputError(f"--column gives {field} two names, {columns[field]} and {name}.")
    return {"columns": columns, "encoding": arguments.encoding}


def _column(text: str) -> tuple[str, str]:
    field, _, name = text.partition("=")
    if not name:
        raise argparse.ArgumentTypeError(f"{text!r} is not FIELD=NAME, as in question=Frage")
    return field.strip(), name


def _encoding(name: str) -> str | None:
    try:
        return checked_encoding(name)
    except InputError as error:
        raise argparse.ArgumentTypeError(str(error).rstrip(".")) from None
