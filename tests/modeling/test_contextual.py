"""R-Net with a contextual encoder, on every path."""

import json
import pickle

import numpy as np
import pytest
import torch
from transformers import (
    AutoModel,
    AutoTokenizer,
    BertForSequenceClassification,
    DataCollatorWithPadding,
    Trainer,
    pipeline,
)

import hf_mrc
from hf_mrc.answering.call_forms import Sample
from hf_mrc.answering.decoding import ScoredWindow, doubtful_windows
from hf_mrc.answering.loading import load_checkpoint, open_reader
from hf_mrc.answering.options import Options
from hf_mrc.engines.cpu_engine import CpuEngine
from hf_mrc.exporting.runtime import ExportedReader
from hf_mrc.modeling.frozen_encoder import frozen_states
from hf_mrc.modeling.shapes import RELEVANCE_SCALE
from hf_mrc.modeling.word_batch import split_batch
from hf_mrc.training.new_reader import with_encoder
from tests.contextual_helpers import contextual_reader, saved_bert
from tests.helpers import labelled_batch, make_examples, tiny_reader, training_arguments, words
from tests.warm_python import run_warm

pytestmark = pytest.mark.filterwarnings("ignore:.*unknown to this model")
QUESTIONS = ["Who is in Oslo?", "Wolfgangsson?", "Ida " * 40, "Who?"]
CONTEXTS = ["Ida in Lund. Bo in Oslo.", "Wolfgangsson in Graz. " * 20, words(9), "Ida"]
ROWS = [{"question": question, "context": context} for question, context in zip(QUESTIONS, CONTEXTS, strict=True)]


@pytest.fixture
def bert():
    return saved_bert()


@pytest.fixture
def saved(tmp_path):
    for part in contextual_reader(word_match="encoder", contextual_below=0.5):
        part.save_pretrained(tmp_path / "saved")
    return tmp_path / "saved"


def states(model, tokenizer, questions, contexts, compute=frozen_states.plain, side="right"):
    batch = tokenizer(questions, contexts, padding=True, padding_side=side, return_tensors="pt")
    del batch["token_type_ids"]
    inputs = model.rnet.embeddings.complete(**batch)
    return compute(model.rnet.contextual.encoder, split_batch(inputs), inputs.pieces)


def test_a_word_gets_the_sources_states_of_its_first_piece(bert):
    found = states(*contextual_reader(), ["Who in Oslo?"], ["Wolfgangsson in Oslo."])
    inputs = AutoTokenizer.from_pretrained(bert)("Who in Oslo?", "Wolfgangsson in Oslo.", return_tensors="pt")
    output = BertForSequenceClassification.from_pretrained(bert)(**inputs, output_hidden_states=True)
    expected = torch.cat(output.hidden_states[1:])[:, [1, 2, 3, 4, 6, 9, 10, 11]]
    torch.testing.assert_close(found.layers, expected, atol=0.06, rtol=0)
    torch.testing.assert_close(found.features[:, -1] / RELEVANCE_SCALE, output.logits[0].expand(8), atol=0.03, rtol=0)


def test_no_word_is_lost_past_the_encoders_positions():
    model, tokenizer = contextual_reader()
    parts = [words(20, seed).replace("Quilpan", "Bo") for seed in range(3)]
    whole = states(model, tokenizer, ["Who?"], [" ".join(parts)])
    apart = [states(model, tokenizer, ["Who?"], [part]).layers[:, 2:] for part in parts]
    torch.testing.assert_close(whole.layers[:, 2:], torch.cat(apart, dim=1))


@pytest.mark.parametrize("side", ["left", "right"])
def test_onnx_runtime_gives_the_plain_states_whatever_the_neighbours(side):
    parts, texts = contextual_reader(), ([*QUESTIONS, ""], [*CONTEXTS, ""])
    plain, fused = (states(*parts, *texts, compute, side) for compute in (frozen_states.plain, frozen_states))
    torch.testing.assert_close(fused, plain, atol=0.12, rtol=0)
    alone = states(*parts, QUESTIONS[:1], CONTEXTS[:1], frozen_states)
    assert torch.equal(alone.layers[:, :5], fused.layers[:, :5]) and not torch.equal(fused.layers, plain.layers)


@pytest.mark.parametrize("settings", [{"word_match": "encoder", "share_encoder": True}, {"word_match": "matching"}])
def test_the_layers_the_kernels_and_the_graph_agree(settings, tmp_path, monkeypatch):
    model, tokenizer = contextual_reader(**settings)
    batch = tokenizer(QUESTIONS, CONTEXTS, padding=True, return_tensors="pt")
    layers = model(**batch)
    assert not torch.allclose(layers.start_logits, model(**batch, contextual=False).start_logits, atol=0.01)
    with torch.no_grad():
        torch.testing.assert_close(dict(model(**batch)), dict(layers), atol=1e-4, rtol=0)
    for part in (model, tokenizer):
        part.save_pretrained(tmp_path)
    expected = [pytest.approx(one, abs=1e-4) for one in hf_mrc.QuestionAnsweringPipeline(model, tokenizer)(ROWS)]
    monkeypatch.setenv("HF_MRC_KERNELS", "plain")
    assert type((reader := open_reader(tmp_path)).engine) is CpuEngine and reader(ROWS) == expected


def test_adding_an_encoder_changes_no_answer_and_the_papers_model_has_none(bert, reader):
    assert hf_mrc.RNetConfig().contextual_encoder is None and "piece_ids" not in reader[1]("Who?", "Ida")
    model, tokenizer = with_encoder(*reader, bert)
    before, after = (hf_mrc.QuestionAnsweringPipeline(*parts)(ROWS) for parts in (reader, (model, tokenizer)))
    assert after == [pytest.approx(one, abs=1e-5) for one in before]
    assert bert not in json.dumps(model.config.to_dict())


@pytest.mark.parametrize("name", ["mixes", "projections.1.weight", "encoder.layers.0.out.bias"])
def test_a_changed_weight_shows_in_the_next_answer(name):
    ask = hf_mrc.QuestionAnsweringPipeline(*contextual_reader())
    before = ask(ROWS[0])["score"]
    ask.model.rnet.contextual.state_dict()[name].normal_(std=2)
    assert ask(ROWS[0])["score"] != pytest.approx(before, rel=1e-3)


def test_input_ids_alone_are_enough_for_known_words(saved):
    model, tokenizer = (
        AutoModel.from_pretrained(saved),
        pickle.loads(pickle.dumps(AutoTokenizer.from_pretrained(saved))),
    )
    batch = tokenizer("Where lives Ida?", "Ida lives in Oslo.", return_tensors="pt")
    assert batch["piece_ids"].any()
    torch.testing.assert_close(model(batch["input_ids"]).last_hidden_state, model(**batch).last_hidden_state)


@pytest.mark.filterwarnings("ignore::torch.jit.TracerWarning", "ignore::DeprecationWarning")
def test_a_trace_follows_other_lengths(monkeypatch):
    monkeypatch.setenv("HF_MRC_KERNELS", "plain")
    model, tokenizer = contextual_reader()
    example, other = (dict(tokenizer(QUESTIONS[:n], CONTEXTS[:n], padding=True, return_tensors="pt")) for n in (1, 4))
    traced = torch.jit.trace(model, example_kwarg_inputs=example, strict=False)
    torch.testing.assert_close(traced(**other)["start_logits"], model(**other).start_logits, atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    ("scores", "free", "again"),
    [
        ([(0.9, 0.0)], False, []),
        ([(0.2, 0.1)], False, [0]),
        ([(0.99, 0.0), (0.0, 0.9), (0.1, 0.3)], True, [0, 2]),
        ([(0.9, 0.0), (0.0, 0.9), (0.3, 0.3)], False, [2]),
        ([(0.01, 0.9), (0.02, 0.8)], True, []),
        ([(0.01, 0.9), (0.02, 0.8)], False, [1]),
    ],
)
def test_which_windows_are_read_again(scores, free, again):
    windows = [ScoredWindow(None, np.array([span]), np.ones(1), nothing) for span, nothing in scores]
    assert doubtful_windows(windows, 0.5, Options(handle_impossible_answer=free)) == again


def test_only_a_doubtful_question_gets_the_encoders_answer(saved):
    first, both, second = (
        hf_mrc.QuestionAnsweringPipeline(*load_checkpoint(saved, contextual_below=below)) for below in (0, 0.1, 1)
    )
    samples = [Sample(row["question"], row["context"]) for row in ROWS]
    used = [windows[0].contextual for _, windows in both.read(samples)]
    assert set(used) == {True, False}
    for row, is_used in zip(ROWS, used, strict=True):
        assert both(row) == (second if is_used else first)(row)
        assert hf_mrc.explain(both, **row).answers[0] == both(row)


def test_a_stock_trainer_trains_both_readings_and_not_the_encoder(saved, tmp_path):
    model, tokenizer = load_checkpoint(saved, dropout=0)
    batch, before = labelled_batch(tokenizer, [4, 7, 9, 5]), {n: w.clone() for n, w in model.state_dict().items()}
    rows = [{name: values[row].tolist() for name, values in batch.items()} for row in range(4)] * 2
    losses = [model(**batch, contextual=choice).loss.item() for choice in (True, False)]
    assert model.train()(**batch).loss.item() == pytest.approx(sum(losses) / 2, rel=1e-4)
    Trainer(model, training_arguments(tmp_path, max_steps=5), DataCollatorWithPadding(tokenizer), rows).train()
    assert model(**batch).loss < sum(losses) / 2
    same = {name for name, weight in model.state_dict().items() if torch.equal(weight, before[name])}
    assert {name for name in before if "contextual.encoder" in name} <= same and "rnet.contextual.mixes" not in same


def test_fine_tuning_adds_keeps_or_drops_an_encoder(bert, checkpoint, saved, tmp_path):
    def tuned(name, start, **settings):
        settings["load_best_model_at_end"] = False
        hf_mrc.train("rnet", make_examples(60), output=tmp_path / name, start=start, max_steps=2, settings=settings)
        return open_reader(tmp_path / name)

    added, kept = tuned("added", checkpoint, contextual_encoder=bert), tuned("kept", saved)
    assert added.engine.weights["rnet.contextual.projections.0.weight"].any()
    assert kept.engine.config.contextual_shape and kept.first_reading_below == 1
    assert "rnet.contextual" not in tuned("dropped", saved, contextual_encoder=None).engine.weights


def test_it_is_exported_joined_to_others_and_loaded_without_the_package(saved, checkpoint, tmp_path):
    expected = pipeline("question-answering", str(saved))(ROWS)
    assert ExportedReader(hf_mrc.export(saved, tmp_path / "export"))(ROWS) == [
        pytest.approx(a, abs=1e-4) for a in expected
    ]
    assert "tokenizers" in (tmp_path / "export/requirements.txt").read_text()
    assert open_reader(hf_mrc.ensemble([checkpoint, saved], tmp_path / "both"))(ROWS[3])["answer"] == "Ida"
    code = f"""
import json, sys
sys.modules["hf_mrc"] = None
from transformers import pipeline
ask = pipeline("question-answering", "saved", trust_remote_code=True)
twice = type(ask)(ask.model, ask.tokenizer, second_reader=ask, second_below=1)
assert twice("Who?", "Ida")["reader"] == "second"
assert ask("Is it Ida?", "It is Ida.", whole_sentences=True)["answer"] == "It is Ida."
print(json.dumps(ask({ROWS})))
"""
    alone = json.loads(run_warm(code, cwd=tmp_path).stdout.splitlines()[-1])
    assert [one["score"] for one in alone] == [pytest.approx(one["score"], rel=0.05) for one in expected]


def test_mistakes(bert, reader, checkpoint, tmp_path):
    for source, message in (
        (str(checkpoint), "must be a BERT"),
        (str(tmp_path / "absent"), "cannot be the contextual"),
    ):
        with pytest.raises(hf_mrc.InputError, match=message):
            tiny_reader(contextual_encoder=source)
    with pytest.raises(hf_mrc.InputError, match="build_reader"):
        hf_mrc.RNetModel(hf_mrc.RNetConfig(contextual_encoder=bert))
    with pytest.raises(hf_mrc.InputError, match="lacks the pieces"):
        hf_mrc.QuestionAnsweringPipeline(contextual_reader()[0], reader[1])
