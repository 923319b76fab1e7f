import ast
import configparser
import re

import pytest
from huggingface_hub import ModelCard

import hf_mrc
from hf_mrc.hub import card, record
from tests.helpers import ROOT

# Each name, and the Markdown that shows it as it is.
NAMES = {
    "données.json": "données.json",
    "质问.csv": "质问.csv",
    "回答.csv": "回答.csv",
    "a|b.json": r"a\|b.json",
    "a\n---\n# b\u2028.json": r"a\\n---\\n\# b\\u2028.json",
    "<img src=x>[a](b)*c*`{{ 1 }}.json": r"\<img src=x\>\[a\](b)\*c\*\`{{ 1 }}.json",
    "latin\udce9.json": r"latin\\udce9.json",
    "rajpurkar/squad:validation": "rajpurkar/squad:validation",
}


def test_any_name_gives_a_valid_card_and_stays_text(reader, tmp_path):
    model = reader[0]
    model.config.vector_source = "/home/ida/my|vectors\n.txt"
    record.note_data(model.config, list(NAMES))
    record.note_results(model, [record.result(model, [name], 1200, {"f1": 50.0}) for name in NAMES])
    card.write_card(model, tmp_path, 'a "run"\n```')
    written = ModelCard.load(tmp_path / "README.md")
    lines = written.text.splitlines()
    assert [line for line in lines if line.startswith("|")][2:] == [
        f"| {shown} | 1,200 | F1 | 50.0 |" for shown in NAMES.values()
    ]
    assert f"Trained on {', '.join(NAMES.values())}." in lines
    assert "word vectors are" not in written.text
    assert len([line for line in lines if line.startswith("#")]) == 4
    ast.parse(re.search(r"```python\n(.*?)\n```\n", written.text, re.DOTALL)[1])

    ids = [one.dataset_type for one in written.data.eval_results]
    assert len(set(ids)) == len(NAMES) and all(re.fullmatch(r"([\w-]+/)?\w[\w.-]*", one, re.ASCII) for one in ids)
    assert [one.dataset_name for one in written.data.eval_results][:4] == list(NAMES)[:4]
    assert written.data.datasets == ["rajpurkar/squad"]

    model.config.training_record = None  # The card must still count as generated.
    card.write_card(model, tmp_path, "ida/a")
    assert "not been scored" in ModelCard.load(tmp_path / "README.md").text


@pytest.mark.parametrize("library", ["torch", "transformers"])
def test_a_card_states_the_versions_that_the_package_asks_for(reader, tmp_path, library):
    setup = configparser.ConfigParser()
    setup.read(ROOT / "setup.cfg")
    (needed,) = (line for line in setup["options"]["install_requires"].splitlines() if line.startswith(f"{library}>"))
    card.write_card(reader[0], tmp_path, "ida/a")
    text = (tmp_path / "README.md").read_text("utf-8")
    assert f'"{needed}"' in text and f"hf-mrc {hf_mrc.__version__} or later" in text
    assert f"Python {setup['options']['python_requires'].removeprefix('>=')} or later" in text
