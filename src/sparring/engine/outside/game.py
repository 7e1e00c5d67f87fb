"""Games whose rules run outside Sparring, one copy for each episode in progress."""

import time
import weakref
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from typing import Any, ClassVar

import numpy as np

from sparring.engine.batch import Batch, Shown, world_seeds
from sparring.engine.contract import Cost, Game
from sparring.engine.faults import not_finite_error, own_code
from sparring.engine.linker import Rule
from sparring.engine.outside.copies import Copies, Question, Work
from sparring.engine.outside.workers import Worker
from sparring.engine.tables import payoff_weights, starting_world
from sparring.engine.threads import allowed
from sparring.spec.errors import GameError
from sparring.store.objects import object_label

SLOW_STEP, PATIENCE = 3e-3, 1.0
"""Workers start once steps that took longer than the first have taken the second, in seconds."""

_batches = count()


def elsewhere(*_: Any) -> None:
    """Stands for a rule that the outside game has."""


@dataclass(frozen=True, eq=False, kw_only=True)
class OutsideGame(Game):
    worlds_at_once: ClassVar[int] = 4
    is_quick = False
    spreads: ClassVar[bool] = False
    """Other processes can make copies of it from its name and options."""

    copies: Copies
    world: dict[str, Any] = field(default_factory=dict)
    reset: Rule = elsewhere
    step: Rule = elsewhere
    observe: Rule = elsewhere

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.replaced or {*self._entries().values()} != {elsewhere}:
            raise GameError("An outside game takes no rules, terms or bots. Change its own code.")

    @cached_property
    def crew(self) -> "Crew":
        return Crew(self.copies)

    @property
    def cost(self) -> Cost:
        """A step that shows large images is slow, whatever its rules."""
        numbers = len(self.spec.agents) * self.spec.observation_width
        return Cost(1, round(15_000 / max(numbers / 10_000, 1)), in_bulk=False)

    @property
    def may_have_winners(self) -> bool:
        return super().may_have_winners and self.best_by != "payoff"

    @property
    def obstacle(self) -> str:
        return "an outside game"

    def batch(self, seeds: np.ndarray, *, interpreted: bool = False) -> Batch:
        return OutsideBatch(self, seeds, interpreted=interpreted)

    def check(self) -> None:
        """Only that it starts. The rest is checked as it plays."""
        self.batch(world_seeds(1, 0))

    def play_here(self, work: Work) -> None:
        with own_code(f"in {self.name}"):
            self.copies.play(work, self.max_steps)

    def shown_here(self, question: Question) -> list[Shown | None]:
        with own_code(f"in {self.name}"):
            return self.copies.shown(question)

    def close(self) -> None:
        self.crew.dismiss()
        self.copies.close()


class UnseededGame(OutsideGame):
    """Its copies take no seed and may all have the same luck, so one plays every judged game."""

    worlds_at_once = 1


class Crew:
    """The processes that play a game: this one, which is number 0, and any workers."""

    def __init__(self, copies: Copies) -> None:
        self.workers: list[Worker] = []
        self.starting: list[Worker] = []
        """They take seconds to make the game, and this process plays on meanwhile."""
        self._copies, self._slow_seconds = copies, 0.0
        self._dropped: list[list[tuple[int, list[int] | None]]] = []

    def play(self, game: OutsideGame, shares: dict[int, Work]) -> None:
        """Each share on the process of that number."""
        started, away = time.perf_counter(), [n for n in shares if 0 < n <= len(self.workers)]
        try:
            for number in away:
                dropped, self._dropped[number - 1] = self._dropped[number - 1], []
                self.workers[number - 1].send((shares[number].blank(0), dropped))
            for number in shares.keys() - away:
                game.play_here(shares[number])
            for number in away:
                results = self.workers[number - 1].receive()
                for array, result in zip(shares[number].results, results, strict=True):
                    array[...] = result
        except BaseException:
            self.dismiss()  # Their replies would be taken for those to the next request.
            raise
        seconds, is_shared = (
            time.perf_counter() - started,
            sum(len(s.rows) for s in shares.values()) > 1,
        )
        self._slow_seconds += seconds if seconds > SLOW_STEP and is_shared else 0
        is_only_here = game.name.startswith("__main__:") or object_label(game.name)
        can_spread = game.spreads and ":" in game.name and not is_only_here
        if can_spread and not (self.workers or self.starting) and self._slow_seconds > PATIENCE:
            self.starting = [Worker(game.name, game.options) for _ in range(allowed() - 1)]
        elif self.starting and not any(worker.starting.is_alive() for worker in self.starting):
            self.workers, self.starting = self.starting, []
            self._dropped = [[] for _ in self.workers]

    def ask(self, game: OutsideGame, number: int, question: Question) -> list[Shown | None]:
        """The process of that number. One that was dismissed has taken its copies with it."""
        if not 0 < number <= len(self.workers):
            return game.shown_here(question)
        self.workers[number - 1].send((question, []))
        return self.workers[number - 1].receive()

    def drop(self, batch: int, rows: list[int] | None = None) -> None:
        """Frees the copies of episodes that will not go on."""
        self._copies.take_back(batch, rows)
        for dropped in self._dropped:
            dropped.append((batch, rows))

    def dismiss(self) -> None:
        for worker in self.starting:
            worker.process.kill()
        for worker in self.workers + self.starting:
            worker.stop()
        self.workers, self.starting, self._dropped, self._slow_seconds = [], [], [], 0.0


class OutsideBatch(Batch):
    """Each episode has its own seed, so it does not matter which process plays it."""

    game: OutsideGame

    def _connect(self) -> None:
        self._number, self._homes = next(_batches), np.zeros(self.size, int)
        self._start, self._weights = starting_world(self.game), payoff_weights(self.spec)
        weakref.finalize(self, self.game.crew.drop, self._number)

    def load_state_dict(self, state: dict[str, np.ndarray]) -> None:
        """No copy is where the stored worlds were, so the next step truncates their episodes."""
        super().load_state_dict(state)
        self.game.crew.drop(self._number)
        self._homes[:] = 0

    def renderer(self, row: int) -> Callable[[], np.ndarray | None] | None:
        """What renders the episode of a world in this process, also once it is over."""
        render = getattr(self.game.copies.lent.get((self._number, row)), "render", None)
        return render and own_code(f"while rendering {self.game.name}")(render)

    def shown(self, rows: np.ndarray) -> list[Shown | None] | None:
        if not self.spec.agents[0].spaces:
            return None
        answers, homes = dict[int, Shown | None](), self._homes[rows]
        for home in np.unique(homes).tolist():
            question = Question(self._number, rows[homes == home].tolist())
            answers.update(
                zip(question.rows, self.game.crew.ask(self.game, home, question), strict=True)
            )
        return [answers[row] for row in rows.tolist()]

    def _advance_all(self, restart: bool) -> None:
        rows, crew = np.flatnonzero(self.over == restart), self.game.crew
        self.terms[rows] = 0
        if restart:
            self.words[rows], homes = self._start, rows % (len(crew.workers) + 1)
            if len(moving := rows[homes != self._homes[rows]]):
                crew.drop(self._number, moving.tolist())
            self._homes[rows] = homes
        homes = self._homes[rows]
        shares = {int(home): self._work(rows[homes == home], restart) for home in np.unique(homes)}
        crew.play(self.game, shares)
        for work in shares.values():
            for array, result in zip(self._results, work.results, strict=True):
                array[work.rows] = result

        self.episodes[rows] += restart
        self.over[rows] = (self.terminated | self.truncated)[rows]
        made = self.observations, self.terms, self.own_states
        for row in rows[~np.all([np.isfinite(x[rows]).all((1, 2)) for x in made], axis=0)]:
            seen, terms, states = (x[row] for x in made)
            raise not_finite_error(self.spec, seen, terms, states, int(self.steps[row]))
        earned = (self.terms[rows] * self._weights).sum(2)
        for side in range(len(self.spec.sides)):
            self.payoffs[rows, side] += earned[:, self.spec.members(side)].sum(1)

    @property
    def _results(self) -> tuple[np.ndarray, ...]:
        states = self.own_states[:, : None if self.shows_states else 0]
        return self.worlds, self.terms, self.observations, self.masks, states

    def _work(self, rows: np.ndarray, restart: bool) -> Work:
        keys = zip(self.seeds[rows].tolist(), self.episodes[rows].tolist(), strict=True)
        seeds = np.array([_seed(key) for key in keys]) if restart else None
        arrays = (array[rows] for array in (self.actions, *self._results))
        return Work(self._number, rows, seeds, not self.episodes[rows].any(), *arrays)


def _seed(key: tuple[int, int]) -> int:
    """It fits a signed 32-bit integer, which every library takes."""
    return int(np.random.SeedSequence(key).generate_state(1)[0] >> 1)
