import pytest

import hf_mrc
from tests.cloze_helpers import make_cloze, tiny_aoa
from tests.helpers import pointing, write_json


def row(context, *answers):
    return {"id": context, "question": "Who?", "context": context, "answers": {"text": list(answers)}}


# The made-up reader below is sure of Ida, fairly sure of Tom, and guesses among the others.
ROWS = [row("so Ida", "Ida"), row("so Tom", "Tom"), row("Al Bo"), row("Al Bo Zoe", "Zoe")]
LOGITS = {"Ida": 9.0, "Tom": 1.5}


def test_the_report_splits_the_questions_and_finds_the_best_threshold():
    report = hf_mrc.evaluate(ROWS, pointing(LOGITS), handle_impossible_answer=False)
    assert (report["f1"], report["total"]) == (50, 4)
    assert report["has_answer"] == pytest.approx({"exact_match": 200 / 3, "f1": 200 / 3, "total": 3})
    assert report["no_answer"] == {"exact_match": 0, "f1": 0, "total": 1}
    best = report["best_threshold"]
    assert best["f1"] == 75 and best["min_score"] in (0.25, 0.26)
    assert hf_mrc.evaluate(ROWS, pointing(LOGITS), min_score=best["min_score"])["f1"] == 75
    growing = [(part["min_score"], part["total"], part["f1"]) for part in report["by_score"]]
    assert growing == [(0.1, 4, 50), (0.3, 2, 100), (0.5, 2, 100), (0.7, 1, 100), (0.9, 1, 100)]


@pytest.mark.filterwarnings("ignore:handle_impossible_answer")
def test_a_model_may_abstain_only_where_some_question_has_no_answer():
    ask = pointing(LOGITS, no_answer=1.0)
    assert hf_mrc.evaluate(ROWS, ask)["no_answer"]["f1"] == 100
    assert hf_mrc.evaluate([row("Al", "Al")], ask)["f1"] == 100


def test_min_score_drops_the_weaker_answers_and_then_abstains():
    ask = pointing(LOGITS, top_k=3)
    assert [one["answer"] for one in ask("Who?", "so Tom", min_score=0.5)] == ["Tom"]
    assert [(one["answer"], one["end"]) for one in ask("Who?", "so Tom", min_score=0.9)] == [("", 0)]
    for wrong in (-0.1, 50, "high", float("nan")):
        with pytest.raises(hf_mrc.InputError, match="min_score must be a number from 0 to 1"):
            ask("Who?", "so Tom", min_score=wrong)


@pytest.mark.parametrize("keep_candidates", [True, False])
def test_a_model_and_its_saved_predictions_get_the_same_metric(keep_candidates):
    rows = hf_mrc.read_examples(make_cloze(8))
    rows = list(rows if keep_candidates else rows.remove_columns("candidates"))
    ask = hf_mrc.QuestionAnsweringPipeline(*tiny_aoa())
    predictions = {one["id"]: answer["answer"] for one, answer in zip(rows, ask(rows), strict=True)}
    assert hf_mrc.evaluate(rows, predictions=predictions) == {
        "accuracy": hf_mrc.evaluate(rows, ask)["accuracy"],
        "total": 8,
    }


def test_the_command_prints_the_report(run, monkeypatch, tmp_path):
    monkeypatch.setattr("hf_mrc.cli.evaluate.load_reader", lambda _: pointing(LOGITS))
    out, _ = run("evaluate", write_json(tmp_path / "rows.json", ROWS), "--no-handle-impossible-answer")
    assert out.startswith("exact match 50.000, F1 50.000, on 4 questions\n  with an answer: exact match 66.667")
    assert "--min-score 0.2" in out and "score 0.9 or more: exact match 100.000" in out


def test_scores_are_broken_down_and_the_worst_mistakes_come_first():
    context = "Ida Berg sang in the old town hall. " + "It rained. " * 30
    asked = {"To whom?": "Ida Berg", "Somewhat odd?": "sang", "Whose song was it, and when?": "Ida Berg", "Where?": ""}
    rows = [{"id": one, "question": one, "context": context, "answer": answer} for one, answer in asked.items()]
    predictions = dict(zip(asked, ["Ida", "sang", "Ida Berg", "hall"], strict=True))
    report = hf_mrc.evaluate(rows, predictions=predictions, breakdown=True, mistakes=True)
    exact = {by: {name: one["exact_match"] for name, one in parts.items()} for by, parts in report["breakdown"].items()}
    assert exact == {
        "question_word": {"who": 50, "where": 0, "other": 100},
        "answer_length": {"0": 0, "1": 100, "2": 50},
        "passage_length": {"50-99": 50},
        "question_length": {"0-5": pytest.approx(100 / 3), "6-8": 100},
    }
    assert [(one["id"], one["predicted"], one["expected"]) for one in report["mistakes"]] == [
        ("Where?", "hall", []),
        ("To whom?", "Ida", ["Ida Berg"]),
    ]


def test_a_filled_table_is_scored_by_field_and_as_fill_answers_it(run, monkeypatch, tmp_path):
    table = tmp_path / "filled.csv"
    header = "id,text,from/to,from/to score (text: Who?),pay,pay score (text: How much?)"
    table.write_text(f"{header}\na/1,so Ida,Ida,,,\na/2,so Al,Al,,,\na/3,so Bo,,,,\n")
    ask = pointing(LOGITS, no_answer=1.0)
    fields = hf_mrc.evaluate(table, ask)["fields"]
    counts = {name: (round(one["f1"]), one["total"], one["with_answer"]) for name, one in fields.items()}
    assert counts == {"from/to": (67, 3, 2), "pay": (67, 3, 0)}
    monkeypatch.setattr("hf_mrc.cli.evaluate.load_reader", lambda _: ask)
    out, _ = run("evaluate", table)
    assert "  field from/to: exact match 66.7, F1 66.7, on 3 questions, 2 with an answer (F1 50.0)\n" in out

    table.write_text("text,name,name score (text: Who?)\nAl,Al,\n")
    assert hf_mrc.evaluate(table, ask)["f1"] == 0  # `fill` would leave the cell empty.
    assert "fields" not in hf_mrc.evaluate(ROWS, ask)
