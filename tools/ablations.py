"""Trains R-Net with one part or setting changed at a time, and prints tables of the scores.

Run it again to go on after a break. Runs that are named on the command line can be shared among several processes.
"""

import argparse
import json
import statistics
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import hf_mrc
from benchmarks.measuring import print_table
from hf_mrc.kernels.cpu.memory import keep_freed_memory

SEEDS = (1, 2, 3)
# For each run's folder: its row, its recipe and its settings.
_Runs = dict[str, tuple[str, str, dict[str, Any]]]
WHOLE: _Runs = {f"whole-{seed}": (f"The whole model, seed {seed}", "paper-tuned", {"seed": seed}) for seed in SEEDS}
PARTS: _Runs = {
    "no-self-matching": ("Without self-matching", "paper-tuned", {"self_matching": False}),
    "no-characters": ("Without characters", "paper-tuned", {"use_characters": False}),
    "extra-bigru": ("With the report's extra BiGRU", "paper-tuned", {"extra_bigru": True}),
}
# Guided matching needs the gate, and with no aid a short run learns little from the question's words. So these are all
# told which words match, and are compared with the first of them.
_TOLD = {"guided_matching": False, "word_match": "encoder"}
GATE: _Runs = {
    "gate": ("With the gate", "paper-tuned", _TOLD),
    "no-gate": ("Without the gate", "paper-tuned", _TOLD | {"matching_input": "joined"}),
    "plain-attention": ("The plain attention RNN", "paper-tuned", _TOLD | {"matching_input": "context"}),
}
# Each adds one departure from the paper's settings to the run before it, once without guided matching and once with it.
UNGUIDED: _Runs = {
    "literal": ("The paper's settings", "paper", {}),
    "muon": ("Muon, with its schedule and batch", "paper-tuned", {"guided_matching": False, "crop_epochs": 0}),
    "crops": ("and crops in the first half", "paper-tuned", {"guided_matching": False}),
}
GUIDED: _Runs = {
    "guided-literal": ("The paper's settings", "paper", {"guided_matching": True}),
    "guided-muon": ("Muon, with its schedule and batch", "paper-tuned", {"crop_epochs": 0}),
    "whole-1": ("and crops in the first half", "paper-tuned", {}),
}
RUNS = UNGUIDED | GUIDED | WHOLE | PARTS | GATE
ENSEMBLE = "ensemble"


def train(name: str, arguments: argparse.Namespace) -> Path:
    _, recipe, settings = RUNS[name]
    # The last weights are scored, so validating on the way would choose nothing.
    settings = {"seed": SEEDS[0]} | settings | {"eval_strategy": "no", "load_best_model_at_end": False}
    options = {"recipe": recipe, "vectors": arguments.vectors, "epochs": arguments.epochs, "settings": settings}
    hf_mrc.train("rnet", arguments.train, output=arguments.output / name, resume=True, public_data="SQuAD", **options)
    return arguments.output / name


def scores_of(name: str, arguments: argparse.Namespace) -> dict[str, float]:
    """On dev, after training if that has not been done."""
    saved = arguments.output / f"{name}.json"
    if not saved.exists():
        with TemporaryDirectory() as joined:
            if name == ENSEMBLE:
                model = hf_mrc.ensemble([arguments.output / member for member in WHOLE], joined)
            else:
                model = train(name, arguments)
            report = hf_mrc.evaluate(arguments.dev, str(model))
        saved.write_text(json.dumps({key: report[key] for key in ("exact_match", "f1")}), encoding="utf-8")
    return json.loads(saved.read_text(encoding="utf-8"))


def print_tables(scores: dict[str, dict[str, float]]) -> None:
    def row(title: str, name: str, against: float | None) -> list[str]:
        change = "" if against is None else f"{scores[name]['f1'] - against:+.1f}"
        return [title, f"{scores[name]['exact_match']:.1f}", f"{scores[name]['f1']:.1f}", change]

    whole = [scores[name]["f1"] for name in WHOLE]
    mean = statistics.mean(whole)
    rows = [row(title, name, mean) for name, (title, _, _) in (WHOLE | PARTS).items()]
    rows.append(row("An ensemble of the seeds", ENSEMBLE, mean))
    print_table("Parts", ["", "Exact match", "F1", "Against the seeds' mean"], rows)
    print(f"\nThe seeds' standard deviation is {statistics.stdev(whole):.1f} F1.")
    rows = [row(title, name, scores["gate"]["f1"]) for name, (title, _, _) in GATE.items()]
    print_table("The gate, in models told which words match", ["", "Exact match", "F1", "Against the gate"], rows)
    for heading, runs in (("Settings, without guided matching", UNGUIDED), ("Settings, with guided matching", GUIDED)):
        rows, before = [], None
        for name, (title, _, _) in runs.items():
            rows.append(row(title, name, before))
            before = scores[name]["f1"]
        print_table(heading, ["", "Exact match", "F1", "Gain"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.ablations", description=__doc__)
    parser.add_argument("train", help="SQuAD 1.1 train")
    parser.add_argument("dev", help="SQuAD 1.1 dev")
    parser.add_argument("output", type=Path, help="gets each run and its scores; use a new one for another budget")
    parser.add_argument("--vectors", default="glove.6B.50d", help="(%(default)s)")
    parser.add_argument("--epochs", type=int, default=2, help="of each run (%(default)s)")
    parser.add_argument("--only", nargs="+", choices=RUNS, help="make these runs, and print no table")
    arguments = parser.parse_args()
    keep_freed_memory()
    scores = {name: scores_of(name, arguments) for name in arguments.only or [*RUNS, ENSEMBLE]}
    if not arguments.only:
        print_tables(scores)


if __name__ == "__main__":
    main()
