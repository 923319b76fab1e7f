"""What the page serves, and what it leaves on the disk."""

import os
import signal
import subprocess
import sys
import tempfile
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import pytest

from hf_mrc.app.server import upload_folder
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


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGHUP])
def test_the_page_serves_only_its_own_files_and_removes_them_at_a_signal(tmp_path, checkpoint, ending):
    (temporary := tmp_path / "temp").mkdir()
    environment = os.environ | {"TMPDIR": str(temporary), "GRADIO_ALLOWED_PATHS": str(checkpoint)}
    command = [sys.executable, "-m", "hf_mrc", "app", "--no-browser", "--model", checkpoint]
    with subprocess.Popen(command, cwd=ROOT, env=environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            url, fetch = process.stdout.readline().strip(), build_opener(ProxyHandler({})).open
            (example,) = temporary.glob("hf-mrc-page-*/messages.csv")
            assert b"kettle" in fetch(f"{url}gradio_api/file={example}").read()
            with pytest.raises(HTTPError, match="403"):
                fetch(f"{url}gradio_api/file={checkpoint / 'config.json'}")
        finally:
            process.send_signal(ending)
    assert not list(temporary.glob("hf-mrc-page-*"))
