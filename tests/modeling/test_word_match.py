import pytest
import torch

import hf_mrc
from hf_mrc.modeling.word_batch import split_batch
from hf_mrc.modeling.word_match import KIND_FEATURES, token_kinds
from tests.helpers import TINY, labelled_batch, tiny_reader

VECTORS = {"who": [1, 0], "sang": [0, 2], "sings": [3, 4], "left": [-1, -1]}


def test_the_features_are_the_match_its_being_single_and_the_best_cosine():
    tokenizer = hf_mrc.GloveCharTokenizer(list(VECTORS))
    model = hf_mrc.RNetModel(hf_mrc.RNetConfig(vocab_size=len(tokenizer), **TINY))
    inputs = tokenizer("Who sang Zorvex Bo", "Bo sings bo left Zorvex Quilpan", return_tensors="pt")
    del inputs["token_type_ids"]
    batch = split_batch(model.embeddings.complete(**inputs))
    table = torch.tensor([[0.0, 0]] * 4 + list(VECTORS.values()))
    matched, single, similarity = torch.tensor(KIND_FEATURES)[token_kinds(batch, table[batch.word_ids])].T.tolist()
    assert matched == [0, 0, 1, 1, 1, 0, 1, 0, 1, 0] and single == [0, 0, 1, 0, 0, 0, 0, 0, 1, 0]
    assert [(value + 0.5) * 4 for value in similarity] == [5, 6, 0, 0, 0, 6, 0, 0, 0, 0]  # 0.6 and 0.8, in eighths.


@pytest.mark.parametrize("place", ["encoder", "matching"])
def test_every_path_and_batch_gives_the_same_logits(place, monkeypatch):
    model, tokenizer = tiny_reader(word_match=place, word_similarity=True)
    with torch.no_grad():
        alone = model(**labelled_batch(tokenizer, [9])).end_logits[0]
    for backend in ("fused", "plain"):
        monkeypatch.setenv("HF_MRC_KERNELS", backend)
        output = model(**labelled_batch(tokenizer, [9, 70, 1]))
        torch.testing.assert_close(output.end_logits[0, : len(alone)], alone, atol=1e-5, rtol=0)
    output.loss.backward()
    assert model.rnet.word_match.mark.grad.any(1).all()
