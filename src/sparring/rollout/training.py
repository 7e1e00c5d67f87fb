"""Plays a batch of worlds, with learners in some seats and frozen players in the rest."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from sparring.core.errors import DivergedError
from sparring.core.schedule import Moment
from sparring.games.batch import Batch
from sparring.players.base import Player
from sparring.rollout.experience import Experience, Frame, durations
from sparring.rollout.guidance import Chances, Guidance
from sparring.rollout.seating import TABLES, Lineup, Seating


class Actor(Protocol):
    """A learner, as the rollout sees it. One whose `reads_states` is false is spared the states."""

    @property
    def seats(self) -> slice:
        """The agents that it plays."""

    @property
    def version(self) -> int: ...

    def act(self, frame: Frame, now: Moment) -> np.ndarray:
        """[world, agent, column] for its own agents, with exploration."""


class Episodes(NamedTuple):
    """The episodes of one lineup that ended at a step."""

    lineup: Lineup
    rows: np.ndarray
    winner: np.ndarray
    payoffs: np.ndarray
    steps: np.ndarray


class Rollout:
    def __init__(
        self,
        batch: Batch,
        draw: Callable[[], Lineup],
        find: Callable[[str, int], Player],
        rng: np.random.Generator,
        mask_rules: Sequence[Chances] = (),
        tables: int = TABLES,
    ) -> None:
        """`mask_rules` has each side's chances."""
        self.batch = batch
        self.guidance = Guidance(batch, mask_rules or [{} for _ in batch.spec.sides], rng)
        self._seating = Seating(batch, draw, find, rng, tables)
        self._seated = False

    def step(self, actors: Sequence[Actor], now: Moment) -> tuple[Experience, list[Episodes]]:
        batch, seating = self.batch, self._seating
        if not self._seated:
            self._start(np.ones(batch.size, bool), now)

        # Frozen players chose at the end of the last step. Learners choose now, after any update.
        with_states = any(getattr(actor, "reads_states", True) for actor in actors)
        before, live = Frame.of(batch, with_states, self.guidance.free_masks), seating.live
        version = np.zeros(live.shape, np.int64)
        for actor in actors:
            own = actor.seats
            chosen = actor.act(before, now)
            if not np.isfinite(chosen).all():
                agent = batch.spec.agents[own][np.argwhere(~np.isfinite(chosen))[0, 1]]
                raise DivergedError(f"the action of {agent.name} is not finite")
            np.copyto(batch.actions[:, own], chosen, where=live[:, own, None])
            version[:, own] = actor.version
        actions = batch.actions.copy()

        batch.step()
        self.guidance.narrow(~batch.terminated, live)
        seating.plan(~batch.terminated)
        after = Frame.of(batch, with_states)
        terminated = batch.terminated[:, None].repeat(live.shape[1], 1)
        out_of_time = batch.timed_out | batch.truncated[:, None]
        experience = Experience(
            before=before,
            after=after,
            actions=actions,
            live=live,
            next_actions=batch.actions.copy(),
            terms=batch.terms.copy(),
            terminated=terminated,
            truncated=out_of_time & ~terminated & ~before.timed_out,
            duration=durations(batch.spec, before, after),
            over=batch.over.copy(),
            steps=batch.steps.copy(),
            clock=batch.clock.copy(),
            version=version,
        )

        episodes = []
        if experience.over.any():
            for key, lineup in seating.lineups.items():
                if len(rows := np.flatnonzero(batch.over & (seating.lineup_of == key))):
                    ended = (batch.winner[rows], batch.payoffs[rows], batch.steps[rows])
                    episodes.append(Episodes(lineup, rows, *ended))
            batch.restart()
            self._start(experience.over, now)
        return experience, episodes

    def report(self, sides: list[int]) -> dict[str, Any]:
        """Its figures for a line of metrics."""
        return self.guidance.firings.figures(sides)

    def _start(self, worlds: np.ndarray, now: Moment) -> None:
        self._seating.seat(worlds)
        self.guidance.draw(worlds, now)
        self.guidance.narrow(worlds, self._seating.live)
        self._seating.plan(worlds)
        self._seated = True

    def state_dict(self) -> dict[str, Any]:
        seating = self._seating.state_dict() if self._seated else None
        return {
            "batch": self.batch.state_dict(),
            "seating": seating,
            "guidance": self.guidance.state_dict(),
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.batch.load_state_dict(state["batch"])
        self.guidance.load_state_dict(state.get("guidance", self.guidance.state_dict()))
        self._seated = state["seating"] is not None
        if self._seated:
            self._seating.load_state_dict(state["seating"])
