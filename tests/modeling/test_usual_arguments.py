"""`output_hidden_states` and `inputs_embeds`, as transformers' own models have them."""

import pytest
import torch

import hf_mrc
from tests.helpers import tiny_reader


@pytest.fixture(params=["rnet", "aoa"])
def model_and_batch(request):
    model, tokenizer = tiny_reader(word_match="encoder", word_similarity=True, extra_bigru=True)
    if request.param == "aoa":
        config = hf_mrc.AoAConfig(vocab_size=len(tokenizer), embedding_size=8, hidden_size=6)
        model = hf_mrc.AoAForQuestionAnswering(config)
    texts = ["Who sang?", "Who?"], ["Ida sang. Ida left.", "Bo"]
    return model.eval(), dict(tokenizer(*texts, padding=True, padding_side="left", return_tensors="pt"))


def test_hidden_states_run_from_the_words_to_the_last_layer(model_and_batch):
    model, batch = model_and_batch
    plain, output = model(**batch), model(**batch, output_hidden_states=True)
    assert plain.hidden_states is None and len(output.hidden_states) == {"rnet": 5, "aoa": 2}[model.config.model_type]
    torch.testing.assert_close(output.start_logits, plain.start_logits)
    assert output.hidden_states[0].shape == (*batch["input_ids"].shape, model.base_model.embeddings.size)

    model.config.output_hidden_states = True
    last, states = model.base_model(**batch, return_dict=False)
    torch.testing.assert_close(states, output.hidden_states)
    assert last.equal(states[-1])


def test_vectors_stand_for_ids_and_each_token_gets_its_gradient(model_and_batch):
    model, batch = model_and_batch
    expected = model(**batch)
    vectors = model.get_input_embeddings()(batch.pop("input_ids")).detach().requires_grad_()
    labels = torch.tensor([vectors.size(1) - 2] * 2)
    output = model(**batch, inputs_embeds=vectors, start_positions=labels, end_positions=labels)
    torch.testing.assert_close(output.end_logits.exp(), expected.end_logits.exp())
    output.loss.backward()
    assert vectors.grad[0].any(1).int().tolist() == [0, 1, 1, 1, 0, 1, 1, 1, 1, 1, 1, 0]
    with torch.no_grad():
        assert not model(**batch, inputs_embeds=-vectors).end_logits.allclose(expected.end_logits)


def test_vectors_that_cannot_stand_for_ids_are_refused(model_and_batch):
    model, batch = model_and_batch
    ids = batch.pop("input_ids")
    vectors = model.get_input_embeddings()(ids)
    for inputs, message in [
        (batch, "exactly one"),
        (batch | {"input_ids": ids, "inputs_embeds": vectors}, "exactly one"),
        ({"inputs_embeds": vectors}, "tokenizer's token_type_ids, word_identity"),
        (batch | {"inputs_embeds": vectors[..., 1:]}, "must be floats of the shape"),
        (batch | {"inputs_embeds": vectors[:, 1:]}, "token_type_ids covers"),
    ]:
        with pytest.raises(hf_mrc.InputError, match=message):
            model(**inputs)
