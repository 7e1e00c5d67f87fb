"""The right answer on environments with awkward habits, through the public calls."""

import random
import subprocess
import sys

import numpy as np
import pytest
import torch
from helpers import QUICK
from pytest import approx

import sparring
from sparring.games import load_game
from sparring.games.adapters.from_pettingzoo import EnvironmentGame

pytestmark = pytest.mark.usefixtures("one_process")


@pytest.fixture(autouse=True)
def few_comparisons(monkeypatch):
    monkeypatch.setattr("sparring.games.adapters.repeating.SEEDS", 3)


def alone(agent):
    """With these assumptions there is no random play to wait for."""
    return {"assume": {"sides": {"team": [agent]}, "zero_sum": False}}


def match(name, *players, games, seed=0, **options):
    settings = {f"game.{key}": value for key, value in options.items()}
    game = f"stand_in_habits:{name}"
    return sparring.match(game, *players, games=games, seed=seed, settings=settings)


@pytest.mark.parametrize(
    ("options", "decided"),
    [
        ({}, 3 / 4),
        ({"prizes": "league"}, 3 / 4),
        ({"prizes": "shares"}, 3 / 4),
        ({"cost": 0.02}, 3 / 4),
        ({"cost": 0.2}, 3 / 4),
        ({"rare": True, "size": 2}, 1 / 8),
    ],
)
def test_a_contest_has_winners_whatever_a_win_pays(options, decided):
    played = match("Highest", "random", "random", games=200, **options)
    assert list(played["payoffs"]) == ["red", "blue"]
    assert [played["wins"], played["losses"]] == approx([100 * decided] * 2, rel=0.5)


@pytest.mark.parametrize(
    ("name", "options", "sides", "compete"),
    [
        ("Commons", {}, 2, False),
        ("Commons", {"harm": 30.0}, 2, False),
        ("Commons", {"herds": 3, "harm": 30.0}, 3, False),
        ("Commons", {"harm": -1.0}, 1, False),
        ("Highest", {"prizes": "hunt"}, 2, False),
        ("Commons", {"harm": 0.0}, 2, False),
        ("Commons", {"herds": 3, "harm": 1.0}, 3, True),
        ("Commons", {"herds": 5, "harm": 0.5}, 5, True),
        ("Leagues", {}, 3, True),
        ("Shifts", {}, 2, False),
        ("Shifts", {"drawn": True}, 2, False),
        ("Shifts", {"drawn": True, "length": 1}, 2, False),
    ],
)
def test_teams_and_winners_are_not_invented(name, options, sides, compete):
    game = load_game(f"stand_in_habits:{name}", **options)
    assert (len(game.sides), game.best_by) == (sides, "auto" if compete else "payoff")


def trained(name, out, learner="ppo", steps=1536, settings=(), **options):
    settings = {
        **QUICK,
        "run.snapshots": 1,
        "judge.games": 16,
        "judge.test_games": 0,
        **dict(settings),
    }
    settings |= {"learner.hidden": [16], "learner.learning_rate": 0.01, "run.worlds": 32}
    settings |= {"learner.batch_size": 128 if learner == "ppo" else 32}
    settings |= {} if learner == "ppo" else {"learner.warmup_steps": 64, "learner.update_every": 16}
    settings |= {f"game.{key}": value for key, value in options.items()}
    game = f"stand_in_habits:{name}"
    return sparring.train(
        game, learner=learner, out=out, steps=steps, settings=settings, quiet=True
    )


SOLO = alone("agent")
TEAM = {"assume": {"sides": {"team": ["ann", "bob", "cid"]}, "zero_sum": False}}


@pytest.mark.parametrize(("at_once", "retires"), [(False, False), (True, False), (False, True)])
def test_each_reward_counts_once_wherever_it_is_told(at_once, retires):
    def payoff(books):
        options = {"books": books, "at_once": at_once, "retires": retires, **TEAM}
        return match("relay", "random", games=12, **options)["payoffs"]["team"]

    assert (right := payoff("right")) == approx(12.5 / 3 if retires else 6, abs=0.4)
    for books in ("rewards", "never cleared", "last", "stale", "purse"):
        assert payoff(books) == approx(right), books


def test_agents_who_are_shown_one_array_each_learn_their_own_cue(tmp_path):
    run = trained("relay", tmp_path / "run", books="last", **TEAM).path
    for at_once in (False, True):
        played = sparring.match(run, run, games=20, settings={"game.at_once": at_once})
        assert played["payoffs"]["team"] == approx(7, abs=0.1)


def test_gymnasiums_own_masks_are_obeyed_and_forbid_no_more_than_they_say():
    assert match("Panel", "random", games=100, **SOLO)["payoffs"]["team"] == approx(1.5, abs=0.25)


GENERATORS = ["np.random", "reseeds np.random", "random", "torch", "legacy", "nested"]
GENERATORS += ["first seed only", "np_random", "space", "module", "construction"]


def lottery(source, games, seed=0):
    played = match("Lottery", "random", games=games, seed=seed, source=source, **SOLO)
    return played["payoffs"]["team"]


@pytest.mark.parametrize("source", GENERATORS)
def test_games_follow_from_their_seeds_whichever_generator_is_drawn_from(source, monkeypatch):
    together = lottery(source, 6)
    monkeypatch.setattr(EnvironmentGame, "worlds_at_once", 4)
    assert lottery(source, 6) == together


@pytest.mark.parametrize("source", ["legacy", "construction", "hidden", "system"])
def test_games_are_independent_though_the_seed_is_ignored(source, caplog):
    assert lottery(source, 32) == approx(0.5, abs=0.2)  # The first number from 4 is over 0.9.
    assert ("ignores its seed" in caplog.text) == (source in ("hidden", "system"))


def test_luck_that_comes_late_in_an_episode_is_noticed():
    assert load_game("stand_in_habits:Raffle", **SOLO).seeding.kind == "in step"


def test_the_programs_own_generators_are_left_as_they_were():
    before = random.getstate(), torch.get_rng_state()
    lottery("random", 4), lottery("torch", 4)
    assert random.getstate() == before[0] and torch.equal(torch.get_rng_state(), before[1])


def test_a_run_says_which_generators_it_seeds():
    notes = load_game("stand_in_habits:Lottery", source="legacy", **SOLO).notes
    assert "It draws from env.own.legacy, so Sparring seeds that for each episode." in notes
    assert "draws" not in " ".join(load_game("environments:Lever").notes)


@pytest.mark.parametrize(
    ("learner", "offset", "scale"),
    [("ppo", 0.0, 1e-9), ("maddpg", 1.0, 1e-9), ("iql", 0.0, 1e-6)],
)
def test_observations_of_any_scale_are_learned(learner, offset, scale, tmp_path):
    run = trained("Gauge", tmp_path / "run", learner, offset=offset, scale=scale, **alone("solo"))
    player, cues = sparring.load(f"{run.path}@last", greedy=True), [0, 1] * 5
    seen = [np.array([i / 10, offset + scale * cue, 0.3]) for i, cue in enumerate(cues)]
    assert [player.act({"solo": one})["solo"] for one in seen] == cues


def test_own_features_see_the_true_number_and_not_what_its_offset_leaves(tmp_path):
    features = {"learner.features": "stand_in_habits:since_noon"}
    run = trained("Gauge", tmp_path / "run", settings=features, offset=1.7e9, **alone("solo")).path
    assert sparring.match(run, run, games=50)["payoffs"]["team"] > 0.95


def test_a_unix_time_is_learned_and_read_alike_wherever_the_player_goes(tmp_path):
    run = trained("Gauge", tmp_path / "run", offset=1.7e9, **alone("solo")).path
    for offsets in (None, [["solo", 1, 1.7e9 - 7]]):
        settings = {"game.assume.offsets": offsets} if offsets else {}
        assert sparring.match(run, run, games=50, settings=settings)["payoffs"]["team"] > 0.95
    exported = sparring.export(run, tmp_path / "player")
    script = (
        "from player import Player; act = Player(greedy=True).act;"
        "print([act({'solo': [0.5, 1.7e9 + cue, 0.3]})['solo'] for cue in (0, 1)])"
    )
    assert (
        subprocess.check_output([sys.executable, "-c", script], cwd=exported).strip() == b"[0, 1]"
    )
