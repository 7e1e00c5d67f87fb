import gc

import numpy as np
import pytest
import stand_in_smac
from helpers import QUICK

import sparring
from sparring.engine.batch import world_seeds
from sparring.games.adapters.smac import smac_game
from sparring.players.base import RandomPlayer
from sparring.rollout.match import Arena
from sparring.spec.errors import GameError

GAME = "stand_in_smac:make"
FAST = {"learner.update_every": 16, "learner.warmup_steps": 64, "learner.gamma": 0.5}


def stand_in(fault=""):
    return smac_game(stand_in_smac.make(fault), lambda: stand_in_smac.make(fault))


def test_qmix_learns_to_win_and_the_run_resumes(tmp_path):
    out, settings = tmp_path / "run", {**QUICK, **FAST, "learner.memory": "none"}
    run = sparring.train(GAME, learner="qmix", out=out, steps=3000, settings=settings, quiet=True)
    assert not stand_in_smac.OPEN
    assert run.verdict["sides"]["team"]["best"]["payoff"] == 1
    sparring.resume(out, steps=400, quiet=True)
    assert sparring.match(out, f"{out}@last", games=50)["payoffs"] == {"team": 1}
    assert sparring.match(out, "random", games=200)["payoffs"]["team"] < 0.1


def test_a_win_is_an_end_and_the_time_limit_is_a_truncation():
    batch = stand_in().batch(world_seeds(2, 0))
    for _ in range(4):
        cues = batch.observations.argmax(2)
        batch.actions[:, :, 0] = 1 + (cues + np.array([[0], [1]])) % 3
        batch.step()
    assert batch.steps.tolist() == [3, 4]
    assert (batch.terminated.tolist(), batch.truncated.tolist()) == ([True, False], [False, True])
    assert batch.payoffs.tolist() == [[1], [0]]
    assert batch.states(0)[:, 6].tolist() == [1, 0]


def test_every_copy_is_launched_once_and_so_pays_alike():
    batch = stand_in().batch(world_seeds(3, 0))
    for _ in range(2):
        batch.reseed(world_seeds(3, 1))
        batch.actions[:, :, 0] = 1 + batch.observations.argmax(2)
        batch.step()
        assert batch.terms[:, 0, 0].tolist() == [1, 1, 1]


def test_a_crash_is_a_truncation_and_not_a_loss():
    batch = stand_in("crash").batch(world_seeds(1, 0))
    batch.actions[:] = 1
    batch.step()
    batch.step()
    assert (batch.terminated[0], batch.truncated[0]) == (False, True)


def test_without_battles_the_payoff_is_the_return():
    payoffs = Arena(stand_in("peace")).match([RandomPlayer()], 400, 0).payoffs
    assert payoffs.mean() == pytest.approx(4 / 3, abs=0.15)


def test_a_match_starts_one_copy_and_closes_it():
    gc.collect()
    before, arena = len(stand_in_smac.OPEN), Arena(stand_in())
    for games in (50, 7):
        arena.match([RandomPlayer()], games, 0)
    assert (
        len(stand_in_smac.OPEN) - before == 1
    )  # Copies take no seed, so they may share their luck.
    del arena
    gc.collect()
    assert len(stand_in_smac.OPEN) == before


def test_stored_episodes_are_truncated_when_a_run_resumes():
    first, second = (stand_in().batch(world_seeds(2, 0)) for _ in "12")
    first.actions[:] = 1
    first.step()
    second.load_state_dict(first.state_dict())
    second.step()
    assert second.truncated.all()
    assert np.array_equal(second.observations, first.observations)
    assert not second.terms.any()


def test_as_pettingzoo_it_pays_the_environments_own_reward():
    env, earned = sparring.pettingzoo_env(GAME), 0
    seen, _ = env.reset()
    while env.agents:
        seen, rewards, *_ = env.step({a: 1 + seen[a]["observation"].argmax() for a in env.agents})
        earned += rewards["agent_0"]
    assert earned == 3


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("info", "does not give episode_limit"),
        ("step", "returns one reward, terminated and info"),
        ("state", r"get_state\(\) gave the shape \(8,\).*\(7,\)"),
        ("nan", "state"),
    ],
)
def test_a_fault_is_named_before_a_folder_is_made(tmp_path, fault, message):
    with pytest.raises(GameError, match=message):
        sparring.train(GAME, out=tmp_path / "run", settings={"game.fault": fault}, quiet=True)
    assert not (tmp_path / "run").exists()


def test_its_rules_cannot_be_changed_from_here():
    with pytest.raises(GameError, match="takes no rules, terms or bots"):
        stand_in().with_term("more", lambda world, me: 1.0)
