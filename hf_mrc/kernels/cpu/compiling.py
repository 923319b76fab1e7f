"""Compiles kernels on first use, and keeps them on disk."""

import hashlib
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy as np
import torch
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.compiler_lock import global_compiler_lock
from numba.core.runtime import rtsys

# Numba notices changes only in a kernel's own file, so the cache's file names cover its helpers too.
_FOLDER = Path(__file__).parent
_COMPILED = [*sorted(_FOLDER.glob("*_kernel.py")), _FOLDER / "simd.py", _FOLDER / "linalg.py"]
_SOURCES = hashlib.sha256(b"".join(path.read_bytes() for path in _COMPILED))


if hasattr(os, "register_at_fork"):  # A child forked in the middle of a compilation would inherit the lock held.
    _lock = global_compiler_lock
    os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)


class _Notice(event.Listener):
    """Says once why the program pauses. Numba fires no event for a kernel that it finds on disk."""

    given = False

    def on_start(self, _: Any) -> None:
        if not _Notice.given:
            _Notice.given = True
            print("hf-mrc: compiling CPU kernels for this machine; later runs reuse them.", file=sys.stderr)

    def on_end(self, _: Any) -> None:
        pass


class _QuickCache(FunctionCache):
    """Numba's cache, without first setting up the compiler, which is half a second that loading does not need."""

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, target_context)


class Kernel:
    """A function over float32 or int64 tensors with contiguous rows, which runs without the GIL."""

    def __init__(self, function: Callable[..., None]) -> None:
        function.__qualname__ += "_" + _SOURCES.hexdigest()[:8]
        self._function = function
        self._compiled: Any = None

    def bind(self, *arguments: Any) -> Callable[[], None]:
        """A call, ready to run on any thread."""
        values = [value.detach().numpy() if isinstance(value, torch.Tensor) else value for value in arguments]
        if self._compiled is None:
            self._compile(values)
        return lambda: self._compiled(*values)

    @global_compiler_lock
    def _compile(self, values: list[Any]) -> None:
        if self._compiled is not None:
            return
        # One version for any strides, so that no view or odd shape ever triggers another compilation.
        signature = tuple(
            numba.typeof(value).copy(layout="A") if isinstance(value, np.ndarray) else numba.typeof(value)
            for value in values
        )
        compiled = numba.njit(self._function, nogil=True, error_model="numpy", no_cfunc_wrapper=True)
        try:
            # Beside the source or, if that is read-only, in the user's cache folder.
            compiled._cache = _QuickCache(self._function)
        except RuntimeError:
            print("hf-mrc: no writable folder for compiled kernels; set NUMBA_CACHE_DIR to one.", file=sys.stderr)
        with event.install_listener("numba:compile", _Notice()):
            compiled.compile(signature)
        compiled.disable_compile()
        self._compiled = compiled
