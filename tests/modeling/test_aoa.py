import copy

import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers import AutoModel, AutoModelForQuestionAnswering, AutoTokenizer

import hf_mrc
from benchmarks.textbook_aoa import TextbookAoA
from tests.cloze_helpers import tiny_aoa
from tests.helpers import gradients, labelled_batch

QUESTION, CONTEXT = "Then ___ rows .", "Ida met Zorvex and Quilpan . Zorvex rows , and ida saw Ida"


def by_the_equations(model, tokenizer):
    """α, β, s and P(word), one number at a time."""
    query, document = (
        encoder(model.get_input_embeddings()(torch.tensor(tokenizer.convert_tokens_to_ids(text.split()))))[0]
        for encoder, text in ((model.aoa.query_encoder, QUESTION), (model.aoa.document_encoder, CONTEXT))
    )
    rows, columns = range(len(document)), range(len(query))
    match = [[(document[i] @ query[j]).exp() for j in columns] for i in rows]
    alpha = [[match[i][j] / sum(match[k][j] for k in rows) for j in columns] for i in rows]
    beta = [sum(match[i][j] / sum(match[i]) for i in rows) / len(rows) for j in columns]
    attended = [sum(alpha[i][j] * beta[j] for j in columns) for i in rows]
    words = {}
    for word, share in zip(CONTEXT.split(), attended, strict=True):
        words[word] = words.get(word, 0) + share
    return torch.stack([torch.stack(row) for row in alpha]), torch.stack(beta), torch.stack(attended), words


@pytest.mark.parametrize("cell", ["gru", "lstm"])
def test_outputs_and_gradients_follow_the_equations(backend, cell):
    model, tokenizer = tiny_aoa(cell=cell)
    alpha, beta, attended, words = by_the_equations(model, tokenizer)
    expected = torch.autograd.grad(-words["Zorvex"].log(), list(model.parameters()))
    inputs, first = tokenizer(QUESTION, CONTEXT, return_tensors="pt"), len(QUESTION.split()) + 2
    for occurrence in (2, 6):
        label = {"start_positions": torch.tensor([first + occurrence]), "output_attentions": True}
        output, found = gradients(model, {**inputs, **label})
        torch.testing.assert_close(output.loss, -words["Zorvex"].log())
        torch.testing.assert_close(tuple(found.values()), expected, atol=1e-5, rtol=1e-3)
    found_alpha, found_beta, found_attended = (values[0] for values in output.attentions)
    torch.testing.assert_close((found_alpha[first:-1], found_beta, found_attended[first:-1]), (alpha, beta, attended))
    assert not found_alpha[:first].any() and found_attended.sum().item() == pytest.approx(1)

    logits, places = output.start_logits[0], {}
    for at in attended.argsort().tolist():
        places[CONTEXT.split()[at]] = first + at
    assert (logits > -1e30).nonzero().flatten().tolist() == sorted(places.values())
    torch.testing.assert_close({word: logits[at].exp() for word, at in places.items()}, words)
    assert torch.equal(output.start_logits, output.end_logits)


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("settings", [{}, {"cell": "lstm"}, {"use_characters": True}], ids=str)
def test_padding_and_neighbours_change_nothing(backend, side, settings):
    model, tokenizer = tiny_aoa(**settings)
    alone = model(**tokenizer(QUESTION, CONTEXT, return_tensors="pt")).start_logits[0]
    questions, contexts = ["Bo rings the XXXXX in Oslo again .", QUESTION, "___"], ["Ida rows . " * 100, CONTEXT, "Bo"]
    batch = tokenizer(questions, contexts, padding=True, padding_side=side, return_tensors="pt")
    beside = model(**batch).start_logits[1, batch["attention_mask"][1] == 1]
    torch.testing.assert_close(beside, alone, atol=1e-5, rtol=0)


def test_an_answer_too_unlikely_for_a_float_has_a_finite_loss():
    model, tokenizer = tiny_aoa(hidden_size=300)
    with torch.no_grad():
        for encoder in (model.aoa.query_encoder, model.aoa.document_encoder):
            for name, weight in encoder.named_parameters():
                weight.zero_()
                if "weight_ih" in name:
                    weight[600:, 0] = 50  # A state is the sign of its word's first number.
                elif "bias_ih" in name:
                    weight[300:600] = -50
        model.get_input_embeddings().weight[:, 0] = 1
        model.get_input_embeddings().weight[tokenizer.convert_tokens_to_ids("Bo"), 0] = -1
    inputs = tokenizer("___", "Ida Bo", return_tensors="pt")
    output, found = gradients(model, {**inputs, "start_positions": torch.tensor([4])})
    assert output.loss.item() == pytest.approx(1200) and all(values.isfinite().all() for values in found.values())


def test_labels_at_cls_add_nothing():
    model, tokenizer = tiny_aoa()
    output, found = gradients(model, labelled_batch(tokenizer, [1, 200]) | {"start_positions": torch.tensor([0, -100])})
    assert output.loss == 0 and not any(values.any() for values in found.values())


def test_unknown_words_stay_apart_without_identities():
    model, tokenizer = tiny_aoa()
    ids = tokenizer("___ rows", "Ida Zorvex Quilpan Ida", return_tensors="pt")["input_ids"]
    assert (model(ids).start_logits > -1e30).sum() == 3


def test_the_default_is_the_paper():
    model = hf_mrc.AoAForQuestionAnswering(hf_mrc.AoAConfig(vocab_size=50))
    table, weight = model.get_input_embeddings().weight, model.aoa.document_encoder.weight_hh_l0[256:512]
    assert table.shape == (50, 384) and table.requires_grad and 0.049 < table.abs().max() <= 0.05
    torch.testing.assert_close(weight @ weight.T, torch.eye(256), atol=1e-4, rtol=0)
    assert sum(one.numel() for one in model.parameters()) == 50 * 384 + 4 * 3 * 256 * (384 + 256 + 2)


def test_the_penalty_on_the_table_counts_in_training_only():
    model, tokenizer = tiny_aoa(dropout=0, embedding_l2=0.01)
    batch, table = labelled_batch(tokenizer, [9]), model.get_input_embeddings().weight
    (plain, before), (trained, after) = gradients(model, batch), gradients(model.train(), batch)
    name = "aoa.embeddings.words.weight"
    torch.testing.assert_close(trained.loss - plain.loss, 0.01 * table.square().sum())
    torch.testing.assert_close(after[name] - before[name], 0.02 * table)


def test_auto_classes_load_it_whole_and_initialise_what_is_missing(tmp_path):
    model, tokenizer = tiny_aoa(use_characters=True)
    for part in (model, tokenizer):
        part.save_pretrained(tmp_path)
    for auto, saved in ((AutoModel, model.aoa), (AutoModelForQuestionAnswering, model)):
        loaded, report = auto.from_pretrained(tmp_path, output_loading_info=True)
        assert type(loaded) is type(saved) and not any(report.values())
        torch.testing.assert_close(loaded.state_dict(), saved.state_dict(), atol=0, rtol=0)
    inputs = AutoTokenizer.from_pretrained(tmp_path)(QUESTION, CONTEXT, return_tensors="pt")
    assert inputs["input_ids"][0, 2] == tokenizer.convert_tokens_to_ids("XXXXX") != tokenizer.unk_token_id
    states = model.aoa(**inputs).last_hidden_state[0]
    assert states.shape == (20, 20) and states.any(1).sum() == 17

    weights = copy.deepcopy(load_file(tmp_path / "model.safetensors"))
    del weights["aoa.query_encoder.weight_hh_l0"]
    save_file(weights, tmp_path / "model.safetensors", metadata={"format": "pt"})
    state = AutoModelForQuestionAnswering.from_pretrained(tmp_path).state_dict()
    gate = state.pop("aoa.query_encoder.weight_hh_l0")[:10]
    torch.testing.assert_close((state, gate @ gate.T), (weights, torch.eye(10)), atol=1e-5, rtol=0)


@pytest.mark.parametrize("settings", [{"cell": "rnn"}, {"embedding_l2": -1}, {"hidden_size": 0}], ids=str)
def test_impossible_settings_are_refused(settings):
    with pytest.raises(hf_mrc.InputError, match=next(iter(settings))):
        hf_mrc.AoAConfig(**settings)


def test_the_benchmarks_textbook_version_is_the_same_model():
    model, tokenizer = tiny_aoa(dropout=0)
    batch = labelled_batch(tokenizer, [1, 40, 17])
    (ours, found), (theirs, expected) = gradients(model.train(), batch), gradients(TextbookAoA(model), batch)
    torch.testing.assert_close((ours.loss, *found.values()), (theirs.loss, *expected.values()), atol=1e-5, rtol=1e-3)
