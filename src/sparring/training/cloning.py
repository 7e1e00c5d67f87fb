"""Behaviour cloning: fits a policy to any player's choices, as in DAgger (Ross et al., 2011)."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from sparring.engine.batch import world_seeds
from sparring.engine.contract import Game
from sparring.learners.base import Learner, masked_mean
from sparring.learners.ppo.actor import as_sample
from sparring.learners.soap import Soap
from sparring.players.base import Player, runs_python
from sparring.players.policy import Policy
from sparring.store.importer import split_reference
from sparring.training.school import Lesson, School

CLONE_KEY = 9
MINIBATCH = 1024
"""Decisions in one gradient step."""
KEPT_BYTES = 300e6
FIRST_RATE, LAST_RATE = 4e-3, 5e-5
FEWEST_UPDATES = 200
EASY_SHARE = 0.1
"""If the teacher always chooses alike, only this share of what the clone got right is kept."""
SHARPENING, LEAST_STD = 6.0, 0.1


class _Pace(NamedTuple):
    steps: int
    """The usual budget."""
    worlds: int
    length: int
    """Steps that a gradient flows through."""
    reuse: int
    """Decisions that are learned from, for each one that is played."""


QUICK, SLOW = _Pace(1_000_000, 256, 4, 2), _Pace(40_000, 32, 16, 16)
"""Where all is compiled, and where Python runs at every step."""


def clone(
    game: Game, teachers: Mapping[int, Player], learner: Learner, side: int, steps: int, seed: int
) -> Policy:
    """For a side of the learner. `teachers` has the player for each side that it can take."""
    spec, rng, own = game.spec, np.random.default_rng([seed, CLONE_KEY, side]), learner.places(side)
    pace = QUICK if game.cost.in_bulk and not any(map(runs_python, teachers.values())) else SLOW
    rounds = -(-(steps or pace.steps) // (pace.length * pace.worlds))
    owners = [owner - learner.owners[own.start] for owner in learner.owners[own]]
    student = Policy(spec, spec.members(side), learner.policy.policy_spec, owners)
    student.network.flat[student.network.owners] = learner.policy.frozen(side).network.flat
    taught = list(teachers) if learner.task.views > 1 else [side]
    school = School(game, teachers, student, taught, world_seeds(pace.worlds, seed, CLONE_KEY), rng)
    optimiser, kept = (
        Soap(student.network, "cloning", learner.names[learner.places(side)]),
        _Reservoir(rng),
    )

    played = pace.worlds * len(taught) * pace.length
    updates = max(pace.reuse * played // MINIBATCH, -(-FEWEST_UPDATES // rounds))
    for done in range(rounds):
        lesson, was_right = school.lesson(pace.length, done / rounds)
        if learner.settings.normalise_observations and done <= rounds / 4:
            seen = student.features(as_sample(lesson["observations"]))
            student.normaliser.update(seen, as_sample(lesson["acts"])[:, 0])
        is_easy = was_right & (rng.random(len(was_right)) > EASY_SHARE)
        kept.add(lesson, np.flatnonzero(~is_easy | school.teacher_varies | (done == 0)))
        for _ in range(updates):
            sample = kept.sample(MINIBATCH // pace.length)
            rate = FIRST_RATE + (LAST_RATE - FIRST_RATE) * done / rounds
            optimiser.step(_loss(student, sample, optimiser.leaf, rng), rate, 0)
    if student.policy_spec.stochastic:
        _set_randomness(student, sample, school.teacher_varies, rng)
    return student.frozen(side)


class _Reservoir:
    """Rows of lessons. Once it is full, new ones replace old ones at random."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng, self._size, self._capacity = rng, 0, 0
        self._arrays: Lesson = {}

    def add(self, lesson: Lesson, rows: np.ndarray) -> None:
        if not self._arrays:
            self._capacity = int(KEPT_BYTES / sum(x[:, 0].nbytes for x in lesson.values())) + 1
            self._arrays = {
                name: np.empty((len(x), self._capacity, *x.shape[2:]), x.dtype)
                for name, x in lesson.items()
            }
        places = self._size + np.arange(len(rows))
        is_full = places >= self._capacity
        places[is_full] = self._rng.integers(self._capacity, size=is_full.sum())
        self._size = min(self._size + len(rows), self._capacity)
        for name, array in self._arrays.items():
            array[:, places] = lesson[name][:, rows]

    def sample(self, count: int) -> dict[str, Tensor]:
        rows = self._rng.integers(self._size, size=count)
        return {name: as_sample(x.take(rows, axis=1)) for name, x in self._arrays.items()}


def _set_randomness(
    student: Policy, sample: Mapping[str, Tensor], teacher_varies: bool, rng: np.random.Generator
) -> None:
    """Numbers vary as much as the clone misses them. Where the teacher always chooses alike, the
    clone's doubt is only error, so its choices are sharpened."""
    heads, asked = student.heads, sample["asked"].float()
    outputs, taken = _outputs(student, sample, None, rng), heads.to_unit(sample["actions"])
    log_std = student.network.flat[:, -outputs.shape[1] :]
    for slot in (slot for slot in heads.slots if not slot.discrete):
        error = masked_mean(
            (outputs[:, slot.output] - taken[:, slot.action]).square(), asked
        ).sqrt()
        log_std[student.network.owners, slot.output] = error.clamp(min=LEAST_STD).log()
    if teacher_varies or split_reference(student.policy_spec.architecture.body):
        return
    factors = torch.full(student.network.shapes["output.bias"][:1], SHARPENING)
    for slot in heads.slots:
        factors[slot.output] = SHARPENING if slot.discrete else 1
    values = student.policy_spec.other_values + student.policy_spec.value_output
    factors[outputs.shape[1] : outputs.shape[1] + values] = 1
    student.network.scale_outputs(factors)


def _outputs(
    student: Policy, sample: Mapping[str, Tensor], weights: Tensor | None, rng: np.random.Generator
) -> Tensor:
    """Those of the heads, with numbers as the policy would play them without noise."""
    design, slots, acts = student.policy_spec, student.heads.slots, sample["acts"][:, 0]
    seen = student.normaliser(student.features(sample["observations"]))
    if design.ensemble > 1:
        variant = torch.from_numpy(rng.integers(design.ensemble, size=acts.shape))
        outputs = student.outputs(seen, variant, weights)
    else:
        inputs, starts = [seen, sample["last_actions"], *student.identity], sample["starts"][:, 0]
        outputs = student.network.unroll(inputs, sample["memory"], acts, starts, weights)[0]
    outputs = outputs[:, : slots[-1].output.stop]
    if design.stochastic:
        return outputs
    is_number = torch.tensor([not slot.discrete for slot in slots for _ in range(slot.size)])
    return torch.where(is_number[:, None], outputs.tanh(), outputs)


def _loss(
    student: Policy, sample: Mapping[str, Tensor], weights: Tensor, rng: np.random.Generator
) -> Tensor:
    """Each agent's cross-entropy of the teacher's choices, and squared error of its numbers."""
    heads = student.heads
    outputs, taken = _outputs(student, sample, weights, rng), heads.to_unit(sample["actions"])
    spread = outputs.new_zeros(*outputs.shape[:2], 1)
    log_prob = heads.likelihood(outputs, sample["masks"], taken, spread).log_prob
    counts = heads.counts(taken) & sample["asked"]
    return -masked_mean(log_prob.where(counts, 0.0).sum(1), sample["asked"][:, 0].float())
