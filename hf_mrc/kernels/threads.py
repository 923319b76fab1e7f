"""Runs kernel calls on as many threads as torch uses."""

import ctypes
import threading
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch

from hf_mrc.kernels.host_layout import HostLayout

_WORKER = ctypes.CFUNCTYPE(None, ctypes.c_void_p)


def _find_openmp() -> Callable[..., None] | None:
    """The entry point of the OpenMP runtime that torch is linked to, if it has the GNU interface."""
    try:
        parallel = ctypes.CDLL(torch._C.__file__).GOMP_parallel
    except (OSError, AttributeError):
        return None
    parallel.argtypes, parallel.restype = [_WORKER, ctypes.c_void_p, ctypes.c_uint, ctypes.c_uint], None
    return parallel


_OPENMP = _find_openmp()
_state = threading.local()


def thread_count() -> int:
    """torch's count, or 1 for a call that is itself one of several running side by side."""
    return 1 if getattr(_state, "shared", False) else torch.get_num_threads()


def shares(layout: HostLayout, count: int | None = None) -> list[tuple[np.ndarray, ...]]:
    """Deal the sequences out to the threads, longest first. A share is the first three arguments of a kernel."""
    count = min(count or thread_count(), len(layout))
    return [(layout.longest_first[share::count], layout.starts, layout.lengths) for share in range(count)]


def run_side_by_side(calls: Iterable[Callable[[], None]]) -> None:
    """Run calls that use torch themselves. Inside an OpenMP region, torch keeps to the calling thread."""
    waiting = list(calls)
    if _OPENMP is not None and len(waiting) >= torch.get_num_threads():
        run_all(waiting)
    else:
        for call in waiting:
            call()


def run_all(calls: Iterable[Callable[[], None]]) -> None:
    """Run calls that write to separate memory, in any order.

    They borrow torch's own OpenMP threads. Those spin for milliseconds after each torch operation,
    so the threads of a second pool would have to fight them for the cores.
    """
    waiting, threads = deque(calls), thread_count()
    if threads == 1 or len(waiting) == 1:
        for call in waiting:
            call()
        return
    errors: list[BaseException] = []

    def work(_: int | None = None) -> None:
        _state.shared = True
        try:
            while True:
                try:
                    call = waiting.popleft()
                except IndexError:
                    return
                call()
        except BaseException as error:  # A C callback would swallow it, even Ctrl-C.
            errors.append(error)
            waiting.clear()
        finally:
            _state.shared = False

    if _OPENMP is not None:
        _OPENMP(_WORKER(work), None, threads, 0)
    else:
        with ThreadPoolExecutor(threads - 1) as pool:
            for _ in range(min(threads, len(waiting)) - 1):
                pool.submit(work)
            work()
    if errors:
        raise errors[0]
