"""Runs code in a fork of a process that has imported torch and transformers' pipelines, but never hf_mrc.

Those imports take a new process six seconds. This file is both that process and the function that talks to it.
"""

import atexit
import gc
import json
import os
import signal
import subprocess
import sys
import tempfile
import traceback
from functools import cache
from pathlib import Path
from types import ModuleType

_SECONDS = 600


def run_warm(code, cwd=Path(__file__).parent.parent, **environment):
    """As `run_python`, except that torch and transformers have already read their environment variables."""
    with tempfile.TemporaryDirectory() as folder:
        outputs = [Path(folder, "out"), Path(folder, "err")]
        job = [code, str(cwd), os.environ | environment, list(map(str, outputs))]
        print(json.dumps(job), file=_parent().stdin, flush=True)
        done = subprocess.CompletedProcess(code, int(_parent().stdout.readline()), *map(Path.read_text, outputs))
    assert done.returncode == 0, done.stderr
    return done


@cache
def _parent():
    process = subprocess.Popen(
        [sys.executable, "-P", __file__], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    )
    atexit.register(process.communicate)
    return process


def _serve():
    from transformers import pipeline  # noqa: F401

    gc.freeze()
    for line in sys.stdin:
        if not (child := os.fork()):
            os._exit(_run(*json.loads(line)))
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)


def _run(code, cwd, environment, outputs):
    try:
        signal.alarm(_SECONDS)
        for number, name in enumerate([os.devnull, *outputs]):
            os.dup2(os.open(name, os.O_RDWR | os.O_CREAT), number)
        os.chdir(cwd)
        os.environ.clear()
        os.environ.update(environment)
        sys.path.insert(0, cwd)
        main = sys.modules["__main__"] = ModuleType("__main__")
        exec(code, vars(main))
        return 0
    except BaseException:
        traceback.print_exc()
        return 1
    finally:
        sys.stdout.flush()
        sys.stderr.flush()


if __name__ == "__main__":
    _serve()
