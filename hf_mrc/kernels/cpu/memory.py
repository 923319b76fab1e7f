"""Asks glibc to keep freed memory for the next batch."""

import ctypes
import os
import platform

import numpy as np

_M_TRIM_THRESHOLD, _M_TOP_PAD, _M_MMAP_THRESHOLD = -1, -2, -3
_KEEP_FREE = 512 * 2**20
_LARGEST_REUSED = 32 * 2**20  # The most that glibc allows.
_THREAD_HEAP = 64 * 2**20  # Other threads than the first get heaps of this size, which only so large a pad keeps.


def keep_a_batch_of_memory() -> None:
    """Without a setting: glibc keeps twice the largest block that a program has freed, if it is not too large."""
    np.empty(_LARGEST_REUSED - 2**20, np.uint8)


def keep_freed_memory() -> None:
    """By default glibc gives a batch's tensors back to the system, and the next batch pays a page fault
    for every 4 kB of them. The setting is for the whole process, so the user's own takes precedence."""
    tuned = any(name.startswith("MALLOC_") for name in os.environ) or "malloc" in os.environ.get("GLIBC_TUNABLES", "")
    if not tuned and platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, _LARGEST_REUSED)
        libc.mallopt(_M_TRIM_THRESHOLD, _KEEP_FREE)
        libc.mallopt(_M_TOP_PAD, _THREAD_HEAP)
