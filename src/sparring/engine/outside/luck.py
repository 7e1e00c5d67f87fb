"""Random generators that an outside game draws from, and that its `reset(seed)` does not reach.

Each episode gets a state of its own in them. It then depends on its seed alone, and not on which
copy plays it or on what the other copies draw meanwhile.
"""

import hashlib
import logging
import random
import sys
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np
from numpy.random import mtrand

MAX_OBJECTS, MAX_DEPTH, MAX_ITEMS = 2000, 8, 200
"""How far the search for generators goes. It passes over containers with more items."""


class Source(NamedTuple):
    name: str
    seed: Callable[[int], Any]
    get_state: Callable[[], Any]
    set_state: Callable[[Any], Any]
    draw: Callable[[], float]


class Reach(NamedTuple):
    is_wide: bool = False
    """The generators of a copy's classes, modules and spaces are seeded too."""
    keeps_random: bool = True
    """The `random` module's whole state is kept from step to step. That is slow, so for a game that
    was not seen to use it, each step only draws a seed for the next."""


_CHAINED = Source(
    "random", random.seed, partial(random.getrandbits, 64), random.seed, random.random
)


class Luck:
    """The generators of one copy: the global ones, and those that are found from `roots`."""

    def __init__(self, roots: Mapping[str, Any], reach: Reach) -> None:
        found = list(_search(roots, reach.is_wide))
        self._shared = _global_sources(np.random.MT19937(0)) + found * reach.is_wide
        self._sources = self._shared + found * (not reach.is_wide)
        self._kept = [
            _CHAINED if source.name == "random" and not reach.keeps_random else source
            for source in self._shared
        ]
        self._states: list[Any] = []
        self._episode: int | None = None

    def start(self, episode: int) -> None:
        """Seeds every generator. `pause` must follow before another copy plays."""
        self._episode = episode
        for source in self._sources:
            source.seed(_seed_of(episode, source.name))

    def pause(self) -> None:
        self._states = [source.get_state() for source in self._kept]

    def resume(self) -> None:
        for source, state in zip(self._kept, self._states, strict=True):
            source.set_state(state)

    @contextmanager
    def put_back(self) -> Iterator[None]:
        """Afterwards the shared generators are as they were, for the rest of the program."""
        states = [source.get_state() for source in self._shared]
        try:
            yield
        finally:
            for source, state in zip(self._shared, states, strict=True):
                source.set_state(state)

    def drawn_from(self) -> set[str]:
        """The names of the generators that the last episode used. That episode cannot go on."""
        if self._episode is None:
            return set()
        with self.put_back():
            self.resume()
            now = {source.name: source.draw() for source in self._sources}
            self.start(self._episode)
            used = {source.name for source in self._sources if source.draw() != now[source.name]}
            self.start(self._episode)  # Another copy may have the same generator.
        return used


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """The global generators start from a seed, and are then put back."""
    with (luck := Luck({}, Reach())).put_back():
        luck.start(seed)
        yield


def _seed_of(episode: int, name: str) -> int:
    """128 bits. Two generators of one kind must not get the same."""
    return int.from_bytes(hashlib.blake2b(f"{episode} {name}".encode(), digest_size=16).digest())


def _global_sources(bits: np.random.MT19937) -> list[Source]:
    """NumPy's gets `bits` to draw from: swapping those is far quicker than copying their state."""

    def seed(number: int) -> None:
        mtrand.set_bit_generator(bits)
        np.random.seed(number >> 96)

    swap = mtrand.get_bit_generator, mtrand.set_bit_generator
    sources = [
        Source("np.random", seed, *swap, np.random.random),
        Source("random", random.seed, random.getstate, random.setstate, random.random),
    ]
    if (torch := sys.modules.get("torch")) is not None:
        sources.append(_of_torch("torch.random", torch.default_generator))
    return sources


def _of_torch(name: str, own: Any) -> Source:
    def draw() -> float:
        return sys.modules["torch"].rand((), generator=own).item()

    return Source(name, lambda n: own.manual_seed(n >> 65), own.get_state, own.set_state, draw)


def _source_of(name: str, own: Any) -> Source | None:
    if isinstance(own, np.random.RandomState):
        state = partial(own.get_state, legacy=False)
        return Source(name, lambda n: own.seed(n >> 96), state, own.set_state, own.random)
    if isinstance(own, np.random.Generator):
        bits = own.bit_generator
        access = partial(getattr, bits, "state"), partial(setattr, bits, "state")
        return Source(name, partial(_seed_bits, bits), *access, own.random)
    if isinstance(own, random.Random) and not isinstance(own, random.SystemRandom):
        return Source(name, own.seed, own.getstate, own.setstate, own.random)
    if (torch := sys.modules.get("torch")) and type(own) is torch.Generator:
        return _of_torch(name, own) if own.device.type == "cpu" else None
    return None


def _seed_bits(bits: np.random.BitGenerator, number: int) -> None:
    if isinstance(bits, np.random.PCG64):  # The usual kind, where any 128 bits are a state.
        inner = {"state": number, "inc": number >> 1 | 1}
        bits.state = {"bit_generator": "PCG64", "state": inner, "has_uint32": 0, "uinteger": 0}  # type: ignore[typeddict-item]
    else:
        bits.state = type(bits)(number).state


def _search(roots: Mapping[str, Any], is_wide: bool) -> Iterator[Source]:
    """Breadth first, so that a generator has the same name in every copy."""
    queue, seen = deque((name, root, 0) for name, root in roots.items()), dict[int, Any]()
    while queue and len(seen) < MAX_OBJECTS:
        name, thing, depth = queue.popleft()
        if id(thing) in seen:
            continue
        seen[id(thing)] = thing
        if source := _source_of(name, thing):
            yield source
        elif depth < MAX_DEPTH:
            for key, part in _parts(thing, is_wide):
                if not isinstance(part, _PLAIN):
                    queue.append((f"{name}.{key}", part, depth + 1))


_LIBRARIES = {*sys.stdlib_module_names, "gymnasium", "numpy", "sparring", "torch"}
"""Their classes and modules hold none of a game's generators."""
_PLAIN = (int, float, str, bytes, type(None), np.ndarray, np.generic, ModuleType, logging.Logger)


def _parts(thing: Any, is_wide: bool) -> list[tuple[Any, Any]]:
    if isinstance(thing, dict | list | tuple):
        items = thing.items() if isinstance(thing, dict) else enumerate(thing)
        return list(items) if len(thing) <= MAX_ITEMS else []
    if isinstance(thing, type | FunctionType):
        return []
    kinds = type(thing).__mro__
    if is_wide and any(kind.__module__.startswith("gymnasium.") for kind in kinds):
        getattr(thing, "np_random", None)  # Environments and spaces make theirs when first asked.
    parts = list(getattr(thing, "__dict__", {}).items())
    for kind in kinds if is_wide else ():
        if kind.__module__.partition(".")[0] not in _LIBRARIES:
            for holder in (kind, sys.modules.get(kind.__module__)):
                held = getattr(holder, "__dict__", {}).items()
                parts += [(k, v) for k, v in held if _source_of(k, v) or _is_space(v)]
    return parts


def _is_space(thing: Any) -> bool:
    return any(kind.__module__ == "gymnasium.spaces.space" for kind in type(thing).__mro__)
