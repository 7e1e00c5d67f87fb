"""Plays a batch of worlds, with learners' actors in some seats and frozen players in the rest."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from sparring.engine.batch import Batch
from sparring.engine.places import places_of
from sparring.players.base import Player
from sparring.rollout.actor import Actor
from sparring.rollout.kernels import ACTS, CHOSEN, NARROWS, PLANNED, PLANS, RESTARTED, STEPPED
from sparring.rollout.mask_rules import Chances, MaskRuleSchedule
from sparring.rollout.runner import Callee, Runner, copying, require_finite_actions
from sparring.rollout.seating import TABLES, Lineup, Seating, zeros_of
from sparring.rollout.seats import CompiledSeat, Seat
from sparring.rollout.trajectory import Frame, Notes, Trajectory
from sparring.spec.schedule import Progress

LONGEST_SEGMENT = 32
"""Steps. The league hears of results, and draws again, only between segments."""

Arrays = dict[Any, np.ndarray]


class Episodes(NamedTuple):
    """The episodes of one lineup that ended in a segment."""

    lineup: Lineup
    rows: np.ndarray
    """Where each ended: the step times the number of worlds, plus the world."""
    places: np.ndarray
    payoffs: np.ndarray
    """Both are [episode, side]."""
    steps: np.ndarray


class Segment(NamedTuple):
    trajectory: Trajectory
    notes: list[Notes]
    """Each actor's."""
    episodes: list[Episodes]


class LocalCollector:
    """It plays whole segments in compiled code if it can, and otherwise a step at a time.

    Frozen players choose at the end of a step. Actors choose at the start of the next, after any
    update. With the same players, both ways give the same bits.
    """

    def __init__(
        self,
        batch: Batch,
        draw: Callable[[], Lineup],
        find: Callable[[str, int], Player],
        rng: np.random.Generator,
        mask_rules: Sequence[Chances] = (),
        tables: int = TABLES,
    ) -> None:
        """`mask_rules` has each side's probabilities."""
        self.batch = batch
        chances = mask_rules or [{} for _ in batch.spec.sides]
        self._seating = Seating(batch, draw, find, rng, tables)
        self.mask_schedule = MaskRuleSchedule(batch, chances, self._seating.live)
        self._seated = False
        self._hosts: list[_Host] = []

    def collect(self, actors: Sequence[Actor], steps: int, now: Progress) -> Segment:
        """Plays at least one step of every world, and at most `steps`."""
        batch, seating = self.batch, self._seating
        if [host.actor for host in self._hosts] != list(actors):
            self._hosts = [_Host(batch, actor) for actor in actors]
            batch.shows_states = any(actor.reads_states for actor in actors)
        self.mask_schedule.follow(now)
        if not self._seated:
            seating.offer()
            self._start(np.ones(batch.size, bool))
        seating.offer()
        for host in self._hosts:
            host.explore(now)
        seats, memories = self._compiled_seats(), [actor.memory.copy() for actor in actors]
        steps = min(steps, LONGEST_SEGMENT)
        kept, notes = self._play(seats, steps) if seats else self._play_stepwise(steps, now)
        self.mask_schedule.count()

        trajectory = Trajectory.of(batch.spec, _frame(kept, CHOSEN), _frame(kept, STEPPED), kept)
        for index, host in enumerate(self._hosts):
            if host.seats:
                own = (kept[host, name] for name in host.arrays)
                notes[index] = host.actor.annotate(trajectory, memories[index], *own)
        return Segment(trajectory, notes, self._episodes(kept))

    def _compiled_seats(self) -> list[tuple[Callee, int]]:
        """In the order of `Seating.playing`, or none if anything needs Python at each step."""
        own, guests = (
            [seat for seat in seats if isinstance(seat, CompiledSeat)]
            for seats in ((s for host in self._hosts for s in host.seats), self._seating.guests)
        )
        seats = len(self._seating.guests) + sum(max(len(host.seats), 1) for host in self._hosts)
        is_possible = len(own) + len(guests) == seats and not self.mask_schedule.needs_python
        if not (is_possible and self.batch.is_compiled):
            return []
        by_side = {seat.side: seat for seat in own}
        spare = own[0]  # No world names the seat of a side that does not learn.
        hosts = [(by_side.get(side, spare), ACTS) for side in range(len(self.batch.spec.sides))]
        rules = [(self.mask_schedule, NARROWS)] if self.mask_schedule.rules else []
        return [*hosts, *((seat, PLANS) for seat in guests), *rules]

    def _watched(self, moment: int) -> Arrays:
        """The arrays that a segment keeps of that moment of each step."""
        batch, seating = self.batch, self._seating
        with_states = any(host.actor.reads_states for host in self._hosts)
        free = self.mask_schedule.free_masks if moment == CHOSEN else None
        frame = {(moment, k): x for k, x in Frame.of(batch, with_states, free)._asdict().items()}
        if moment == CHOSEN:
            return {**frame, "actions": batch.actions, "live": seating.live, "key": seating.key_of}
        names = ("terms", "over", "steps", "clock", "winner", "standings", "payoffs")
        plain = {name: getattr(batch, name) for name in names}
        return {**frame, **plain, "finished": batch.terminated, "next_actions": batch.actions}

    def _play(self, seats: list[tuple[Callee, int]], steps: int) -> tuple[Arrays, list[Notes]]:
        kept: Arrays = {}
        copies = [copying(RESTARTED, *pair) for pair in self._seating.at_restart]
        for moment in (CHOSEN, STEPPED):
            for name, source in self._watched(moment).items():
                kept[name] = np.empty((steps, *source.shape), source.dtype)
                copies += [copying(moment, source, kept[name])] if source.size else []
        if self._seating.guests:
            copies.append(copying(PLANNED, self.batch.actions, kept["next_actions"]))
        for host in self._hosts:
            for name, source in host.arrays.items():
                kept[host, name] = target = np.empty((steps, *source.shape), source.dtype)
                for rows in host.views if source.size else ():
                    own = source[rows]
                    copies.append(copying(CHOSEN, own, target[:, rows]))
                    copies.append(copying(RESTARTED, zeros_of(own.shape), own))
        self._runner.play(steps, seats, self._seating.playing, np.array(copies))
        return kept, [{} for _ in self._hosts]

    @cached_property
    def _runner(self) -> Runner:
        return Runner(self.batch)

    def _play_stepwise(self, steps: int, now: Progress) -> tuple[Arrays, list[Notes]]:
        """Several steps need actors with seats, which can make their notes later."""
        batch, seating, hosts = self.batch, self._seating, self._hosts
        can_wait = all(host.seats and host.actor.is_on_policy for host in hosts)
        steps = min(steps, batch.game.steps_at_once) if can_wait else 1
        before, after = self._watched(CHOSEN), self._watched(STEPPED)
        made: Arrays = {(h, name): x for h in hosts if h.seats for name, x in h.arrays.items()}
        made["actions"] = before.pop("actions")
        kept = {k: np.empty((steps, *x.shape), x.dtype) for k, x in (before | made | after).items()}

        def keep(arrays: Arrays, step: int) -> None:
            for name, array in arrays.items():
                kept[name][step] = array

        for step in range(steps):
            keep(before, step)
            notes = [host.act(_frame(kept, CHOSEN), seating.live, now) for host in hosts]
            require_finite_actions(batch)
            keep(made, step)
            batch.step()
            self.mask_schedule.narrow(~batch.terminated)
            seating.plan(~batch.terminated)
            keep(after, step)
            if (over := kept["over"][step]).any():
                batch.restart()
                self._start(over)
                for host in hosts:
                    host.restart(over)
        return kept, notes

    def _start(self, worlds: np.ndarray) -> None:
        self._seating.seat(worlds)
        self.mask_schedule.narrow(worlds)
        self._seating.plan(worlds)
        self._seated = True

    def _episodes(self, kept: Arrays) -> list[Episodes]:
        if not len(rows := np.flatnonzero(kept["over"])):
            return []
        keys, winner, standings, payoffs, steps = (
            kept[name].reshape(-1, *kept[name].shape[2:]).take(rows, axis=0)
            for name in ("key", "winner", "standings", "payoffs", "steps")
        )
        results, episodes = (rows, places_of(winner, standings), payoffs, steps), []
        for key, lineup in self._seating.lineups.items():
            if len(own := np.flatnonzero(keys == key)):
                episodes.append(Episodes(lineup, *(x.take(own, axis=0) for x in results)))
        return episodes

    def report(self, sides: list[int]) -> dict[str, Any]:
        """Its part of a line of metrics."""
        return self.mask_schedule.counts.figures(sides)

    def state_dict(self) -> dict[str, Any]:
        return {
            "batch": self.batch.state_dict(),
            "seating": self._seating.state_dict() if self._seated else None,
            "guidance": self.mask_schedule.state_dict(),
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.batch.load_state_dict(state["batch"])
        self.mask_schedule.load_state_dict(state["guidance"])
        self._seated = state["seating"] is not None
        if self._seated:
            self._seating.load_state_dict(state["seating"])


def _frame(kept: Arrays, moment: int) -> Frame:
    return Frame(*(kept[moment, name] for name in Frame._fields))


class _Host:
    """An actor in a batch. If the kernel can decide for it, it has a seat on each of its sides."""

    def __init__(self, batch: Batch, actor: Actor) -> None:
        spec, (agents, views) = batch.spec, actor.viewpoint
        self.actor, self._batch = actor, batch
        self.views = [slice(view * batch.size, (view + 1) * batch.size) for view in range(views)]
        """The actor's rows for each of its views."""
        noted = np.zeros((*actor.memory.shape[:2], actor.noted_width), np.float32)
        self.arrays = {"noted": noted, "memory": actor.memory}
        self.seats: list[Seat] = []
        sides = range(views) if views > 1 else dict.fromkeys(spec.side_of[agents])
        for side in sides if actor.uses_kernel and not actor.obstacle else ():
            rows = self.views[side if views > 1 else 0]
            self.seats.append(actor.seat(batch, side, actor.memory[rows], noted[rows]))

    def explore(self, now: Progress) -> None:
        for seat in self.seats:
            seat.explore(self.actor.exploration(now))

    def act(self, frame: Frame, live: np.ndarray, now: Progress) -> Notes:
        """One step. If it has seats, the notes come later."""
        batch = self._batch
        for seat in self.seats:
            seat.act(np.flatnonzero(live[:, batch.spec.members(seat.side).start]))
        if self.seats:
            return {}
        chosen, notes = self.actor.act(frame, now)
        own = self.actor.viewpoint.agents
        chosen = np.concatenate([chosen[rows] for rows in self.views], axis=1)
        np.copyto(batch.actions[:, own], chosen, where=live[:, own, None])
        return {name: x[None] for name, x in notes.items()}

    def restart(self, worlds: np.ndarray) -> None:
        rows = np.tile(worlds, len(self.views))
        self.arrays["noted"][rows] = 0
        self.actor.restart(rows)
