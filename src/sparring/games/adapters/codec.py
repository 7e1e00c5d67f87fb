"""Between an environment's own observations and actions, and the flat numbers of a policy.

This file needs only NumPy, because `sparring export` copies it. A space is described as JSON.
"""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

MASK = "action_mask"
Space = Mapping[str, Any]


class Codec:
    """`about` has the agent's `name`, its `observation` and `action` spaces, and `masked`."""

    def __init__(self, about: Mapping[str, Any]) -> None:
        self.name, self.masked, self._action = about["name"], about["masked"], about["action"]
        self._is_mask_optional = about.get("optional_mask", False)
        self.fields = list(leaves(about["observation"]))
        self.heads = [space for _, space in leaves(self._action)]
        choices = sum(sum(space.get("choices", ())) for space in self.heads)
        self.mask_size = about.get("mask_size", choices)

    def numbers(self, observation: Any) -> np.ndarray:
        """The observation in a row. A choice becomes one-hot."""
        parts = []
        for path, space in self.fields:
            try:
                value = observation
                for key in path:
                    value = value[key]
                value = np.asarray(value, np.float32)
            except (KeyError, IndexError, TypeError, ValueError):
                raise self._fault(path, "is missing, or is not made of numbers") from None
            shape = tuple(space["shape"])
            if value.shape != shape and (value.size != 1 or math.prod(shape) != 1):
                raise self._fault(path, f"has the shape {value.shape}, not {shape}")
            if not np.isfinite(value).all():
                raise self._fault(path, f"is {value[~np.isfinite(value)][0]}")
            if "choices" not in space:
                parts.append(value.ravel())
                continue
            for one, start, count in zip(
                value.ravel(), space["start"], space["choices"], strict=True
            ):
                parts.append(np.arange(start, start + count) == one)
                if not parts[-1].any():
                    raise self._fault(
                        path, f"is {one:g}, not one of {start} to {start + count - 1}"
                    )
        return np.concatenate(parts, dtype=np.float32)

    def mask(self, observation: Any, info: Mapping[str, Any] | None) -> np.ndarray | None:
        """The masks of the discrete heads in a row, from either argument. None if there is none."""
        has_own = isinstance(observation, Mapping) and MASK in observation
        given = observation[MASK] if has_own else (info or {}).get(MASK)
        if given is None:
            return None
        mask = _joined(given, self._action) != 0
        if len(mask) != self.mask_size:
            raise ValueError(f"{self.name}'s {MASK} has {len(mask)} entries, not {self.mask_size}.")
        return mask

    def required_mask(self, observation: Any, info: Mapping[str, Any] | None) -> np.ndarray:
        mask = self.mask(observation, info) if self.masked else None
        if mask is None and self.masked and not self._is_mask_optional:
            raise ValueError(f"{self.name} needs an {MASK}, in its observation or its info.")
        return np.ones(self.mask_size, bool) if mask is None else mask

    def is_stuck(self, mask: np.ndarray) -> bool:
        """Whether a head has no legal choice. Of masks with rows, it sees the first head."""
        sizes = [size for space in self.heads for size in space.get("choices", ())]
        sizes = sizes if sum(sizes) == len(mask) else sizes[:1]
        return any(
            not mask[end - n : end].any() for n, end in zip(sizes, np.cumsum(sizes), strict=True)
        )

    def action(self, values: np.ndarray) -> Any:
        """The environment's action, from a choice's index or a number for each column."""
        return _built(self._action, iter(values.tolist()))

    def values(self, action: Any) -> np.ndarray:
        """The reverse of `action`."""
        parts = []
        for path, space in leaves(self._action):
            value = action
            for key in path:
                value = value[key]
            parts.append(np.ravel(value) - space.get("start", 0))
        return np.concatenate(parts)

    def _fault(self, path: tuple, problem: str) -> ValueError:
        return ValueError(f"{self.name}'s observation field {name_of(path)} {problem}.")


def leaves(space: Space, path: tuple = ()) -> Iterator[tuple[tuple, Space]]:
    """Each array in a space, with the keys that lead to it."""
    if "parts" not in space:
        yield path, space
    for key, part in space.get("parts", ()):
        yield from leaves(part, (*path, key))


def name_of(path: tuple) -> str:
    return ".".join(map(str, path)) or "observation"


def _joined(mask: Any, space: Space) -> np.ndarray:
    if isinstance(mask, Mapping):
        return np.concatenate([_joined(mask.get(key), part) for key, part in space["parts"]])
    if mask is None or isinstance(mask, np.ndarray):
        return np.zeros(0) if mask is None else mask.ravel()
    if isinstance(mask, list | tuple):
        parts = [part for _, part in space.get("parts", ())]
        parts = parts if len(parts) == len(mask) else [space] * len(mask)
        return np.concatenate([np.zeros(0), *map(_joined, mask, parts)])
    return np.array([mask])


def _built(space: Space, values: Iterator[float]) -> Any:
    if "parts" in space:
        parts = {key: _built(part, values) for key, part in space["parts"]}
        return parts if space["kind"] == "dict" else tuple(parts.values())
    if space["kind"] == "packed":  # Several choices as one number, with the first varying fastest.
        chosen = tuple(int(next(values)) for _ in space["choices"])
        return int(np.ravel_multi_index(chosen, space["choices"], order="F"))
    taken = np.array([next(values) for _ in range(math.prod(space["shape"]))])
    if "low" in space:
        taken = taken.clip(space["low"], space["high"])
        taken = taken if np.issubdtype(space["dtype"], np.floating) else taken.round()
    else:
        taken = taken + space["start"]
    if space["kind"] == "discrete":
        return int(taken[0])
    return taken.astype(space["dtype"]).reshape(space["shape"])
