"""The package's scores as `evaluate` metrics, which need no download."""

from typing import Any

import evaluate
from datasets import Features, List, Value

from hf_mrc.answering import metrics
from hf_mrc.data.schema import Answers, Example
from hf_mrc.errors import InputError


class Squad(evaluate.Metric):
    """Exact match and F1, in per cent, with the inputs and the results of the Hub's `squad` metric."""

    prediction_fields: dict[str, Any] = {}

    def _info(self) -> evaluate.MetricInfo:
        text = Value("string")
        answers = {"text": List(text), "answer_start": List(Value("int32"))}
        predictions = {"id": text, "prediction_text": text, **self.prediction_fields}
        features = [
            Features({"predictions": predictions, "references": {"id": text, "answers": form}})
            for form in (answers, List({"text": text, "answer_start": Value("int32")}))
        ]
        return evaluate.MetricInfo(description=self.__doc__, citation="", features=features)

    def _compute(self, predictions: list[Any], references: list[Any]) -> dict[str, Any]:
        return metrics.score(*_paired(predictions, references))


class SquadV2(Squad):
    """The Hub's `squad_v2` metric, without its search for the best threshold."""

    prediction_fields = {"no_answer_probability": Value("float32")}

    def _compute(
        self, predictions: list[Any], references: list[Any], no_answer_threshold: float = 1.0
    ) -> dict[str, Any]:
        abstained = [
            one | {"prediction_text": ""} if one["no_answer_probability"] > no_answer_threshold else one
            for one in predictions
        ]
        pairs: list[Any] = list(zip(*_paired(abstained, references), strict=True))
        scores: dict[str, float] = {}
        for prefix, wanted in (("", (True, False)), ("HasAns_", (True,)), ("NoAns_", (False,))):
            if part := [pair for pair in pairs if bool(pair[1]["answers"]["text"]) in wanted]:
                exact, f1 = metrics.score(*zip(*part, strict=True)).values()
                scores |= {f"{prefix}exact": exact, f"{prefix}f1": f1, f"{prefix}total": len(part)}
        return scores


class ClozeAccuracy(Squad):
    """The share of predictions that are a reference, letter for letter, in per cent."""

    def _compute(self, predictions: list[Any], references: list[Any]) -> dict[str, Any]:
        return metrics.accuracy(*_paired(predictions, references))


_METRICS = {"squad": Squad, "squad_v2": SquadV2, "cloze": ClozeAccuracy}


def load_metric(name: str) -> evaluate.Metric:
    """`squad`, `squad_v2` or `cloze`, as an `evaluate.Metric` that works offline.

    Predictions are `{"id", "prediction_text"}`, for `squad_v2` with `"no_answer_probability"`, and references are
    `{"id", "answers"}`. There must be as many of each, and they are paired by id.
    """
    if name not in _METRICS:
        raise InputError(f"There is no metric {name!r}. The metrics are {', '.join(_METRICS)}.")
    return _METRICS[name](keep_in_memory=True)


def _paired(predictions: list[Any], references: list[Any]) -> tuple[list[str | None], list[Example]]:
    if not references:
        raise InputError("There are no references to score against.")
    if all(one["id"] == other["id"] for one, other in zip(predictions, references, strict=True)):
        texts = [one["prediction_text"] for one in predictions]  # Also where ids repeat.
    else:
        by_id = {one["id"]: one["prediction_text"] for one in predictions}
        texts = [by_id.get(one["id"]) for one in references]
    answers = [_as_columns(one["answers"]) for one in references]
    # There are no contexts here, so all the answers together tell whether the script has spaces.
    sample = " ".join(text for own in answers[:1000] for text in own["text"][:1])[:2000]
    return texts, [Example(id="", title="", context=sample, question="", answers=own) for own in answers]


def _as_columns(answers: Any) -> Answers:
    if isinstance(answers, dict):
        return Answers(text=answers["text"], answer_start=answers["answer_start"])
    return Answers(text=[one["text"] for one in answers], answer_start=[one["answer_start"] for one in answers])
