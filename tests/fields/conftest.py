import pytest

import hf_mrc
from tests.helpers import pointing


@pytest.fixture(scope="module")
def ask():
    return pointing({"Oslo": 40.0, "Lund": 40.0, "=": 40.0}, {"Oslo": 40.0, "Lund": 40.0, "cmd": 40.0}, no_answer=20.0)


@pytest.fixture
def fill(ask, tmp_path):
    """Saves the bytes as `name`, fills them, and returns the output's path."""

    def fill(name, content, ending=None, fields=None, **options):
        source = tmp_path / name
        source.write_bytes(content)
        output = tmp_path / f"filled{ending or source.suffix}"
        hf_mrc.fill(source, fields or {"town": "Where?"}, output, model=ask, **options)
        assert source.read_bytes() == content
        return output

    return fill
