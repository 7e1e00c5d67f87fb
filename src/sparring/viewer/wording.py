"""Numbers and players' names as a reader wants them."""

import math
import re
from collections.abc import Mapping, Sequence
from pathlib import PurePath
from typing import Any

from sparring.store.importer import split_reference
from sparring.store.objects import object_label

MINUS = "\N{MINUS SIGN}"
MAX_DECIMALS = 6

_NUMBERED = re.compile(r"(exploiter)?@([0-9]+)")


def number(value: float) -> str:
    """Three significant digits, or all those before the point."""
    return _signed(f"{value:,.0f}" if abs(value) >= 100 else f"{value:z.3g}")


def count(value: float) -> str:
    return f"{round(value):,}"


def percent(share: float) -> str:
    return f"{100 * share:.1f}%"


def compact(value: float) -> str:
    """For an axis: 250k, 1.5M, 0.003."""
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if size <= abs(value) < 1e12:
            return _signed(f"{value / size:.4g}{suffix}")
    return _signed(f"{value:.5g}".replace("e-0", "e-"))


def estimate(value: float, interval: Sequence[float] | None, share: bool = False) -> list[str]:
    """A value and the ends of its interval, if it has one, with the digits that its width earns."""
    values = [value, *(interval or ())]
    if share:
        return [_signed(percent(one)) for one in values]
    if not interval or math.isclose(*interval, abs_tol=1e-12):
        return [number(one) for one in values]
    decimals = min(max(1 - math.floor(math.log10(interval[1] - interval[0])), 0), MAX_DECIMALS)
    return [_signed(f"{one:z,.{decimals}f}") for one in values]


def duration(seconds: float) -> str:
    if seconds < 120:
        return f"{number(seconds)} s"
    return f"{seconds / 60:.1f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


def player(name: str) -> str:
    """`step 50,048` for `@50048`. Others keep the names that users gave them, less any folder."""
    if found := _NUMBERED.fullmatch(name):
        return f"{found[1] or 'step'} {int(found[2]):,}"
    if split_reference(name):
        return object_label(name) or PurePath(name).name
    return {"@best": "best mixture", "@psro": "PSRO mixture", "live": "live policy"}.get(name, name)


def search_level(place: Mapping[str, Any]) -> str:
    """A verdict's place on the ladder of searches."""
    how = {"about": "as strong as search with about", "under": "weaker than search with"}
    words = how.get(place["bound"], "at least as strong as search with")
    return f"{words} {place['simulations']:,} simulations"


def step_of(name: str) -> int:
    """The step in a snapshot's or an exploiter's name. Other players come before any step."""
    return int(found[2]) if (found := _NUMBERED.fullmatch(name)) else -1


def _signed(text: str) -> str:
    return text.replace("-", MINUS)
