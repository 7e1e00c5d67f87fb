"""Plays many lineups side by side, one in each world, and keeps a recording of each."""

import logging
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from sparring.engine.batch import Batch
from sparring.engine.contract import Game
from sparring.players.base import Player, blank_memory
from sparring.spec.errors import GameError
from sparring.viewer.frames import Frame, rendered
from sparring.viewer.probes import Probed, with_probes
from sparring.viewer.recording import MAX_VIEW, KeptStep, Recording

RENDER_ADVICE = "If it must be made for rendering, give its function the parameter render_mode."

_log = logging.getLogger("sparring")


def record(
    game: Game,
    lineups: Sequence[Sequence[Player]],
    seeds: np.ndarray,
    recordings: Sequence[Recording],
    rng: np.random.Generator,
) -> None:
    """One episode of each lineup, from its seed and onto its recording."""
    camera = _Camera()
    try:
        game = game.for_replay()
    except GameError as error:
        _log.warning("%s", error)
    at_once = game.worlds_at_once if game.cost.in_bulk else 1
    for first in range(0, len(recordings), at_once):
        part = slice(first, first + at_once)
        _Recorder(game.batch(seeds[part]), lineups[part], recordings[part], camera).play(rng)


class _Camera:
    """Asks an outside game for its own pictures, until it fails to give one."""

    def __init__(self) -> None:
        self._works = True

    def aimed_at(self, batch: Batch) -> Callable[[], Frame]:
        render = batch.renderer(0)

        def take() -> Frame:
            try:
                pixels = render() if render and self._works else None
            except GameError as error:
                _log.warning("The replay has no pictures. %s\n%s", error, RENDER_ADVICE)
                pixels, self._works = None, False
            return [] if pixels is None else rendered(pixels)

        return take


class _Recorder:
    def __init__(
        self,
        batch: Batch,
        lineups: Sequence[Sequence[Player]],
        recordings: Sequence[Recording],
        camera: _Camera,
    ) -> None:
        self._batch, self._recordings, self._picture = batch, recordings, camera.aimed_at(batch)
        self._earned = np.zeros(batch.terms.shape)
        self._decisions: list[Probed] = []
        self._seats = []
        """Each player with its side, the worlds in which it plays, and its memory."""
        for side, players in enumerate(zip(*lineups, strict=True)):
            for player in {id(one): one for one in players}.values():
                is_seated = np.array([one is player for one in players])
                memory = blank_memory(batch.spec, side, batch.size, player.memory_size)
                self._seats.append((with_probes(player, self._decisions), side, is_seated, memory))

    def play(self, rng: np.random.Generator) -> None:
        batch, running = self._batch, np.ones(self._batch.size, bool)
        while running.any():
            strides = np.array([recording.stride for recording in self._recordings])
            ended = batch.over | (
                batch.steps >= [recording.horizon for recording in self._recordings]
            )
            due = np.flatnonzero(running & (ended | (batch.steps % strides == 0)))
            moments = {int(row): self._moment(row) for row in due}
            running &= ~ended
            for player, side, is_seated, memory in self._seats:
                acts = batch.acts[:, batch.spec.members(side)].any(1)
                if len(rows := np.flatnonzero(is_seated & running & acts)):
                    player.act(batch, side, rows, memory, rng)
            self._note_choices({row: moment for row, moment in moments.items() if running[row]})
            for row, moment in moments.items():
                self._recordings[row].add(moment)
            batch.step()
            self._earned[running] += batch.terms[running]

    def _moment(self, row: Any) -> KeptStep:
        batch = self._batch
        world, views = batch.worlds[row : row + 1].copy(), batch.observations[row, :, :MAX_VIEW]
        step, earned = int(batch.steps[row]), self._earned[row].copy()
        return KeptStep(step, world, self._picture(), views.copy(), earned)

    def _note_choices(self, moments: dict[int, KeptStep]) -> None:
        batch = self._batch
        for row, moment in moments.items():
            for agent in np.flatnonzero(batch.acts[row]).tolist():
                moment.choices[agent] = {"action": batch.actions[row, agent].copy()}
        for probe, side, rows, decision in self._decisions:
            wanted = [(i, moments[row]) for i, row in enumerate(rows.tolist()) if row in moments]
            if not (wanted or probe.needs_every_step):
                continue
            kind, ratings, values = probe.read(batch, side, rows, decision)
            first = batch.spec.members(side).start
            for i, moment in wanted:
                for place, (rated, value) in enumerate(zip(ratings[i], values[i], strict=True)):
                    if choice := moment.choices.get(first + place):
                        choice.update(kind=kind, ratings=rated.copy(), value=value)
        self._decisions.clear()
