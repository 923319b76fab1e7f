"""Serves the page to this computer alone."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from io import StringIO
from pathlib import Path

from hf_mrc.answering.question_answering import QuestionAnsweringPipeline
from hf_mrc.app.actions import PARTS, Actions
from hf_mrc.errors import InputError

HOST = "127.0.0.1"


@contextmanager
def serving(pipeline: QuestionAnsweringPipeline, port: int | None, abstain: bool | None) -> Iterator[str]:
    """The page's address. Uploads and results are deleted when the block ends."""
    with tempfile.TemporaryDirectory(prefix="hf-mrc-") as name:
        os.environ.update(GRADIO_ANALYTICS_ENABLED="False", GRADIO_TEMP_DIR=name)
        # Gradio checks that the page is up, and must not ask a proxy for it.
        os.environ["no_proxy"] = f"{HOST},{os.environ.get('no_proxy') or os.environ.get('NO_PROXY', '')}".rstrip(",")
        from hf_mrc.app.page import build_page

        page = build_page(Actions(pipeline, Path(name), abstain), Path(name))
        try:
            with redirect_stdout(StringIO()):  # Its advice is for those who write a page.
                _, url, _ = page.launch(
                    server_name=HOST,
                    server_port=port,
                    css=str(PARTS.style()),
                    footer_links=[],
                    prevent_thread_lock=True,
                    # Said outright, since the environment could turn each of these on.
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
