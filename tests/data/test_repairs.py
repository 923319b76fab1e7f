import pytest

from hf_mrc import InputError, read_examples
from hf_mrc.data.examples import collect
from hf_mrc.data.sources import Rows

TWICE = "Bo met Al. Then Bo left."


def row(context, question, *answers):
    return {
        "id": "q",
        "context": context,
        "question": question,
        "answers": [{"text": t, "answer_start": s} for t, s in answers],
    }


@pytest.mark.parametrize(
    ("given", "expected", "state"),
    [
        (row("Ida sang.", "Who?", (" Ida", 0)), [("Ida", 0)], "moved"),
        (row("So Ida sang.", "Who?", (" Ida ", 2)), [("Ida", 3)], None),
        (row(TWICE, "Who met?", ("Bo", 14)), [("Bo", 16)], "moved"),
        (row(TWICE, "Who?", ("Bo", 999)), [("Bo", 16)], "moved"),
        (row(TWICE, "Who left?", ("Bo", None)), [("Bo", 16)], "ambiguous"),
        (row(TWICE, "Who met Al?", ("Bo", None)), [("Bo", 0)], "ambiguous"),
        (row("博见了艾。后来博走了。", "谁走了", ("博", None)), [("博", 7)], "ambiguous"),
        (
            row("Also Bo met Al. Al Berg left.", "Who?", ("Al", 3), ("Al Berg", 16)),
            [("Al Berg", 16), ("Al", 12)],
            "moved",
        ),
        (row(TWICE, "Who?", ("", -1)), [], None),
        (row("Also Al sang.", "Who?", ("Al", None)), [("Al", 5)], None),
        (row(TWICE, "Who?", ("Zed", -1), ("Al", 7)), [("Zed", -1), ("Al", 7)], None),
        (row(TWICE, "Who met?", ("Bo", -1), ("Al", 7)), [("Al", 7), ("Bo", 0)], None),
        (row(TWICE, "Who?", ("Zed", 0), (" ", 2)), [("Zed", -1), ("", -1)], "absent"),
        (row(TWICE, "___ left", ("Bo", None)) | {"candidates": ["Bo"]}, [("Bo", 0)], None),
    ],
)
def test_repairs(given, expected, state, caplog):
    (example,), repairs = collect(Rows([given]))
    assert list(zip(*example["answers"].values(), strict=True)) == expected
    assert {name: ids for name, ids in vars(repairs).items() if ids} == ({state: ["q"]} if state else {})
    assert read_examples([given])[0]["answers"] == example["answers"]
    assert ("1 question (q)" in caplog.text) == bool(state)
    if state:
        with pytest.raises(InputError, match=r"1 question \(q\)"):
            read_examples([given], strict=True)
