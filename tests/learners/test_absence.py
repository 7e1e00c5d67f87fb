"""Time passes for the dead as for the living, and not while another side takes its turn."""

import numpy as np
import pytest
from helpers import QUICK

import sparring
from sparring.games import load_game
from sparring.spec.discounting import discounts, durations
from sparring.spec.errors import UserError

pytestmark = pytest.mark.usefixtures("one_process")

REPLAY = {"learner.update_every": 64, "learner.warmup_steps": 512, "learner.tau": 0.2}
OWN = {
    "ppo": {"learner.batch_size": 320},  # Five steps, so batches end while agents are dead.
    "maddpg": {**REPLAY, "learner.batch_size": 128},
    "vdn": {**REPLAY, "learner.batch_size": 16, "learner.memory": "none", "learner.epsilon": 1},
}
OWN["iql"] = {**OWN["vdn"], "learner.share_weights": False}
TEAM = {"game.assume.sides.team": ["early", "steady", "late"]}


def last_payoff(game, learner, out, steps, settings):
    given = {
        **QUICK,
        "run.snapshots": 1,
        "run.worlds": 64,
        "run.reports": 1,
        "judge.test_games": 0,
        **OWN[learner],
        **settings,
    }
    run = sparring.train(game, learner=learner, out=out, steps=steps, settings=given, quiet=True)
    return run.verdict["sides"]["team"]["last"]["payoff"]


@pytest.mark.parametrize(
    ("learner", "ends", "steps"),
    [("ppo", True, 32_000), ("maddpg", True, 32_000), ("iql", False, 16_000)],
)
def test_an_agent_dies_only_when_the_team_gains(learner, ends, steps, tmp_path):
    own = {"game.ends": ends, "learner.gamma": 0.8}
    assert last_payoff("mortals:expedition", learner, tmp_path / "run", steps, own) > 27.5


def test_vdn_takes_a_team_whose_present_agents_earn_one_reward(tmp_path):
    payoff = last_payoff("mortals:Shifts", "vdn", tmp_path / "run", 3072, TEAM)
    assert payoff == pytest.approx(8 / 3)
    with pytest.raises(UserError, match="each agent earns its own reward"):
        last_payoff("mortals:Shifts", "vdn", tmp_path / "tips", 3072, {**TEAM, "game.tip": 0.5})


@pytest.mark.parametrize(
    ("alive", "acts", "expected"),
    [
        ([1, 1], [1, 0], [1, 0]),
        ([1, 1], [0, 1], [0, 1]),
        ([0, 1], [0, 1], [1, 1]),  # A side with nobody left keeps the other's time.
    ],
)
def test_in_a_game_of_turns_a_round_passes_when_the_side_is_due_again(alive, acts, expected):
    present, due = np.array([alive], bool), np.array([acts], bool)
    assert durations(load_game("kuhn").spec, present, due).tolist() == [expected]


def test_the_discount_is_gamma_a_round_and_nothing_at_an_ending():
    found = discounts(0.81, np.array([1, 0.5, 0, 1]), np.array([0, 0, 0, 1]))
    assert found == pytest.approx([0.81, 0.9, 1, 0])
