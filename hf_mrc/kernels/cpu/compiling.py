"""Compiles kernels on first use, and keeps them on disk."""

import hashlib
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import partial
from inspect import signature as signature_of
from pathlib import Path
from types import FunctionType
from typing import Any

import numba
import numpy as np
from numba.core import event
from numba.core.base import BaseContext
from numba.core.caching import FunctionCache
from numba.core.compiler import CompileResult
from numba.core.compiler_lock import global_compiler_lock
from numba.core.runtime import rtsys

from hf_mrc.errors import InputError
from hf_mrc.modeling.shapes import SHORTEST_NORM, SIMILARITY_STEPS, WHOLE_NORM

# Numba notices changes only in a kernel's own file, so the cache's file names cover its helpers too.
_FOLDER, _HELPERS = Path(__file__).parent, ("checks", "integers", "linalg", "simd", "tiles")
_COMPILED = [
    *sorted(_FOLDER.glob("*_kernel.py")),
    *(_FOLDER / f"{name}.py" for name in _HELPERS),
]
_SOURCES = hashlib.sha256(b"".join(path.read_bytes() for path in _COMPILED))
_SOURCES.update(repr((SHORTEST_NORM, SIMILARITY_STEPS, WHOLE_NORM)).encode())


if hasattr(os, "register_at_fork"):  # A child forked in the middle of a compilation would inherit the lock held.
    _lock = global_compiler_lock
    os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)


class NotCached(Exception):
    """A kernel would have to be compiled, inside `only_cached`."""


_may_compile = ContextVar("may_compile", default=True)


@contextmanager
def only_cached() -> Iterator[None]:
    token = _may_compile.set(False)
    try:
        yield
    finally:
        _may_compile.reset(token)


class _Notice(event.Listener):
    """Says once why the program pauses. Numba fires no event for a kernel that it finds on disk."""

    given = False

    def on_start(self, _: event.Event) -> None:
        if not _may_compile.get():
            raise NotCached
        if not _Notice.given:
            _Notice.given = True
            print("hf-mrc: compiling CPU kernels for this machine; later runs reuse them.", file=sys.stderr)

    def on_end(self, _: event.Event) -> None:
        pass


class _Cache(FunctionCache):
    """Numba's cache, whose faults cost a compilation and never an answer."""

    complained = False

    def load_overload(
        self, signature: tuple[numba.types.Type, ...], target_context: BaseContext
    ) -> CompileResult | None:
        rtsys.initialize(target_context)  # Numba would set up the whole compiler, which takes half a second.
        try:
            return self._load_overload(signature, target_context)
        except Exception:  # Unpickling a damaged file can raise nearly anything.
            self._forget()
            return None

    def save_overload(self, signature: tuple[numba.types.Type, ...], compiled: CompileResult) -> None:
        try:
            super().save_overload(signature, compiled)
        except Exception as error:  # Saving reads the index too.
            self._forget()  # The index is written first, and may now name an older file.
            self.complain(f"could not keep compiled kernels in {self.cache_path} ({error})")

    def _forget(self) -> None:
        with suppress(OSError):
            os.remove(self._cache_file._index_path)

    @classmethod
    def complain(cls, fault: str) -> None:
        if not cls.complained:
            cls.complained = True
            print(f"hf-mrc: {fault}; set NUMBA_CACHE_DIR to a writable folder with room.", file=sys.stderr)


class Kernel:
    """A function over arrays, of which those of floats have contiguous rows, which runs without the GIL."""

    def __init__(self, function: Callable[..., Any]) -> None:
        function.__qualname__ += "_" + _SOURCES.hexdigest()[:8]
        self._function = function
        self._compiled: Callable[..., None] | None = None
        self.inlined = numba.njit(function, inline="always")  # For another kernel, which then compiles it only once.

    def bind(self, *arguments: Any) -> Callable[[], None]:
        """A call, ready to run on any thread. Arguments may be torch tensors."""
        return self.ready(*(one.detach().numpy() if hasattr(one, "detach") else one for one in arguments))

    def ready(self, *values: np.ndarray | float) -> Callable[[], None]:
        """`bind` without tensors."""
        if self._compiled is None:
            self._compile(values)
        return partial(self, *values)

    def __call__(self, *values: np.ndarray | float) -> Any:
        try:
            return (self._compiled or self._compile(values))(*values)
        except InputError as fault:  # From `checks.py`, which can raise only fixed texts.
            raise InputError(self._refusal(fault, values)) from None

    def interpreted(self) -> Callable[..., Any]:
        """As plain Python, for a kernel whose helpers are `njit` functions of its own module."""
        names = dict(self._function.__globals__)
        helpers = {name: one.py_func for name, one in names.items() if numba.extending.is_jitted(one)}
        names.update({name: FunctionType(one.__code__, names) for name, one in helpers.items()})
        return FunctionType(self._function.__code__, names)

    def _refusal(self, fault: InputError, values: Sequence[np.ndarray | float]) -> str:
        named = zip(signature_of(self._function).parameters, values, strict=True)
        shapes = ", ".join(f"{name} {value.shape}" for name, value in named if isinstance(value, np.ndarray))
        return f"{self._function.__module__}.{self._function.__name__} was given {fault}. The shapes are: {shapes}."

    @global_compiler_lock
    def _compile(self, values: Sequence[np.ndarray | float]) -> Callable[..., None]:
        if self._compiled is not None:
            return self._compiled
        # One version for any strides, so that no view or odd shape ever triggers another compilation.
        signature = tuple(
            numba.typeof(value).copy(layout="A") if isinstance(value, np.ndarray) else numba.typeof(value)
            for value in values
        )
        compiled = numba.njit(self._function, nogil=True, error_model="numpy", no_cfunc_wrapper=True)
        try:
            # Beside the source or, if that is read-only, in the user's cache folder.
            compiled._cache = _Cache(self._function)
        except RuntimeError:
            _Cache.complain("found no folder in which to keep compiled kernels")
        with event.install_listener("numba:compile", _Notice()):
            compiled.compile(signature)
        compiled.disable_compile()
        self._compiled = compiled
        return compiled
