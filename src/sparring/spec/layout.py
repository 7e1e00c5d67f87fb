"""Where each action head sits in the flat rows that games and players exchange.

All agents of a game share one layout, with a slot for each head name, so that agents with
different actions can be stacked. An agent that lacks a slot, or part of one, is padded: a missing
choice is never legal, and a missing number has the bounds [0, 0].
"""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numba
import numpy as np

from sparring.spec.errors import GameError
from sparring.spec.game import Continuous, Discrete, GameSpec, Head


@dataclass(frozen=True)
class Slot:
    """The columns of one head."""

    name: str
    discrete: bool
    size: int
    """Choices of a discrete head, numbers of a continuous one."""
    action: slice
    """In an action row: the index of the choice, or the numbers."""
    output: slice
    """In a network's output, and in an encoded action, where a choice is one-hot."""
    mask: slice
    """In a mask row. Empty for a continuous head."""
    mask_rows: int
    """1, or the first head's size where the mask follows the first head."""
    counts_for: tuple[int, ...] | None


class ActionLayout:
    """The slots of a game, and per agent which parts of them are real."""

    def __init__(self, spec: GameSpec) -> None:
        self.slots = _slots(spec)
        last, agents = self.slots[-1], len(spec.agents)
        self.action_width = last.action.stop
        self.output_width = last.output.stop
        self.mask_width = last.mask.stop
        self.has = np.zeros((agents, len(self.slots)), bool)
        self.low = np.zeros((agents, self.action_width), np.float32)
        self.high = np.zeros((agents, self.action_width), np.float32)
        self.full_mask = np.zeros((agents, self.mask_width), bool)
        """The mask under which every real choice is legal."""
        for index, agent in enumerate(spec.agents):
            heads = {head.name: head for head in agent.action}
            for position, slot in enumerate(self.slots):
                self.has[index, position] = slot.name in heads
                self._describe(index, slot, heads.get(slot.name))

    def _describe(self, agent: int, slot: Slot, head: Head | None) -> None:
        if slot.discrete:
            choices = head.choices if isinstance(head, Discrete) else 1
            self.high[agent, slot.action] = choices - 1
            self.mask_of(self.full_mask[agent], slot)[:, :choices] = True
        elif isinstance(head, Continuous):
            low, high = (
                bound[agent, slot.action][: head.length] for bound in (self.low, self.high)
            )
            if {np.size(head.low), np.size(head.high)} - {1, head.length}:
                raise GameError(f"The head {head.name} needs one bound, or {head.length} of them.")
            low[:], high[:] = head.low, head.high
            if not (np.isfinite(high - low).all() and (low < high).all()):
                raise GameError(f"The head {head.name} needs finite bounds with low < high.")

    @staticmethod
    def mask_of(masks: np.ndarray, slot: Slot) -> np.ndarray:
        """A view of one head's part of `masks`, shaped [..., mask_rows, size]."""
        return masks[..., slot.mask].reshape(*masks.shape[:-1], slot.mask_rows, slot.size)

    def slot(self, name: str) -> Slot:
        return next(slot for slot in self.slots if slot.name == name)

    def random_actions(
        self, agents: slice, masks: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """Uniform legal actions for `masks` that are [world, one of `agents`, choice]."""
        low, high = self.low[agents], self.high[agents]
        actions = rng.uniform(low, high, (len(masks), *low.shape))
        for slot in self.slots:
            if slot.discrete:
                row = actions[:, :, :1, None].astype(int) * (slot.mask_rows > 1)
                legal = np.take_along_axis(self.mask_of(masks, slot), row, axis=2)
                actions[:, :, slot.action] = (legal * (1 + rng.random(legal.shape))).argmax(-1)
        return actions

    def stuck(self, masks: np.ndarray) -> np.ndarray:
        """Which rows of `masks` leave no complete legal action.

        Every legal choice of the first head must leave a legal choice in each head that counts.
        """
        rows = np.ascontiguousarray(masks).reshape(math.prod(masks.shape[:-1]), self.mask_width)
        return _stuck(rows, self.needs).reshape(masks.shape[:-1])

    @cached_property
    def needs(self) -> np.ndarray:
        """Rows of (choice of the first head or -1, start, stop): it needs one of those entries."""
        needs = []
        for slot in self.slots:
            if slot.discrete:
                every = range(slot.mask_rows) if slot.mask_rows > 1 else [-1]
                for first in every if slot.counts_for is None else slot.counts_for:
                    start = slot.mask.start + (first * slot.size if slot.mask_rows > 1 else 0)
                    needs.append((first, start, start + slot.size))
        return np.array(needs, np.int64).reshape(-1, 3)

    def illegal_head(self, agent: int, action: np.ndarray, mask: np.ndarray) -> str | None:
        """The name of the first head in which one agent's action row is not allowed."""
        for slot in self.slots:
            values = action[slot.action]
            if not np.isfinite(values).all():
                return slot.name
            if not slot.discrete:
                continue
            if values[0] != int(values[0]) or not 0 <= values[0] <= self.high[agent, slot.action]:
                return slot.name
            if slot.counts_for is None or action[0] in slot.counts_for:
                row = int(action[0]) if slot.mask_rows > 1 else 0
                if not self.mask_of(mask, slot)[row, int(values[0])]:
                    return slot.name
        return None


@numba.njit(cache=True, nogil=True)
def _stuck(masks: np.ndarray, needs: np.ndarray) -> np.ndarray:
    stuck = np.zeros(len(masks), np.bool_)
    for row in range(len(masks)):
        for need in range(len(needs)):
            first, at, stop = needs[need, 0], needs[need, 1], needs[need, 2]
            if first < 0 or masks[row, first]:
                while at < stop and not masks[row, at]:
                    at += 1
                stuck[row] |= at == stop
    return stuck


@lru_cache(maxsize=64)
def layout_of(spec: GameSpec) -> ActionLayout:
    """The layout of a game. It is shared, so do not change its arrays."""
    return ActionLayout(spec)


def _slots(spec: GameSpec) -> tuple[Slot, ...]:
    by_name: dict[str, list[Head]] = {}
    for agent in spec.agents:
        for head in agent.action:
            by_name.setdefault(head.name, []).append(head)

    slots: list[Slot] = []
    action = output = mask = 0
    for name, heads in by_name.items():
        kinds = {
            (
                isinstance(h, Discrete),
                isinstance(h, Discrete) and h.mask_follows_first,
                h.counts_for,
            )
            for h in heads
        }
        if len(kinds) > 1:
            raise GameError(f"Agents have different kinds of head named {name}. Rename one.")
        ((discrete, follows, counts_for),) = kinds
        size = max(h.choices if isinstance(h, Discrete) else h.length for h in heads)
        if size < 1:
            raise GameError(f"The head {name} is empty.")
        if follows or counts_for is not None:
            if not slots or not slots[0].discrete:
                raise GameError(f"The head {name} can only depend on a discrete first head.")
            if not set(counts_for or ()) <= set(range(slots[0].size)):
                raise GameError(f"The head {name} counts for a choice that {slots[0].name} lacks.")
        rows = slots[0].size if follows else 1
        slot = Slot(
            name,
            discrete,
            size,
            slice(action, action + (1 if discrete else size)),
            slice(output, output + size),
            slice(mask, mask + (rows * size if discrete else 0)),
            rows,
            counts_for,
        )
        slots.append(slot)
        action, output, mask = slot.action.stop, slot.output.stop, slot.mask.stop
    return tuple(slots)
