"""Plots a run's loss and validation F1, with matplotlib: python tools/learning_curve.py DIR IMAGE"""

import json
import sys
from pathlib import Path

from matplotlib.figure import Figure

PANELS = {
    "Loss": {"loss": "training, with dropout", "eval_loss": "validation"},
    "Validation scores, per cent": {"eval_f1": "F1", "eval_exact_match": "exact match"},
}


def main(folder: str, image: str) -> None:
    history = json.loads(Path(folder, "trainer_state.json").read_text(encoding="utf-8"))["log_history"]
    figure = Figure((9, 3.2), layout="constrained")
    for axes, (title, lines) in zip(figure.subplots(1, len(PANELS)), PANELS.items(), strict=True):
        for name, label in lines.items():
            logged = [entry for entry in history if name in entry]
            axes.plot([entry["epoch"] for entry in logged], [entry[name] for entry in logged], label=label)
        axes.set(title=title, xlabel="Epoch")
        axes.grid(alpha=0.3)
        axes.legend()
    figure.savefig(image, dpi=100)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
