"""The bundled AoA reader. The story is model-written, and training does not have it."""

import json

import pytest
from transformers import pipeline

import hf_mrc
from hf_mrc.cli.main import main
from hf_mrc.pretrained import locate
from hf_mrc.reranking import reranker_of

STORY = (
    "Mara had an old dog called Biscuit. Every morning she walked him to the harbour, where her uncle Tom kept a boat. "
    "One day a storm tore the boat from its rope. Tom was very sad, because he couldn’t fish without it."
)
BLANKS = {
    "The next day, Mara found the ___ on the beach.": "boat",
    "She ran to tell her uncle ___.": "Tom",
    "Biscuit was a good ___.": "dog",
}


@pytest.fixture(scope="module")
def ask():
    return pipeline("question-answering", model=hf_mrc.CLOZE_MODEL)


@pytest.mark.parametrize("candidates", [None, ["Mara", "Tom", "boat", "dog", "rope", "castle"]])
def test_it_fills_blanks_in_typed_prose(ask, candidates):
    answers = ask(list(BLANKS), STORY, candidates=candidates)
    assert [STORY[answer["start"] : answer["end"]] for answer in answers] == list(BLANKS.values())


def test_its_reranker_holds_counts_and_no_text(ask):
    assert "text" not in reranker_of(ask.model).models[0].arrays


def test_the_command_knows_it_by_name_and_reranks(capsys):
    question = next(iter(BLANKS))
    main(["answer", "--model", "cloze", "--question", question, "--context", STORY, "--json", "--show-features"])
    answer = json.loads(capsys.readouterr().out)
    assert answer["answer"] == "boat" and list(answer["features"]) == ["reader", "global", "local", "word_class"]


def test_a_users_checkpoint_of_that_name_comes_first_but_a_folder_of_data_does_not(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "cloze").mkdir()
    assert locate("cloze") == hf_mrc.CLOZE_MODEL
    hf_mrc.AoAConfig().save_pretrained("cloze")
    assert locate("cloze") == "cloze"
