"""Open a page on this computer, to ask texts and files and to fill tables."""

import argparse
import json
import time
import webbrowser
from contextlib import suppress
from importlib.util import find_spec

from hf_mrc.cli.flags import add_model_arguments, add_second_reader_arguments, load_reader
from hf_mrc.errors import InputError
from hf_mrc.terminal import note


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--port", type=int, metavar="N", help="(the first free one from 7860)")
    parser.add_argument("--no-browser", action="store_true", help="only print the address")
    add_model_arguments(parser)
    add_second_reader_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    if not (find_spec("starlette") and find_spec("uvicorn")):
        raise InputError("The page needs a web server: pip install 'hf-mrc[app]'.")
    if arguments.port is not None and not 0 < arguments.port < 2**16:
        raise InputError(f"--port must be from 1 to 65535, not {arguments.port}.")
    from hf_mrc.app.server import serving

    with serving(load_reader(arguments), arguments.model or "default", arguments.port) as url:
        print(json.dumps({"url": url}) if arguments.json else url, flush=True)
        note("the page is up. Ctrl+C ends it, and deletes the files that it was given and has made.")
        if not arguments.no_browser:
            webbrowser.open(url)
        wait_for_the_end()


def wait_for_the_end() -> None:
    """The program turns SIGTERM and SIGHUP into a KeyboardInterrupt."""
    with suppress(KeyboardInterrupt):
        while True:
            time.sleep(60)
