"""What the page serves, and what it leaves on the disk."""

import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

import pytest

from hf_mrc.app.server import upload_folder
from hf_mrc.cli import app
from tests.helpers import ROOT


def test_a_later_page_removes_a_killed_ones_uploads_and_no_others(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with upload_folder() as live:
        killed, foreign = tmp_path / "hf-mrc-page-killed", tmp_path / "hf-mrc-page-notes"
        for path in (killed / ".lock", killed / "letter.txt", foreign / "letter.txt"):
            path.parent.mkdir(exist_ok=True)
            path.touch()
        with upload_folder() as later:
            assert set(tmp_path.iterdir()) == {live, later, foreign} and later.stat().st_mode & 0o077 == 0
    assert list(tmp_path.iterdir()) == [foreign]


def post(url, body, desk="ours"):
    request = Request(url, body if isinstance(body, bytes) else json.dumps(body).encode(), {"Desk": desk})
    return json.load(build_opener(ProxyHandler({})).open(request))


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGHUP])
def test_files_are_one_browser_s_alone_and_are_removed_at_a_signal(tmp_path, checkpoint, ending):
    (temporary := tmp_path / "temp").mkdir()
    environment = os.environ | {"TMPDIR": str(temporary)}
    command = [sys.executable, "-m", "hf_mrc", "app", "--no-browser", "--model", checkpoint]
    with subprocess.Popen(command, cwd=ROOT, env=environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            url = process.stdout.readline().strip()
            drop = {"typed": {}, "arguments": {"dropped": [post(f"{url}files?name=../../letter.txt", b"Ida sang.")]}}
            assert len(list(temporary.glob("hf-mrc-page-*/*/letter.txt"))) == 1
            for desk, status in (("", "403"), ("theirs", "404")):
                with pytest.raises(HTTPError, match=status):
                    post(f"{url}ask/add", drop, desk)
            assert "letter.txt" in post(f"{url}ask/add", drop)["parts"]["ask-files"]
            assert "letter.txt" not in str(post(f"{url}ask/look", {"typed": {}, "arguments": {}}, "theirs"))
            assert post(f"{url}ask/close", {"typed": {}, "arguments": {}})["failed"]
        finally:
            process.send_signal(ending)
    assert not list(temporary.glob("hf-mrc-page-*"))


def test_a_missing_extra_gets_the_line_that_installs_it(run, monkeypatch):
    monkeypatch.setattr(app, "find_spec", lambda _: None)
    assert "pip install 'hf-mrc[app]'" in run("app", status=2)[1]


def test_a_port_that_is_taken_is_named(run, checkpoint, no_waiting_app):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"port {port} is taken" in run("app", "--port", port, "--model", checkpoint, status=2)[1]
