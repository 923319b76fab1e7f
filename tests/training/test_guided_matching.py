import random

import numpy as np
import pytest
import torch

import hf_mrc
from hf_mrc.modeling.guided_matching import guidance_loss
from hf_mrc.modeling.word_batch import split_batch
from tests.helpers import gradients, labelled_batch, tiny_reader

WORDS = [first + second for first in "bcdfghjklmnpqrstvwxz" for second in ("aa", "ee", "ii", "oo", "uu")]


@pytest.mark.parametrize("shared", [False, True])
def test_a_new_model_already_tells_which_words_are_in_the_question(tmp_path, shared):
    vectors = np.random.default_rng(0).normal(size=(len(WORDS), 50)).round(3)
    np.savetxt(tmp_path / "v.txt", np.column_stack([WORDS, vectors]), "%s")
    rng = random.Random(0)
    questions, contexts = ([" ".join(rng.sample(WORDS, count)) for _ in range(20)] for count in (8, 60))
    examples = [
        {"question": question, "context": context} for question, context in zip(questions, contexts, strict=True)
    ]

    def separation(guided):
        torch.manual_seed(0)
        config = hf_mrc.RNetConfig(guided_matching=guided, share_encoder=shared)
        model, tokenizer = hf_mrc.build_reader(config, examples, tmp_path / "v.txt")
        inputs = tokenizer(questions, contexts, return_token_type_ids=False, return_tensors="pt")
        reading = model.eval().rnet.read(model.rnet.embeddings.complete(**inputs))
        states, asked = reading.matched.detach(), reading.batch.equal_words().any(1).flatten()
        return ((states[asked].mean(0) - states[~asked].mean(0)).abs() / states[~asked].std(0))[4:].max()

    assert separation(False) < 0.5 and separation(True) > 2


def test_the_loss_is_a_cross_entropy_of_each_direction():
    model, tokenizer = tiny_reader()
    inputs = tokenizer("Ida", "Bo Ida", return_token_type_ids=False, return_tensors="pt")
    states = torch.zeros(2, 32)
    states[1, 4], states[1, 5], states[0, 16 + 4] = 1, -1, 0.5
    wrong_by = torch.tensor([-2, -1.5, 0, 2])  # Each direction's log-odds against the label, for Bo and for Ida.
    loss = guidance_loss(states, split_batch(model.rnet.embeddings.complete(**inputs)))
    torch.testing.assert_close(loss, 10 * wrong_by.exp().log1p().mean())


def test_only_the_loss_in_training_changes(backend):
    model, tokenizer = tiny_reader(guided_matching=True, hidden_size=16, dropout=0)
    batch = labelled_batch(tokenizer, [9, 30])
    validation, (guided, guided_gradients) = model(**batch), gradients(model.train(), batch)
    model.config.guided_matching = False
    plain, plain_gradients = gradients(model, batch)
    assert guided.loss > plain.loss == validation.loss and guided.end_logits.equal(plain.end_logits)
    changed = {name for name in plain_gradients if not plain_gradients[name].equal(guided_gradients[name])}
    assert "rnet.matching.1.gate.weight" in changed and not any("pointer" in name for name in changed)


@pytest.mark.parametrize("settings", [{"hidden_size": 15}, {"matching_input": "joined"}], ids=str)
def test_a_model_that_cannot_be_guided_is_refused(settings):
    with pytest.raises(hf_mrc.InputError, match="guided_matching needs"):
        hf_mrc.RNetConfig(guided_matching=True, **settings)
