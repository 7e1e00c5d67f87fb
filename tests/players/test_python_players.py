"""Any Python object as a player, and clones of players."""

import random
import threading

import numpy as np
import pytest
from environments import Tiny
from free_for_all import quiz
from helpers import QUICK
from pytest import approx

import sparring
from sparring.cli.words import verdict_in_words

SMALL = {**QUICK, "run.worlds": 8, "run.snapshots": 1, "learner.hidden": [16], "judge.games": 8}

pytestmark = pytest.mark.usefixtures("one_process")


class Echo:
    def act(self, observations, infos):
        return {agent: int(info["cue"].argmax()) for agent, info in infos.items()}


class Guesser:
    def act(self, observations, infos):
        return {agent: random.randrange(3) for agent in observations}


class Told(Tiny):
    """Three steps. Only the info says what pays, and it follows from the step's number."""

    length = 3

    def info(self, agent):
        return {"hint": self.steps % 2}

    def see(self, agent):
        return np.array([0.1], np.float64)

    def reward(self, agent, actions):
        return float(actions[agent] == self.steps % 2)


class Counter:
    def __init__(self):
        self.steps = 0

    def act(self, observations, infos):
        self.steps += 1
        return {"solo": (self.steps - 1) % 2}


class ResettingCounter(Counter):
    def reset(self):
        self.steps = 0


def reads_hints(observations, infos):
    assert observations["solo"][0] == 0.1  # In 32 bits it would not be.
    return {"solo": infos["solo"]["hint"]}


@pytest.mark.parametrize(
    "player", [Counter, ResettingCounter, Counter(), lambda: Counter(), reads_hints]
)
def test_each_episode_has_its_own_state_and_the_environments_own_observations(player):
    assert sparring.match(Told, player, games=150)["payoffs"] == {"team": 3}


def test_random_repeats_with_the_seed_and_leaves_the_programs_generator_alone():
    before = random.getstate()
    one, same, other = (
        sparring.match(quiz, Guesser, Echo, Guesser, games=300, seed=s) for s in (0, 0, 1)
    )
    assert one == same != other and random.getstate() == before
    assert one["payoffs"] == approx({"p0": 1 / 3, "p1": 1, "p2": 1 / 3}, abs=0.1)


def fails(observations, infos):
    return {"solo": 1 // (infos["solo"]["hint"] - 1) % 2}


class Locked(Counter):
    def __init__(self):
        self.lock = threading.Lock()


@pytest.mark.parametrize(
    ("player", "message"),
    [
        (fails, "ZeroDivisionError in the player fails, at step 1"),
        (lambda o, i: {"solo": 2}, "lambda, at step 0, chose 2 for solo, which is not legal"),
        (lambda o, i: {"solo": 0.5}, "chose 0.5 for solo"),
        (lambda o, i: {"solo": "left"}, "at step 0, chose what the game does not have"),
        (lambda o, i: {}, "gave no action for solo"),
        (lambda o, i: 1, "returned 1. act returns a dict"),
        (dict, "has no method act"),
        (Locked(), "cannot be copied"),
        (3, "A player is a name, or an object"),
    ],
)
def test_a_fault_names_the_player_and_the_step(player, message):
    with pytest.raises(sparring.UserError, match=message):
        sparring.match(Told, player, games=2)


def test_players_are_rated_without_a_run(tmp_path):
    (tmp_path / "mine.py").write_text(
        "def echo(observations, infos):\n"
        "    return {agent: seen.argmax() for agent, seen in observations.items()}\n"
    )
    name = f"{tmp_path / 'mine.py'}:echo"
    verdict = sparring.judge(name, game=quiz, settings={"judge.games": 60}, quiet=True)
    ratings = {one["name"]: one["rating"] for one in verdict["sides"]["p0"]["players"]}
    assert ratings[name] == approx(ratings["bot:right"], abs=30)
    assert ratings[name] > 150 and ratings["bot:wrong"] < -50 and ratings["random"] == 0
    assert name in verdict_in_words(verdict, with_ranking=True)
    with pytest.raises(sparring.UserError, match="Name it with --game"):
        sparring.judge(name)


@pytest.mark.parametrize(
    ("teacher", "learner"), [("bot:wrong", "ppo"), ("bot:wrong", "iql"), (Echo, "maddpg")]
)
def test_a_clone_plays_as_its_teacher_before_any_reinforcement(tmp_path, teacher, learner):
    settings = {**SMALL, "run.clone_steps": 1000}
    run = sparring.train(
        quiz,
        learner=learner,
        start_from=teacher,
        out=tmp_path,
        steps=8,
        settings=settings,
        quiet=True,
    )
    clone = sparring.load(f"{run.path}@0", greedy=True)
    answers = [clone.act({"p1": np.eye(3)[cue]})["p1"] for cue in range(3)]
    assert answers == ([0, 1, 2] if teacher is Echo else [1, 2, 0])
    paid = sparring.match(quiz, clone, "random", "random", games=30)["payoffs"]["p0"]
    assert paid == (teacher is Echo)
