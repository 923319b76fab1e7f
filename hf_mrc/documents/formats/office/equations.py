"""An equation of Office, on one line."""

from hf_mrc.documents.formats.common.runs import LOWERED, RAISED, Runs
from hf_mrc.documents.formats.office.package import Element, attribute, children, find, tag


def equation_text(element: Element | None) -> str:
    runs = Runs()
    _add(element, runs, 0)
    return runs.take()


def _add(element: Element | None, runs: Runs, shift: int) -> None:
    for name, part in children(element):
        if name == "t":
            runs.add(part.text or "", shift)
        elif name == "sup":
            power = equation_text(part)
            is_figure = not power.lstrip("-−0123456789")
            runs.add(power if is_figure else f"^{_bracketed(power)} ", RAISED if is_figure else shift)
        elif name in ("sub", "lim"):
            _add(part, runs, LOWERED)
        elif name == "f":
            above, below = (_bracketed(equation_text(find(part, side))) for side in ("num", "den"))
            runs.add(f" {above}/{below} ", shift)
        elif name == "rad":
            _add(find(part, "deg"), runs, RAISED)
            runs.add("√" + _bracketed(equation_text(find(part, "e"))), shift)
        elif name == "d":
            first, between, last = (
                default if (own := attribute(find(part, "dPr", key))) is None else own
                for key, default in (("begChr", "("), ("sepChr", "|"), ("endChr", ")"))
            )
            runs.add(first + between.join(map(equation_text, part.iterchildren("{*}e"))) + last, shift)
        elif name not in ("del", "moveFrom"):
            runs.add((attribute(find(part, "naryPr", "chr")) or "∫") if name == "nary" else "", shift)
            runs.add(" " if name == "e" and tag(part.getparent()) in ("mr", "eqArr", "nary", "func") else "")
            _add(part, runs, shift)


def _bracketed(text: str) -> str:
    return text if text.replace(".", "").isalnum() else f"({text.strip()})"
