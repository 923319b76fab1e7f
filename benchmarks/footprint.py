"""Memory, long contexts and start-up, each in a process of its own."""

import subprocess
import sys
import tempfile
from functools import partial
from statistics import median
from typing import Any

import torch

from benchmarks.answering import draw
from benchmarks.contenders import BUNDLED, NAMES, PAPER, load, load_pipeline
from benchmarks.measuring import alternate, in_new_process, peak_megabytes, print_table, ratio, resident_megabytes
from benchmarks.training import stepper
from hf_mrc import export
from hf_mrc.data.schema import Example

QUESTION = "Who won the game?"


def run_memory(dev: list[Example]) -> None:
    examples, text = draw(dev, 100, True), " ".join(dict.fromkeys(example["context"] for example in dev))
    rows = [[f"{name}, {len(examples)} questions", *in_new_process(answering_memory, name, examples)] for name in NAMES]
    rows.append([f"{PAPER}, training at batch 64 × 400 words", *in_new_process(training_memory, text)])
    contexts = {count: " ".join(text.split()[:count]) for count in (10_000, 100_000)}
    for context in contexts.values():
        sample = [{"question": QUESTION, "context": context}]
        rows.append([f"{BUNDLED}, {len(context.split()):,} words", *in_new_process(answering_memory, BUNDLED, sample)])
    print_table(
        "Resident memory of the whole process, one thread", ["", "MB with the model loaded", "MB at the peak"], rows
    )

    ask = load_pipeline(BUNDLED)
    calls = {str(count): partial(_ask_once, ask, context) for count, context in contexts.items()}
    times = alternate(calls, rounds=7)
    row = [BUNDLED, *(f"{median(seconds):.2f}" for seconds in times.values()), ratio(times, "100000", "10000")]
    print_table("Long contexts, one thread", ["", "s for 10,000 words", "s for 100,000 words", "ratio"], [row])


def _ask_once(ask: Any, context: str, _: int) -> int:
    ask(QUESTION, context)
    return 1


def answering_memory(name: str, examples: list[Any]) -> tuple[int, int]:
    ask = load_pipeline(name)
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


def run_startup() -> None:
    def launch(command: list[str], _: int = 0) -> int:
        subprocess.run(command, check=True, capture_output=True)
        return 1

    def megabytes(command: list[str]) -> str:
        return f"{int(subprocess.check_output([sys.executable, '-c', _PEAK, *command]).split()[-1]) / 1e6:.0f}"

    load_pipeline(BUNDLED)  # Fills the usual cache.
    flags = ["--question", QUESTION, "--context", "Ida won the game."]
    answer = [sys.executable, "-m", "hf_mrc", "answer", *flags]
    with tempfile.TemporaryDirectory() as folder:
        cold = ["env", f"NUMBA_CACHE_DIR={folder}/cache", *answer]
        commands = {
            # The command skips the garbage collection at exit, so the imports that it is compared with do too.
            "Importing torch and transformers": [
                sys.executable,
                "-c",
                "import gc, torch, transformers.pipelines; gc.freeze()",
            ],
            "hf-mrc answer": answer,
            "hf-mrc answer, with an empty kernel cache": cold,
            "An export's answer.py": [sys.executable, str(export("default", f"{folder}/export") / "answer.py"), *flags],
        }
        times = alternate({name: partial(launch, command) for name, command in commands.items()}, rounds=5)
        rows = [[name, f"{median(times[name]):.2f}", megabytes(command)] for name, command in commands.items()]
        compiling = alternate({"two": partial(launch, [*cold, "--question", QUESTION])}, rounds=1)["two"][0]
    rows.append(["Two questions with an empty cache, which compiles", f"{compiling:.0f}", ""])
    print_table("Start-up, from launch to exit", ["", "s", "MB at the peak"], rows)
