from itertools import product

import numpy as np
import pytest

from sparring.engine.batch import Batch, world_seeds
from sparring.games import DRAW, Bar, Label, load_game
from sparring.spec.errors import UserError

WIDE = [[3, 0, -0.1], [-2, 1, 4]]


def after_every_pair_of_moves(game, interpreted=True):
    moves = list(product(*(range(agent.action[0].choices) for agent in game.spec.agents)))
    batch = Batch(game, world_seeds(len(moves), 0), interpreted=interpreted)
    batch.actions[..., 0] = moves
    batch.step()
    return batch


@pytest.mark.parametrize("interpreted", [False, True])
def test_paper_beats_rock_beats_scissors_beats_paper(interpreted):
    batch = after_every_pair_of_moves(load_game("rps"), interpreted)
    assert batch.terminated.all()
    assert batch.winner.reshape(3, 3).tolist() == [[DRAW, 1, 0], [0, DRAW, 1], [1, 0, DRAW]]
    assert (batch.observations == 1).all()


@pytest.mark.parametrize("payoffs", [WIDE, np.array(WIDE), [[5]]])
def test_the_first_side_wins_the_entry_and_the_second_loses_it(payoffs):
    game = load_game("rps", payoffs=payoffs)
    assert game.options == {"payoffs": np.array(payoffs).tolist()}
    won = np.ravel(payoffs)
    assert after_every_pair_of_moves(game).payoffs.tolist() == np.c_[won, -won].tolist()


@pytest.mark.parametrize(
    ("payoffs", "symmetric"),
    [
        ([[0, 2], [-2, 0]], True),
        ([[1, -1], [-1, 1]], False),
        ([[1, 2], [-2, 0]], False),
        ([[0, 0]], False),
    ],
)
def test_only_an_antisymmetric_matrix_makes_a_symmetric_game(payoffs, symmetric):
    assert load_game("rps", payoffs=payoffs).spec.symmetric is symmetric


@pytest.mark.parametrize(
    ("payoffs", "message"),
    [
        ("rock", "must be a list of rows"),
        ([1, 2], "must be a list of rows"),
        ([], "is 0 by 0"),
        ([[]], "is 1 by 0"),
        ([[0]] * 33, "is 33 by 1, but needs 1 to 32"),
        ([[0] * 33], "is 1 by 33"),
        ([[1, 2], [3]], "row 0 has 2, row 1 has 1"),
        ([[0, float("nan")]], r"payoffs\[0\]\[1\] is nan"),
        ([[0], [float("-inf")]], r"payoffs\[1\]\[0\] is -inf"),
        ([[1e40]], r"from -1e\+09 to 1e\+09"),
        ([["1"]], "must be one number"),
        ([[True]], "must be one number"),
        ([[[1, -1]]], "the first side's payoff"),
    ],
)
def test_a_bad_matrix_is_refused_with_the_reason(payoffs, message):
    with pytest.raises(UserError, match=message):
        load_game("rps", payoffs=payoffs)


def test_a_side_has_a_bot_for_each_of_its_first_three_moves():
    game = load_game("rps", payoffs=[[0] * 4] * 2)
    batch, chosen = Batch(game, world_seeds(1, 0), interpreted=True), [{}, {}]
    for side in (0, 1):
        for name, bot in game.bots_for(side).items():
            batch.run_bot(bot, side, np.array([0]))
            chosen[side][name] = batch.actions[0, side, 0]
    assert chosen == [{"rock": 0, "paper": 1}, {"rock": 0, "paper": 1, "scissors": 2}]


def test_the_picture_marks_both_moves_and_names_the_winner():
    game = load_game("rps", payoffs=WIDE)
    shapes = list(game.draw(after_every_pair_of_moves(game).worlds[3]))
    assert [shape.share for shape in shapes if isinstance(shape, Bar)] == [0, 1, 1, 0, 0]
    assert "second wins 2" in [shape.text for shape in shapes if isinstance(shape, Label)]
