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
    """`about` has the agent's `name`, its `observation` and `action` spaces, and `masked`.

    It may have `offsets`: places in the row of observed numbers, and what to subtract there.
    """

    def __init__(self, about: Mapping[str, Any]) -> None:
        self.name, self.masked, self._action = about["name"], about["masked"], about["action"]
        self._is_mask_optional = about.get("optional_mask", False)
        self._offsets = np.reshape(about.get("offsets", ()), (-1, 2)).T
        self.fields = list(leaves(about["observation"]))
        self.heads = [space for _, space in leaves(self._action)]
        self._sizes = _sizes(self._action)
        self.mask_size = about.get("mask_size", sum(self._sizes))

    def numbers(self, observation: Any) -> np.ndarray:
        """The observation as a policy takes it: in 32 bits, less the offsets."""
        if not self._offsets.size:
            return self.row(observation, np.float32)
        row, (places, offsets) = self.row(observation, np.float64), self._offsets
        row[places.astype(int)] -= offsets
        return row.astype(np.float32)

    def row(self, observation: Any, dtype: type[np.floating]) -> np.ndarray:
        """The observation in a row. A choice becomes one-hot."""
        parts = []
        for path, space in self.fields:
            try:
                value = observation
                for key in path:
                    value = value[key]
                kind = np.float64 if "choices" in space else None if "shrink" in space else dtype
                value = np.asarray(value, kind)
            except (KeyError, IndexError, TypeError, ValueError):
                raise self._fault(path, "is missing, or is not made of numbers") from None
            shape = tuple(space["shape"])
            if value.shape != shape and (value.size != 1 or math.prod(shape) != 1):
                raise self._fault(path, f"has the shape {value.shape}, not {shape}")
            if "choices" not in space:
                value = _shrunk(value, space["shrink"]) if "shrink" in space else value
                if np.count_nonzero(np.isfinite(value)) < value.size:
                    raise self._fault(path, f"is {value[~np.isfinite(value)][0]}")
                parts.append(value.ravel())
                continue
            for one, start, count in zip(
                value.ravel().tolist(), space["start"], space["choices"], strict=True
            ):
                if not (one.is_integer() and start <= one < start + count):
                    raise self._fault(
                        path, f"is {one:g}, not one of {start} to {start + count - 1}"
                    )
                parts.append(np.zeros(count, np.float32))
                parts[-1][int(one) - start] = 1
        return parts[0].astype(dtype) if len(parts) == 1 else np.concatenate(parts, dtype=dtype)

    def mask(self, observation: Any, info: Mapping[str, Any] | None) -> np.ndarray | None:
        """The masks of the discrete heads in a row, from either argument. None if there is none."""
        given = _holder(observation, info).get(MASK)
        if given is None:
            return None
        try:
            parts = _masks(given, self._action)
        except KeyError as error:
            raise ValueError(f"{self.name}'s {MASK} has nothing for {error}.") from None
        mask = np.concatenate([np.zeros(0, bool), *parts])
        if len(mask) != self.mask_size:
            raise ValueError(f"{self.name}'s {MASK} has {len(mask)} entries, not {self.mask_size}.")
        if len(parts) > 1 and mask.any() and [*map(len, parts)] == self._sizes:
            # As in Gymnasium, a head with no choice takes its first, while another has a choice.
            mask[np.cumsum(self._sizes) - self._sizes] |= [not part.any() for part in parts]
        return mask

    def required_mask(self, observation: Any, info: Mapping[str, Any] | None) -> np.ndarray:
        """A mask that is given as None allows everything."""
        if self.masked and not self._is_mask_optional and MASK not in _holder(observation, info):
            raise ValueError(f"{self.name} needs an {MASK}, in its observation or its info.")
        mask = self.mask(observation, info) if self.masked else None
        return np.ones(self.mask_size, bool) if mask is None else mask

    def is_stuck(self, mask: np.ndarray) -> bool:
        """Whether a head has no legal choice. Of masks with rows, it sees the first head."""
        sizes = self._sizes if sum(self._sizes) == len(mask) else self._sizes[:1]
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


def _shrunk(image: np.ndarray, factors: list[int]) -> np.ndarray:
    """The rounded means of blocks, with one factor for each axis. What is left over is dropped."""
    sums = np.uint16 if image.dtype == np.uint8 and math.prod(factors) <= 256 else np.float32
    for axis, factor in enumerate(factors):
        end, before = image.shape[axis] // factor * factor, (slice(None),) * axis
        total: Any = image[(*before, slice(0, end, factor))].astype(sums)
        for start in range(1, factor):
            total += image[(*before, slice(start, end, factor))]
        image = total
    return np.rint(image / np.float32(math.prod(factors)))


def _sizes(space: Space) -> list[int]:
    """How many choices each discrete head has."""
    return [size for _, leaf in leaves(space) for size in leaf.get("choices", ())]


def _holder(observation: Any, info: Mapping[str, Any] | None) -> Mapping[str, Any]:
    """The one of the two that has the mask."""
    own = observation if isinstance(observation, Mapping) and MASK in observation else {}
    return own if own.get(MASK) is not None or MASK not in (info or {}) else info or {}


def _masks(mask: Any, space: Space) -> list[np.ndarray]:
    """The pieces of a mask that is flat, or is what Gymnasium's `space.sample` takes."""
    if mask is None:
        return [np.ones(size, bool) for size in _sizes(space)]
    parts, is_listed = space.get("parts", ()), isinstance(mask, list | tuple)
    if isinstance(mask, Mapping):
        return [m for key, part in parts if _sizes(part) for m in _masks(mask[key], part)]
    if is_listed and len(mask) == len(parts) and not all(map(np.isscalar, mask)):
        return [m for own, (_, part) in zip(mask, parts, strict=True) for m in _masks(own, part)]
    pieces = _arrays(mask)
    if space["kind"] == "multi_binary" and sum(map(len, pieces)) == len(space["choices"]):
        # 0 and 1 are a flag's only value, and 2 leaves it free.
        return [np.array([flag != 1, flag != 0]) for flag in np.concatenate(pieces)]
    return [piece != 0 for piece in pieces]


def _arrays(nested: Any) -> list[np.ndarray]:
    if isinstance(nested, list | tuple) and not all(map(np.isscalar, nested)):
        return [array for part in nested if part is not None for array in _arrays(part)]
    return [np.ravel(nested)]


def _built(space: Space, values: Iterator[float]) -> Any:
    if "parts" in space:
        parts = {key: _built(part, values) for key, part in space["parts"]}
        return parts if space["kind"] == "dict" else tuple(parts.values())
    if space["kind"] == "packed":  # Several choices as one number, with the first varying fastest.
        chosen = tuple(int(next(values)) for _ in space["choices"])
        return int(np.ravel_multi_index(chosen, space["choices"], order="F"))
    if space["kind"] == "discrete":
        return int(next(values)) + space["start"][0]
    taken = np.array([next(values) for _ in range(math.prod(space["shape"]))])
    if "low" in space:
        taken = taken.clip(space["low"], space["high"])
        taken = taken if np.issubdtype(space["dtype"], np.floating) else taken.round()
    else:
        taken = taken + space["start"]
    return taken.astype(space["dtype"]).reshape(space["shape"])
