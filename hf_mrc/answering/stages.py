"""Answers that take more than one step: a search of documents before the reader, or a second reader after it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from hf_mrc.answering.call_forms import Sample
from hf_mrc.answering.decoding import ScoredWindow, best_spans
from hf_mrc.answering.options import Options
from hf_mrc.answering.ranking import (
    CitedAnswer,
    Prediction,
    most_promising,
    no_answer_score,
    passage_shares,
    rank_answers,
    rated,
    reweighed,
)
from hf_mrc.answering.scoring import WindowScorer
from hf_mrc.answering.sentences import kind_of, sentence_answers, sentence_likelihoods
from hf_mrc.answering.tasks import ClozeTask
from hf_mrc.documents.excerpts import Excerpt, Passage, Searchable, sentence_spans

SECOND_PASSAGES = 4  # How many of a collection's best passages the second reader reads.
SECOND_FAVOUR = 3  # The first reader's answer stands if it scores so many times what the second's does.
CROP_SHARE = 0.8  # Sentences are kept until they hold this share of the start probability.
CROP_CHARACTERS = 600  # Or until they hold this many characters.


@dataclass
class _Verdict:
    """One reader's answers to one question."""

    answers: list[CitedAnswer]  # The best first. The empty one is among them if it may compete.
    nothing: CitedAnswer

    @classmethod
    def of(cls, spans: list[CitedAnswer], nothing: CitedAnswer, options: Options) -> "_Verdict":
        competing = [nothing, *spans] if options.handle_impossible_answer else spans
        return cls(sorted(competing, key=lambda answer: -answer["score"])[: options.top_k] or [nothing], nothing)

    @property
    def score(self) -> float:
        return self.answers[0]["score"]

    def is_doubtful(self, options: Options) -> bool:
        return self.score < options.second_below or options.second_below == 1


def answer_in_stages(
    first: WindowScorer, second: WindowScorer | None, samples: list[Sample], options: Options
) -> list[list[CitedAnswer]]:
    """Each sample's answers, the best first."""
    texts, results = iter(_from_texts(first, second, [one for one in samples if not one.documents], options)), []
    for sample in samples:
        ours, theirs = (
            _from_documents(first, second, sample, sample.documents, options) if sample.documents else next(texts)
        )
        chosen = theirs if theirs and SECOND_FAVOUR * theirs.score > ours.score else ours
        answers = [answer for answer in chosen.answers if answer["score"] >= options.min_score] or [chosen.nothing]
        if second is not None:
            answers = [{**answer, "reader": "first" if chosen is ours else "second"} for answer in answers]
        results.append(answers)
    return results


def _from_texts(
    first: WindowScorer, second: WindowScorer | None, samples: list[Sample], options: Options
) -> list[tuple[_Verdict, _Verdict | None]]:
    scored = first.read(samples, options)
    wholes = [Excerpt(sample.context_text, [(0, len(sample.context_text))]) for sample in samples]
    ours = [
        _on_text(_prediction(first, *pair, whole, options), options) for pair, whole in zip(scored, wholes, strict=True)
    ]
    theirs = {}
    if second is not None:
        doubtful = [at for at, verdict in enumerate(ours) if verdict.is_doubtful(options)]
        crops = [(samples[at], cropped(samples[at].context_text, scored[at][1])) for at in doubtful]
        predictions = _read_excerpts(second, crops, _for_second(second, options))
        theirs = {at: _on_text(prediction, options) for at, prediction in zip(doubtful, predictions, strict=True)}
    return [(verdict, theirs.get(at)) for at, verdict in enumerate(ours)]


def _from_documents(
    first: WindowScorer, second: WindowScorer | None, sample: Sample, documents: Searchable, options: Options
) -> tuple[_Verdict, _Verdict | None]:
    if isinstance(first.reader_task, ClozeTask):  # It fills a blank from a whole story, whatever the question's words.
        files = documents.whole_files()
        predictions = _read_excerpts(first, [(sample, file) for file in files], options)
        nothing = _no_citation(min(prediction.no_answer for prediction in predictions))
        return _Verdict.of(rank_answers(files, predictions, [1.0] * len(files), options), nothing, options), None
    options = replace(first.free_to_abstain(options), whole_sentences=options.whole_sentences is not False)
    ours, passages = _on_passages(first, sample, documents.search(sample.question_text, options.passages), options)
    if second is None or not ours.is_doubtful(options):
        return ours, None
    best = sorted(passages, key=lambda passage: -passage.match)[:SECOND_PASSAGES]
    best = [replace(passage, relevance=None) for passage in best]
    return ours, _on_passages(second, sample, best, _for_second(second, options))[0]


def _on_text(prediction: Prediction, options: Options) -> _Verdict:
    nothing = CitedAnswer(score=prediction.no_answer, start=0, end=0, answer="")
    return _Verdict.of([CitedAnswer(**span) for span in prediction.spans], nothing, options)


def _on_passages(
    reader: WindowScorer, sample: Sample, passages: list[Passage], options: Options
) -> tuple[_Verdict, list[Passage]]:
    """Also the passages as this reader weighs them."""
    if reader.engine.rates_passages and reader.first_reading_below:
        passages, predictions = _read_and_rate(reader, sample, passages, options)
    else:  # Most passages lack the answer, so one that is sure of that is not read again with a contextual encoder.
        free = replace(options, handle_impossible_answer=True)
        predictions = _read_excerpts(reader, [(sample, passage) for passage in passages], free)
    passages = reweighed(passages, predictions) if reader.can_abstain else passages
    shares, wants_sentence = passage_shares(passages), bool(options.whole_sentences and kind_of(sample.question_text))
    nothing = _no_citation(no_answer_score(passages, predictions, wants_sentence))
    return _Verdict.of(rank_answers(passages, predictions, shares, options), nothing, options), passages


def _read_and_rate(
    reader: WindowScorer, sample: Sample, passages: list[Passage], options: Options
) -> tuple[list[Passage], list[Prediction]]:
    """The most promising passages, as the contextual encoder rates them, with the answers of that same reading."""
    samples = [Sample(sample.question_text, passage.text) for passage in passages]
    windows, best_scores = reader.windows(samples, options), [1.0] * len(passages)
    if reader.first_reading_below < 1:  # Otherwise the model has not learned to read without its encoder.
        one_span, firsts = (
            Options(max_answer_len=options.max_answer_len),
            reader.read_once(windows, options, rated=False),
        )
        best_scores = [
            best_spans(one.context_text, own, one_span)[0]["score"] for one, own in zip(samples, firsts, strict=True)
        ]
    chosen = most_promising(passages, best_scores, [sum(one.length for one in own) for own in windows])
    read = list(zip(chosen, reader.read_once([windows[at] for at in chosen], options, rated=True), strict=True))
    return (
        [rated(passages[at], max(one.rating for one in own if one.rating)) for at, own in read],
        [_prediction(reader, samples[at], own, passages[at], options) for at, own in read],
    )


def _no_citation(score: float) -> CitedAnswer:
    return CitedAnswer(score=score, start=0, end=0, answer="", file=None, page=None, place=None, sentence="")


def _read_excerpts(reader: WindowScorer, pairs: Sequence[tuple[Sample, Excerpt]], options: Options) -> list[Prediction]:
    samples = [Sample(sample.question_text, excerpt.text, sample.candidates) for sample, excerpt in pairs]
    scored = reader.read(samples, options)
    return [_prediction(reader, *own, excerpt, options) for own, (_, excerpt) in zip(scored, pairs, strict=True)]


def _prediction(
    reader: WindowScorer, sample: Sample, windows: list[ScoredWindow], excerpt: Excerpt, options: Options
) -> Prediction:
    """The sample's context is the excerpt's text."""
    no_answer = min(scored.no_answer for scored in windows)
    may_widen = options.whole_sentences and not isinstance(reader.reader_task, ClozeTask)
    if may_widen and (kind := kind_of(sample.question_text)):
        return Prediction(sentence_answers(kind, excerpt, windows, options.top_k), no_answer)
    spans = reader.reader_task.decode(reader.engine, sample, windows, replace(options, handle_impossible_answer=False))
    for span in spans:
        if span["end"]:  # A candidate that the text lacks stays at 0:0.
            span["start"], span["end"] = excerpt.locate(span["start"], span["end"])
            span["answer"] = excerpt.source[span["start"] : span["end"]]
    return Prediction(spans, no_answer)


def _for_second(second: WindowScorer, options: Options) -> Options:
    """Windows and batches are counted in each model's own tokens."""
    own = second.options
    return replace(options, max_seq_len=own.max_seq_len, doc_stride=own.doc_stride, batch_size=own.batch_size)


def cropped(text: str, windows: Sequence[ScoredWindow]) -> Excerpt:
    sentences = sentence_spans(text)
    likelihood = sentence_likelihoods(sentences, windows)
    kept, characters, missing = [], 0, CROP_SHARE * likelihood.sum()
    for at in np.argsort(-likelihood, kind="stable").tolist():
        kept.append(at)
        characters, missing = characters + sentences[at][1] - sentences[at][0], missing - likelihood[at]
        if missing <= 0 or characters >= CROP_CHARACTERS:
            break
    parts: list[tuple[int, int]] = []
    for at in sorted(kept):
        parts.append((parts.pop()[0] if at - 1 in kept else sentences[at][0], sentences[at][1]))
    return Excerpt(text, parts)
