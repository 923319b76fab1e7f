"""The Reader answers without torch, and as the pipeline does."""

import json
import os

import pytest
from xxhash import xxh3_128

import hf_mrc
from hf_mrc.answering.loading import open_reader
from hf_mrc.engines import cpu_engine
from hf_mrc.engines.cpu_engine import CpuEngine
from hf_mrc.engines.torch_engine import TorchEngine
from hf_mrc.modeling.shapes import weight_shapes
from tests.cloze_helpers import EVERY_LAYOUT
from tests.helpers import ROOT, make_examples, run_python
from tests.released import recorded_cases

COMMANDS = """
import sys
from contextlib import suppress
from hf_mrc.cli.main import main
with suppress(SystemExit):
    main(["--help"])
for model in ("default", "fast", "model"):
    assert not main(["answer", "--model", model, "--question", "Who sang?", "--context", "On Monday, Ida sang."])
assert not main(["answer", "--question", "Who sang?", "--question", "And why?", "--context-file", "notes", "--json"])
assert not main(["fill", "rows.csv", "--field", "who=Who sang?", "--output", "filled.csv"])
assert not {"torch", "transformers"} & set(sys.modules)
"""


def test_the_commands_import_no_torch_and_compile_nothing(checkpoint, tmp_path):
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes/choir.txt").write_text("On Monday, Ida sang.")
    (tmp_path / "rows.csv").write_text("id,message\n1,Ida sang at the town hall on Monday.\n")
    done = run_python(COMMANDS, cwd=tmp_path, NUMBA_CACHE_DIR=str(tmp_path / "cache"))
    assert '"answer": "Ida"' in done.stdout and ",Ida," in (tmp_path / "filled.csv").read_text()
    assert not (tmp_path / "cache").exists() and "compiling" not in done.stderr


@pytest.mark.parametrize(
    "first",
    [
        "import hf_mrc, sys; assert not {'torch', 'transformers'} & set(sys.modules)",
        "import hf_mrc.tokenization.tokenization_glove_char",  # As unpickling does.
    ],
)
def test_transformers_may_be_imported_later(first):
    code = """
from transformers import pipeline, QuestionAnsweringPipeline
ask = pipeline("question-answering")
assert type(ask) is QuestionAnsweringPipeline and ask("Who sang?", "On Monday, Ida sang.")["answer"] == "Ida"
"""
    assert "No model was supplied" not in run_python(first + code).stderr


@pytest.mark.parametrize("kind", ["rnet", "aoa"])
def test_a_checkpoint_of_format_1_opens_without_torch(kind, backend):
    reader = open_reader(ROOT / f"tests/checkpoints/{kind}-format-1")
    assert type(reader.engine) is CpuEngine
    for case in recorded_cases(kind):
        assert reader(case) == pytest.approx(case["result"], abs=1e-4)


def test_the_kernels_take_over_in_a_long_job_and_give_the_same_answers(reader, checkpoint, monkeypatch):
    rows = make_examples(40)
    expected = [pytest.approx(one, abs=1e-5) for one in hf_mrc.QuestionAnsweringPipeline(*reader)(rows)]
    monkeypatch.setattr(CpuEngine, "tokens_read", 0)
    monkeypatch.setattr(cpu_engine, "TOKENS_TO_COMPILE", 10**9)
    monkeypatch.setattr(cpu_engine, "TOKENS_TO_LOAD", 1500)
    ask = open_reader(checkpoint)
    assert ask(rows) == expected and ask.engine._kernels is None
    assert ask(rows) == expected and ask.engine._kernels is not None


@pytest.mark.parametrize(("make", "settings"), EVERY_LAYOUT)
def test_the_expected_shapes_are_the_models(make, settings):
    model, _ = make(**settings)
    config = type("Config", (), {"contextual_shape": None} | model.config.to_dict())
    assert weight_shapes(config) == {name: tuple(tensor.shape) for name, tensor in model.state_dict().items()}


@pytest.mark.parametrize("has_pread", [True, False])
def test_a_reader_keeps_the_weights_that_it_opened(reader, checkpoint, monkeypatch, has_pread):
    if not has_pread:
        monkeypatch.delattr(os, "pread", raising=False)
    monkeypatch.setenv("HF_MRC_KERNELS", "plain")
    rows, path = make_examples(4), checkpoint / "model.safetensors"
    expected = [pytest.approx(one, abs=1e-5) for one in hf_mrc.QuestionAnsweringPipeline(*reader)(rows)]
    ask, digest = open_reader(checkpoint), xxh3_128(path.read_bytes()).hexdigest()
    (checkpoint / "other").write_bytes(bytes(path.stat().st_size))
    (checkpoint / "other").replace(path)
    assert ask(rows) == expected and ask.engine.fingerprint() == digest


def test_an_unusual_checkpoint_goes_to_transformers(reader, checkpoint, tmp_path):
    model, tokenizer = reader
    model.bfloat16().save_pretrained(tmp_path / "narrow")
    tokenizer.save_pretrained(tmp_path / "narrow")
    assert open_reader(tmp_path / "narrow")("Who?", "Ida")["answer"] == "Ida"
    tokenizer.add_tokens(["New York"])
    model.float().resize_token_embeddings(len(tokenizer))
    for part in reader:
        part.save_pretrained(tmp_path / "added")
    assert type(open_reader(tmp_path / "added").engine) is TorchEngine
    config = json.loads((checkpoint / "config.json").read_text())
    (checkpoint / "config.json").write_text(json.dumps(config | {"self_matching": False}))
    with pytest.raises(hf_mrc.InputError, match="no place for"):
        open_reader(checkpoint)


def test_a_pipelines_own_refusal_to_abstain_stands():
    rows, question = [{"text": "Please water the plants on the balcony."}], "When does the shop open?"
    made = [open_reader("fast", handle_impossible_answer=choice) for choice in (None, False)]
    assert [bool(hf_mrc.fill(rows, {"opens": question}, model=one)[0]["opens"]) for one in made] == [False, True]
    examples = [{"question": question, "context": rows[0]["text"], "answer": ""}]
    assert [hf_mrc.evaluate(examples, one)["f1"] for one in made] == [100, 0]
