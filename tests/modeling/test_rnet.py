import pytest
import torch

import hf_mrc
from benchmarks.textbook import TextbookRNet, package_name
from hf_mrc.modeling.word_batch import split_batch
from tests.helpers import LargestTensor, gradients, labelled_batch, tiny_reader, words

VARIANTS = [
    {"num_encoder_layers": 3},
    {"use_characters": False, "matching_input": "joined"},
    {"matching_input": "context", "self_matching": False},
    {"extra_bigru": True, "share_encoder": True, "word_match": "matching"},
    {"word_match": "encoder"},
    {"word_match": "encoder", "share_encoder": True, "num_encoder_layers": 1},
]


def test_the_default_config_is_the_paper():
    model = hf_mrc.RNetForQuestionAnswering(hf_mrc.RNetConfig(vocab_size=10))
    rnet = model.rnet
    assert [(gru.input_size, gru.hidden_size) for gru in rnet.question_encoder.layers] == [
        (450, 75),
        (150, 75),
        (150, 75),
    ]
    assert [cell.gate.weight.shape for cell in rnet.matching] == [(300, 300)] * 2
    assert model.pointer.gru.hidden_size == 150 and rnet.extra_gru is None and rnet.dropout.p == 0.2
    assert not model.get_input_embeddings().weight.requires_grad


@pytest.mark.parametrize("settings", VARIANTS, ids=str)
def test_outputs_and_gradients_equal_the_textbook_model(settings, backend):
    model, tokenizer = tiny_reader(**settings)
    if backend == "plain":
        model.double()
    questions = ["Where does Ida live ?", "Bo", "Is Quilpan in Oslo ?", "Who", "Where does Ida live ?"]
    contexts = ["Ida lives in Oslo , Bo in Quilpan ."] * 3 + ["Al", words(41)]  # Three share an encoding.
    batch = dict(tokenizer(questions, contexts, padding=True, return_tensors="pt"))
    batch |= {"start_positions": torch.tensor([8, 0, 9, 3, 20]), "end_positions": torch.tensor([9, 0, 9, 3, 30])}
    (ours, our_gradients), (theirs, their_gradients) = (gradients(one, batch) for one in (model, TextbookRNet(model)))
    tolerance = {"atol": 1e-10, "rtol": 1e-8} if backend == "plain" else {"atol": 2e-5, "rtol": 1e-4}
    torch.testing.assert_close(dict(ours), dict(theirs), **tolerance)
    renamed = {package_name(name): gradient for name, gradient in their_gradients.items()}
    torch.testing.assert_close(our_gradients, renamed, **tolerance)
    assert all(gradient.any() for gradient in our_gradients.values())
    with torch.no_grad():  # The fused path takes a shortcut here.
        torch.testing.assert_close(dict(model(**batch)), dict(theirs), **tolerance)


@pytest.mark.parametrize("side", ["left", "right"])
def test_padding_and_neighbours_change_nothing(reader, backend, side):
    model, tokenizer = reader
    alone = model(**tokenizer("Who sang?", "Ida sang.", return_tensors="pt"))
    contexts = ["Ida sang.", words(300) + " " + "x" * 30]
    batch = tokenizer(["Who sang?", words(20)], contexts, padding=True, padding_side=side, return_tensors="pt")
    together, real = model(**batch), batch["attention_mask"][0].bool()
    torch.testing.assert_close(together.start_logits[0, real], alone.start_logits[0], atol=1e-5, rtol=0)
    torch.testing.assert_close(together.end_logits[0, real], alone.end_logits[0], atol=1e-5, rtol=0)


@pytest.mark.parametrize("precision", ["float32", "autocast", "bfloat16"])
@pytest.mark.parametrize("answerless", [False, True])
def test_loss_and_gradients_are_finite(reader, backend, precision, answerless):
    model, tokenizer = reader
    batch = labelled_batch(tokenizer, [1, 200])
    if answerless:
        batch["start_positions"] = batch["end_positions"] = torch.zeros(2, dtype=torch.long)
    if precision == "bfloat16":
        model.bfloat16()
    with torch.autocast("cpu", enabled=precision == "autocast"):
        loss = model.train()(**batch).loss
    loss.backward()
    assert 0 < loss < 30 and all(weight.grad.isfinite().all() for weight in model.parameters())


def test_no_tensor_is_n_by_n_by_units(backend):
    model, tokenizer = tiny_reader(hidden_size=75, num_encoder_layers=1, word_match="matching")
    batch, kept = labelled_batch(tokenizer, [50] * 31 + [800]), {}

    def keep(tensor):
        kept[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes() // 4
        return tensor

    with LargestTensor() as largest, torch.autograd.graph.saved_tensors_hooks(keep, lambda tensor: tensor):
        gradients(model, batch)
    assert 0 < largest.elements < 800 * 800 * 75 / 20
    assert sum(kept.values()) < 800 * 800 * 75 / 2  # Nor is it kept in pieces.


def test_ids_alone_give_the_same_logits_for_known_words(reader):
    model, tokenizer = reader
    batch = tokenizer(["Where is it?", "Bo"], ["It rained in Oslo.", "Bo lives."], padding=True, return_tensors="pt")
    assert tokenizer.unk_token_id not in batch["input_ids"]
    expected = model(**batch).start_logits
    torch.testing.assert_close(model(batch["input_ids"], batch["attention_mask"]).start_logits, expected)
    torch.testing.assert_close(model(batch["input_ids"], return_dict=False)[0], expected)


def test_unknown_words_match_by_their_text(reader):
    model, tokenizer = reader
    batch = tokenizer("Who makes Zorvex?", "Ada makes Quilpan. Bo makes Zorvex.", return_tensors="pt")
    ids, mask = batch["input_ids"], batch["attention_mask"]
    equal = split_batch(
        model.rnet.embeddings.complete(ids, mask, batch["char_ids"], batch["word_identity"])
    ).equal_words()
    assert equal[0].any(0).tolist() == [False, True, False, False, False, True, True, False]
    assert equal[0].any(1).tolist() == [False, True, True, False]
    assert not split_batch(model.rnet.embeddings.complete(ids)).equal_words().any()


def test_hidden_states_are_aligned_with_the_input(reader):
    model, tokenizer = reader
    states = model.rnet(**tokenizer(["Who?", "Who?"], ["Ida sang.", "Bo"], padding=True, return_tensors="pt"))[0]
    assert states.shape == (2, 8, 20)
    assert states.any(-1).int().tolist() == [[0, 1, 1, 0, 1, 1, 1, 0], [0, 1, 1, 0, 1, 0, 0, 0]]


@pytest.mark.parametrize("side", ["left", "right"])
def test_attentions_are_aligned_with_the_input_and_change_no_logit(reader, backend, side):
    model, tokenizer = reader
    texts = ["Who sang?", words(6)], ["Ida sang in Oslo.", words(11)]
    batch = tokenizer(*texts, padding=True, padding_side=side, return_tensors="pt")
    output, real = model(**batch, output_attentions=True), batch["attention_mask"][0].bool()
    assert output.end_logits.equal(model(**batch).end_logits)
    matching, gate, self_matching = output.attentions
    assert (matching.shape, gate.shape, self_matching.shape) == ((2, 2, 20, 6), (2, 2, 20), (2, 20, 20))
    in_context = torch.tensor([[part == 1 for part in batch.sequence_ids(row)] for row in range(2)])
    for sums in (*matching.sum(3).unbind(1), self_matching.sum(2), gate.all(1).float(), self_matching.any(1).float()):
        torch.testing.assert_close(sums, in_context.float())
    alone = model.rnet(**tokenizer(texts[0][0], texts[1][0], return_tensors="pt"), output_attentions=True).attentions
    beside = matching[:1, :, real, :3], gate[:1, :, real], self_matching[:1, real][:, :, real]
    torch.testing.assert_close(beside, alone)


@pytest.mark.parametrize("texts", [("Ida sang.",), ("", "Ida sang."), ("",)])
def test_an_empty_part_gives_finite_states(reader, backend, texts):
    model, tokenizer = reader
    assert model.rnet(**tokenizer(*texts, return_tensors="pt")).last_hidden_state.isfinite().all()


def loss_at(reader, start):
    model, tokenizer = reader
    labels = {"start_positions": torch.tensor([start]), "end_positions": torch.tensor([5])}
    return model(**tokenizer("Who?", "Ida sang.", padding="max_length", max_length=10, return_tensors="pt"), **labels)


@pytest.mark.parametrize("position", [-1, 10, 99])
def test_a_label_outside_the_sequence_is_refused(reader, position):
    with pytest.raises(hf_mrc.InputError, match=rf"start_positions\[0\] is {position}"):
        loss_at(reader, position)


@pytest.mark.parametrize("position", [1, 3, 7, 9])  # In the question, on each [SEP], and in the padding.
def test_a_label_outside_the_context_is_left_out_with_a_warning(reader, position):
    with pytest.warns(UserWarning, match="start_positions"):
        output = loss_at(reader, position)
    assert output.loss.item() == pytest.approx(-output.end_logits.log_softmax(-1)[0, 5].item())
    assert loss_at(reader, -100).loss == output.loss


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"input_ids": [[2, 5, 6]]}, r"no \[SEP\]"),
        ({"input_ids": [[2, 9999, 3, 5, 3]]}, "9999"),
        ({"input_ids": [[2, -100, 3, 5, 3]]}, "-100"),
        ({"input_ids": [2, 5, 3]}, "batch, length"),
        ({"input_ids": [[2, 5, 3]], "word_identity": [[0, 1]]}, "word_identity"),
        ({"input_ids": [[2, 5, 3]], "char_ids": [[[], [], []]]}, "char_ids has a width of 0"),
        ({"input_ids": [[2, 5, 3]], "char_ids": [[[0], [256], [0]]]}, "char_ids holds 256"),
        ({"input_ids": [[2, 5, 3]], "char_ids": [[[0], [-1], [0]]]}, "char_ids holds -1"),
        ({"input_ids": [[2, 5, 3]], "char_ids": [[0, 7, 0]]}, "char_ids covers"),
        ({"input_ids": [[2.0, 5.0, 3.0]]}, "int64 or int32"),
    ],
)
def test_bad_inputs_are_named(reader, inputs, message):
    with pytest.raises(hf_mrc.InputError, match=message):
        reader[0](**{name: torch.tensor(value) for name, value in inputs.items()})


def test_added_words_can_be_read_after_resizing(reader):
    model, tokenizer = reader
    tokenizer.add_tokens(["Zorvex"])
    model.resize_token_embeddings(len(tokenizer))
    ids = tokenizer("Zorvex?", "Bo Zorvex", return_tensors="pt")["input_ids"]
    assert split_batch(model.rnet.embeddings.complete(ids)).equal_words()[0].any(0).tolist() == [False, True]
    assert model(ids).start_logits.isfinite().all()
