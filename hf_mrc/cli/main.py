"""Parses the command line, and turns a user's mistake into one line and exit status 2."""

import argparse
import gc
import io
import os
import sys
import warnings
from collections.abc import Sequence
from typing import NoReturn

from hf_mrc.cli import answer, app, ensemble, evaluate, explain, export, fill, inspect, push, train
from hf_mrc.errors import InputError
from hf_mrc.kernels.cpu.memory import keep_freed_memory
from hf_mrc.terminal import note


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See `{self.prog} --help`.")


def main(argv: Sequence[str] | None = None) -> int:
    parser = _Parser(prog="hf-mrc", description="Tiny, fast extractive question answering.", allow_abbrev=False)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in (answer, app, ensemble, evaluate, explain, export, fill, inspect, push, train):
        name = module.__name__.rpartition(".")[2]
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__, allow_abbrev=False)
        module.add_arguments(command)
        command.add_argument("--json", action="store_true", help="print results as JSON, one a line")
        command.set_defaults(command=module.run)
    try:
        arguments = parser.parse_args(argv)
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: note(" ".join(str(message).split()))
            arguments.command(arguments)
        sys.stdout.flush()
    except BrokenPipeError:  # The reader, such as `head`, has all it wants.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (InputError, OSError) as error:
        note(" ".join(str(error).split()))
        return 2
    except KeyboardInterrupt:
        note("interrupted.")
        return 130
    return 0


def run() -> NoReturn:
    """The program's entry point."""
    keep_freed_memory()
    gc.freeze()  # The imports' objects live to the end. Searching them for garbage would cost about a second.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # An answer may hold what the terminal's encoding lacks.
    sys.exit(main())
