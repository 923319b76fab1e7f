import json
import os
import shutil
import tempfile
from unittest import mock

import pytest

from tests.hub_stand_in import TOKEN, Hub

# Before the libraries read them: the tests use neither the network nor the user's cache or token.
_cache, _hub = tempfile.TemporaryDirectory(), Hub()
for _name in [name for name in os.environ if name.startswith(("HF_", "HUGGING"))]:
    del os.environ[_name]
os.environ.update(HF_HUB_OFFLINE="1", HF_HOME=_cache.name, HF_ENDPOINT=_hub.url, NO_PROXY="127.0.0.1")
os.environ.update(HF_HUB_DISABLE_XET="1", HF_HUB_DISABLE_TELEMETRY="1")
os.environ.update(GRADIO_ANALYTICS_ENABLED="False", ORT_DISABLE_TELEMETRY="1")
# For the tests that turn Xet on.
os.environ.update(HF_XET_DATA_DEFAULT_CAS_ENDPOINT=_hub.url, HF_XET_TELEMETRY_ENABLED="false")
if "PYTEST_XDIST_WORKER" in os.environ:  # The workers share the cores.
    os.environ["OMP_NUM_THREADS"] = "1"


def pytest_configure():
    import torch

    if not torch.cuda.is_available():  # Triton reads this when it is imported.
        os.environ["TRITON_INTERPRET"] = "1"


def pytest_make_parametrize_id(val, argname):
    """Archives hold the time at which they were made, and the workers must collect the same names."""
    return argname if isinstance(val, bytes) else None


@pytest.fixture(autouse=True, scope="session")
def kernels_from_the_first_answer():
    """So that no test depends on whether an earlier run left them compiled."""
    from hf_mrc.engines import cpu_engine

    cpu_engine.TOKENS_TO_COMPILE = 0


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


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Runs a command in a folder with data.json, and returns its stdout and stderr."""
    from hf_mrc.cli.main import main
    from tests.helpers import make_examples, write_json

    monkeypatch.chdir(tmp_path)
    write_json(tmp_path / "data.json", make_examples(60))

    def run(*arguments, status=0):
        capsys.readouterr()
        code = main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        assert code == status, err
        return [json.loads(line) for line in out.splitlines()] if "--json" in arguments else out, err

    return run


@pytest.fixture
def hub(monkeypatch):
    """The stand-in, empty and within reach, and a token that may write to it."""
    from huggingface_hub import constants

    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setenv("HF_TOKEN", TOKEN)
    _hub.reset()
    yield _hub
    shutil.rmtree(constants.HF_HUB_CACHE, ignore_errors=True)


@pytest.fixture
def no_waiting_app(monkeypatch):
    """`hf-mrc app` opens no browser, ends once its page is up, and leaves the environment as it was."""
    monkeypatch.setattr("hf_mrc.cli.app.wait_for_the_end", lambda: None)
    monkeypatch.setattr("webbrowser.open", lambda url: None)
    with mock.patch.dict(os.environ):
        yield
