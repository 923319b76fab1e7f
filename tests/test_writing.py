"""A file appears whole or not at all, and what is unfinished is private and does not stay."""

import os
import signal
import stat
import subprocess
import sys

import pytest

import hf_mrc
from hf_mrc.writing import new_folder, whole_file, whole_folder

# `hf-mrc inspect`, but it stops in the middle of a file and a folder.
WRITER = """
import sys
from pathlib import Path
from hf_mrc.cli import inspect, main
from hf_mrc.writing import whole_file, whole_folder

def write(arguments):
    with whole_file(Path("out.txt")), whole_folder(Path("folder")):
        print("writing", flush=True)
        sys.stdin.read()

inspect.run = write
main.run()
"""


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_what_is_unfinished_is_private_and_the_result_has_the_usual_permissions(tmp_path):
    with whole_file(tmp_path / "a"), whole_folder(tmp_path / "b"):
        assert sorted(map(mode, tmp_path.iterdir())) == [0o600, 0o700]
    assert {path.name: mode(path) for path in tmp_path.iterdir()} == {"a": 0o644, "b": 0o755}
    (tmp_path / "a").chmod(0o640)
    with whole_file(tmp_path / "a") as stream:
        stream.write("again")
    assert (mode(tmp_path / "a"), (tmp_path / "a").read_text()) == (0o640, "again")


def test_an_index_is_private(tmp_path):
    (tmp_path / "note.txt").write_text("The door code is 4711.")
    (tmp_path / "index").touch()
    hf_mrc.Documents(tmp_path / "note.txt", index=tmp_path / "index")
    assert mode(tmp_path / "index") == 0o600


def test_a_new_file_does_not_replace_one_that_came_meanwhile(tmp_path):
    with pytest.raises(hf_mrc.InputError, match="never replaced"), whole_file(tmp_path / "a", new=True):
        (tmp_path / "a").write_text("first")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["first"]


@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP", "SIGKILL"])
def test_nothing_stays_of_a_run_that_was_ended(tmp_path, name):
    number, command = getattr(signal, name), [sys.executable, "-c", WRITER, "inspect", "data"]
    (tmp_path / "folder").mkdir()
    before = signal.signal(signal.SIGHUP, signal.SIG_DFL)  # The tests may run under nohup.
    with subprocess.Popen(command, cwd=tmp_path, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        signal.signal(signal.SIGHUP, before)
        assert writer.stdout.readline() == b"writing\n"
        with whole_file(tmp_path / "other"), whole_folder(tmp_path / "folder"):
            pass
        assert len(list(tmp_path.rglob("*.partial"))) == 2  # Those of a live run are left alone.
        writer.send_signal(number)
        assert writer.wait() == (-number if name == "SIGKILL" else 128 + number)
    if name == "SIGKILL":
        with whole_file(tmp_path / "other"):
            new_folder(tmp_path / "folder")
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["folder", "other"]


def test_a_partial_file_of_another_machine_goes_after_a_day(tmp_path):
    fresh, old = tmp_path / ".hf-mrc-0-1-a.partial", tmp_path / ".hf-mrc-0-1-b.partial"
    fresh.touch()
    old.touch()
    os.utime(old, (0, 0))
    with whole_file(tmp_path / "a"):
        assert fresh.exists() and not old.exists()
