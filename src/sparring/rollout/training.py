"""Plays a batch of worlds, with learners in some seats and frozen players in the rest."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from sparring.engine.batch import Batch
from sparring.players.base import Player
from sparring.rollout.experience import Experience, Frame
from sparring.rollout.mask_rules import Chances, MaskRuleSchedule
from sparring.rollout.seating import TABLES, Lineup, Seating
from sparring.spec.discounting import durations
from sparring.spec.errors import DivergedError
from sparring.spec.schedule import Progress


class Actor(Protocol):
    """A learner, as the rollout sees it."""

    reads_states: bool
    """If no actor does, frames carry no global state."""

    @property
    def seats(self) -> slice:
        """The agents that it plays."""

    @property
    def version(self) -> int: ...

    def act(self, frame: Frame, now: Progress) -> np.ndarray:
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
        self.mask_schedule = MaskRuleSchedule(
            batch, mask_rules or [{} for _ in batch.spec.sides], rng
        )
        self._seating = Seating(batch, draw, find, rng, tables)
        self._seated = False

    def step(self, actors: Sequence[Actor], now: Progress) -> tuple[Experience, list[Episodes]]:
        batch, seating = self.batch, self._seating
        if not self._seated:
            self._start(np.ones(batch.size, bool), now)

        # Frozen players chose at the end of the last step. Learners choose now, after any update.
        with_states = any(actor.reads_states for actor in actors)
        before, live = Frame.of(batch, with_states, self.mask_schedule.free_masks), seating.live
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
        self.mask_schedule.narrow(~batch.terminated, live)
        seating.plan(~batch.terminated)
        after = Frame.of(batch, with_states)
        terminated = batch.terminated[:, None].repeat(live.shape[1], 1)
        out_of_time = batch.timed_out | batch.truncated[:, None]
        present, due = after.alive & ~before.timed_out, after.acts | after.timed_out
        experience = Experience(
            before=before,
            after=after,
            actions=actions,
            live=live,
            next_actions=batch.actions.copy(),
            terms=batch.terms.copy(),
            terminated=terminated,
            truncated=out_of_time & ~terminated & ~before.timed_out,
            duration=durations(batch.spec, present, due),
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
        return self.mask_schedule.counts.figures(sides)

    def _start(self, worlds: np.ndarray, now: Progress) -> None:
        self._seating.seat(worlds)
        self.mask_schedule.draw(worlds, now)
        self.mask_schedule.narrow(worlds, self._seating.live)
        self._seating.plan(worlds)
        self._seated = True

    def state_dict(self) -> dict[str, Any]:
        seating = self._seating.state_dict() if self._seated else None
        return {
            "batch": self.batch.state_dict(),
            "seating": seating,
            "guidance": self.mask_schedule.state_dict(),
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.batch.load_state_dict(state["batch"])
        self.mask_schedule.load_state_dict(state["guidance"])
        self._seated = state["seating"] is not None
        if self._seated:
            self._seating.load_state_dict(state["seating"])
