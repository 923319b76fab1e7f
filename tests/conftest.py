import os
import tempfile

import pytest

# Before the libraries read them: the tests use neither the network nor the user's cache.
_cache = tempfile.TemporaryDirectory()
os.environ.update(HF_HUB_OFFLINE="1", HF_HOME=_cache.name)


@pytest.fixture
def reader():
    from tests.helpers import tiny_reader

    return tiny_reader(word_match="matching")


@pytest.fixture
def checkpoint(reader, tmp_path):
    for part in reader:
        part.save_pretrained(tmp_path / "model")
    return tmp_path / "model"


@pytest.fixture(params=["fused", "plain"])
def backend(request, monkeypatch):
    monkeypatch.setenv("HF_MRC_KERNELS", request.param)
    return request.param


@pytest.fixture
def set_threads():
    import torch

    before = torch.get_num_threads()
    yield torch.set_num_threads
    torch.set_num_threads(before)
