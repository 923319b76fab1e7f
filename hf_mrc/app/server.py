"""Serves the page to this computer alone, with a temporary folder for its uploads and results."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from io import StringIO
from pathlib import Path

from filelock import FileLock

from hf_mrc.answering.reader import Reader
from hf_mrc.app.actions import PARTS, Actions
from hf_mrc.errors import InputError

HOST = "127.0.0.1"
_PORT_VARIABLES = ("GRADIO_SERVER_PORT", "GRADIO_NUM_PORTS")
_PREFIX, _LOCK = "hf-mrc-page-", ".lock"


@contextmanager
def serving(reader: Reader, port: int | None) -> Iterator[str]:
    """The page's address. Uploads and results are deleted when the block ends."""
    with upload_folder() as folder:
        # Gradio's variables can open the page up: GRADIO_ALLOWED_PATHS, for one, makes it serve other files.
        for name in [name for name in os.environ if name.startswith("GRADIO_") and name not in _PORT_VARIABLES]:
            del os.environ[name]
        os.environ.update(GRADIO_ANALYTICS_ENABLED="False", GRADIO_TEMP_DIR=str(folder))
        # Gradio checks that the page is up, and must not ask a proxy for it.
        os.environ["no_proxy"] = f"{HOST},{os.environ.get('no_proxy') or os.environ.get('NO_PROXY', '')}".rstrip(",")
        from hf_mrc.app.page import build_page

        page = build_page(Actions(reader, folder), folder)
        try:
            with redirect_stdout(StringIO()):  # Gradio's advice is for developers, not for users.
                _, url, _ = page.launch(
                    server_name=HOST,
                    server_port=port,
                    css=str(PARTS.style()),
                    footer_links=[],
                    prevent_thread_lock=True,
                    # Set explicitly, since Gradio's defaults depend on where it runs.
                    share=False,
                    ssr_mode=False,
                    mcp_server=False,
                    run_history=False,
                    enable_monitoring=False,
                )
        except OSError as error:
            raise InputError(
                f"The port {port or 'of Gradio'} is taken or not allowed. Name another with --port."
            ) from error
        try:
            yield url
        finally:
            page.close(verbose=False)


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
