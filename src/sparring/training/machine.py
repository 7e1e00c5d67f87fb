"""Settings of the process that make small networks fast, and Ctrl-C as a request to stop."""

import ctypes
import platform
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from sparring.engine.threads import limited_to, stopped_by

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # From glibc's malloc.h.


@contextmanager
def tuned(threads: int, pytorch_too: bool = True) -> Iterator[None]:
    """PyTorch gets more than one thread only on request.

    Its threads spin while they wait, so that one other busy program can slow a run many times over.
    And its sums round differently on each number of threads.
    """
    before = torch.get_num_threads()
    torch.set_num_threads(max(threads * pytorch_too, 1))
    if platform.libc_ver()[0] == "glibc":
        # Otherwise each update gives its tensors back to the system, and the next faults them in.
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        libc.mallopt(_M_TRIM_THRESHOLD, 256 << 20)
    try:
        with limited_to(threads):
            yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def stop_requests() -> Iterator[threading.Event]:
    """An event that the first Ctrl-C or SIGTERM sets. A second one has its usual effect.

    A rule that is stuck in a loop never lets the caller see it, and raises KeyboardInterrupt.
    """
    requested = threading.Event()
    in_main_thread = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if in_main_thread else ()
    before = {number: signal.getsignal(number) or signal.SIG_DFL for number in numbers}

    def restore() -> None:
        for number, handler in before.items():
            signal.signal(number, handler)

    def request(*_: object) -> None:
        requested.set()
        restore()

    for number in numbers:
        signal.signal(number, request)
    try:
        with stopped_by(requested):
            yield requested
    finally:
        restore()
