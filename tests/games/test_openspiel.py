"""OpenSpiel's games, against OpenSpiel's own answers."""

import numpy as np
import pyspiel
import pytest
from helpers import QUICK
from pytest import approx

import sparring
from sparring.games import load_game
from sparring.judging.exact import exact_game
from sparring.spec.errors import UserError

GOOFSPIEL = "goofspiel(num_cards=3, imp_info=true)"


@pytest.mark.parametrize("name", ["kuhn_poker", "liars_dice(dice_sides=3)", GOOFSPIEL])
def test_uniform_play_is_as_exploitable_as_openspiel_says(name):
    exact = exact_game(load_game(f"openspiel:{name}"))
    uniform = [side.masks / side.masks.sum(1, keepdims=True) for side in exact.decisions]
    original = pyspiel.load_game_as_turn_based(name.replace(" ", ""))
    expected = pyspiel.exploitability(original, pyspiel.UniformRandomPolicy(original))
    assert exact.exploitability(uniform) == approx(expected)


def test_a_large_tree_has_no_exact_answer():
    assert exact_game(load_game("openspiel:connect_four")) is None


@pytest.mark.parametrize("name", ["kuhn_poker(players=3)", "matrix_pd", "tiny_hanabi", GOOFSPIEL])
def test_random_play_earns_what_openspiel_expects(name):
    original, game = pyspiel.load_game_as_turn_based(name.replace(" ", "")), f"openspiel:{name}"
    policy, sides = pyspiel.UniformRandomPolicy(original), len(load_game(game).sides)
    expected = pyspiel.expected_returns(original.new_initial_state(), policy, -1, True)
    payoffs = sparring.match(game, *["random"] * sides, games=30_000)["payoffs"]
    assert [*payoffs.values()] == approx(expected[:sides], abs=0.06, rel=0.04)


def test_self_play_comes_near_the_equilibrium_of_kuhn_poker_and_resumes(tmp_path):
    settings = QUICK | {"learner.batch_size": 2048, "learner.hidden": [16]}
    game, out = "openspiel:kuhn_poker", tmp_path / "run"
    run = sparring.train(game, out=out, steps=300_000, settings=settings, quiet=True)
    assert run.verdict["exploitability"]["last"] < 0.1  # Uniform play has 0.458.
    sparring.resume(out, steps=2048, quiet=True)
    seen = {"observation": np.eye(11)[[1, 2, 6]].sum(0), "action_mask": [1, 1]}  # A jack, to a bet.
    assert sparring.load(out).probabilities({"player_1": seen})["player_1"][0] > 0.8


@pytest.mark.parametrize(
    ("name", "words"),
    [("kuhn_pokr", "Did you mean kuhn_poker"), ("kuhn_poker(x=1)", "cannot make")],
)
def test_a_mistake_in_the_name_is_explained(name, words):
    with pytest.raises(UserError, match=words):
        load_game(f"openspiel:{name}")
