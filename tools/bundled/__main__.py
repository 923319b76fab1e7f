"""Continues the first bundled reader into the default and the fast one. Run it again to go on after a break."""

import io
import subprocess
import tarfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch

from hf_mrc.answering.loading import load_checkpoint
from hf_mrc.kernels.cpu.memory import keep_freed_memory
from hf_mrc.training.new_reader import with_encoder
from tools.bundled.arguments import parse_folders
from tools.bundled.mixture import SOURCES, Mixture
from tools.bundled.packing import pack
from tools.bundled.rounds import average, train_default, train_fast

FIRST_READER = "5d25c9a:hf_mrc/pretrained/rnet-everyday"  # That commit also has the code that trained it.
ENCODER = "cross-encoder/ms-marco-MiniLM-L6-v2"
# For each round, the share of the rate at its start and at its end. The fast reader repeats the last rounds.
DEFAULT_RATES = [(1, 1)] * 3 + [(left / 5, (left - 1) / 5) for left in (5, 4, 3, 2, 1)]
FAST_RATES = [(left / 8, (left - 1) / 8) for left in (6, 5, 4, 3, 2, 1)]
CAUTIOUS_RATES = 0.08, 0
CONTEXTUAL_BELOW = 0.27


def fetch_first_reader(_: Path, output: Path) -> None:
    """Word vectors keep four bits after their first, so that two tables compress to little more than one did."""
    archive = subprocess.run(
        ["git", "archive", FIRST_READER], cwd=Path(__file__).parents[2], stdout=subprocess.PIPE, check=True
    )
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(output / "as-released", filter="data")
    model, tokenizer = load_checkpoint(output / "as-released")
    table = model.get_input_embeddings().weight
    table.copy_(((table.half().view(torch.int16) + 32) & ~63).view(torch.float16))
    model.save_pretrained(output)
    tokenizer.save_pretrained(output)


def add_encoder(start: Path, output: Path) -> None:
    for part in with_encoder(*load_checkpoint(start), ENCODER):
        part.save_pretrained(output)


def main() -> None:
    arguments = parse_folders("tools.bundled", __doc__)
    keep_freed_memory()
    torch.set_num_threads(1)  # The second core runs the encoder.

    def run(name: str, stage: Callable[[Path, Path], object], start: Path) -> Path:
        folder, finished = arguments.output / name, arguments.output / f"{name}.finished"
        if not finished.exists():
            stage(start, folder)
            finished.touch()
        return folder

    fast, mixture = run("first", fetch_first_reader, arguments.output), Mixture(arguments.data)
    default = [run("joined", add_encoder, fast)]
    for number, rates in enumerate(DEFAULT_RATES):
        stage = partial(train_default, draw=partial(mixture.round, number), rates=rates)
        default.append(run(f"default-{number + 1}", stage, default[-1]))
    stage = partial(train_default, draw=partial(mixture.cautious_round, len(DEFAULT_RATES)), rates=CAUTIOUS_RATES)
    # The cautious reader does best where many questions lack an answer, and the one before it where few do.
    mean = run("mean", partial(average, other=default[-1]), run("cautious", stage, default[-1]))
    for number, (teacher, rates) in enumerate(zip(default[-len(FAST_RATES) :], FAST_RATES, strict=True)):
        fast = run(f"fast-{number + 1}", partial(train_fast, teacher=teacher, rates=rates), fast)
    record = {"data": SOURCES, "screened": True}
    pack(
        mean,
        arguments.output / "packed/rnet-contextual",
        training_record=record,
        contextual_below=CONTEXTUAL_BELOW,
    )
    pack(fast, arguments.output / "packed/rnet-everyday", training_record=record)


if __name__ == "__main__":
    main()
