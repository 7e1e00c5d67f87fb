"""Gymnasium's spaces as the JSON that a `Codec` reads, and as an agent's fields and heads."""

import json
import math
from typing import Any

import numpy as np
from gymnasium import spaces

from sparring.games.adapters.codec import MASK, Codec, name_of
from sparring.spec.errors import GameError
from sparring.spec.game import Agent, Continuous, Discrete, Field, Head

UNBOUNDED = 1e9
"""A bound beyond this is taken for none."""
MAX_NUMBERS = 1_000_000
"""In one agent's observation, or in its action with choices as one-hot."""


def describe(space: spaces.Space, reach: float | None = None) -> dict[str, Any]:
    """For an action, `reach` is how far it may go where its Box has no bound."""
    if isinstance(space, spaces.Dict | spaces.Tuple):
        is_dict = isinstance(space, spaces.Dict)
        items = space.spaces.items() if isinstance(space, spaces.Dict) else enumerate(space.spaces)
        parts = [[key, describe(part, reach)] for key, part in items if key != MASK]
        return {"kind": "dict" if is_dict else "tuple", "parts": parts}
    about: dict[str, Any] = {"shape": [*map(int, space.shape or ())], "dtype": str(space.dtype)}
    size = math.prod(about["shape"])
    if isinstance(space, spaces.Discrete):
        return {"kind": "discrete", **about, "choices": [int(space.n)], "start": [int(space.start)]}
    if isinstance(space, spaces.MultiDiscrete):
        choices, start = space.nvec.ravel().tolist(), space.start.ravel().tolist()
        return {"kind": "multi_discrete", **about, "choices": choices, "start": start}
    if isinstance(space, spaces.MultiBinary):
        chosen = {} if reach is None else {"choices": [2] * size, "start": [0] * size}
        return {"kind": "multi_binary", **about, **chosen}
    if not isinstance(space, spaces.Box):
        raise GameError(
            f"Sparring cannot use the space {space}. It takes Box, Discrete, MultiDiscrete, "
            "MultiBinary, and a Dict or a Tuple of those."
        )
    if reach is None:
        return {"kind": "box", **about}
    low, high = (bound.ravel().astype(float) for bound in (space.low, space.high))
    no_low, no_high = low < -UNBOUNDED, high > UNBOUNDED
    low = np.where(no_low, np.where(no_high, 0, np.minimum(high, 0)) - reach, low)
    high = np.where(no_high, np.where(no_low, 0, np.maximum(low, 0)) + reach, high)
    is_cut = bool(no_low.any() or no_high.any())
    return {"kind": "box", **about, "low": low.tolist(), "high": high.tolist(), "is_cut": is_cut}


def agent_of(about: dict[str, Any]) -> Agent:
    codec, heads = Codec(about), list[Head]()
    fields = [
        Field(name_of(path), sum(space.get("choices", ())) or math.prod(space["shape"]))
        for path, space in codec.fields
    ]
    for space in codec.heads:
        for choices in space.get("choices", ()):
            heads.append(Discrete(f"choice_{len(heads)}", choices))
        if space.get("low"):
            # A number whose bounds are equal gets room here, and is clipped to them on its way out.
            pairs = zip(space["low"], space["high"], strict=True)
            high = tuple(high if high > low else low + 1 for low, high in pairs)
            heads.append(Continuous(f"numbers_{len(heads)}", len(high), tuple(space["low"]), high))
    sizes = sum(f.size for f in fields), codec.mask_size
    if max(sizes) > MAX_NUMBERS:
        raise GameError(
            f"The spaces of {codec.name} take {max(sizes):,} numbers, and may take {MAX_NUMBERS:,}."
        )
    return Agent(codec.name, fields, heads, json.dumps(about))
