"""Behaviour cloning: fits a policy to the choices of any player, as in DAgger (Ross et al., 2011).

More and more of the games are played by the clone, while the teacher says what it would have done.
So the clone also learns to recover from its own mistakes. A Python player may keep track of its own
moves, so it is asked only in the games that it plays.
"""

from collections import deque
from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor

from sparring.engine.batch import world_seeds
from sparring.engine.contract import Game
from sparring.learners.base import Learner, masked_mean
from sparring.learners.optimiser import Optimiser
from sparring.learners.ppo.actor import as_sample
from sparring.players.base import Player, RandomPlayer, blank_memory
from sparring.players.policy import NetworkPlayer, Policy
from sparring.players.python import runs_python
from sparring.rollout.seats import seat_for

CLONE_KEY = 9
SEGMENT, MINIBATCH = 16, 1024
"""Steps that a gradient flows through, and the decisions in one gradient step."""
KEPT_BYTES = 200e6
FIRST_RATE, LAST_RATE = 3e-3, 1e-4
QUICK_STEPS, SLOW_STEPS = 1_000_000, 40_000
"""The usual budget where all is compiled, and where Python runs at every step."""
FEWEST_UPDATES = 200

Lesson = dict[str, np.ndarray]
"""Arrays of [step, row, agent, number]."""


def clone(
    game: Game, teachers: Mapping[int, Player], learner: Learner, side: int, steps: int, seed: int
) -> Policy:
    """For a side of the learner. `teachers` has the player for each side that it can take."""
    spec, rng = game.spec, np.random.default_rng([seed, CLONE_KEY, side])
    is_quick = game.cost.in_bulk and not any(map(runs_python, teachers.values()))
    steps, worlds = steps or (QUICK_STEPS if is_quick else SLOW_STEPS), 256 if is_quick else 32
    rounds = -(-steps // (SEGMENT * worlds))
    owners = learner.owners[learner.places(side)]
    student = Policy(
        spec, spec.members(side), learner.policy.policy_spec, [o - owners[0] for o in owners]
    )
    fresh = learner.policy.frozen(side)
    student.network.flat[student.network.owners] = fresh.network.flat
    taught = list(teachers) if learner.task.views > 1 else [side]
    school = _School(game, teachers, student, taught, world_seeds(worlds, seed, CLONE_KEY), rng)
    optimiser = Optimiser(student.network, "cloning", learner.names[learner.places(side)])

    lessons, rows = deque[Lesson](), worlds * len(taught)
    updates = max(
        (2 if is_quick else 16) * rows * SEGMENT // MINIBATCH, -(-FEWEST_UPDATES // rounds)
    )
    for done in range(rounds):
        lessons.append(lesson := school.lesson(done / rounds))
        if len(lessons) * sum(x.nbytes for x in lesson.values()) > KEPT_BYTES and len(lessons) > 1:
            lessons.popleft()
        if learner.settings.normalise_observations and done <= rounds / 4:
            seen = student.features(as_sample(lesson["observations"]))
            student.normaliser.update(seen, as_sample(lesson["acts"])[:, 0])
        for _ in range(updates):
            some, old = (
                rng.permutation(rows)[: MINIBATCH // SEGMENT],
                lessons[rng.integers(len(lessons))],
            )
            sample = {name: as_sample(x[:, some]) for name, x in old.items()}
            rate = FIRST_RATE + (LAST_RATE - FIRST_RATE) * done / rounds
            optimiser.step(_loss(student, sample, optimiser.leaf, rng), rate, 1.0)
    return student.frozen(side)


def _loss(
    student: Policy, sample: Mapping[str, Tensor], weights: Tensor, rng: np.random.Generator
) -> Tensor:
    """Each agent's cross-entropy of the teacher's choices, and squared error of its numbers."""
    design, heads, acts = student.policy_spec, student.heads, sample["acts"][:, 0]
    seen = student.normaliser(student.features(sample["observations"]))
    if design.ensemble > 1:
        outputs = student.outputs(
            seen, torch.from_numpy(rng.integers(design.ensemble, size=acts.shape)), weights
        )
    else:
        inputs, starts = [seen, sample["last_actions"], *student.identity], sample["starts"][:, 0]
        outputs = student.network.unroll(inputs, sample["memory"], acts, starts, weights)[0]
    outputs, taken = outputs[:, : heads.slots[-1].output.stop], heads.to_unit(sample["actions"])
    if not design.stochastic:
        is_number = torch.tensor([not s.discrete for s in heads.slots for _ in range(s.size)])
        outputs = torch.where(is_number[:, None], outputs.tanh(), outputs)
    spread = outputs.new_zeros(*outputs.shape[:2], 1)
    log_prob = heads.likelihood(outputs, sample["masks"], taken, spread).log_prob
    counts = heads.counts(taken) & sample["asked"]
    return -masked_mean(log_prob.where(counts, 0.0).sum(1), sample["asked"][:, 0].float())


class _School:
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
        self._can_teach = np.isin(sides, list(teachers))
        self._teacher_plays = np.tile(self._can_teach, (batch.size, 1))
        self._starts = np.ones(batch.size, bool)

    def lesson(self, progress: float) -> Lesson:
        recurrent = self._rows_of_memory()[:, :, self._student.last_action.stop :]
        steps = [self._step(progress) for _ in range(SEGMENT)]
        return {name: np.stack([s[name] for s in steps]) for name in steps[0]} | {
            "memory": recurrent[None]
        }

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
        np.copyto(batch.actions, advice, where=self._teacher_plays[:, side_of, None])
        arrays = {
            "observations": batch.observations,
            "masks": batch.masks,
            "actions": advice,
            "acts": acts,
        }
        arrays["asked"] = acts & asked[:, side_of, None]
        arrays["starts"] = np.broadcast_to(self._starts[:, None, None], acts.shape)
        for name, array in arrays.items():
            made[name] = np.concatenate(
                [array[:, batch.spec.members(side)] for side in self._taught]
            )

        batch.step()
        self._starts = over = batch.over.copy()
        batch.restart()
        for memory in self._memories.values():
            memory[over] = 0
        share = max(1 - 2 * progress, 0.25) if self._advises else 0.75 if len(asked.T) > 1 else 1.0
        self._teacher_plays[over] = (self._rng.random(asked[over].shape) < share) & self._can_teach
        return made

    def _rows_of_memory(self) -> np.ndarray:
        return np.concatenate([self._memories["other", side] for side in self._taught])
