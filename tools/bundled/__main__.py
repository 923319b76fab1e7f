"""Rebuilds the bundled reader from public data. Run it again to go on after the last finished stage."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import hf_mrc
from hf_mrc.answering.loading import load_checkpoint
from hf_mrc.kernels.cpu.memory import keep_freed_memory
from tools.bundled.arguments import parse_folders
from tools.bundled.mixture import SQUAD, Mixture
from tools.bundled.packing import pack
from tools.bundled.rounds import ROUNDS, average, train_round
from tools.bundled.word_table import grow

MAX_ANSWER_LEN = 30  # Against 15, held-out search queries gain 1.4 F1 and SQuAD loses 0.1.
_SNIPPETS = {
    "learning_rate": 3e-4,
    "negatives": 0.2,
    "snippets": 0.3,
    "per_device_train_batch_size": 64,
    "load_best_model_at_end": False,
}


def stages(data: Path) -> dict[str, Callable[[Path, Path], object]]:
    """Each is called with the folder of the one before, and its own."""
    mixture, train = Mixture(data), partial(hf_mrc.train, "rnet", data / SQUAD, resume=True)

    def widen(start: Path, output: Path) -> None:
        for part in grow(*load_checkpoint(start), mixture.texts):
            part.save_pretrained(output)

    return {
        "squad": lambda _, output: train(output=output),
        "snippets": lambda start, output: train(
            output=output, start=start, vectors="none", epochs=1, settings=_SNIPPETS
        ),
        "words": widen,
        **{f"round-{number + 1}": partial(train_round, number, mixture=mixture) for number in range(len(ROUNDS))},
        # The first phase ends with round 8.
        "mean": lambda last, output: average(output.with_name("round-8"), last, output),
        "packed": partial(pack, max_answer_len=MAX_ANSWER_LEN),
    }


def main() -> None:
    arguments = parse_folders("tools.bundled", __doc__)
    keep_freed_memory()
    before = arguments.output
    for name, stage in stages(arguments.data).items():
        folder, finished = arguments.output / name, arguments.output / f"{name}.finished"
        if not finished.exists():
            stage(before, folder)
            finished.touch()
        before = folder


if __name__ == "__main__":
    main()
