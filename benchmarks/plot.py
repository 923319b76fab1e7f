"""The README's plots of F1 against time."""

from pathlib import Path
from statistics import median

from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter

from benchmarks.contenders import DEFAULT, FAST, FLOAT32, MINILM
from benchmarks.measuring import Times


def plot(ways: dict[str, Times], f1: dict[str, float], label: str, image: Path) -> None:
    """`ways` are up to two ways to ask, and `label` says what the F1 is of."""
    figure = Figure((7.5, 3.4), layout="constrained")
    axes = figure.subplots()
    for name, score in f1.items():
        times, colour = [1000 * median(way[name]) for way in ways.values()], "C3" if name in (DEFAULT, FAST) else "C0"
        for time, marker in zip(times, "ox", strict=False):
            axes.plot(time, score, marker, color=colour)
        offset = (0, -15 if name == FLOAT32 else 7)  # It has about the F1 of its int8 version, whose name is above.
        axes.annotate(name, ((times[0] * times[-1]) ** 0.5, score), offset, textcoords="offset points", ha="center")
    if untrained := [1000 * median(way[MINILM]) for way in ways.values() if MINILM in way]:
        axes.axvline(min(untrained), color="C0", linestyle=":", label=f"{MINILM}, untrained")
    axes.set(xscale="log", xlabel="Milliseconds a question, on one CPU thread", ylabel=label)
    axes.margins(0.14, 0.2)
    axes.xaxis.set_major_formatter(FormatStrFormatter("%g"))
    if len(ways) > 1:
        for way, marker in zip(ways, "ox", strict=True):
            axes.plot([], [], marker, color="grey", label=way)
        axes.legend(loc="best", frameon=False)
    image.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(image, dpi=110)
