import evaluate
import pytest

import hf_mrc
from tests.helpers import make_examples

REFERENCES = [
    {"id": name, "answers": {"text": texts, "answer_start": [0] * len(texts)}}
    for name, texts in (("a", ["the red boat"]), ("b", ["Ida", "Bo"]), ("c", []))
]


def compute(name, texts, count, **options):
    extra = {"no_answer_probability": 0.6} if name == "squad_v2" else {}
    predictions = [{"id": key, "prediction_text": text, **extra} for key, text in texts.items()]
    return hf_mrc.load_metric(name).compute(predictions=predictions, references=REFERENCES[:count], **options)


def test_the_three_metrics():
    assert compute("squad", {"b": "bo!", "a": "boat"}, 2) == pytest.approx({"exact_match": 50, "f1": 250 / 3})
    assert compute("cloze", {"a": "The red boat", "b": "Bo"}, 2) == {"accuracy": 50}
    texts = {"a": "red boat", "b": "", "c": "Ida"}
    expected = {"exact": 100 / 3, "total": 3, "HasAns_f1": 50, "HasAns_total": 2, "NoAns_exact": 0, "NoAns_total": 1}
    assert expected.items() <= compute("squad_v2", texts, 3).items()
    assert compute("squad_v2", texts, 3, no_answer_threshold=0.5)["NoAns_exact"] == 100
    listed = [{"id": "a", "answers": [{"text": "Ida", "answer_start": 0}]}]
    found = hf_mrc.load_metric("squad").compute(predictions=[{"id": "a", "prediction_text": "Ida"}], references=listed)
    assert found == {"exact_match": 100, "f1": 100}
    with pytest.raises(hf_mrc.InputError, match="squad, squad_v2, cloze"):
        hf_mrc.load_metric("bleu")


@pytest.mark.parametrize("count", [1, 12])
def test_the_evaluator_gives_the_commands_scores(run, tmp_path, checkpoint, count):
    data = hf_mrc.read_examples(make_examples(count))
    data.to_json(tmp_path / "rows.json")
    (expected,), _ = run("evaluate", "rows.json", "--model", checkpoint, "--json")
    found = evaluate.evaluator("question-answering").compute(str(checkpoint), data, metric=hf_mrc.load_metric("squad"))
    assert (found["exact_match"], found["f1"]) == (expected["exact_match"], expected["f1"])
