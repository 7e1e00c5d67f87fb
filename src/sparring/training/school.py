"""The games that a clone learns from.

More and more of them are played by the clone, while the teacher says what it would have done. So
the clone also learns to recover from its own mistakes. A Python player may keep track of its own
moves, so it is asked only in the games that it plays.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from sparring.engine.contract import Game
from sparring.players.base import Player, RandomPlayer, blank_memory, runs_python
from sparring.players.policy import NetworkPlayer, Policy
from sparring.rollout.seats import seat_for

STAGGERED = 0.25
"""Each world starts anew once in this first share of the steps. Otherwise all would be at the same
stage of a long game."""
DICE_TESTS = 64
"""How often the teacher is asked twice."""

Lesson = dict[str, np.ndarray]
"""Arrays of [step, row, agent, number]."""


class School:
    """Worlds where the teacher, or else the clone or `random`, plays a side for an episode."""

    def __init__(
        self,
        game: Game,
        teachers: Mapping[int, Player],
        student: Policy,
        taught: Sequence[int],
        seeds: np.ndarray,
        rng: np.random.Generator,
    ) -> None:
        self._batch = batch = game.batch(seeds)
        self._student, self._taught, self._rng = student, taught, rng
        self._advises = not any(map(runs_python, teachers.values()))
        sides = range(len(game.spec.sides))
        others = {
            side: NetworkPlayer(student) if side in taught else RandomPlayer() for side in sides
        }
        self._memories, self._seats = {}, {}
        for role, players in (("teacher", teachers), ("other", others)):
            for side, player in players.items():
                memory = blank_memory(game.spec, side, batch.size, player.memory_size)
                self._memories[role, side] = memory
                self._seats[role, side] = seat_for(player, batch, side, memory, rng, 0)
        self._teachers, self.teacher_varies = teachers, not self._advises
        """It has been seen to choose otherwise with other dice, or it cannot be asked twice."""
        self._can_teach = np.isin(sides, list(teachers))
        self._teacher_plays = np.tile(self._can_teach, (batch.size, 1))
        self._starts, self._tests = np.ones(batch.size, bool), 0
        self._cut_at = rng.uniform(0, STAGGERED, batch.size)

    def lesson(self, length: int, progress: float) -> tuple[Lesson, np.ndarray]:
        """So many steps of all worlds, and the rows in which the clone chose as the teacher did."""
        if not self.teacher_varies and progress * DICE_TESTS >= self._tests:
            self.teacher_varies = not np.array_equal(self._advice(1), self._advice(2))
            self._tests += 1
        recurrent = self._rows_of_memory()[:, :, self._student.last_action.stop :]
        steps = [self._step(progress) for _ in range(length)]
        lesson = {name: np.stack([step[name] for step in steps]) for name in steps[0]}
        own, advice = lesson.pop("own"), lesson["actions"]
        differs = own != advice
        for slot in self._batch.layout.slots:
            if slot.counts_for is not None:
                differs[..., slot.action] &= np.isin(advice[..., :1], slot.counts_for)
        return lesson | {"memory": recurrent[None]}, ~(differs & lesson["asked"]).any((0, 2, 3))

    def _step(self, progress: float) -> dict[str, np.ndarray]:
        batch, side_of = self._batch, list(self._batch.spec.side_of)
        asked, last = self._teacher_plays | self._advises, self._student.last_action
        made = {"last_actions": self._rows_of_memory()[:, :, last]}
        for (role, side), seat in self._seats.items():
            if role == "teacher":
                seat.act(np.flatnonzero(asked[:, side]))
        advice, acts = batch.actions.copy(), batch.acts[:, :, None]
        for (role, _), seat in self._seats.items():
            if role == "other":
                seat.act(np.arange(batch.size))
        own = batch.actions.copy()
        np.copyto(batch.actions, advice, where=self._teacher_plays[:, side_of, None])
        arrays = {
            "observations": batch.observations,
            "masks": batch.masks,
            "actions": advice,
            "acts": acts,
        }
        arrays["own"], arrays["asked"] = own, acts & asked[:, side_of, None]
        arrays["starts"] = np.broadcast_to(self._starts[:, None, None], acts.shape)
        for name, array in arrays.items():
            made[name] = np.concatenate(
                [array[:, batch.spec.members(side)] for side in self._taught]
            )

        batch.step()
        batch.over |= (is_cut := self._cut_at < progress)
        self._cut_at[is_cut] = np.inf
        self._starts = over = batch.over.copy()
        batch.restart()
        for memory in self._memories.values():
            memory[over] = 0
        share = max(1 - 2 * progress, 0.25) if self._advises else 0.75 if len(asked.T) > 1 else 1.0
        self._teacher_plays[over] = (self._rng.random(asked[over].shape) < share) & self._can_teach
        return made

    def _advice(self, dice: int) -> np.ndarray:
        """What the teacher would do now. That leaves the worlds and its memory as they are."""
        batch, rng = self._batch, np.random.default_rng(dice)
        kept, batch.actions[:] = batch.words.copy(), 0
        batch.worlds["rng"][:] ^= dice * 0x3779B97F
        for side, player in self._teachers.items():
            memory = self._memories["teacher", side].copy()
            seat_for(player, batch, side, memory, rng, dice).act(np.arange(batch.size))
        batch.words[:] = kept
        return batch.actions * batch.acts[:, :, None]

    def _rows_of_memory(self) -> np.ndarray:
        return np.concatenate([self._memories["other", side] for side in self._taught])
