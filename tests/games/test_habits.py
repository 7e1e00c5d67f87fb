"""The right answer on environments with awkward habits, through the public calls."""

import pytest
from pytest import approx

import sparring
from sparring.games import load_game

pytestmark = pytest.mark.usefixtures("one_process")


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
        ({"rare": True, "size": 2}, 1 / 8),
    ],
)
def test_a_contest_has_winners_whatever_a_win_pays(options, decided):
    played = match("Highest", "random", "random", games=300, **options)
    assert list(played["payoffs"]) == ["red", "blue"]
    assert [played["wins"], played["losses"]] == approx([150 * decided] * 2, rel=0.5)


@pytest.mark.parametrize(
    ("name", "options", "sides"),
    [
        ("Commons", {}, ["herd_0", "herd_1"]),
        ("Highest", {"prizes": "hunt"}, ["team"]),
        ("Commons", {"harm": 0.0}, ["team"]),
        ("Commons", {"herds": 3, "harm": 1.0}, ["everyone"]),
        ("Commons", {"herds": 5, "harm": 0.5}, ["everyone"]),
        ("Leagues", {}, ["everyone"]),
        ("Shifts", {}, ["team"]),
        ("Shifts", {"drawn": True}, ["team"]),
        ("Shifts", {"drawn": True, "length": 1}, ["team"]),
    ],
)
def test_sides_and_winners_are_not_invented(name, options, sides):
    game = load_game(f"stand_in_habits:{name}", **options)
    assert ([side.name for side in game.sides], game.best_by) == (sides, "payoff")
