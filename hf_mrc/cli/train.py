"""Train a reader."""

import argparse
import json
import sys
from contextlib import redirect_stdout
from pathlib import Path

from hf_mrc.answering.metrics import describe_scores
from hf_mrc.cli.flags import add_file_arguments, file_options
from hf_mrc.evaluation.by_field import describe_field
from hf_mrc.terminal import shown

_OPTIONS = (
    "output",
    "validation",
    "recipe",
    "vectors",
    "start",
    "teacher",
    "rerank",
    "epochs",
    "max_steps",
    "resume",
    "strict",
    "public_data",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("architecture", help="rnet or aoa")
    parser.add_argument("--train", nargs="+", action="extend", metavar="FILE", help="(for rnet, rajpurkar/squad:train)")
    parser.add_argument("--output", required=True, type=Path, metavar="DIR", help="for checkpoints and the best model")
    parser.add_argument("--validation", metavar="FILE", help="(whole documents held out of the training data)")
    parser.add_argument("--recipe", default="fast", metavar="NAME", help="fast, paper or, for rnet, paper-tuned (fast)")
    parser.add_argument(
        "--vectors", metavar="SOURCE", help="a file, a GloVe name, a Hub encoder, or none (the recipe's or model's)"
    )
    parser.add_argument(
        "--from", dest="start", metavar="MODEL", help="start from a checkpoint; default, fast and cloze are bundled"
    )
    parser.add_argument("--teacher", metavar="MODEL", help="for rnet, also learn from this model's guesses")
    parser.add_argument(
        "--rerank", action=argparse.BooleanOptionalAction, default=True, help="for aoa, fit the re-ranker (on)"
    )
    parser.add_argument("--epochs", type=float, metavar="N")
    parser.add_argument("--max-steps", type=int, metavar="N")
    parser.add_argument("--resume", action="store_true", help="go on from the last checkpoint in DIR")
    parser.add_argument("--strict", action="store_true", help="refuse wrong offsets, and ambiguous or absent answers")
    parser.add_argument(
        "--public-data", metavar="NAME", help="the data is public: name it, and let any word into the vocabulary"
    )
    add_file_arguments(parser)
    parser.add_argument(
        "--set",
        dest="settings",
        nargs="+",
        action="extend",
        default=[],
        type=_setting,
        metavar="NAME=VALUE",
        help="any field of the model's config or of TrainingArguments, or an option of the trainer such as max_seq_len",
    )


def _setting(text: str) -> tuple[str, object]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME=VALUE")
    try:
        return name, json.loads({"True": "true", "False": "false", "None": "null"}.get(value, value))
    except ValueError:
        return name, value


def run(arguments: argparse.Namespace) -> None:
    # Importing Trainer is slow, and the other commands do without.
    from accelerate import PartialState

    from hf_mrc.training.run.train import train

    options = {name: getattr(arguments, name) for name in _OPTIONS} | file_options(arguments)
    with redirect_stdout(sys.stderr):  # Trainer prints its logs.
        result = train(arguments.architecture, arguments.train, settings=dict(arguments.settings), **options)
    if not result.scores or not PartialState().is_main_process:
        return None
    if arguments.json:
        more = {name: value for name in ("fields", "fields_before", "retained") if (value := getattr(result, name))}
        return print(json.dumps({**result.scores, "total": result.questions, **more}))
    print(describe_scores(result.scores, result.questions))
    for name, scores in result.fields.items():
        print(f"  field {shown(name)}: {describe_field(scores, result.fields_before.get(name))}")
