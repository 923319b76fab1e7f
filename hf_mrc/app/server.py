"""Serves the page to this computer alone, with a temporary folder for its uploads and results."""

import shutil
import socket
import tempfile
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import uvicorn
from filelock import FileLock

from hf_mrc.answering.reader import Reader
from hf_mrc.app.asking import Asking
from hf_mrc.app.filling import Filling
from hf_mrc.app.models import Model
from hf_mrc.app.routes import HOST, Site
from hf_mrc.errors import InputError

_PORTS = range(7860, 7960)
_PREFIX, _LOCK = "hf-mrc-page-", ".lock"
_PATIENCE = 2  # The seconds that a request gets to end in, when the page does.


@contextmanager
def serving(reader: Reader, name: str, port: int | None) -> Iterator[str]:
    """The page's address. Learning starts from the model `name`. Uploads and results are deleted at the end."""
    with _listening(port) as listener, upload_folder() as folder:
        site = Site(lambda: [Asking(reader), Filling(Model(reader, name), folder)], folder)
        server = uvicorn.Server(uvicorn.Config(site.app, log_level="warning", ws="none", lifespan="off"))
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        with closing(site):
            thread.start()
            try:
                yield f"http://{HOST}:{listener.getsockname()[1]}/"
            finally:
                server.should_exit = True
                thread.join(_PATIENCE)


def _listening(port: int | None) -> socket.socket:
    for number in _PORTS if port is None else [port]:
        with suppress(OSError):
            listener = socket.create_server((HOST, number))
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Or each reply may wait 40 ms.
            return listener
    raise InputError(f"The port {port or _PORTS[0]} is taken or not allowed. Name another with --port.")


@contextmanager
def upload_folder() -> Iterator[Path]:
    """A new folder that only the user can read, and that is deleted at the end. So are those of killed pages."""
    _remove_leftovers()
    with tempfile.TemporaryDirectory(prefix=_PREFIX, ignore_cleanup_errors=True) as name, FileLock(Path(name, _LOCK)):
        yield Path(name)


def _remove_leftovers() -> None:
    """A page holds its folder's lock for as long as its process lives."""
    for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        with suppress(OSError):  # It is in use, or another user's.
            if not folder.is_symlink() and (folder / _LOCK).exists():
                with FileLock(folder / _LOCK, blocking=False):
                    pass
                shutil.rmtree(folder)
