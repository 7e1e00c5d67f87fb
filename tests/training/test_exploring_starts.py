"""Only training starts where the game itself never would."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import make_trainer
from pytest import approx

from sparring.configuration.sources import open_setup
from sparring.engine.batch import world_seeds
from sparring.games import load_game
from sparring.spec.errors import GameError
from sparring.training.exploiters import exploiter_trainer


def scattered(batch):
    """The share of worlds with someone further out than the real start puts anyone."""
    out = batch.worlds["agents"]["x"] * [1, 1, -1, -1]
    return ((out > -0.5) | (out < -0.8)).any(1).mean()


def test_a_share_of_the_learners_episodes_begin_there_and_none_of_an_exploiters():
    game, settings = load_game("team_tag"), {"league.exploring_starts": 0.25}
    trainer = make_trainer(game, "ppo", worlds=4096, settings=settings)
    stays = 0.3 + 0.7 * 0.3 / 2  # It is left alone, or lands in that strip of the field.
    assert scattered(trainer.collector.batch) == approx(0.25 * (1 - stays**4), abs=0.02)

    exploiter = exploiter_trainer(game, trainer.config, None, "random", [], 0)
    assert scattered(exploiter.collector.batch) == scattered(game.batch(world_seeds(4096, 0))) == 0


def test_a_run_that_names_none_goes_on_without_them(tmp_path):
    (tmp_path / "snapshots").mkdir()
    (tmp_path / "config.toml").write_text('[game]\nname = "team_tag"\n[learner]\nname = "ppo"\n')
    assert open_setup(tmp_path).config.league.exploring_starts == 0
    assert open_setup("team_tag").config.league.exploring_starts > 0


def nowhere(world):
    world.agents[0].x = np.nan


def ended(world):
    world.finished = True


def noted(world):
    world.first_x = world.agents[0].x


def test_changes_to_the_start_hold_in_training():
    game, seeds = load_game("team_tag"), world_seeds(64, 0)
    worlds = game.with_fields({"first_x": float}, reset=noted).for_training(1).batch(seeds).worlds
    assert worlds["first_x"].max() > 0 and (worlds["first_x"] == worlds["agents"]["x"][:, 0]).all()
    assert game.with_rule("reset", ended).exploring_start is None


@pytest.mark.parametrize(("start", "cause"), [(nowhere, "position"), (ended, "ended the game")])
def test_the_checker_plays_from_them(start, cause):
    with pytest.raises(GameError, match=cause):
        replace(load_game("team_tag"), exploring_start=start).check()
