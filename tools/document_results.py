"""Prints how a span model does beyond one paragraph: python tools/document_results.py MODEL FILE [QUESTIONS]

FILE is SQuAD 1.1, with titles. Articles of one paragraph are left out.
QUESTIONS draws that many with a seed, instead of taking all.
"""

import random
import sys
import textwrap

import numpy as np

from hf_mrc import QuestionAnsweringPipeline
from hf_mrc.answering import metrics
from hf_mrc.answering.loading import load_checkpoint
from hf_mrc.data.examples import load_examples

JOINED = 10
MARGIN = 72


def main(name: str, file: str, count: str | None = None) -> None:
    ask, examples, rng = QuestionAnsweringPipeline(*load_checkpoint(name)), load_examples(file), random.Random(0)
    articles: dict[str, list[str]] = {}
    for title, context in dict.fromkeys((one["title"], one["context"]) for one in examples):
        articles.setdefault(title, []).append(context)
    articles = {title: paragraphs for title, paragraphs in articles.items() if len(paragraphs) > 1}
    if len(articles) < 2:
        sys.exit(f"{file} needs two titles that each have several paragraphs.")
    examples = [one for one in examples if one["title"] in articles]
    if count:
        examples = [
            examples[index] for index in sorted(rng.sample(range(len(examples)), min(int(count), len(examples))))
        ]
    questions = [one["question"] for one in examples]

    def joined(example: dict) -> str:
        """The paragraph and its neighbours. Articles are cut into tens, so its place among them varies."""
        paragraphs = articles[example["title"]]
        first = min(paragraphs.index(example["context"]) // JOINED * JOINED, max(len(paragraphs) - JOINED, 0))
        return "\n\n".join(paragraphs[first : first + JOINED])

    def same_article(example: dict) -> str:
        return rng.choice([other for other in articles[example["title"]] if other != example["context"]])

    def other_article(example: dict) -> str:
        return rng.choice(articles[rng.choice([title for title in articles if title != example["title"]])])

    own = [one["context"] for one in examples]
    answers = ask(questions, own)
    wrapped = [textwrap.fill(context, MARGIN, break_long_words=False, break_on_hyphens=False) for context in own]
    alone, among, broken = (
        metrics.score([one["answer"] for one in found], examples)["f1"]
        for found in (answers, ask(questions, list(map(joined, examples))), ask(questions, wrapped))
    )
    print(f"With its lines broken at {MARGIN} characters: {broken:.1f} F1.")
    print(f"{len(examples)} questions. F1 {alone:.1f} on one paragraph, {among:.1f} on ten: {among / alone:.1%}.")
    for title, contexts in (
        ("its own paragraph", own),
        ("another of the same article", list(map(same_article, examples))),
        ("one of another article", list(map(other_article, examples))),
    ):
        share = np.mean([not one["answer"] for one in ask(questions, contexts, handle_impossible_answer=True)])
        print(f"Abstains on {title}: {share:.1%}.")
    print("| Decile | Scores from | Exact match | F1 |\n|---|---|---|---|")
    for number, part in enumerate(np.array_split(np.argsort([one["score"] for one in answers]), 10), start=1):
        exact, f1 = metrics.score([answers[at]["answer"] for at in part], [examples[at] for at in part]).values()
        print(f"| {number} | {answers[part[0]]['score']:.2f} | {exact:.1f} | {f1:.1f} |")


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    main(*sys.argv[1:])
