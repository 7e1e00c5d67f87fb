"""Games whose rules run outside Sparring, one copy for each episode in progress."""

import weakref
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ClassVar, Protocol

import numpy as np

from sparring.core.errors import GameError
from sparring.games.batch import Batch
from sparring.games.contract import Game
from sparring.games.faults import not_finite_error, own_code
from sparring.games.linker import Rule
from sparring.games.records import Record
from sparring.games.tables import payoff_weights, starting_world


class Copy(Protocol):
    """One running copy of an outside game. Arrays are one world's rows of a `Batch`."""

    def reset(self, world: Record, seed: int) -> None:
        """Starts an episode. `world` says that every agent is alive and acts."""

    def step(self, world: Record, actions: np.ndarray, terms: np.ndarray) -> None:
        """Fills in `terms`, and sets `world.finished` or `world.truncated` at the end."""

    def show(self, observations: np.ndarray, masks: np.ndarray, states: np.ndarray) -> None: ...

    def close(self) -> None: ...


class Copies:
    """Lends copies, and starts one only when none is idle. All close when the game is dropped."""

    def __init__(self, start: Callable[[], Copy], first: Copy) -> None:
        self._start, self._all, self.idle = start, [first], [first]
        weakref.finalize(self, _close, self._all)

    def borrow(self) -> Copy:
        if self.idle:
            return self.idle.pop()
        self._all.append(self._start())
        return self._all[-1]

    def close(self) -> None:
        _close(self._all)
        self.idle = []  # Older batches still give their copies back to the old list.


def _close(copies: list[Copy]) -> None:
    while copies:
        copies.pop().close()


def elsewhere(*_: Any) -> None:
    """Stands for a rule that the outside game has."""


@dataclass(frozen=True, eq=False, kw_only=True)
class OutsideGame(Game):
    worlds_at_once: ClassVar[int] = 4

    copies: Copies
    world: dict[str, Any] = field(default_factory=dict)
    reset: Rule = elsewhere
    step: Rule = elsewhere
    observe: Rule = elsewhere

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.replaced or {*self._entries().values()} != {elsewhere}:
            raise GameError("An outside game takes no rules, terms or bots. Change its own code.")

    def close(self) -> None:
        self.copies.close()


class OutsideBatch(Batch):
    """Copies play in turn. Each episode gets a seed, which some games have no use for."""

    game: OutsideGame

    def _connect(self) -> None:
        self._lent: dict[int, Copy] = {}
        self._start, self._weights = starting_world(self.game), payoff_weights(self.spec)
        weakref.finalize(self, _give_back, self._lent, self.game.copies.idle)

    def load_state_dict(self, state: dict[str, np.ndarray]) -> None:
        """No copy is where the stored worlds were, so the next step truncates their episodes."""
        super().load_state_dict(state)
        _give_back(self._lent, self.game.copies.idle)

    def _advance_all(self, restart: bool) -> None:
        for row in np.flatnonzero(self.over == restart).tolist():
            with own_code(f"in {self.game.name}"):
                self._advance_one(row, restart)
            made = self.observations[row], self.terms[row], self.own_states[row]
            if not all(np.isfinite(array).all() for array in made):
                raise not_finite_error(self.spec, *made, int(self.steps[row]))

    def _advance_one(self, row: int, restart: bool) -> None:
        world, copy = self.worlds[row], self._lent.get(row)
        self.terms[row] = 0
        if restart:
            self._ints[row] = self._start
            copy = self._lent[row] = copy or self.game.copies.borrow()
            key = (int(self._seeds[row]), int(self._episodes[row]))
            self._episodes[row] += 1
            copy.reset(world, int(np.random.SeedSequence(key).generate_state(1)[0] >> 1))
        elif copy is None:
            self.over[row] = world.truncated = True
            return
        else:
            world.steps += 1
            world.clock += 1
            copy.step(world, self.actions[row], self.terms[row])
            world.truncated |= world.steps >= self.spec.max_steps and not world.finished
            np.add.at(world.payoff, [*self.spec.side_of], (self.terms[row] * self._weights).sum(1))
        copy.show(self.observations[row], self.masks[row], self.own_states[row])
        self.over[row] = world.finished or world.truncated
        if self.over[row]:
            self.game.copies.idle.append(self._lent.pop(row))


def _give_back(lent: dict[int, Copy], idle: list[Copy]) -> None:
    idle.extend(lent.values())
    lent.clear()


def open_batch(game: Game, seeds: np.ndarray, *, interpreted: bool = False) -> Batch:
    """The worlds of any game."""
    kind = OutsideBatch if isinstance(game, OutsideGame) else Batch
    return kind(game, seeds, interpreted=interpreted)
