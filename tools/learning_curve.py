"""Plots a run's loss and validation F1, with matplotlib: python tools/learning_curve.py DIR... IMAGE

Several folders are stages, each of which started from the one before.
"""

import json
import sys
from pathlib import Path

from matplotlib.figure import Figure

PANELS = {
    "Loss": {"loss": "training, with dropout", "eval_loss": "validation"},
    "Validation scores, per cent": {"eval_f1": "F1", "eval_exact_match": "exact match"},
}


def main(folders: list[str], image: str) -> None:
    history, starts = [], [0.0]
    for folder in folders:
        state = json.loads(Path(folder, "trainer_state.json").read_text())
        history += [entry | {"epoch": starts[-1] + entry["epoch"]} for entry in state["log_history"]]
        starts.append(starts[-1] + state["epoch"])
    figure = Figure((9, 3.2), layout="constrained")
    for axes, (title, lines) in zip(figure.subplots(1, len(PANELS)), PANELS.items(), strict=True):
        for name, label in lines.items():
            axes.plot(
                *zip(*((entry["epoch"], entry[name]) for entry in history if name in entry), strict=True), label=label
            )
        for start in starts[1:-1]:
            axes.axvline(start, color="grey", linestyle=":")
        axes.set(title=title, xlabel="Epoch")
        axes.grid(alpha=0.3)
        axes.legend()
    figure.savefig(image, dpi=100)


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(sys.argv[1:-1], sys.argv[-1])
