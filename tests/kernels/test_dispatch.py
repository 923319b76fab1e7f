"""When the kernels run, and that threads and forks leave their answers alone."""

import gc
import threading
import weakref

import pytest
import torch

import hf_mrc
from hf_mrc import kernels
from hf_mrc.engines import kernel_engine
from hf_mrc.kernels import threads
from hf_mrc.kernels.cpu import rnet_inference
from hf_mrc.kernels.twins import cpu
from tests.helpers import labelled_batch, tiny_reader
from tests.warm_python import run_warm


@pytest.fixture
def fused_calls(monkeypatch):
    calls = []
    for module, name in (
        (cpu, "bigru"),
        (cpu, "gated_matching"),
        (cpu, "additive_attention"),
        (rnet_inference, "logits"),
    ):
        original = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *args, name=name, call=original: calls.append(name) or call(*args))
    return calls


def test_kernels_are_on_by_default_and_can_be_turned_off(reader, fused_calls, monkeypatch):
    model, tokenizer = reader
    batch = labelled_batch(tokenizer, [5])
    model(**batch)
    assert set(fused_calls) == {"bigru", "gated_matching", "additive_attention"}
    fused_calls.clear()
    monkeypatch.setenv("HF_MRC_KERNELS", "plain")
    model(**batch)
    assert fused_calls == []
    monkeypatch.setenv("HF_MRC_KERNELS", "off")
    with pytest.raises(hf_mrc.InputError, match="HF_MRC_KERNELS"):
        model(**batch)


def test_float16_weights_load_as_float32_and_take_the_kernels(reader, tmp_path, fused_calls):
    model, tokenizer = reader
    model.half().save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    from transformers import AutoModel, pipeline

    answerer = pipeline("question-answering", model=str(tmp_path), device="cpu")
    answerer(question="Who?", context="Ida sang.")
    assert answerer.model.dtype == torch.float32 and fused_calls == ["logits"]
    assert AutoModel.from_pretrained(tmp_path, dtype=torch.float16).dtype == torch.float16


def test_a_hook_inside_a_fused_layer_still_fires(reader):
    model, tokenizer = reader
    seen = []
    model.rnet.matching[0].gate.register_forward_hook(lambda *_: seen.append(1))
    with torch.no_grad():
        model(**labelled_batch(tokenizer, [5]))
    assert len(seen) == 5


@pytest.mark.filterwarnings("ignore:For backward hooks", "ignore:Full backward hook")
@pytest.mark.parametrize(
    ("kind", "gradients"),
    [
        ("forward", False),
        ("forward", True),
        ("forward_pre", False),
        ("full_backward", True),
        ("full_backward_pre", True),
    ],
)
def test_a_global_hook_fires_as_on_the_plain_path(reader, kind, gradients, monkeypatch):
    model, tokenizer = reader
    seen = {"fused": [], "plain": []}
    register = getattr(torch.nn.modules.module, f"register_module_{kind}_hook")
    # Torch remembers for good which kind of global backward hook it has seen.
    monkeypatch.setattr(torch.nn.modules.module, "_global_is_full_backward_hook", None)
    for backend, modules in seen.items():
        monkeypatch.setenv("HF_MRC_KERNELS", backend)
        with register(lambda module, *_, seen=modules: seen.append(id(module))), torch.set_grad_enabled(gradients):
            loss = model(**labelled_batch(tokenizer, [5])).loss
            if gradients:
                loss.backward()
    assert sorted(seen["fused"]) == sorted(seen["plain"])
    assert seen["fused"].count(id(model.rnet.matching[0].gate)) == 5


def test_a_backward_hook_inside_a_fused_layer_still_fires(reader):
    model, tokenizer = reader
    seen = []
    model.rnet.matching[0].gate.register_full_backward_hook(lambda *_: seen.append(1))
    model(**labelled_batch(tokenizer, [5])).loss.backward()
    assert len(seen) == 5


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("place", ["encoder", "matching"])
def test_the_inference_shortcut_splits_odd_batches_as_the_modules_do(place, side, fused_calls):
    model, tokenizer = tiny_reader(word_match=place, word_similarity=True)
    questions = ["Is Ida in Zorvex?", "", "Bo bo Quilpan", "Who?", "Ida"]
    contexts = ["Ida is in Zorvex, ida.", "Bo", "Ida is in Zorvex, ida.", "", "Ida is in Zorvex, ida."]
    batch = tokenizer(questions, contexts, padding=True, padding_side=side, return_tensors="pt")
    for inputs in (batch, {"input_ids": batch["input_ids"].int()}):
        fused_calls.clear()
        with torch.no_grad():
            shortcut = model(**inputs)
        assert set(fused_calls) == {"logits"}  # One for each thread.
        torch.testing.assert_close(dict(shortcut), dict(model(**inputs)), atol=2e-5, rtol=1e-5)


@pytest.mark.parametrize("thread_count", [1, 2, 5])
@pytest.mark.parametrize("scale", [1, 300])  # 300 takes self-matching past the kernel's exact range.
def test_the_inference_shortcut_equals_the_modules(thread_count, scale, set_threads, fused_calls):
    set_threads(thread_count)
    model, tokenizer = tiny_reader(hidden_size=35)
    batch = labelled_batch(tokenizer, [1, 150, 33, 17, 90, 2, 64, 65, 8, 9, 40])
    with torch.no_grad():
        model.rnet.self_matching.key.weight.mul_(scale)
        shortcut = model(**batch)
    assert fused_calls[0] == "logits" and ("bigru" in fused_calls) == (scale > 1)
    torch.testing.assert_close(dict(shortcut), dict(model(**batch)), atol=2e-5, rtol=1e-5)


def test_dropout_still_applies_without_gradients(reader):
    model, tokenizer = reader
    with torch.no_grad():
        assert len({model.train()(**labelled_batch(tokenizer, [9])).loss.item() for _ in range(2)}) == 2


@pytest.mark.parametrize("change", ["wrap", "bias", "deeper"])
def test_altered_modules_take_the_plain_layers(reader, change, monkeypatch):
    model, tokenizer = reader
    if change == "wrap":
        model.pooling.forward = lambda *arguments, original=model.pooling.forward: -original(*arguments)
    elif change == "bias":
        model.pointer.key.bias = model.rnet.matching[1].state_key.bias = torch.nn.Parameter(torch.ones(10))
    else:
        model.rnet.self_matching.gru = torch.nn.GRU(40, 10, num_layers=2, bidirectional=True)
    with torch.no_grad():
        loss = model(**labelled_batch(tokenizer, [9])).loss
        monkeypatch.setenv("HF_MRC_KERNELS", "plain")
        torch.testing.assert_close(loss, model(**labelled_batch(tokenizer, [9])).loss)


@pytest.mark.parametrize("width", [3, 100_000])
def test_vectors_of_the_wrong_width_are_refused(reader, width):
    model, tokenizer = reader
    model.set_input_embeddings(torch.nn.Embedding(len(tokenizer), width))
    with torch.no_grad(), pytest.raises(hf_mrc.InputError, match="takes 24 features"):
        model(**labelled_batch(tokenizer, [9]))


def doubled(module, inputs, output):
    return 2 * output


CHANGES = {
    "one number, through data": lambda model: model.pointer.key.weight.data[3, 5].add_(1),
    "a bias, through NumPy": lambda model: model.rnet.matching[0].gru.bias_ih.detach().numpy().fill(1),
    "the word table": lambda model: model.get_input_embeddings().weight.data.neg_(),
    "other data": lambda model: setattr(model.pointer.score, "data", -model.pointer.score.data),
    "a transposed view": lambda model: model.rnet.self_matching.gate.weight.detach_().t_(),
    "another parameter": lambda model: setattr(model.pointer, "score", torch.nn.Parameter(-model.pointer.score)),
    "another module": lambda model: setattr(model.pointer, "key", torch.nn.Linear(20, 10, bias=False)),
    "a module less": lambda model: setattr(model.rnet, "self_matching", None),
    "a hook inside": lambda model: model.pointer.key.register_forward_hook(doubled),
    "a hook outside": lambda model: model.register_forward_hook(lambda *call: call[-1].end_logits.mul_(2).grad),
    "shared memory": lambda model: model.share_memory().pointer.key.weight.data.neg_(),
    "float64": lambda model: model.double().pointer.key.weight.data.neg_(),
}


@pytest.mark.parametrize("change", CHANGES)
def test_any_change_to_a_model_shows_in_its_next_answer(reader, change, monkeypatch):
    ask = hf_mrc.QuestionAnsweringPipeline(*reader, device="cpu")
    before = [ask("Who sang?", "Ida sang in Zorvex.")["score"] for _ in range(3)][-1]
    CHANGES[change](ask.model)
    after = ask("Who sang?", "Ida sang in Zorvex.")["score"]
    monkeypatch.setenv("HF_MRC_KERNELS", "plain")
    assert after == pytest.approx(ask("Who sang?", "Ida sang in Zorvex.")["score"], rel=1e-4)
    assert after != pytest.approx(before, rel=1e-3)


def test_weights_are_packed_once_and_do_not_keep_their_model_alive(monkeypatch):
    packings, pack = [], kernel_engine.PackedRNet
    monkeypatch.setattr(kernel_engine, "PackedRNet", lambda *arguments: packings.append(1) or pack(*arguments))
    ask = hf_mrc.QuestionAnsweringPipeline(*tiny_reader(), device="cpu")
    first = ask("Who sang?", ["Ida sang. " * 200] * 8)
    assert ask("Who sang?", ["Ida sang. " * 200] * 8) == first and len(packings) == 1
    model = weakref.ref(ask.model)
    del ask
    gc.collect()
    assert model() is None


@pytest.mark.parametrize("openmp", [True, False])
def test_calls_share_the_threads_and_errors_come_back(openmp, monkeypatch, set_threads):
    if not openmp:
        monkeypatch.setattr(threads, "_openmp", lambda: None)
    set_threads(2)
    barrier, names = threading.Barrier(2, timeout=30), set()
    threads.run_all([lambda: (barrier.wait(), names.add(threading.get_ident()))] * 2)
    assert len(names) == 2
    chosen = []
    with kernels.turned_off():
        threads.run_all([lambda: (barrier.wait(), chosen.append(kernels.backend_for("bigru", "cpu")))] * 2)
    assert chosen == [None, None]
    with pytest.raises(ZeroDivisionError):
        threads.run_all([lambda: None, lambda: 1 / 0])


def test_forked_workers_give_the_parents_answers():
    code = """
import datasets, torch, hf_mrc
from tests.helpers import tiny_reader, words
torch.set_num_threads(2)
answerer = hf_mrc.QuestionAnsweringPipeline(*tiny_reader(hidden_size=75), device="cpu")
rows = [{"question": "Who?", "context": words(600, seed)} for seed in range(4)]
def ask(row):
    return {"start": answerer(row)["start"]}
expected = [ask(row)["start"] for row in rows]  # This starts the parent's OpenMP threads.
loader = torch.utils.data.DataLoader(rows, batch_size=None, collate_fn=ask, num_workers=2)
assert [row["start"] for row in loader] == expected
assert list(datasets.Dataset.from_list(rows).map(ask, num_proc=2)["start"]) == expected
print(torch.get_num_threads())
"""
    assert run_warm(code).stdout.strip() == "2"
