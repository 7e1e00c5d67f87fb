"""Spreads compiled work over the cores."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import TypeVar

T = TypeVar("T")

SECONDS_PER_THREAD = 300e-6
"""With less work than this for each, waking threads costs more than it saves."""

_limit = ContextVar("threads", default=0)


@cache
def cores() -> int:
    """How many cores this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def limited_to(threads: int) -> Iterator[None]:
    """Within this, work is spread over at most that many threads. 0 is one for each core."""
    token = _limit.set(threads)
    try:
        yield
    finally:
        _limit.reset(token)


def allowed() -> int:
    """How many threads or processes may work at once."""
    return _limit.get() or cores()


def in_parts(work: Callable[[int, int, int], T], count: int, seconds: float) -> list[T]:
    """Calls `work(part, first, last)` on ranges that cover `count` items, each on its own core.

    `seconds` is roughly how long all of it takes. `work` must release the interpreter's lock.
    """
    parts = min(count, int(seconds / SECONDS_PER_THREAD), _limit.get() or count)
    if parts < 2 or (parts := min(parts, cores())) < 2:
        return [work(0, 0, count)]
    ranges = [(i, count * i // parts, count * (i + 1) // parts) for i in range(parts)]
    others = [_workers().submit(work, *part) for part in ranges[1:]]
    return [work(*ranges[0]), *(other.result() for other in others)]


@cache
def _workers() -> ThreadPoolExecutor:
    """Plain threads, which sleep when idle.

    The pools of Numba and PyTorch spin instead, and crawl when anything else wants a core.
    """
    return ThreadPoolExecutor(cores(), thread_name_prefix="sparring")
