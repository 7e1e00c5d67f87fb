"""Tree search, on games whose best moves are known."""

import boards
import numpy as np
import pytest
from pytest import approx

import sparring
from sparring.engine.batch import world_seeds
from sparring.engine.threads import limited_to
from sparring.games import load_game
from sparring.players.lookup import find_player
from sparring.players.search import trees
from sparring.rollout.match import Arena
from sparring.spec.errors import UserError


def moves(game, simulations, *history, side=0, worlds=64):
    """[world, head]: what the search plays after some moves."""
    batch = game.batch(world_seeds(worlds, 1))
    for move in history:
        batch.actions[...] = move
        batch.step()
    player = find_player(f"search:{simulations}", game, side)
    player.act(batch, side, np.arange(worlds), None, np.random.default_rng(0))
    return batch.actions[:, side].astype(int)


def results(game, *names, games=200):
    players = [find_player(name, game, side) for side, name in enumerate(names)]
    return Arena(game).play(players, world_seeds(games, 2), np.random.default_rng(0))


@pytest.mark.parametrize(
    ("history", "side", "best"),
    [
        ([0, 1, 0, 1, 0, 1], 0, {0}),  # It wins at once, though it could block.
        ([3, 0, 3, 0, 3], 1, {3}),
        ([2, 2, 3, 3], 0, {1, 4}),  # Three in a row with both ends open.
    ],
)
def test_it_finds_forced_wins_and_blocks(history, side, best):
    assert set(moves(load_game("connect_four"), 1500, *history, side=side)[:, 0]) <= best


def test_it_solves_nim_with_a_head_that_follows_the_first():
    taken, number = moves(boards.nim(10), 3000).T
    assert set(taken) == {1} and set(number) <= {0, 2}  # It leaves a multiple of four.


def test_a_full_tree_goes_on_simulating(monkeypatch):
    monkeypatch.setattr(trees, "MOST_BYTES", 30_000)
    assert set(moves(load_game("connect_four"), 2000, 3, 0, 3, 0, 3, side=1, worlds=8)[:, 0]) == {3}


def test_among_three_each_side_plays_for_itself():
    first = results(boards.nim(players=3), "search:300", "random", "random").winner == 0
    assert first.mean() > 0.6


def test_a_player_may_move_twice():
    assert (results(boards.two_moves(), "search:100", "search:100").winner == 0).all()


def test_it_takes_the_better_gamble():
    assert (moves(boards.gamble(), 4000) == 3).mean() > 0.9


def test_it_gains_nothing_from_the_worlds_own_dice():
    payoffs = results(boards.coin_calling(), "search:400", games=1000).payoffs
    assert payoffs.mean() == approx(1.0, abs=0.08)


def test_simultaneous_moves_come_near_the_equilibrium():
    thrown = moves(boards.biased_rps(), 1000, worlds=600)[:, 0]
    assert np.bincount(thrown) / 600 == approx([0.25, 0.5, 0.25], abs=0.08)


def test_threads_change_no_move():
    game = load_game("connect_four")
    with limited_to(1):
        alone = moves(game, 200)
    assert len(set(alone[:, 0])) > 1 and (moves(game, 200) == alone).all()


@pytest.mark.parametrize(
    ("game", "name", "words"),
    [
        ("leduc", "search:10", "would see what the rules hide"),
        ("connect_four", "search:0", "from 1 to 1,000,000"),
        ("connect_four", "search:many", "as in search:1000"),
        ("connect_four", "nowhere+search:10", "nowhere is not a player or a run"),
    ],
)
def test_what_cannot_be_searched_is_refused_with_the_reason(game, name, words):
    with pytest.raises(UserError, match=words):
        sparring.match(game, name, "random")
