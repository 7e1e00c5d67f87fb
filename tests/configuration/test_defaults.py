"""What a game without a recipe trains with."""

import math
from pathlib import Path

import pytest
from helpers import QUICK, rewrite_settings
from pytest import approx

import sparring
from sparring.configuration.sources import open_setup
from sparring.spec.schedule import Progress, value_at
from sparring.training.folders import create_run

UNTUNED = Path(__file__).parents[2] / "benchmarks" / "untuned"


def config_of(name, **settings):
    return open_setup(f"{UNTUNED / name}.py:make", settings).config


def test_self_play_is_regularised_and_training_against_a_fixed_opponent_is_not():
    config = config_of("goofspiel")
    assert config.league.name == "latest" and config.learner.magnet and config.learner.barrier
    assert value_at(config.learner.magnet_rate, Progress(0, 1.0)) < 0.01
    learner = config_of("goofspiel", league={"name": "fixed", "opponents": ["random"]}).learner
    assert (learner.magnet, learner.barrier, learner.entropy_target) == (0, 0, 0)


def test_the_entropy_bonus_is_worth_as_much_among_many_actions():
    def most_bonus(name, actions):
        return value_at(config_of(name).learner.entropy, Progress()) * math.log(actions)

    assert most_bonus("reversi", 36) == approx(most_bonus("tic_tac_toe", 9), rel=0.01)


def test_a_recipe_does_not_change_the_game_of_a_run_that_is_older(tmp_path):
    setup = open_setup("simple_adversary", {"game.full_state": False})
    run = create_run(tmp_path / "run", setup)
    run.snapshots.mkdir(exist_ok=True)
    lines = run.config.read_text().splitlines(keepends=True)
    rewrite_settings(run.path, "".join(line for line in lines if "full_state" not in line))
    assert open_setup("simple_adversary").game.spec.state
    assert not open_setup(run.path).game.spec.state


@pytest.mark.usefixtures("one_process")
def test_with_no_settings_self_play_learns_tic_tac_toe(tmp_path):
    game = UNTUNED / "tic_tac_toe.py"
    run = sparring.train(
        f"{game}:make", out=tmp_path / "run", steps=600_000, settings=QUICK, quiet=True
    )
    player = sparring.load(f"{run.path}@last", greedy=True)
    found = sparring.match(run.path, player, "random", games=200)
    assert found["score"] > 0.85
