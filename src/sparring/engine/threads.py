"""Spreads compiled work over the cores, and tells work that never ends when to give up."""

import math
import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import ContextVar, copy_context
from functools import cache, partial
from pathlib import Path
from typing import TypeVar

import numpy as np

T = TypeVar("T")
Ticket = tuple[np.ndarray, np.ndarray]
"""A thread's next piece and how many it has yet to try, and which pieces any thread has taken."""

SECONDS_PER_THREAD = 300e-6
"""With less work than this for each, waking threads costs more than it saves."""

CGROUP = Path("/sys/fs/cgroup")

_limit = ContextVar("threads", default=0)
_stops = ContextVar[tuple[threading.Event, ...]]("stops", default=())


@cache
def cores() -> int:
    """How many cores this process may use, within any container's quota."""
    seen = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for names in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        with suppress(OSError, ValueError):  # There is none, or its quota is "max".
            words = " ".join((CGROUP / name).read_text("ascii") for name in names).split()
            quota, period = map(int, words)
            seen = min(seen, math.ceil(quota / period)) if quota > 0 else seen
    return seen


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


@contextmanager
def stopped_by(event: threading.Event) -> Iterator[None]:
    """Within this, and on the threads of `in_parts`, `raise_if_stopped` heeds that event."""
    token = _stops.set((*_stops.get(), event))
    try:
        yield
    finally:
        _stops.reset(token)


def raise_if_stopped() -> None:
    """For work that has run far too long to call now and then."""
    if any(event.is_set() for event in _stops.get()):
        raise KeyboardInterrupt


def in_parts(work: Callable[[int, int, int], T], count: int, seconds: float) -> list[T]:
    """Calls `work(part, first, last)` on ranges that cover `count` items, each on its own core.

    `seconds` is roughly how long all of it takes. `work` must release the interpreter's lock.
    If a part fails, the others have ended by the time that its error is raised.
    """
    parts = min(count, int(seconds / SECONDS_PER_THREAD), _limit.get() or count)
    if parts < 2 or (parts := min(parts, cores())) < 2:
        return [work(0, 0, count)]
    ranges = [(i, count * i // parts, count * (i + 1) // parts) for i in range(parts)]
    with stopped_by(failed := threading.Event()):
        others = [_workers().submit(copy_context().run, partial(work, *r)) for r in ranges[1:]]
    try:
        return [work(*ranges[0]), *(_when_done(other).result() for other in others)]
    except BaseException as error:
        failed.set()
        errors = [_when_done(other).exception() for other in others]
        if isinstance(error, KeyboardInterrupt):  # That of a part says where it was stuck.
            raise next((e for e in errors if isinstance(e, KeyboardInterrupt)), error) from None
        raise


def share_out(work: Callable[[int, Ticket], None], pieces: int, seconds: float) -> None:
    """Calls `work(thread, ticket)` on some threads, whose kernels claim the pieces one by one.

    Each starts at its own share, which its core's cache may still hold, and then helps the others.
    So a thread that another program slows down does less, and holds up no other.
    """
    taken = np.zeros(pieces, np.int64)
    in_parts(lambda i, first, _: work(i, (np.array([first, pieces]), taken)), pieces, seconds)


def _when_done(future: Future[T]) -> Future[T]:
    while not future.done():
        with suppress(TimeoutError):  # On Windows, Ctrl-C does not end a wait without a limit.
            future.exception(timeout=0.2)
    return future


@cache
def _workers() -> ThreadPoolExecutor:
    """Plain threads, which sleep when idle.

    The pools of Numba and PyTorch spin instead, and crawl when anything else wants a core.
    """
    return ThreadPoolExecutor(cores(), thread_name_prefix="sparring")
