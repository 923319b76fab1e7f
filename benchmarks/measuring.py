"""Timing, memory and printing."""

import json
import os
import platform
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from statistics import median
from typing import Any

import psutil
import torch

Times = dict[str, list[float]]


def alternate(contenders: dict[str, Callable[[int], int]], rounds: int) -> Times:
    """Seconds per item in each round. A contender takes the round's number and returns its count of items.

    Every round runs every contender, so a machine whose speed drifts slows all of them alike.
    """
    times: Times = {name: [] for name in contenders}
    for number in range(rounds):
        for name in list(contenders)[:: -1 if number % 2 else 1]:
            start = time.perf_counter()
            count = contenders[name](number)
            times[name].append((time.perf_counter() - start) / count)
    return times


def ratio(times: Times, slow: str, fast: str) -> str:
    """The median of the rounds' ratios, and their range."""
    ratios = [one / other for one, other in zip(times[slow], times[fast], strict=True)]
    return f"{median(ratios):.2f}× ({min(ratios):.1f} to {max(ratios):.1f})"


def milliseconds(times: Times, name: str) -> str:
    return f"{1000 * median(times[name]):.2f}"


@contextmanager
def threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def peak_megabytes() -> float:
    """The most resident memory that this process has had."""
    status = Path("/proc/self/status")
    if status.exists():  # On Linux, getrusage would count the parent's peak too.
        return int(status.read_text().partition("VmHWM:")[2].split()[0]) * 1024 / 1e6
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def resident_megabytes() -> float:
    return psutil.Process().memory_info().rss / 1e6


def in_new_process(function: Callable[..., Any], *arguments: Any) -> Any:
    """A function's result, from a process whose memory nothing else has touched. Both travel as JSON."""
    code = (
        f"import json, sys, torch, {function.__module__} as module; torch.set_num_threads(1);"
        f"print(json.dumps(module.{function.__name__}(*json.load(sys.stdin))))"
    )
    done = subprocess.run([sys.executable, "-c", code], input=json.dumps(arguments), capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{function.__name__} ended with status {done.returncode}:\n{done.stderr}")
    return json.loads(done.stdout.splitlines()[-1])


def print_table(title: str, header: list[str], rows: Iterable[list[Any]]) -> None:
    lines = [header, ["---"] * len(header), *rows]
    print(f"\n### {title}\n", *("| " + " | ".join(map(str, line)) + " |" for line in lines), sep="\n", flush=True)


def describe_machine() -> str:
    info = Path("/proc/cpuinfo")
    name = info.read_text().partition("model name")[2].partition("\n")[0].strip("\t :") if info.exists() else ""
    libraries = ", ".join(f"{library} {version(library)}" for library in ("torch", "transformers"))
    return (
        f"{name or platform.processor()}, {torch.backends.cpu.get_cpu_capability()}, {os.cpu_count()} logical cores, "
        f"{psutil.virtual_memory().total / 2**30:.0f} GiB; Python {platform.python_version()}, {libraries}"
    )
