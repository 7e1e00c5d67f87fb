"""Warnings that a command gives once, however often it opens the run that they are about."""

import logging
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_log = logging.getLogger("sparring")
_told = ContextVar[set[Hashable] | None]("told", default=None)
_muted = ContextVar("muted", default=False)


def notify(message: str, subject: Hashable = None) -> None:
    """Of the messages with one `subject`, only the first is given."""
    told, subject = _told.get(), subject or message
    if _muted.get() or subject in (told or ()):
        return
    if told is not None:
        told.add(subject)
    _log.warning("%s", message)


@contextmanager
def one_command(muted: bool = False) -> Iterator[None]:
    """A command within another is part of it."""
    outer = _told.get()
    told, quiet = _told.set(set() if outer is None else outer), _muted.set(muted or _muted.get())
    try:
        yield
    finally:
        _told.reset(told)
        _muted.reset(quiet)
