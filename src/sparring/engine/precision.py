"""Fields of a view whose changes are lost, because a view holds 32-bit numbers."""

import logging

import numpy as np

from sparring.spec.game import GameSpec

COARSE, LEVELS = 2**24, 1000
"""From the first on, 32 bits skip whole numbers. That matters in a range of fewer steps than the
second."""

_log = logging.getLogger("sparring")


def warn_of_coarse_fields(spec: GameSpec, observations: np.ndarray) -> None:
    """`observations` are [sample, agent, number]. Zeros, which the dead see, are left out."""
    sizes, found = abs(observations), {}
    high, low = sizes.max(0), sizes.min(0, where=sizes > 0, initial=np.inf)
    is_coarse = (high >= COARSE) & (high - low < LEVELS * np.spacing(high))
    for index, place in np.argwhere(is_coarse).tolist():
        names = [part.name for part in spec.agents[index].observation for _ in range(part.size)]
        found[names[place]] = high[index, place]
    for name, size in found.items():
        _log.warning(
            "view.%s is about %.3g, where a view's 32 bits move in steps of %g. Smaller changes "
            "are lost, and cannot be learned from. Subtract a constant in observe.",
            *(name, size, np.spacing(size)),
        )
