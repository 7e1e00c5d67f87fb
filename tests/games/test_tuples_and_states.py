"""Gymnasium environments with several agents, and environments that have a global state."""

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Discrete, Tuple
from helpers import QUICK
from pettingzoo import ParallelEnv
from pytest import approx

import sparring
from sparring.engine.batch import world_seeds
from sparring.games import load_game

pytestmark = pytest.mark.usefixtures("one_process")
HERE = __name__


class Echoes(gymnasium.Env):
    """Each place of the action should repeat that of the observation."""

    observation_space = action_space = Tuple([Discrete(3)] * 2)

    def __init__(self, several: bool = True):
        self.several = several

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.words = tuple(self.np_random.integers(3, size=2))
        return self.words, {}

    def step(self, actions):
        right = float(np.equal(actions, self.words).mean())
        return self.words, [right] * 2 if self.several else right, True, False, {}


class Hidden(ParallelEnv):
    """Only the state shows the number that it pays."""

    possible_agents = ("one",)
    metadata = {}  # noqa: RUF012

    def observation_space(self, agent):
        return Discrete(1)

    action_space = observation_space

    def reset(self, seed=None, options=None):
        self.agents, self.number = ["one"], seed % 7
        return {"one": 0}, {"one": {}}

    def step(self, actions):
        self.agents = []
        return tuple({"one": x} for x in (0, self.number, True, False, {}))

    def state(self):
        return np.array([self.number])


def numbered(copy_number):
    NUMBERS.append(copy_number)
    return Echoes()


NUMBERS = []


def test_a_list_of_rewards_makes_an_agent_of_each_place(tmp_path):
    assert len(load_game(f"{HERE}:Echoes", several=False).spec.agents) == 1
    settings = QUICK | {"learner.batch_size": 256, "learner.hidden": [16]}
    run = sparring.train(f"{HERE}:Echoes", out=tmp_path, steps=4000, settings=settings, quiet=True)
    assert sparring.load(run, greedy=True).act({"agent_0": 2, "agent_1": 1}) == {
        "agent_0": 2,
        "agent_1": 1,
    }


def test_an_environments_state_reaches_the_batch_unless_it_is_turned_off():
    batch = load_game(f"{HERE}:Hidden").batch(world_seeds(20, 0))
    states = batch.states(0).copy()
    batch.step()
    assert states.any() and states[:, 0] == approx(batch.payoffs[:, 0])
    assert not load_game(f"{HERE}:Hidden", assume={"state": 0}).spec.state


def test_each_copy_can_have_a_number_of_its_own():
    for _ in range(2):
        load_game(f"{HERE}:numbered").batch(world_seeds(3, 0))
    assert len(NUMBERS) == len(set(NUMBERS)) >= 6


class Picnic(Echoes):
    """After 5 steps one of the two may get the food. Now and then they share it."""

    def __init__(self, shared: float = 0.0):
        self.shared = shared

    def reset(self, seed=None, options=None):
        self.steps = 0
        return super().reset(seed=seed)

    def step(self, actions):
        self.steps += 1
        shares = [0.5, 0.5] if self.np_random.random() < self.shared else np.eye(3)[actions[0], :2]
        return self.words, [x * (self.steps == 5) for x in shares], self.steps == 5, False, {}


@pytest.mark.parametrize("shared", [0, 0.02])
def test_a_rare_outcome_that_pays_both_shows_that_a_game_is_no_contest(shared, monkeypatch):
    monkeypatch.setattr("sparring.games.adapters.guessing.STEPS", 200)
    assumed = load_game(f"{HERE}:Picnic", shared=shared).assumed
    assert (len(assumed.sides), assumed.zero_sum) == (2, not shared)
