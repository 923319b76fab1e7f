import os
import platform
import subprocess
import sys

import pytest

_FAULTS = """
import resource, sys
from hf_mrc.kernels.cpu.memory import keep_a_batch_of_memory

def batch():
    return len([bytearray(6 * 2**20) for _ in range(6)])

if sys.argv[1:]:
    keep_a_batch_of_memory()
batch(), batch()
before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
batch()
print(resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before)
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="other C libraries have other rules")
def test_a_batch_reuses_the_memory_of_the_last():
    plain = {name: value for name, value in os.environ.items() if not name.startswith(("MALLOC_", "GLIBC_"))}
    without, kept = (
        int(subprocess.check_output([sys.executable, "-c", _FAULTS, *arguments], env=plain))
        for arguments in ([], ["keep"])
    )
    assert kept < without / 10
