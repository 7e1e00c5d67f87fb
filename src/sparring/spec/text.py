"""Text for a terminal, which may hold names that somebody else chose."""

import logging
import re

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """With escape codes and other control characters spelled out. Tabs and line ends stay."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def printable_record(record: logging.LogRecord) -> bool:
    """A filter for a logger."""
    record.msg, record.args = printable(record.getMessage()), ()
    return True


logging.getLogger("sparring").addFilter(printable_record)
