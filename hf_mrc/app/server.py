"""Serves the page to this computer alone."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from io import StringIO

from hf_mrc.answering.reader import Reader
from hf_mrc.app.actions import PARTS, Actions
from hf_mrc.app.uploads import upload_folder
from hf_mrc.errors import InputError

HOST = "127.0.0.1"
_PORT_VARIABLES = ("GRADIO_SERVER_PORT", "GRADIO_NUM_PORTS")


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
            with redirect_stdout(StringIO()):  # Its advice is for those who write a page.
                _, url, _ = page.launch(
                    server_name=HOST,
                    server_port=port,
                    css=str(PARTS.style()),
                    footer_links=[],
                    prevent_thread_lock=True,
                    # Said outright, since Gradio's defaults depend on where it runs.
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
