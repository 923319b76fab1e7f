"""Rebuilds the bundled cloze reader from CBT-style data. Run it again to go on after a break."""

import argparse
from pathlib import Path

import hf_mrc
from hf_mrc.answering.loading import load_checkpoint
from hf_mrc.data.examples import load_examples
from hf_mrc.data.schema import Examples
from hf_mrc.kernels.cpu.memory import keep_freed_memory
from tools.bundled.packing import pack

EPOCHS = 2
MIN_COUNT = 3


def names_and_nouns(data: Path, part: str) -> Examples:
    names, nouns = (load_examples(data / f"{kind}-{part}.txt.xz") for kind in ("ne", "cn"))
    return Examples(names + nouns, names.names + nouns.names)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.bundled.cloze", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with the files that the reader's card lists")
    parser.add_argument("output", type=Path, help="gets a folder for each stage; the reader ends up in packed/")
    arguments = parser.parse_args()
    keep_freed_memory()
    train, validation = names_and_nouns(arguments.data, "train"), names_and_nouns(arguments.data, "valid")
    trained, reranked = arguments.output / "trained", arguments.output / "reranked"
    options = {"rerank": False, "epochs": EPOCHS, "resume": True, "settings": {"save_steps": 2000}}
    hf_mrc.train("aoa", train, validation=validation, output=trained, **options)
    model, tokenizer = load_checkpoint(trained)
    hf_mrc.fit_reranker(model, tokenizer, train, validation, min_count=MIN_COUNT)
    model.save_pretrained(reranked)
    tokenizer.save_pretrained(reranked)
    pack(reranked, arguments.output / "packed")


if __name__ == "__main__":
    main()
