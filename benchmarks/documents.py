"""Measures `Documents` and the second reader, and prints the tables of docs/documents.md."""

import argparse
import os
import random
import re
import tempfile
import time
from collections.abc import Callable, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers.utils import logging

import hf_mrc
from benchmarks import contenders
from benchmarks.measuring import describe_machine, in_new_process, peak_megabytes, print_table, resident_megabytes
from benchmarks.office import sentence_questions, write_office
from hf_mrc.answering import metrics
from hf_mrc.data.examples import load_examples

LARGER = "deepset/roberta-base-squad2"  # A second reader, as it comes from the Hub.
Question = dict[str, Any]  # With "question", "answers" as a list, "file", and for SQuAD "context".
Ask = Callable[[Question], dict[str, Any]]


def side_by_side(questions: Sequence[Question], *ways: Ask) -> list[tuple[list[dict[str, Any]], float]]:
    """Each way's answers and its CPU milliseconds for a question. They take turns, ten questions at a time."""
    answers, seconds = [[] for _ in ways], [0.0 for _ in ways]
    for first in range(0, len(questions), 10):
        for number, way in enumerate(ways):
            start = time.process_time()
            answers[number] += map(way, questions[first : first + 10])
            seconds[number] += time.process_time() - start
    return [(own, 1000 * spent / len(questions)) for own, spent in zip(answers, seconds, strict=True)]


def f1(answers: Sequence[dict[str, Any]], questions: Sequence[Question]) -> float:
    examples = [{"context": "", "answers": {"text": one["answers"]}} for one in questions]
    return metrics.score([answer["answer"] for answer in answers], examples)["f1"]


def share(values: Sequence[bool]) -> str:
    return f"{np.mean(values):.0%}"


def is_among_passages(question: Question, documents: Any, count: int) -> bool:
    own = (one for one in documents.search(question["question"], count) if one.file == question["file"])
    return any(answer in " ".join(one.text.split()) for one in own for answer in question["answers"])


def file_name(title: str) -> str:
    return re.sub(r"\W", "_", title)


def write_paragraphs(folder: Path, paragraphs: Sequence[tuple[str, str]]) -> Path:
    folder.mkdir()
    for number, (title, text) in enumerate(paragraphs):
        (folder / f"{file_name(title)}-{number}.txt").write_text(text, encoding="utf-8")
    return folder


def write_articles(folder: Path, paragraphs: Sequence[tuple[str, str]]) -> Path:
    folder.mkdir()
    for title, text in paragraphs:
        with (folder / f"{file_name(title)}.txt").open("a", encoding="utf-8") as stream:
            stream.write(f"{text}\n\n")
    return folder


def run_accuracy(ask: Any, collections: dict[str, tuple[Any, list[Question]]]) -> None:
    rows, abstaining = [], []
    for name, (documents, questions) in collections.items():
        answerable = [one for one in questions if one["answers"] and one["file"] in documents.texts]
        others = [one["question"] for one in questions if one not in answerable]
        asked = [one["question"] for one in answerable]
        found = ask(asked, documents, handle_impossible_answer=False)
        # The better of two ways to be given the right file is the baseline.
        whole = f1(ask(asked, [documents.texts[one["file"]] for one in answerable]), answerable)
        alone = {file: hf_mrc.Documents(file) for file in {one["file"] for one in answerable}}
        searched = ask(asked, [alone[one["file"]] for one in answerable], handle_impossible_answer=False)
        right = share([answer["file"] == one["file"] for answer, one in zip(found, answerable, strict=True)])
        read = share([is_among_passages(one, documents, ask.options.passages) for one in answerable])
        figures = [f"{value:.1f}" for value in (whole, f1(searched, answerable), f1(found, answerable))]
        rows.append([name, len(asked), *figures, read, right])
        free, lacking = (ask(part, documents) for part in (asked, others))
        shares = [share([not answer["answer"] for answer in part]) for part in (lacking, free)]
        abstaining.append([name, len(others), *shares, f"{f1(free, answerable):.1f}"])
    header = ["Right file, as one text", "Right file, as `Documents`", "All files"]
    print_table(
        "F1 on a collection",
        ["Collection", "Questions", *header, "Answer was found by the search", "Cites the right file"],
        rows,
    )
    header = ["Questions without an answer", "Abstains on those", "Abstains on the others", "F1 on the others"]
    print_table("Abstaining", ["Collection", *header], abstaining)


def run_sentences(ask: Any, documents: Any, questions: dict[str, str]) -> None:
    answers = [" ".join(one["answer"].split()) for one in ask(list(questions), documents)]
    pairs = list(zip(questions.values(), answers, strict=True))
    right, empty = [words in answer for words, answer in pairs if words], [not one for words, one in pairs if not words]
    rows = [[f"{sum(own)} of {len(own)}" for own in (right, empty)]]
    print_table("Yes-or-no, how-to and why questions", ["The right sentence", "Empty where there is no answer"], rows)


def run_second(
    ask: Any, second: Any, belows: Sequence[float], title: str, questions: list[Question], documents: Any = None
) -> None:
    both = hf_mrc.QuestionAnsweringPipeline(ask.model, ask.tokenizer, second_reader=second)

    def way(reader: Any, **options: float) -> Ask:
        return lambda one: reader(
            one["question"], documents or one["context"], handle_impossible_answer=False, **options
        )

    def alone(one: Question) -> dict[str, Any]:
        return both.second_reader(one["question"], documents.texts[one["file"]] if documents else one["context"])

    ways = {"The second alone" + ", given the right file" * bool(documents): alone, "Ours alone": way(ask)}
    ways |= {f"`second_below={below}`": way(both, second_below=below) for below in belows}
    results = side_by_side(questions, *ways.values())
    rows = [
        [name, f"{f1(answers, questions):.1f}", f"{spent:.1f}", f"{spent / results[0][1]:.0%}"]
        for name, (answers, spent) in zip(ways, results, strict=True)
    ]
    print_table(f"A second reader on {title}, {len(questions)} questions", ["", "F1", "ms", "Of the first row"], rows)


def index_cost(folder: str, one_file: str) -> list[float]:
    """CPU seconds and megabytes to index, then seconds to open the saved index. Imports and the table are left out."""
    hf_mrc.Documents(one_file)
    if (peak := Path("/proc/self/clear_refs")).exists():
        peak.write_text("5")  # Linux forgets this process's peak so far.
    before, start = resident_megabytes(), time.process_time()
    hf_mrc.Documents(folder, index=f"{folder}.index")
    built, memory = time.process_time(), peak_megabytes() - before
    hf_mrc.Documents(folder, index=f"{folder}.index")
    return [built - start, memory, time.process_time() - built]


def run_scale(ask: Any, root: Path, paragraphs: list[tuple[str, str]], questions: list[Question], files: int) -> None:
    rows, rival = [], contenders.load_reader(contenders.INT8)
    for count in (files // 10, files):
        folder = write_paragraphs(root / f"scale-{count}", paragraphs[:count])
        costs = in_new_process(index_cost, str(folder), str(next(folder.iterdir())))
        documents = hf_mrc.Documents(folder, index=f"{folder}.index")
        (_, one), (_, many) = side_by_side(
            questions,
            lambda one: rival(one["question"], one["context"]),
            lambda one, documents=documents: ask(one["question"], documents),
        )
        figures = [f"{value:.2f}" for value in (*costs, many, one)]
        rows.append([f"{len(documents.texts):,}", *figures, f"{many / one:.1f}×"])
    header = [
        "Files",
        "To index, s",
        "MB",
        "To open the index, s",
        "A question, ms",
        "DistilBERT on a paragraph, ms",
        "Ratio",
    ]
    print_table("Time and memory", header, rows)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.documents", description=__doc__)
    parser.add_argument("--dev", default="rajpurkar/squad:validation", help="SQuAD 1.1 dev (%(default)s)")
    parser.add_argument("--train", default="rajpurkar/squad:train", help="whose paragraphs fill folders (%(default)s)")
    parser.add_argument("--questions", type=int, default=300, help="drawn from SQuAD (%(default)s)")
    parser.add_argument("--files", type=int, default=10_000, help="in the largest folder (%(default)s)")
    parser.add_argument("--model", choices=("default", "fast"), default="default")
    parser.add_argument("--office", choices=("reported", "tuning", "tuning-hotel"), default="reported")
    sections = ["accuracy", "second", "larger", "scale"]
    parser.add_argument("--only", nargs="+", choices=sections, default=sections)
    arguments = parser.parse_args()
    os.environ["TOKENIZERS_PARALLELISM"] = "false"
    torch.set_num_threads(1)
    logging.disable_progress_bar()
    print(describe_machine(), flush=True)

    dev, train, rng = load_examples(arguments.dev), load_examples(arguments.train), random.Random(0)
    paragraphs, filler = (list(dict.fromkeys((one["title"], one["context"]) for one in part)) for part in (dev, train))
    rng.shuffle(filler)
    ask = contenders.load_reader(contenders.DEFAULT if arguments.model == "default" else contenders.FAST)
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)

        def drawn(examples: list[Any], count: int) -> list[Question]:
            return [
                one
                | {"answers": one["answers"]["text"], "file": str(root / "squad" / f"{file_name(one['title'])}.txt")}
                for one in random.Random(0).sample(examples, min(count, len(examples)))
            ]

        squad = drawn(dev, arguments.questions)
        office = write_office(arguments.office, root / "office")
        count = len({one["file"] for one in office})
        thousand = hf_mrc.Documents([root / "office", write_paragraphs(root / "other", filler[: 1000 - count])])
        if "accuracy" in arguments.only:
            articles = hf_mrc.Documents(write_articles(root / "squad", paragraphs))
            # Questions on articles that the collection lacks count as having no answer in it.
            foreign = drawn(train, arguments.questions // 5)
            collections = {
                f"{count} office documents": (hf_mrc.Documents(root / "office"), office),
                "The same among 1,000 files": (thousand, office),
                "SQuAD, a file an article": (articles, squad + foreign),
            }
            run_accuracy(ask, collections)
            run_sentences(ask, hf_mrc.Documents(root / "office"), sentence_questions(arguments.office))
        answerable = [one for one in office if one["answers"]]
        if "second" in arguments.only:
            second, belows = contenders.load_reader(contenders.TINYROBERTA), (ask.options.second_below, 0.6)
            run_second(ask, second, belows, "paragraphs", squad)
            run_second(ask, second, belows, "1,000 files", answerable, thousand)
        if "larger" in arguments.only:
            run_second(ask, LARGER, [1], f"1,000 files ({LARGER})", answerable, thousand)
        if "scale" in arguments.only:
            run_scale(ask, root, filler, squad[:100], arguments.files)


if __name__ == "__main__":
    import_module("benchmarks.documents").main()  # By that name, a new process can import `index_cost`.
