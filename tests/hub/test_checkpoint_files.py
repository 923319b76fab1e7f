"""The files of a checkpoint: who may read them, and what a damaged one gives."""

import os
import re
import sys

import pytest
from transformers import AutoModel, AutoTokenizer, Trainer

import hf_mrc
from hf_mrc.answering.loading import load_checkpoint
from tests.helpers import tiny_bert, training_arguments
from tests.released import as_saved_by_the_first_release


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such modes")
@pytest.mark.parametrize("umask", [0o022, 0o007], ids=oct)
def test_every_file_follows_the_umask(reader, tmp_path, umask):
    folder, before = tmp_path / "saved", os.umask(umask)
    try:
        reader[0].save_pretrained(folder / "shards", max_shard_size=20_000, variant="small")
        Trainer(reader[0], training_arguments(folder / "stock"), processing_class=reader[1]).save_model()
        for name, (model, tokenizer) in (("ours", reader), ("bert", tiny_bert())):
            arguments = training_arguments(folder / name)
            hf_mrc.QuestionAnsweringTrainer(model, arguments, processing_class=tokenizer).save_model()
    finally:
        os.umask(before)
    assert len(list(folder.glob("*/*.safetensors"))) > 4
    assert {path.stat().st_mode & 0o777 for path in folder.glob("*/*")} == {0o666 & ~umask}
    (folder / "ours/model_mine.safetensors").touch(0o600)
    reader[0].save_pretrained(folder / "ours")
    assert (folder / "ours/model_mine.safetensors").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("share", [0, 0.5])
@pytest.mark.parametrize(
    "name", ["config.json", "tokenizer_config.json", "tokenizer.json", "model.safetensors", "reranker.safetensors"]
)
def test_a_cut_file_is_named(run, tmp_path, name, share):
    path = as_saved_by_the_first_release("aoa", tmp_path) / name
    os.truncate(path, int(path.stat().st_size * share))
    error = run("answer", "--model", "model", "--question", "Ida ___ .", "--context", "Ida rows .", status=2)[1]
    assert name in error and "damaged" in error
    if load := {"tokenizer.json": AutoTokenizer, "model.safetensors": AutoModel}.get(name):
        with pytest.raises(hf_mrc.InputError, match=re.escape(f"{path} is cut short")):
            load.from_pretrained(path.parent)


@pytest.mark.parametrize("name", ["tokenizer.json", "model.safetensors"])
def test_a_cut_file_of_another_kind_of_model_or_from_the_hub_is_named(hub, reader, tmp_path, name):
    for part in tiny_bert():
        part.save_pretrained(tmp_path)
    os.truncate(tmp_path / name, 100)
    for part in reader:
        part.push_to_hub("ida/a")
    hub.files["ida/a"][name] = hub.files["ida/a"][name][:100]
    for source in (str(tmp_path), "ida/a"):
        with pytest.raises(hf_mrc.InputError, match=f"{name} is cut short"):
            load_checkpoint(source)
