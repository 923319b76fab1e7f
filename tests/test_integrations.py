"""The scripts of examples/integrations/, each where its library is installed. The `dev` extra has none of them."""

import subprocess
import sys
from importlib.util import find_spec

import pyarrow
import pytest
from pyarrow import parquet

import hf_mrc
from tests.helpers import PEOPLE, ROOT


def run_script(name, library, *arguments):
    if not find_spec(library):
        pytest.skip(f"{library} is not installed.")
    script = ROOT / f"examples/integrations/{name}.py"
    done = subprocess.run([sys.executable, script, *arguments], capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize(
    ("name", "library"), [("haystack", "haystack_integrations"), ("txtai", "txtai"), ("langchain", "langchain_core")]
)
def test_the_reader_answers_in_another_library(name, library):
    assert run_script(f"{name}_reader", library) == "Ana Berg | The bridge was built in 1932 by Ana Berg.\n"


@pytest.mark.filterwarnings("ignore:.*(has nothing in|rows have no answers)")
def test_ray_gives_the_table_that_one_process_gives(tmp_path):
    texts = [f"{PEOPLE[at % 8]} here. Order {at + 48000} arrived on {at % 28 + 1} May." for at in range(1500)]
    texts[700] = None
    table = pyarrow.table({"ticket": [f"{at:05}" for at in range(1500)], "message": texts})
    parquet.write_table(table, tmp_path / "in.parquet", row_group_size=250)
    run_script("fill_on_ray", "ray", tmp_path / "in.parquet", "message", tmp_path / "out")
    alone = hf_mrc.fill(table, {"order": "What is the order number?", "arrived": "When did it arrive?"})
    on_ray = parquet.read_table(tmp_path / "out")
    assert on_ray.schema.equals(alone.schema)
    assert on_ray.to_pylist() == [pytest.approx(row, abs=2e-4) for row in alone.to_pylist()]
