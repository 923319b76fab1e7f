"""One ranked list of answers from several texts."""

from collections.abc import Mapping

from hf_mrc.answering.decoding import Answer
from hf_mrc.answering.question_answering import QuestionAnsweringPipeline


def rank_answers(
    pipeline: QuestionAnsweringPipeline, question: str, texts: Mapping[str, str], candidates: list[str] | None = None
) -> list[tuple[str, Answer]]:
    """The pipeline's `top_k` best answers, each after the name of its text."""
    top_k, contexts = pipeline.options.top_k, list(texts.values())
    if len(contexts) == 1:  # Not as a list, whose errors would speak of "item 0".
        results = [pipeline(question=question, context=contexts[0], candidates=candidates)]
    else:
        results = pipeline(question=question, context=contexts, candidates=candidates)
    found = [(name, one) for name, own in zip(texts, results, strict=True) for one in ([own] if top_k == 1 else own)]
    # One text's lack of an answer says nothing against another text's answer.
    return sorted(found, key=lambda pair: (len(texts) > 1 and not pair[1]["answer"], -pair[1]["score"]))[:top_k]
