import json
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers import AutoConfig, AutoModel, AutoModelForQuestionAnswering, AutoTokenizer, pipeline
from transformers.utils import logging

import hf_mrc
from hf_mrc.cli.main import main
from hf_mrc.modeling.reader_config import FORMAT_VERSION
from tests.helpers import make_examples, write_json

RELEASED = Path(__file__).parent.parent / "checkpoints"


def test_auto_classes_load_a_checkpoint_whole(reader, checkpoint):
    assert type(AutoConfig.from_pretrained(checkpoint)) is hf_mrc.RNetConfig
    assert type(AutoTokenizer.from_pretrained(checkpoint)) is hf_mrc.GloveCharTokenizer
    for auto, saved in ((AutoModel, reader[0].rnet), (AutoModelForQuestionAnswering, reader[0])):
        model, report = auto.from_pretrained(checkpoint, output_loading_info=True)
        assert type(model) is type(saved) and not any(report.values())
        torch.testing.assert_close(model.state_dict(), saved.state_dict(), atol=0, rtol=0)


def test_loaded_weights_are_aligned_like_new_ones(reader, checkpoint):
    for model in (reader[0], AutoModelForQuestionAnswering.from_pretrained(checkpoint)):
        assert {weight.data_ptr() % 64 for weight in model.parameters()} == {0}


@pytest.mark.parametrize("frozen", [True, False])
def test_vectors_stay_frozen_after_loading(checkpoint, frozen):
    model = AutoModelForQuestionAnswering.from_pretrained(checkpoint, freeze_embeddings=frozen)
    assert model.get_input_embeddings().weight.requires_grad is not frozen


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
@pytest.mark.parametrize("kind", ["rnet", "aoa"])
def test_every_released_format_gives_its_recorded_answers(kind, version, backend):
    folder = RELEASED / f"{kind}-format-{version}"
    assert not any(AutoModelForQuestionAnswering.from_pretrained(folder, output_loading_info=True)[1].values())
    answerer = pipeline("question-answering", model=str(folder), device="cpu")
    for case in json.loads((folder / "expected.json").read_text()):
        assert answerer(case) == pytest.approx(case["result"], abs=1e-4)


def test_a_newer_format_is_refused(checkpoint):
    config = json.loads((checkpoint / "config.json").read_text())
    assert config["format_version"] == FORMAT_VERSION
    write_json(checkpoint / "config.json", config | {"format_version": FORMAT_VERSION + 1, "hidden_size": [1, 2]})
    for load in (AutoModel.from_pretrained, hf_mrc.RNetForQuestionAnswering.from_pretrained):
        with pytest.raises(hf_mrc.InputError, match="Upgrade hf-mrc"):
            load(checkpoint)


@pytest.mark.parametrize("settings", [{"matching_input": "fancy"}, {"hidden_size": 0}, {"dropout": 1.0}], ids=str)
def test_impossible_settings_are_refused_however_they_arrive(checkpoint, settings):
    with pytest.raises(hf_mrc.InputError, match=next(iter(settings))):
        hf_mrc.RNetConfig(**settings)
    with pytest.raises(hf_mrc.InputError, match=next(iter(settings))):
        AutoModel.from_pretrained(checkpoint, **settings)


def test_missing_weights_are_initialised_with_a_warning_and_commands_refuse(checkpoint, tmp_path, caplog, capsys):
    weights = load_file(checkpoint / "model.safetensors")
    kept = {name: value.clone() for name, value in weights.items() if "self_matching.gru" not in name}
    del kept["pointer.no_answer"]
    save_file(kept, checkpoint / "model.safetensors", metadata={"format": "pt"})
    logging.add_handler(caplog.handler)
    try:
        model = AutoModelForQuestionAnswering.from_pretrained(checkpoint)
    finally:
        logging.remove_handler(caplog.handler)
    assert "self_matching.gru" in caplog.text
    gru = model.rnet.self_matching.gru
    for fresh in (gru.weight_hh_l0, gru.weight_ih_l0_reverse, model.pointer.no_answer):
        assert fresh.std() > 0.05 and fresh.abs().max() < 2
    assert not gru.bias_hh_l0.any()
    torch.testing.assert_close({name: model.state_dict()[name] for name in kept}, kept, atol=0, rtol=0)

    data = write_json(tmp_path / "data.json", make_examples(2))
    for command in (["answer", "--question", "Who?", "--context", "Ida."], ["evaluate", data]):
        assert main([*command, "--model", str(checkpoint)]) == 2
        assert "9 weights are missing" in capsys.readouterr().err
