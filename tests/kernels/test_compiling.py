import errno
import platform

import numpy as np
import pytest
from numba import config
from numba.core.caching import IndexDataCacheFile

from hf_mrc.kernels.cpu import compiling, simd
from tests.helpers import run_python
from tests.warm_python import run_warm

X86_WIDTHS = [("haswell", "+avx,+avx2,+fma", 8), ("x86-64", "+sse2", 4)]
ONE_KERNEL = """
import numpy as np
from hf_mrc.kernels.cpu.rows_kernel import add_rows
{}
target = np.zeros((2, 20), np.float32)
add_rows.bind(target, np.array([1, 1]), np.ones((2, 20), np.float32))()
assert target.sum(1).tolist() == [0, 40]
"""


def test_a_first_use_says_that_it_compiles_and_a_second_does_not(tmp_path):
    first, second = (run_python(ONE_KERNEL.format(""), NUMBA_CACHE_DIR=str(tmp_path)) for _ in range(2))
    assert first.stderr.count("compiling CPU kernels") == 1
    assert "compiling" not in second.stderr


def test_only_a_long_job_waits_for_the_compiler(tmp_path):
    code = """
import os, pytest, torch, hf_mrc
from numba.core.dispatcher import _FunctionCompiler
from transformers import pipeline
ask = pipeline("question-answering", hf_mrc.FAST_MODEL)
assert [ask("Who sang?", "On Monday, Ida sang.")["answer"] for _ in range(20)] == ["Ida"] * 20
with torch.no_grad():
    assert ask.model(**ask.tokenizer("Who sang?", "Ida sang.", return_tensors="pt")).start_logits.argmax() == 5
assert not any(files for _, _, files in os.walk(os.environ["NUMBA_CACHE_DIR"]))
_FunctionCompiler.compile = lambda *_: 1 / 0
with pytest.raises(ZeroDivisionError):
    ask("Who sang?", "On Monday, Ida sang. " * 50_000)
"""
    assert run_warm(code, NUMBA_CACHE_DIR=str(tmp_path)).stderr.count("compiling CPU kernels") == 1


def test_kernels_run_where_no_folder_is_writable():
    refuse = """
from numba.core import caching
def refuse(self):
    raise PermissionError
caching._CacheLocator.ensure_cache_path = refuse
"""
    assert "NUMBA_CACHE_DIR" in run_python(ONE_KERNEL.format(refuse)).stderr


@pytest.fixture
def run_anew(tmp_path, monkeypatch):
    """Runs a kernel as a new process would, with its cache in `tmp_path`, and says whether it came from there."""
    monkeypatch.setattr(config, "CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(compiling._Cache, "complained", False)

    def run():
        def double(values):
            values[0] *= 2

        kernel, values = compiling.Kernel(double), np.full(1, 3, np.float32)
        kernel.bind(values)()
        assert values[0] == 6
        return bool(kernel._compiled.stats.cache_hits)

    return run


@pytest.mark.parametrize("kept", [0, 0.5])
@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_an_emptied_or_cut_cache_file_is_replaced(run_anew, tmp_path, suffix, kept):
    run_anew()
    (path,) = tmp_path.rglob(f"*.{suffix}")
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    assert [run_anew(), run_anew()] == [False, True]


@pytest.mark.parametrize("step", ["_save_index", "_save_data"])
def test_kernels_run_when_the_caches_disk_is_full(run_anew, monkeypatch, capsys, step):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(IndexDataCacheFile, step, full)
        assert [run_anew(), run_anew()] == [False, False]
    assert capsys.readouterr().err.count("No space left on device") == 1
    assert [run_anew(), run_anew()] == [False, True]


@pytest.mark.skipif(platform.machine() != "x86_64", reason="names x86 processors")
@pytest.mark.parametrize(("processor", "features", "lanes"), [one for one in X86_WIDTHS if one[2] < simd.LANES])
def test_kernels_are_right_with_narrower_vectors(processor, features, lanes):
    """The other tests have this machine's own width."""
    code = f"""
import pytest
from hf_mrc.kernels.cpu import simd
assert simd.LANES == {lanes}
shortcut = "tests/kernels/test_dispatch.py::test_the_inference_shortcut_equals_the_modules"
integers = "tests/kernels/test_integers.py"
assert pytest.main(["-q", "-p", "no:cacheprovider", "tests/kernels/test_equality.py", shortcut, integers]) == 0
"""
    assert " passed" in run_warm(code, NUMBA_CPU_NAME=processor, NUMBA_CPU_FEATURES=features).stdout


@pytest.mark.skipif(platform.machine() != "x86_64", reason="names x86 processors")
@pytest.mark.parametrize(
    ("processor", "features"),
    [("icelake-server", "+avx512f,+avx512bw,+avx512vnni"), ("alderlake", "+avx,+avx2,+fma,+avxvnni")],
)
def test_intel_gets_one_instruction_for_a_product_and_its_sum(processor, features):
    """With two, integers are no faster than floats. The code is compiled and not run."""
    code = """
import numba
from hf_mrc.kernels.cpu.linalg import integer_matmul
integer_matmul.compile((*[numba.float32[:, :]] * 3, numba.int64))
print(*integer_matmul.inspect_asm().values())
"""
    assembly = run_warm(code, NUMBA_CPU_NAME=processor, NUMBA_CPU_FEATURES=features).stdout
    assert "vpdpwssd" in assembly
    assert "vpmaddwd" not in assembly
