"""What a game looks like from outside: its sides, agents, observations, actions and rewards."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any, Literal

import numpy as np
from pydantic import TypeAdapter

from sparring.spec.errors import GameError, unknown

MAX_SIDES = 32
MAX_BOARD_CELLS = 1024


class _Frozen:
    """Lets users write lists where a spec, which must be hashable, keeps tuples."""

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if isinstance(value, list):
                object.__setattr__(self, name, tuple(value))


@dataclass(frozen=True)
class Grid:
    """How a field's numbers lie on a plane."""

    channels: int
    height: int
    width: int
    channels_last: bool = False

    @property
    def is_image(self) -> bool:
        """It has too many cells to be looked at one by one."""
        return self.height * self.width > MAX_BOARD_CELLS

    @staticmethod
    def of(shape: Sequence[int], channels_last: bool = False) -> "Grid":
        """Two axes are one channel."""
        if len(shape) == 2:
            return Grid(1, shape[0], shape[1], True)
        return (
            Grid(shape[2], shape[0], shape[1], True)
            if channels_last
            else Grid(shape[0], shape[1], shape[2])
        )


@dataclass(frozen=True)
class Field(_Frozen):
    """A named part of an observation: one number, `length` numbers, or an array of that shape.

    A shape of (channels, height, width) or (height, width) is a board or an image.
    """

    name: str
    length: int | tuple[int, ...] | None = None
    pixels: bool = field(default=False, compare=False)
    """Its numbers are whole, from 0 to 255, so learners store them as bytes."""
    grid: Grid | None = field(default=None, compare=False)
    """It follows from the shape. An outside game's flat field gives it."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if not all(isinstance(n, int | np.integer) and n >= 0 for n in self.dimensions):
            raise GameError(f"The field {self.name} needs a length or a shape, not {self.length}.")
        if self.grid is None and len(self.dimensions) in (2, 3) and self.size:
            object.__setattr__(self, "grid", Grid.of(self.dimensions))

    @property
    def dimensions(self) -> tuple[int, ...]:
        if self.length is None:
            return ()
        return self.length if isinstance(self.length, tuple) else (self.length,)

    @property
    def size(self) -> int:
        return math.prod(self.dimensions)


@dataclass(frozen=True)
class Group(_Frozen):
    """`count` like units in an observation, each described by the same `fields`."""

    name: str
    count: int
    fields: Sequence[Field]

    @cached_property
    def size(self) -> int:
        return self.count * sum(part.size for part in self.fields)


@dataclass(frozen=True)
class Discrete(_Frozen):
    """An action head that picks one of `choices`, under a mask."""

    name: str
    choices: int
    mask_follows_first: bool = False
    """The mask has one row for each choice of the first head."""
    counts_for: tuple[int, ...] | None = None
    """The choices of the first head under which this head has an effect. None is all of them."""
    points_at: tuple[int | str, ...] = field(default=(), compare=False)
    """What the choices stand for, in order: the units of a named group, or so many plain choices.

    A network over units scores those choices by attending to the units.
    """


@dataclass(frozen=True)
class Continuous(_Frozen):
    """An action head of `length` numbers, with one bound for all of them or one for each."""

    name: str
    length: int
    low: float | tuple[float, ...] = -1.0
    high: float | tuple[float, ...] = 1.0
    counts_for: tuple[int, ...] | None = None
    """The choices of the first head under which this head has an effect. None is all of them."""


Part = Field | Group
Head = Discrete | Continuous


@dataclass(frozen=True)
class Agent(_Frozen):
    """One decision maker: what it sees and what it chooses."""

    name: str
    observation: Sequence[Part]
    action: Sequence[Head]
    spaces: str = ""
    """For an agent of an outside environment, its own spaces as JSON."""

    @property
    def observation_size(self) -> int:
        return sum(part.size for part in self.observation)

    def shape(self) -> str:
        """The sizes of the observation and the action, in words."""
        heads = ", ".join(
            f"{head.name}: one of {head.choices}"
            if isinstance(head, Discrete)
            else f"{head.name}: {head.length} numbers in [{head.low}, {head.high}]"
            for head in self.action
        )
        return f"sees {self.observation_size} numbers, acts with ({heads})"


@dataclass(frozen=True)
class Side(_Frozen):
    """Agents that win or lose together, and that one player controls."""

    name: str
    agents: Sequence[Agent]
    state: Sequence[Part] = ()
    """The global state from this side's view, where its shape is not the game's `state`."""


@dataclass(frozen=True)
class Term:
    """One named part of the reward."""

    name: str
    weight: float = 1.0
    """The weight where the settings give none."""
    about: str = ""
    shared: bool = False
    """Written once per side, to `world.shared[side]`, and paid to every agent of that side."""
    shaping: bool = False
    """Only a guide for learning. The other terms, at the game's own weights, are the payoff."""


@dataclass(frozen=True)
class Mirror:
    """A symmetry of the rules: what is good in a position is good in its mirror image."""

    flips: Mapping[str, int | tuple[int, ...]]
    """For each field that changes, the axis or axes along which it is reversed."""
    choices: Mapping[str, Sequence[int]] = field(default_factory=dict)
    """For each discrete head that changes, what each of its choices becomes."""
    negates: Sequence[str] = ()
    """Fields whose numbers change their sign."""


@dataclass(frozen=True)
class GameSpec:
    """All that players, learners and the judge know about a game."""

    sides: tuple[Side, ...]
    terms: tuple[Term, ...]
    max_steps: int
    """An episode that has not finished by then is truncated."""
    symmetric: bool = False
    """Each side sees and acts in its own frame, so one player can take any."""
    turn_based: bool = False
    masked: bool = False
    packed_actions: bool = False
    """PettingZoo sees several discrete heads as one number, with the first head varying fastest."""
    best_by: Literal["auto", "outcome", "payoff"] = "auto"
    state: tuple[Part, ...] = ()
    """The global state. Without it, the state is every agent's observation in a row."""
    mirrors: tuple[Mirror, ...] = field(default=(), compare=False)

    def __hash__(self) -> int:
        """Cheap, since a layout is looked up by its spec at every step."""
        return hash((self.side_names, self.observation_width, self.max_steps))

    def __post_init__(self) -> None:
        if not 1 <= len(self.sides) <= MAX_SIDES:
            raise GameError(f"A game has from 1 to {MAX_SIDES} sides, not {len(self.sides)}.")
        if self.max_steps < 1:
            raise GameError(f"max_steps must be at least 1, not {self.max_steps}.")
        for side in self.sides:
            if not side.agents:
                raise GameError(f"The side {side.name} has no agents.")
        _distinct("sides", self.sides)
        _distinct("agents", self.agents)
        _distinct("reward terms", self.terms)
        for agent in self.agents:
            if not agent.observation_size or not agent.action:
                raise GameError(f"{agent.name} needs an observation and an action.")
            _distinct(f"observation fields of {agent.name}", agent.observation)
            _distinct(f"action heads of {agent.name}", agent.action)
            _require_units_to_point_at(agent)
        for mirror in self.mirrors:
            _require_a_symmetry(mirror, self)
        if not self.state and any(side.state for side in self.sides):
            raise GameError("A side can have a state of its own only if the game has a state.")
        bodies = {(s.state, *((a.observation, a.action) for a in s.agents)) for s in self.sides}
        if self.symmetric and (len(self.sides) == 1 or len(bodies) != 1):
            raise GameError("A symmetric game has several sides, whose agents see and act alike.")

    @cached_property
    def agents(self) -> tuple[Agent, ...]:
        """Every agent, side after side. An agent's place here is its index everywhere."""
        return tuple(agent for side in self.sides for agent in side.agents)

    @cached_property
    def side_names(self) -> tuple[str, ...]:
        return tuple(side.name for side in self.sides)

    @cached_property
    def side_of(self) -> tuple[int, ...]:
        """The index of each agent's side."""
        return tuple(index for index, side in enumerate(self.sides) for _ in side.agents)

    @cached_property
    def observation_width(self) -> int:
        """Observations are padded with zeros to the longest one."""
        return max(agent.observation_size for agent in self.agents)

    @cached_property
    def states(self) -> tuple[Sequence[Part], ...]:
        """The game's own state from each side's view."""
        return tuple(side.state or self.state for side in self.sides)

    @cached_property
    def state_width(self) -> int:
        """States are padded with zeros to the longest one."""
        return max(map(self.state_size, range(len(self.sides))))

    def state_parts(self, side: int) -> Sequence[Part]:
        seen = (self.agents[index].observation for index in self.agents_from(side))
        return self.states[side] or [part for parts in seen for part in parts]

    def state_size(self, side: int) -> int:
        return sum(part.size for part in self.state_parts(side))

    def state_from(self, side: int, states: np.ndarray, observations: np.ndarray) -> np.ndarray:
        """[world, number]: one side's global state, without padding, from a batch's arrays."""
        if self.state:
            return states[:, side, : self.state_size(side)]
        seen = [
            observations[:, i, : self.agents[i].observation_size] for i in self.agents_from(side)
        ]
        return np.concatenate(seen, axis=1)

    def members(self, side: int) -> slice:
        """The indices of a side's agents."""
        first = self.side_of.index(side)
        return slice(first, first + len(self.sides[side].agents))

    def agents_from(self, side: int) -> list[int]:
        """The agents' indices as `side` counts them: in a symmetric game, its own come first."""
        first = self.members(side).start if self.symmetric else 0
        return [(first + i) % len(self.agents) for i in range(len(self.agents))]

    def rivals(self, side: int) -> list[int]:
        """The other sides."""
        return [other for other in range(len(self.sides)) if other != side]

    def side_index(self, name: str) -> int:
        if name not in self.side_names:
            raise unknown(name, "a side of this game", self.side_names)
        return self.side_names.index(name)

    def to_json(self) -> dict[str, Any]:
        return _adapter().dump_python(self, mode="json")

    @staticmethod
    def from_json(data: dict[str, Any]) -> "GameSpec":
        return _adapter().validate_python(data)


@cache
def _adapter() -> TypeAdapter[GameSpec]:
    return TypeAdapter(GameSpec)


def _require_units_to_point_at(agent: Agent) -> None:
    counts = {part.name: part.count for part in agent.observation if isinstance(part, Group)}
    for head in agent.action:
        if not isinstance(head, Discrete) or not head.points_at:
            continue
        for name in head.points_at:
            if isinstance(name, str) and name not in counts:
                raise unknown(name, f"a group that {agent.name} sees", counts)
        total = sum(counts[one] if isinstance(one, str) else one for one in head.points_at)
        if total != head.choices:
            raise GameError(
                f"The head {head.name} has {head.choices} choices, and points at {total}."
            )


def _require_a_symmetry(mirror: Mirror, spec: GameSpec) -> None:
    seen = (
        part for parts in (*spec.states, *(a.observation for a in spec.agents)) for part in parts
    )
    fields = {part.name: part for part in seen if isinstance(part, Field)}
    heads = {h.name: h for agent in spec.agents for h in agent.action if isinstance(h, Discrete)}
    for name in {*mirror.flips, *mirror.negates} - fields.keys():
        raise unknown(name, "a field that a mirror could change", fields)
    for name, axes in mirror.flips.items():
        count = len(fields[name].dimensions)
        if not all(-count <= axis < count for axis in np.ravel(axes)):
            raise GameError(f"A mirror flips axis {axes} of {name}, which has {count} axes.")
    for name, order in mirror.choices.items():
        if name not in heads:
            raise unknown(name, "a discrete head that a mirror could change", heads)
        if sorted(order) != [*range(heads[name].choices)]:
            raise GameError(f"A mirror must list each choice of {name} once, not {list(order)}.")


def _distinct(what: str, items: Sequence[Any]) -> None:
    names = [item.name for item in items]
    for name in names:
        if names.count(name) > 1:
            raise GameError(f"Two {what} are named {name}.")
