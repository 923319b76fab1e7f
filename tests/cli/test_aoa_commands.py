import pytest

from tests.cloze_helpers import TINY_AOA, make_cloze
from tests.helpers import write_json

SMALL = ["--vectors", "none", "--set", *(f"{name}={value}" for name, value in TINY_AOA.items()), "use_cpu=true"]


@pytest.mark.parametrize("recipe", ["fast", "paper"])
def test_train_evaluate_answer_and_train_on(run, tmp_path, recipe):
    for name, seed in (("train", 0), ("valid", 1)):
        write_json(tmp_path / name, make_cloze(50, seed))
    train = [
        "train",
        "aoa",
        "--recipe",
        recipe,
        "--train",
        "train",
        "--validation",
        "valid",
        "--max-steps",
        1,
        "--json",
    ]
    trained, _ = run(*train, "--output", "a", *SMALL)
    assert trained == [{"accuracy": 100, "total": 50}]
    assert trained[0].items() <= run("evaluate", "valid", "--model", "a", "--json")[0][0].items()
    assert run("evaluate", "valid", "--model", "a", "--no-rerank", "--json")[0][0]["accuracy"] < 70

    ask = ["answer", "--model", "a", "--question", "Bo rows the ___ .", "--context", "a bell and a boat"]
    (answer,), _ = run(*ask, "--candidates", "bell", "boat", "--show-features", "--json")
    assert (answer["answer"], answer["start"], len(answer["features"])) == ("boat", 13, 4)
    run("answer", "--model", "a", "--input", "valid", "--output", "answers.json")
    assert run("evaluate", "valid", "--predictions", "answers.json")[0] == "accuracy 100.000, on 50 questions\n"

    weights = (tmp_path / "a/model.safetensors").read_bytes()
    assert run(*train, "--output", "a", "--resume", *SMALL)[0] == trained and not (tmp_path / "a/checkpoint-2").exists()
    assert (tmp_path / "a/model.safetensors").read_bytes() == weights

    run(*train, "--from", "a", "--output", "b")
    run(*train, "--from", "a", "--output", "c", "--no-rerank")
    assert (tmp_path / "b/reranker.safetensors").exists() and not (tmp_path / "c/reranker.safetensors").exists()
    assert "not an rnet" in run("train", "rnet", "--train", "data.json", "--from", "a", "--output", "d", status=2)[1]
