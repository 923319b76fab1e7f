"""Memory, long contexts and start-up, each in a process of its own."""

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import openpyxl
import torch

from benchmarks.answering import draw
from benchmarks.contenders import DEFAULT, NAMES, PAPER, load, load_reader
from benchmarks.measuring import alternate, in_new_process, peak_megabytes, print_table, ratio, resident_megabytes
from benchmarks.training import stepper
from hf_mrc import export
from hf_mrc.data.schema import Example

QUESTION = "Who won the game?"
_IMPORTS = "`import torch, transformers.pipelines`"


def run_memory(dev: list[Example]) -> None:
    examples, text = draw(dev, 100, True), " ".join(dict.fromkeys(example["context"] for example in dev))
    rows = [[f"{name}, {len(examples)} questions", *in_new_process(answering_memory, name, examples)] for name in NAMES]
    rows.append([f"{PAPER}, training at batch 64 × 400 words", *in_new_process(training_memory, text)])
    contexts = {count: " ".join(text.split()[:count]) for count in (10_000, 100_000)}
    for context in contexts.values():
        sample = [{"question": QUESTION, "context": context}]
        rows.append([f"{DEFAULT}, {len(context.split()):,} words", *in_new_process(answering_memory, DEFAULT, sample)])
    print_table(
        "Resident memory of the whole process, one thread", ["", "MB with the model loaded", "MB at the peak"], rows
    )

    ask = load_reader(DEFAULT)
    calls = {str(count): partial(_ask_once, ask, context) for count, context in contexts.items()}
    times = alternate(calls, rounds=7)
    row = [DEFAULT, *(f"{median(seconds):.2f}" for seconds in times.values()), ratio(times, "100000", "10000")]
    print_table("Long contexts, one thread", ["", "s for 10,000 words", "s for 100,000 words", "ratio"], [row])


def _ask_once(ask: Any, context: str, _: int) -> int:
    ask(QUESTION, context)
    return 1


def answering_memory(name: str, examples: list[Any]) -> tuple[int, int]:
    ask = load_reader(name)
    loaded = resident_megabytes()
    ask(examples)
    return round(loaded), round(peak_megabytes())


def training_memory(text: str) -> tuple[int, int]:
    model, tokenizer = load(PAPER)
    words = tokenizer.split(text[:400_000])[0]
    contexts = [" ".join(words[start : start + 400]) for start in range(0, 64 * 400, 400)]
    batch = dict(tokenizer([" ".join(words[:12])] * 64, contexts, padding=True, return_tensors="pt"))
    batch["start_positions"] = batch["end_positions"] = torch.full((64,), 20)
    step = stepper(model)
    step({name: values[:1] for name, values in batch.items()})
    loaded = resident_megabytes()
    for _ in range(3):
        step(batch)
    return round(loaded), round(peak_megabytes())


# From a small parent, since a child's peak of memory starts at its parent's.
_PEAK = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == 'darwin' else 1024))"
)


def run_startup(models: Sequence[str] = ("default", "fast")) -> None:
    environment = {name: value for name, value in os.environ.items() if name != "HF_MRC_KERNELS"}  # `load_reader`'s.

    def run(command: list[str]) -> subprocess.CompletedProcess[str]:
        for output in Path(folder).glob("filled*"):  # `fill` replaces no file.
            output.unlink()
        return subprocess.run(command, check=True, capture_output=True, text=True, env=environment)

    def launch(command: list[str], _: int = 0) -> int:
        run(command)
        return 1

    def row(name: str, command: list[str]) -> list[str]:
        done = run(["env", "PYTHONPROFILEIMPORTTIME=1", sys.executable, "-c", _PEAK, *command])
        heavy = re.search(r"\| +(torch|transformers)$", done.stderr, re.MULTILINE)
        seconds, peak = f"{median(times[name]):.2f}", f"{int(done.stdout.split()[-1]) / 1e6:.0f}"
        return [name, seconds, ratio(times, _IMPORTS, name), peak, "yes" if heavy else "no"]

    with tempfile.TemporaryDirectory() as folder:
        commands = _startup_commands(Path(folder), models)
        times = alternate({name: partial(launch, command) for name, command in commands.items()}, rounds=5)
        rows = [row(name, command) for name, command in commands.items()]
    header = ["", "s", "sooner than the imports", "MB at the peak", "imports torch or transformers"]
    print_table("Start-up, from launch to exit", header, rows)


def _startup_commands(folder: Path, models: Sequence[str]) -> dict[str, list[str]]:
    texts = ["Ida won the game.", "The game was lost in the rain.", "Tickets cost 40 pounds."]
    (folder / "notes").mkdir()
    book = openpyxl.Workbook()
    for number, text in enumerate(["text", *texts]):
        book.active.append([text])
        (folder / f"notes/{number}.txt").write_text(text)
    book.save(folder / "table.xlsx")
    (folder / "table.csv").write_text("\n".join(["text", *texts]))

    # The command skips the garbage collection at exit, so the imports that it is compared with do too.
    commands = {_IMPORTS: [sys.executable, "-c", "import gc, torch, transformers.pipelines; gc.freeze()"]}
    program = [sys.executable, "-m", "hf_mrc"]
    commands["`--help`"] = [*program, "--help"]
    # The text does not answer the second question, so a contextual encoder is needed for it.
    asked = ["--question", QUESTION]
    doubtful, context = ["--question", "Why is the sky blue?"], ["--context", texts[0]]
    for model in models:
        answer = [*program, "answer", "--model", model]
        commands[f"{model}: `answer` on a text"] = [*answer, *asked, *context]
        commands[f"{model}: `answer` on a folder"] = [*answer, *doubtful, "--context-file", f"{folder}/notes"]
        for kind in ("csv", "xlsx"):
            files = [f"{folder}/table.{kind}", "--output", f"{folder}/filled.{kind}"]
            commands[f"{model}: `fill` on {kind}"] = [
                *program,
                "fill",
                *files,
                "--model",
                model,
                "--field",
                f"won={QUESTION}",
            ]
        cold = ["env", f"NUMBA_CACHE_DIR={folder}/cache", *answer, *asked, *doubtful, *context]
        commands[f"{model}: two questions with an empty kernel cache"] = cold
    exported = export(models[0], folder / "export") / "answer.py"
    return commands | {"An export's `answer.py`": [sys.executable, str(exported), *asked, *context]}
