"""Made-up cloze questions, and tiny AoA readers."""

import random

import torch

import hf_mrc
from tests.helpers import PEOPLE, PLACES, tiny_reader

TINY_AOA = {"embedding_size": 12, "hidden_size": 10}
TOOLS = {"rows": "boat", "rides": "horse", "reads": "book", "rings": "bell"}


def make_cloze(count, seed=0):
    """Each verb goes with one noun, which a language model can learn as well as a reader can."""
    rng, examples = random.Random(seed), []
    for index in range(count):
        lines = [f"{rng.choice(PEOPLE)} {verb} the {noun} in {rng.choice(PLACES)} ." for verb, noun in TOOLS.items()]
        rng.shuffle(lines)
        verb, answer = rng.choice(list(TOOLS.items()))
        question = f"Then {rng.choice(PEOPLE)} {verb} the XXXXX again ."
        row = {"context": "\n".join(lines), "question": question, "answer": answer, "candidates": [*TOOLS.values()]}
        examples.append({"id": f"c{index}", **row})
    return examples


def tiny_aoa(**settings):
    torch.manual_seed(0)
    model, tokenizer = hf_mrc.build_reader(hf_mrc.AoAConfig(**TINY_AOA | settings), make_cloze(40))
    with torch.no_grad():  # New weights give nearly even attention, which would hide mistakes.
        for name, parameter in model.named_parameters():
            if "bias" in name or "words" in name:
                parameter.normal_(std=0.7)
    return model.eval(), tokenizer


def tiny_reranked():
    model, tokenizer = tiny_aoa()
    hf_mrc.fit_reranker(model, tokenizer, make_cloze(40), make_cloze(30, seed=1), classes=12)
    return model, tokenizer


# Settings that between them give both readers every layer and shape of weights.
EVERY_LAYOUT = [
    (tiny_reader, {}),
    (tiny_reader, {"word_match": "encoder", "word_similarity": True, "share_encoder": True}),
    (tiny_reader, {"word_match": "matching", "matching_input": "joined", "extra_bigru": True}),
    (tiny_reader, {"use_characters": False, "matching_input": "context", "self_matching": False}),
    (tiny_aoa, {"use_characters": True}),
    (tiny_aoa, {"cell": "lstm"}),
]
