"""Learners that users write: the examples, transitions, and what checkpoints hold of them."""

import shutil
from collections import deque
from pathlib import Path

import numpy as np
import pytest
import torch
from free_for_all import quiz
from helpers import QUICK, make_trainer, payoff, same_tree, train
from pytest import approx
from toys import early_leaver, steady

import sparring
from sparring.games import Agent, Discrete, Field, Game, Side, Term
from sparring.learners import CustomLearner, Ppo
from sparring.store.files import read_tree
from sparring.store.folder import RunFolder
from sparring.store.metrics import read_metrics
from sparring.store.objects import name_object

EXAMPLES = Path(__file__).parents[2] / "examples"


class Recorder(CustomLearner):
    def __init__(self, task, settings):
        super().__init__(task, settings)
        self.seen = []

    def update(self, trajectory, now):
        self.seen.append(self.transitions(trajectory, now))


def transitions(game, steps, side=0):
    """(reward, discount) of each of the first agent's, in one world."""
    trainer = train(make_trainer(game, name_object(Recorder), worlds=1, gamma=0.5), steps)
    rows = {
        k: torch.cat([part[k] for part in trainer.learners[side].seen])[:, 0]
        for k in ("reward", "discount", "valid")
    }
    return [
        *zip(
            rows["reward"][rows["valid"]].tolist(),
            rows["discount"][rows["valid"]].tolist(),
            strict=True,
        )
    ]


def in_turns():
    """Two move in turn, twice each. Every move pays the first 1."""

    def reset(world):
        world.acts[1] = False

    def step(world):
        world.reward[0].points, world.finished = 1.0, world.steps == 4
        world.acts[0], world.acts[1] = world.acts[1], world.acts[0]

    def observe(world, me, view):
        view.x = world.steps

    sides = [Side(name, [Agent(name, [Field("x")], [Discrete("move", 2)])]) for name in "ab"]
    rules = {"reset": reset, "step": step, "observe": observe}
    return Game(
        sides=sides, terms=[Term("points")], max_steps=9, world={}, turn_based=True, **rules
    )


def test_a_transition_runs_from_a_decision_to_the_next():
    assert transitions(steady(ends=True), 2) == [(1, 0)] * 2
    assert transitions(steady(max_steps=2), 4) == [(1, 0.5)] * 4
    assert transitions(early_leaver(), 10) == [(1, 0.5)] * 4
    assert transitions(in_turns(), 4) == [(2, 0.5), (2, 0)]


def test_the_example_dqn_is_compared_with_ppo_and_resumes_exactly(tmp_path):
    assert len((EXAMPLES / "dqn.py").read_text().splitlines()) < 100
    file = shutil.copy(EXAMPLES / "dqn.py", tmp_path)
    settings = {**QUICK, "run.worlds": 32, "learner.batch_size": 64, "learner.hidden": [16]}
    sweep = {"learner": ["ppo", f"{file}:DQN"]}
    study = sparring.train(
        quiz, sweep=sweep, out=tmp_path / "s", steps=6400, settings=settings, quiet=True
    )
    run = next(run for run in study.runs if run.path.name == "learner=DQN-seed0")
    assert run.verdict["sides"]["p0"]["last"]["against_scripts"]["bot:wrong"]["payoff"] == 1
    assert read_metrics(RunFolder(run.path))[-1]["sides"]["p0"]["learner"]["td_loss"] < 0.05
    assert sparring.load(run).values({"p0": [0, 1, 0]}) == approx({"p0": 1}, abs=0.1)
    assert "dqn.py:DQN" in (study.path / "report.html").read_text("utf-8")

    Path(file).unlink()
    middle = RunFolder(run.path).checkpoint_steps()[2]
    branch = sparring.resume(f"{run.path}@{middle}", out=tmp_path / "branch", quiet=True)
    assert same_tree(
        *(read_tree(RunFolder(r.path).checkpoint(6400))["main"] for r in (run, branch))
    )


class Contrary(Ppo):
    def objective(self, ratio, advantage, now):
        return super().objective(ratio, -advantage, now)


@pytest.mark.parametrize(
    ("learner", "expected"), [(f"{EXAMPLES / 'penalised_ppo.py'}:PenalisedPpo", 1), (Contrary, 0)]
)
def test_a_changed_loss_is_the_one_that_is_learned(learner, expected):
    name = learner if isinstance(learner, str) else name_object(learner)
    trainer = train(make_trainer(quiz(), name, worlds=32, batch_size=128), 3200)
    assert payoff(trainer, "random", "random") == approx(expected)


class Hoarder(Recorder):
    def __init__(self, task, settings):
        super().__init__(task, settings)
        self.memory = deque()


class Lazy(Recorder):
    def update(self, trajectory, now):
        self.adam = torch.nn.Linear(1, 1)


class Clumsy(CustomLearner):
    def update(self, trajectory, now):
        return {"loss": np.zeros(2)[5]}


@pytest.mark.parametrize(
    ("learner", "settings", "message"),
    [
        (Hoarder, {}, "Hoarder.memory is a deque, which a checkpoint cannot hold"),
        (Lazy, {}, "must make adam in __init__"),
        (Clumsy, {}, "IndexError in the learner Clumsy"),
        (dict, {}, "must be a subclass of CustomLearner or Ppo"),
        ("dqn.py", {}, "as in dqn.py:MyLearner"),
        (f"{EXAMPLES / 'dqn.py'}:DQN", {"learner.epsilom": 0.1}, "Did you mean learner.epsilon"),
    ],
)
def test_a_faulty_learner_gets_a_message(tmp_path, learner, settings, message):
    with pytest.raises(sparring.UserError, match=message):
        sparring.train(
            quiz, learner=learner, out=tmp_path, steps=128, settings=settings, quiet=True
        )
