"""Answers that take more than one step: a search of documents before the reader, or a second reader after it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from hf_mrc.answering.call_forms import Sample
from hf_mrc.answering.cloze import ClozeTask
from hf_mrc.answering.cropping import cropped
from hf_mrc.answering.decoding import ScoredWindow
from hf_mrc.answering.options import Options
from hf_mrc.answering.ranking import CitedAnswer, Reading, passage_shares, rank_answers, reweighed
from hf_mrc.answering.scoring import WindowScorer
from hf_mrc.documents.found import Excerpt, Passage, Searchable

SECOND_PASSAGES = 4  # Of a collection, for the second reader.
SECOND_FAVOUR = 3  # The first reader's answer stands if it scores so many times what the second's does.


@dataclass
class _Verdict:
    """One reader's, on one question."""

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
    ours, theirs = [_on_text(_reading(first, *pair, options), options) for pair in scored], {}
    if second is not None:
        doubtful = [at for at, verdict in enumerate(ours) if verdict.is_doubtful(options)]
        crops = [(samples[at], cropped(samples[at].context_text, scored[at][1])) for at in doubtful]
        readings = _read_excerpts(second, crops, _for_second(second, options))
        theirs = {at: _on_text(reading, options) for at, reading in zip(doubtful, readings, strict=True)}
    return [(verdict, theirs.get(at)) for at, verdict in enumerate(ours)]


def _from_documents(
    first: WindowScorer, second: WindowScorer | None, sample: Sample, documents: Searchable, options: Options
) -> tuple[_Verdict, _Verdict | None]:
    if isinstance(first.reader_task, ClozeTask):  # It fills a blank from a whole story, whatever the question's words.
        files = documents.whole_files()
        readings = _read_excerpts(first, [(sample, file) for file in files], options)
        nothing = _no_citation(min(reading.no_answer for reading in readings))
        return _Verdict.of(rank_answers(files, readings, [1.0] * len(files), options), nothing, options), None
    ours, passages = _on_passages(first, sample, documents.search(sample.question_text, options.passages), options)
    if second is None or not ours.is_doubtful(options):
        return ours, None
    best = sorted(passages, key=lambda passage: -passage.match)[:SECOND_PASSAGES]
    return ours, _on_passages(second, sample, best, _for_second(second, options))[0]


def _on_text(reading: Reading, options: Options) -> _Verdict:
    nothing = CitedAnswer(score=reading.no_answer, start=0, end=0, answer="")
    return _Verdict.of([CitedAnswer(**span) for span in reading.spans], nothing, options)


def _on_passages(
    reader: WindowScorer, sample: Sample, passages: list[Passage], options: Options
) -> tuple[_Verdict, list[Passage]]:
    """Also the passages as this reader weighs them. The no-answer score is their share-weighted mean."""
    # Most passages lack the answer, so one that is sure of that is not read again with the contextual encoder.
    free = replace(options, handle_impossible_answer=True)
    readings = _read_excerpts(reader, [(sample, passage) for passage in passages], free)
    passages = reweighed(passages, readings) if reader.can_abstain else passages
    shares = passage_shares(passages)
    nothing = _no_citation(sum(share * one.no_answer for share, one in zip(shares, readings, strict=True)))
    return _Verdict.of(rank_answers(passages, readings, shares, options), nothing, options), passages


def _no_citation(score: float) -> CitedAnswer:
    return CitedAnswer(score=score, start=0, end=0, answer="", file=None, page=None, sentence="")


def _read_excerpts(reader: WindowScorer, pairs: Sequence[tuple[Sample, Excerpt]], options: Options) -> list[Reading]:
    samples = [Sample(sample.question_text, excerpt.text, sample.candidates) for sample, excerpt in pairs]
    readings = [_reading(reader, *pair, options) for pair in reader.read(samples, options)]
    for (_, excerpt), reading in zip(pairs, readings, strict=True):
        for span in reading.spans:
            if span["end"]:  # A candidate that the text lacks stays at 0:0.
                span["start"], span["end"] = excerpt.locate(span["start"], span["end"])
                span["answer"] = excerpt.source[span["start"] : span["end"]]
    return readings


def _reading(reader: WindowScorer, sample: Sample, windows: list[ScoredWindow], options: Options) -> Reading:
    if options.handle_impossible_answer:
        options = replace(options, handle_impossible_answer=False)
    spans = reader.reader_task.decode(reader.engine, sample, windows, options)
    return Reading(spans, min(scored.no_answer for scored in windows))


def _for_second(second: WindowScorer, options: Options) -> Options:
    """Windows and batches are counted in each model's own tokens."""
    own = second.options
    return replace(options, max_seq_len=own.max_seq_len, doc_stride=own.doc_stride, batch_size=own.batch_size)
