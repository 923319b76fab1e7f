"""Runs kernel calls on as many threads as torch uses. Without torch, only whole batches get a thread each."""

import ctypes
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import cache

import numpy as np

from hf_mrc.kernels.host_layout import HostLayout

_WORKER = ctypes.CFUNCTYPE(None, ctypes.c_void_p)


@cache
def _openmp() -> Callable[..., None] | None:
    """The entry point of the OpenMP runtime that torch is linked to, if it has the GNU interface."""
    try:
        parallel = ctypes.CDLL(sys.modules["torch"]._C.__file__).GOMP_parallel
    except (OSError, AttributeError):
        return None
    parallel.argtypes, parallel.restype = [_WORKER, ctypes.c_void_p, ctypes.c_uint, ctypes.c_uint], None
    return parallel


_state = threading.local()


def thread_count() -> int:
    """torch's count, or 1 for a call that is itself one of several running side by side."""
    torch = sys.modules.get("torch")
    return 1 if torch is None or getattr(_state, "shared", False) else torch.get_num_threads()


def shares(layout: HostLayout, count: int | None = None) -> list[tuple[np.ndarray, ...]]:
    """Deal the sequences out to the threads, longest first. A share is the first three arguments of a kernel."""
    count = min(count or thread_count(), len(layout))
    return [(layout.longest_first[share::count], layout.starts, layout.lengths) for share in range(count)]


def run_side_by_side(calls: Iterable[Callable[[], None]]) -> None:
    """Run calls that use torch themselves. Inside an OpenMP region, torch keeps to the calling thread."""
    waiting = list(calls)
    if (torch := sys.modules.get("torch")) is None:
        _run(waiting, _cores(), None)
    elif _openmp() is not None and len(waiting) >= torch.get_num_threads():
        run_all(waiting)
    else:
        for call in waiting:
            call()


def run_all(calls: Iterable[Callable[[], None]]) -> None:
    """Run calls that write to separate memory, in any order.

    They borrow torch's own OpenMP threads. Those spin for milliseconds after each torch operation,
    so the threads of a second pool would have to fight them for the cores.
    """
    threads = thread_count()
    _run(calls, threads, _openmp() if threads > 1 else None)


def _cores() -> int:
    """`OMP_NUM_THREADS` limits them, as it does torch's."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return max(int(limit), 1) if limit.isdecimal() else cores


def _run(calls: Iterable[Callable[[], None]], threads: int, openmp: Callable[..., None] | None) -> None:
    waiting = deque(calls)
    if threads == 1 or len(waiting) <= 1:
        for call in waiting:
            call()
        return
    errors: list[BaseException] = []
    context = copy_context()  # So that `only_cached` and `turned_off` hold on every thread.

    def work(_: int | None = None) -> None:
        _state.shared = True
        try:
            while True:
                try:
                    call = waiting.popleft()
                except IndexError:
                    return
                context.copy().run(call)
        except BaseException as error:  # A C callback would swallow it, even Ctrl-C.
            errors.append(error)
            waiting.clear()
        finally:
            _state.shared = False

    if openmp is not None:
        openmp(_WORKER(work), None, threads, 0)
    else:
        with ThreadPoolExecutor(threads - 1) as pool:
            for _ in range(min(threads, len(waiting)) - 1):
                pool.submit(work)
            work()
    if errors:
        raise errors[0]
