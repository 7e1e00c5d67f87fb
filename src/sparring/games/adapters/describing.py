"""Gymnasium's spaces as the JSON that a `Codec` reads, and as an agent's fields and heads."""

import json
import math
from collections.abc import Iterable, Sequence
from itertools import repeat
from typing import Any, cast

import numpy as np
from gymnasium import spaces

from sparring.games.adapters.codec import MASK, Codec, Space, leaves, name_of
from sparring.spec.errors import GameError
from sparring.spec.game import Agent, Continuous, Discrete, Field, Grid, Head

UNBOUNDED = 1e9
"""A bound beyond this is taken for none."""
MAX_NUMBERS = 1_000_000
"""In one agent's observation, or in its action with choices as one-hot."""
MAX_PIXELS = 10_000
"""A larger image is shrunk, unless the settings say otherwise."""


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
    fields = [_field(name_of(path), space) for path, space in codec.fields]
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


def is_image(space: spaces.Space) -> bool:
    return isinstance(space, spaces.Box) and _image(describe(space)) is not None


def fitting_shrink(observations: Iterable[dict[str, Any]]) -> int:
    """The least factor that brings each image among some described spaces to MAX_PIXELS."""
    grids = (_image(leaf) for space in observations for _, leaf in leaves(space))
    most = max((grid.height * grid.width for grid in grids if grid), default=1)
    return math.ceil(math.sqrt(most / MAX_PIXELS))


def shrink_images(observation: dict[str, Any], factor: int) -> None:
    """Marks the images in a described space, so that a `Codec` averages squares of their pixels."""
    for _, leaf in leaves(observation):
        if factor > 1 and (grid := _image(leaf)):
            plane = [min(factor, grid.height), min(factor, grid.width)]
            both = [*plane, 1] if grid.channels_last else [1, *plane]
            cast(dict, leaf)["shrink"] = both[: len(leaf["shape"])]


def _field(name: str, space: Space) -> Field:
    """It stays flat, as it lies in a row. Its grid says how a convolution reads it."""
    if "choices" in space:
        return Field(name, sum(space["choices"]))
    shape = [n // k for n, k in zip(space["shape"], space.get("shrink", repeat(1)), strict=False)]
    grid = _grid(space) and Grid.of(shape, _has_channels_last(space["shape"]))
    return Field(name, math.prod(shape), pixels=_image(space) is not None, grid=grid)


def _grid(space: Space) -> Grid | None:
    """A table of real numbers with two axes is more often a list of things than a board."""
    shape, is_real = space["shape"], space["dtype"].startswith("float")
    if "choices" in space or len(shape) not in (2, 3) or not all(shape):
        return None
    grid = Grid.of(shape, _has_channels_last(shape))
    return None if len(shape) == 2 and is_real and not grid.is_image else grid


def _image(space: Space) -> Grid | None:
    grid = _grid(space)
    return grid if grid and grid.is_image and space["dtype"] == "uint8" else None


def _has_channels_last(shape: Sequence[int]) -> bool:
    """Two equal neighbours are the plane. Otherwise the channels are the shorter end."""
    return shape[0] == shape[1] or (shape[-2] != shape[-1] and shape[-1] <= shape[0])
