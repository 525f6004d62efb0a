"""A memory fence, which Python lacks."""

import ctypes
import platform
import sys
from collections.abc import Callable
from functools import cache, partial

from .errors import RingError

_SEQ_CST = 5


@cache
def fence_for(machine: str) -> Callable[[], object]:
    """Return a call that keeps earlier loads before later accesses, and stores in order."""
    if machine == "x86_64":
        return lambda: None  # the processor keeps those orders by itself
    if machine != "aarch64":
        raise RingError(f"a ring can be read on x86_64 and aarch64, not on {machine}")
    try:
        # A system call is not promised to be a barrier. PyDLL keeps the interpreter's lock.
        thread_fence = ctypes.PyDLL("libatomic.so.1").atomic_thread_fence
    except (OSError, AttributeError) as error:
        raise RingError(f"reading a ring on {machine} needs a memory fence; install libatomic1: {error}") from error
    thread_fence.restype = None
    return partial(thread_fence, _SEQ_CST)


def host_fence() -> Callable[[], object]:
    if sys.platform != "linux" or sys.maxsize < 1 << 32:
        raise RingError("reading a ring needs a 64-bit Python on Linux")
    return fence_for(platform.machine())
