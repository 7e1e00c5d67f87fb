"""Mask rules in training: which apply in each episode, and how often they fire."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from sparring.engine.batch import Batch
from sparring.engine.contract import Game
from sparring.engine.linker import address_of
from sparring.engine.records import offset
from sparring.nn.kernels.compiling import inner, lean
from sparring.nn.kernels.dice import mixed
from sparring.nn.kernels.pointers import bound
from sparring.players.mask_rules import apply_rule
from sparring.rollout.tracing import (
    ADD,
    AT_MOST,
    DIVIDE,
    EQUAL,
    INPUT,
    LESS,
    MULTIPLY,
    SUBTRACT,
    Program,
    trace,
)
from sparring.spec.schedule import Progress, Schedule, value_at

Chances = Mapping[str, float | Schedule]


class MaskRuleCounts:
    """How often each rule has removed a choice, for each side."""

    def __init__(self, game: Game) -> None:
        self._names = [rule.name for rule in game.mask_rules]
        self.fired = np.zeros((len(game.spec.sides), len(self._names)), np.int64)
        self.decisions = np.zeros(len(game.spec.sides), np.int64)

    def figures(self, sides: list[int]) -> dict[str, Any]:
        """For a line of metrics: the shares of the decisions since the last."""
        shares = self.fired[sides].sum(0) / max(self.decisions[sides].sum(), 1)
        self.fired[sides], self.decisions[sides] = 0, 0
        named = dict(zip(self._names, shares.tolist(), strict=True))
        return {"mask_rules": named} if named else {}

    def clear(self) -> None:
        self.fired[:], self.decisions[:] = 0, 0

    def add(self, counts: Mapping[str, np.ndarray]) -> None:
        self.fired += counts["fired"]
        self.decisions += counts["decisions"]

    def state_dict(self) -> dict[str, np.ndarray]:
        return {"fired": self.fired, "decisions": self.decisions}

    def load_state_dict(self, state: Mapping[str, np.ndarray]) -> None:
        self.fired[...], self.decisions[...] = state["fired"], state["decisions"]


class MaskRuleSchedule:
    """A rule is drawn for a whole episode, because some, such as a recall, need many decisions.

    It changes the batch's own masks, so that a learner acts and trains on the same ones.
    """

    def __init__(self, batch: Batch, chances: Sequence[Chances], live: np.ndarray) -> None:
        """`chances` has the settings of each side. `live` says which agents are learners'."""
        self._batch, self._live, spec = batch, live, batch.spec
        self.rules = rules = batch.game.mask_rules
        self._schedules = [[own.get(r.name, r.chance) for r in rules] for own in chances]
        self._chances = np.zeros((len(chances), len(rules)))
        self._applies = np.zeros((len(rules), batch.size, len(chances)), bool)
        self.free_masks = batch.masks[:, :, : None if rules else 0].copy()
        self.counts = MaskRuleCounts(batch.game)
        self._tallies = np.zeros((batch.size, len(chances), len(rules) + 1), np.int64)
        self._programs = programs_of(batch.game)
        places = offset(batch.worlds.dtype, "steps") // 8, offset(batch.worlds.dtype, "acts")
        self._arguments = (
            (
                *places,
                np.array(spec.side_of),
                batch.words,
                batch.bytes,
                batch.seeds,
                batch.episodes,
            ),
            (live, batch.observations, batch.masks, self.free_masks),
            (self._chances, self._applies, self._tallies),
            tables := _tables(self._programs or [], batch.layout.mask_width),
        )
        self._values = np.zeros((len(batch.rows), len(tables[1]) + 32), np.float32)
        self.side = -1
        """As a seat of the compiled loop, it is in every world."""
        self._calls: dict[int, np.ndarray] = {}

    @property
    def needs_python(self) -> bool:
        return self._programs is None

    def follow(self, now: Progress) -> None:
        """Sets the probabilities for the episodes that start from now on."""
        if self.rules:
            self._chances[:] = [[value_at(one, now) for one in own] for own in self._schedules]

    def narrow(self, worlds: np.ndarray) -> None:
        """After a step or a restart of `worlds`, a mask."""
        if not self.rules:
            return
        rows, batch = np.flatnonzero(worlds), self._batch
        _narrow(len(rows), rows, *self._arguments, self._values[0])
        side_of, deciding = list(batch.spec.side_of), worlds[:, None] & self._live & batch.acts
        for index, rule in enumerate(self.rules if self._programs is None else ()):
            if (seats := deciding & self._applies[index][:, side_of]).any():
                fired = apply_rule(rule, batch, seats).sum(0)
                np.add.at(self.counts.fired[:, index], side_of, fired)

    def call(self, thread: int) -> np.ndarray:
        """`narrow` as the compiled loop calls it, where all the rules have programs."""
        if thread not in self._calls:
            arguments = (0, self._batch.rows[thread], *self._arguments, self._values[thread])
            self._calls[thread] = bound(address_of(_narrow, arguments), arguments)
        return self._calls[thread]

    def count(self) -> None:
        """At the end of a segment."""
        if self.rules:
            totals, self._tallies[:] = self._tallies.sum(0), 0
            self.counts.add({"fired": totals[:, :-1], "decisions": totals[:, -1]})

    def state_dict(self) -> dict[str, Any]:
        counts = self.counts.state_dict()
        return {"applies": self._applies, "free_masks": self.free_masks, **counts}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._applies[...], self.free_masks[...] = state["applies"], state["free_masks"]
        self.counts.load_state_dict(state)


def programs_of(game: Game) -> list[list[Program]] | None:
    """[agent, rule], unless some rule needs PyTorch."""
    views = [agent.observation for agent in game.spec.agents]
    kinds = {
        view: [trace(r, game.spec, views.index(view)) for r in game.mask_rules]
        for view in set(views)
    }
    if any(program is None for own in kinds.values() for program in own):
        return None
    return [[*filter(None, kinds[view])] for view in views]


def _tables(programs: Sequence[Sequence[Program]], width: int) -> tuple[np.ndarray, ...]:
    """All the programs end to end, after a table of where each one's operations and needs begin."""
    flat, none = [program for own in programs for program in own], np.zeros((0, 3), np.int64)
    sizes = [(0, 0), *((len(one.operations), len(one.needs)) for one in flat)]
    operations = np.concatenate([none, *(one.operations for one in flat)])
    needs = np.concatenate([none, *(one.needs for one in flat)])
    forbidden = np.array([one.forbidden for one in flat], np.int64).reshape(len(flat), width)
    constants = operations[:, 1].astype(np.int32).view(np.float32)
    return np.cumsum(sizes, axis=0), operations, constants, needs, forbidden


@lean
def _narrow(
    count: int,
    rows: np.ndarray,
    worlds: tuple,
    seen: tuple,
    state: tuple,
    tables: tuple,
    values: np.ndarray,
) -> np.int64:
    """As an episode starts, it draws which rules apply. Returns that no world has a fault."""
    steps_at, acts_at, side_of, words, flags, seeds, episodes = worlds
    (live, observations, masks, free), (chances, applies, tallies) = seen, state
    starts, operations, constants, needs, forbidden = tables
    for index in range(count):
        w = rows[index]
        for side in range(len(chances) if words[w, steps_at] == 0 else 0):
            for rule in range(len(applies)):
                key = mixed(mixed(seeds[w], episodes[w]), -1 - side * len(applies) - rule)
                applies[rule, w, side] = (key & 0xFFFFFF) < chances[side, rule] * 0x1000000
        for agent in range(len(side_of)):
            mask, side = masks[w, agent], side_of[agent]
            for i in range(len(mask)):
                free[w, agent, i] = mask[i]
            if not (live[w, agent] and flags[w, acts_at + agent]):
                continue
            tallies[w, side, len(applies)] += 1
            for rule in range(len(applies) if len(forbidden) else 0):
                if applies[rule, w, side]:
                    own = agent * len(applies) + rule
                    first, last = starts[own], starts[own + 1]
                    program = operations[first[0] : last[0]]
                    _evaluate(program, constants[first[0] :], observations[w, agent], values)
                    tallies[w, side, rule] += _apply(
                        mask, needs[first[1] : last[1]], forbidden[own], values
                    )
    return np.int64(-1)


@inner
def _evaluate(
    operations: np.ndarray, constants: np.ndarray, seen: np.ndarray, values: np.ndarray
) -> None:
    for i in range(len(operations)):
        kind = operations[i, 0]
        if kind <= INPUT:
            values[i] = seen[operations[i, 1]] if kind == INPUT else constants[i]
            continue
        a, b = values[operations[i, 1]], values[operations[i, 2]]
        if kind <= SUBTRACT:
            values[i] = a + b if kind == ADD else a - b
        elif kind <= DIVIDE:
            values[i] = a * b if kind == MULTIPLY else a / b
        elif kind <= EQUAL:
            values[i] = a < b if kind == LESS else a <= b if kind == AT_MOST else a == b
        else:
            values[i] = max(a, b)


@inner
def _apply(mask: np.ndarray, needs: np.ndarray, forbidden: np.ndarray, values: np.ndarray) -> bool:
    """As `players.mask_rules.narrowed` does. Returns whether that removed a choice."""
    for need in range(len(needs)):
        first, had, keeps = needs[need, 0], False, False
        for i in range(needs[need, 1], needs[need, 2]):
            had, keeps = had or mask[i], keeps or (mask[i] and not values[forbidden[i]])
        if not keeps and (first < 0 or (had and mask[first] and not values[forbidden[first]])):
            return False
    has_fired = False
    for i in range(len(mask)):
        if mask[i] and values[forbidden[i]]:
            mask[i], has_fired = False, True
    return has_fired
