"""The scripts of examples/integrations/. The `dev` extra has their libraries."""

import os
import subprocess
import sys

import pyarrow
import pytest
from pyarrow import parquet

import hf_mrc
from tests.helpers import PEOPLE, ROOT
from tests.warm_python import run_warm


def run_script(name, *arguments):
    script = ROOT / f"examples/integrations/{name}.py"
    local = {name: value for name, value in os.environ.items() if name != "RAY_ADDRESS"}
    command = [sys.executable, script, *arguments]
    done = subprocess.run(command, env=local, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("name", ["haystack", "txtai", "langchain"])
def test_the_reader_answers_in_another_library(name):
    printed = run_warm((ROOT / f"examples/integrations/{name}_reader.py").read_text()).stdout
    assert printed == "Ana Berg | The bridge was built in 1932 by Ana Berg.\n"


@pytest.mark.filterwarnings("ignore:.*(has nothing in|rows have no answers)")
def test_ray_gives_the_table_that_one_process_gives(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_MRC_KERNELS", "fused")  # One engine in every process, whatever has been compiled.
    texts = [f"{PEOPLE[at % 8]} here. Order {at + 48000} arrived on {at % 28 + 1} May." for at in range(53)]
    texts = [texts[at % len(texts)] for at in range(750)]  # More than a batch of rows, though few need reading.
    texts[700] = None
    table = pyarrow.table({"ticket": [f"{at:05}" for at in range(750)], "message": texts})
    parquet.write_table(table, tmp_path / "in.parquet", row_group_size=250)
    run_script("fill_on_ray", tmp_path / "in.parquet", "message", tmp_path / "out")
    alone = hf_mrc.fill(table, {"order": "What is the order number?", "arrived": "When did it arrive?"})
    on_ray = parquet.read_table(tmp_path / "out")
    assert on_ray.schema.equals(alone.schema)
    assert on_ray.to_pylist() == [pytest.approx(row, abs=2e-4) for row in alone.to_pylist()]
