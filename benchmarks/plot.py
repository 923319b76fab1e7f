"""The README's plot of F1 against time."""

from statistics import median

from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter

from benchmarks.contenders import DEFAULT, FAST, MINILM
from benchmarks.measuring import Times


def plot(ways: dict[str, Times], f1: dict[str, float], image: str) -> None:
    figure = Figure((7.5, 3.4), layout="constrained")
    axes = figure.subplots()
    for name, score in f1.items():
        times, colour = [1000 * median(way[name]) for way in ways.values()], "C3" if name in (DEFAULT, FAST) else "C0"
        for time, marker in zip(times, "ox", strict=True):
            axes.plot(time, score, marker, color=colour)
        axes.annotate(name, ((times[0] * times[1]) ** 0.5, score), (0, 7), textcoords="offset points", ha="center")
    for way, marker in zip(ways, "ox", strict=True):
        axes.plot([], [], marker, color="grey", label=way)
    fastest = 1000 * min(median(way[MINILM]) for way in ways.values())
    axes.axvline(fastest, color="C0", linestyle=":", label=f"{MINILM}, untrained")
    axes.set(xscale="log", xlabel="Milliseconds a question, on one CPU thread", ylabel="F1 on a sample of SQuAD dev")
    axes.margins(0.14, 0.2)
    axes.xaxis.set_major_formatter(FormatStrFormatter("%g"))
    axes.legend(loc="lower right", frameon=False)
    figure.savefig(image, dpi=110)
