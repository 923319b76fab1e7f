"""Measures speed and memory, and prints Markdown tables. docs/performance.md explains the method."""

import argparse
import os
from functools import cache
from pathlib import Path

import torch
from transformers.utils import logging

from benchmarks import answering, cloze, footprint, reading, real_documents, training
from benchmarks.measuring import describe_machine
from hf_mrc import InputError
from hf_mrc.data.examples import load_examples


def main() -> None:
    load = cache(load_examples)
    sections = {
        "answering": lambda: answering.run(load(arguments.dev), arguments.questions, arguments.plots),
        "real": lambda: arguments.real and real_documents.run(arguments.real, arguments.plots),
        "threads": lambda: answering.run_threads(load(arguments.dev), arguments.questions),
        "steps": lambda: training.run_steps(load(arguments.train)),
        "memory": lambda: footprint.run_memory(load(arguments.dev)),
        "startup": footprint.run_startup,
        "epoch": lambda: training.run_epoch(load(arguments.train), arguments.whole_epoch),
        "reading": lambda: reading.run(load(arguments.train)),
        "aoa": lambda: cloze.run_steps(load(arguments.cloze_train)),
        "reranker": lambda: cloze.run_reranker(arguments.cloze_train, arguments.cloze_valid),
    }
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--dev", default="rajpurkar/squad:validation", help="SQuAD 1.1 dev (%(default)s)")
    parser.add_argument("--train", default="rajpurkar/squad:train", help="SQuAD 1.1 train (%(default)s)")
    parser.add_argument("--cloze-train", default="cam-cst/cbt:NE:train", help="cloze questions (%(default)s)")
    parser.add_argument("--cloze-valid", default="cam-cst/cbt:NE:validation", help="other ones (%(default)s)")
    parser.add_argument("--real", nargs="+", type=Path, metavar="FILE", help="questions on documents, with answers")
    parser.add_argument("--only", nargs="+", choices=list(sections), default=list(sections))
    parser.add_argument("--questions", type=int, default=1000, help="in each list, at least 160 (%(default)s)")
    parser.add_argument("--plots", type=Path, metavar="FOLDER", help="draw F1 against the time to answer")
    parser.add_argument("--whole-epoch", action="store_true", help="run the epoch instead of estimating it")
    arguments = parser.parse_args()
    if arguments.questions < 160:
        parser.error("--questions must be at least 160")

    os.environ["TOKENIZERS_PARALLELISM"] = "false"
    torch.set_num_threads(1)
    logging.disable_progress_bar()
    print(describe_machine(), flush=True)
    try:
        for name in arguments.only:
            sections[name]()
    except InputError as error:
        parser.exit(2, f"{error}\nName local files with --dev, --train, --cloze-train and --cloze-valid.\n")


if __name__ == "__main__":
    main()
