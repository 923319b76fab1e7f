"""Parses the command line, and turns a user's mistake into one line and exit status 2."""

import argparse
import gc
import io
import os
import signal
import sys
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NoReturn

from hf_mrc.cli import answer, app, ensemble, evaluate, explain, export, fill, inspect, push, train
from hf_mrc.errors import InputError
from hf_mrc.kernels.cpu.memory import keep_freed_memory
from hf_mrc.terminal import note


class _Stopped(KeyboardInterrupt):
    """SIGTERM or a closed terminal, with the signal's number. Like Ctrl+C, it lets open files be cleaned up."""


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
    except BrokenPipeError:  # The next program in the pipe, such as `head`, has closed it.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (InputError, OSError) as error:
        note(" ".join(str(error).split()))
        return 2
    except KeyboardInterrupt as stop:
        with suppress(OSError):  # The terminal may be gone.
            note("interrupted.")
        return 128 + (stop.args[0] if isinstance(stop, _Stopped) else signal.SIGINT)
    return 0


def _stop_on_signals() -> None:
    """A signal that the parent has us ignore, as `nohup` does, stays ignored."""
    known = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    numbers = [number for number in known if signal.getsignal(number) == signal.SIG_DFL]

    def handle_all(handler: Callable[[int, object], None] | signal.Handlers) -> None:
        for number in numbers:
            signal.signal(number, handler)

    def stop(number: int, _: object) -> None:
        handle_all(signal.SIG_IGN)  # A closing terminal sends two, and the second would cut the cleaning short.
        raise _Stopped(number)

    handle_all(stop)
    if hasattr(os, "register_at_fork"):  # A worker is ended by its parent, and has nothing to clean up.
        os.register_at_fork(after_in_child=lambda: handle_all(signal.SIG_DFL))


def run() -> NoReturn:
    """The program's entry point."""
    _stop_on_signals()
    keep_freed_memory()
    gc.freeze()  # The imports' objects live to the end. Searching them for garbage would cost about a second.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # An answer may hold what the terminal's encoding lacks.
    sys.exit(main())
