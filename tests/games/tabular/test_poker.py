from collections import defaultdict
from itertools import permutations

import numpy as np
import pytest
from scipy.stats import chisquare

from sparring.engine.batch import Batch, world_seeds
from sparring.games import DRAW, Label, load_game
from sparring.games.tabular.kuhn import BET, PASS
from sparring.games.tabular.leduc import CALL, FOLD, RAISE

DEALS = {"kuhn": list(permutations(range(3), 2)), "leduc": list(permutations(range(6), 3))}
JACK, QUEEN, OTHER_QUEEN, KING = 0, 2, 3, 4  # Cards of Leduc's deck.

both_games = pytest.mark.parametrize("name", DEALS)


def played(name, deals, moves, interpreted=False):
    """A world for each deal, after `moves`. The deals are those that `reset` itself made."""
    game, seeds = load_game(name), world_seeds(2000, 1)
    cards = Batch(game, seeds).worlds["cards"].tolist()
    chosen = seeds[[cards.index(list(deal)) for deal in deals]]
    batch = Batch(game, chosen, interpreted=interpreted)
    for move in moves:
        batch.actions[:] = move
        batch.step()
    return batch


def openspiel_state(game, deal, moves):
    state, cards, moves = game.new_initial_state(), list(deal), list(moves)
    while state.is_chance_node() or moves:
        state.apply_action((cards if state.is_chance_node() else moves).pop(0))
    return state


def without_suits(name, state, player):
    """OpenSpiel's information state, with each card of Leduc replaced by its rank."""
    if name == "kuhn":
        return state.information_state_string(player)
    tensor = np.array(state.information_state_tensor(player))
    ranks = tensor[2:14].reshape(6, 2).sum(1)
    return (*tensor[:2], *ranks, *tensor[14:])


@pytest.mark.parametrize(
    ("name", "endings", "decisions"), [("kuhn", 30, 12), ("leduc", 49 * 120, 288)]
)
def test_every_history_agrees_with_openspiel(name, endings, decisions):
    reference = pytest.importorskip("pyspiel").load_game(f"{name}_poker")
    batch = played(name, DEALS[name], ())
    ours_of, theirs_of, ended = defaultdict(set), defaultdict(set), []

    def compare(moves):
        for world, deal in enumerate(DEALS[name]):
            state = openspiel_state(reference, deal, moves)
            assert batch.terminated[world] == state.is_terminal()
            assert not batch.truncated[world]
            assert batch.payoffs[world].tolist() == state.returns()
            assert batch.terms[world, :, 0].tolist() == state.returns()
            if state.is_terminal():
                assert batch.winner[world] == {1: 0, 0: DRAW, -1: 1}[np.sign(state.returns()[0])]
                ended.append((deal, moves))
                continue
            player = state.current_player()
            assert np.flatnonzero(batch.acts[world]).tolist() == [player]
            assert np.flatnonzero(batch.masks[world, player]).tolist() == state.legal_actions()
            ours = batch.observations[world, player].tobytes()
            theirs = without_suits(name, state, player)
            ours_of[theirs].add(ours)
            theirs_of[ours].add(theirs)

        before = {key: array.copy() for key, array in batch.state_dict().items()}
        for move in state.legal_actions():
            batch.load_state_dict(before)
            batch.actions[:] = move
            batch.step()
            compare((*moves, move))

    compare(())
    assert len(ended) == endings
    assert len(ours_of) == len(theirs_of) == decisions
    assert all(len(matches) == 1 for matches in (*ours_of.values(), *theirs_of.values()))


@both_games
def test_every_deal_is_equally_likely(name):
    batch = Batch(load_game(name), world_seeds(60_000, 2))
    deals, counts = np.unique(batch.worlds["cards"], axis=0, return_counts=True)
    assert list(map(tuple, deals.tolist())) == DEALS[name]
    assert chisquare(counts).pvalue > 0.001


@both_games
def test_uncompiled_rules_play_the_same_hands(name):
    game, rng = load_game(name), np.random.default_rng(0)
    compiled, plain = (Batch(game, world_seeds(16, 3), interpreted=flag) for flag in (False, True))
    for _ in range(30):
        moves = (rng.random(compiled.masks.shape) * compiled.masks).argmax(-1, keepdims=True)
        for batch in (compiled, plain):
            batch.restart()
            batch.actions[:] = moves
            batch.step()
        np.testing.assert_equal(compiled.state_dict(), plain.state_dict())


def test_leduc_shows_ranks_and_both_rounds_and_the_board_only_in_the_second():
    deal = (QUEEN, KING, OTHER_QUEEN)
    early = played("leduc", [deal], [CALL, RAISE]).observations[0, 0]
    late = played("leduc", [deal], [CALL, RAISE, CALL, RAISE]).observations[0, 0]
    queen, silence = [0, 1, 0], [0] * 8
    assert early.tolist() == [*queen, 0, 0, 0, 0, *[1, 0, 0, 1, 0, 0, 0, 0], *silence]
    assert late.tolist() == [*queen, *queen, 1, *[1, 0, 0, 1, 1, 0, 0, 0], 0, 1, *silence[2:]]


def test_a_raise_beyond_the_limit_is_a_call():
    batch = played("leduc", [(KING, JACK, QUEEN)], [RAISE] * 6)
    assert batch.terminated[0]
    assert batch.payoffs[0].tolist() == [13, -13]


@pytest.mark.parametrize(
    ("name", "deal", "bots", "won_by_first"),
    [
        ("kuhn", (2, 0), ("call", "call"), 1),
        ("kuhn", (0, 1), ("call", "raise"), -2),
        ("kuhn", (1, 0), ("raise", "honest"), 1),
        ("kuhn", (0, 1), ("raise", "honest"), -2),
        ("kuhn", (1, 0), ("honest", "call"), 1),
        ("kuhn", (2, 1), ("honest", "call"), 2),
        ("leduc", (KING, JACK, QUEEN), ("call", "call"), 1),
        ("leduc", (KING, JACK, QUEEN), ("raise", "raise"), 13),
        ("leduc", (JACK, QUEEN, KING), ("honest", "raise"), -1),
        ("leduc", (KING, JACK, QUEEN), ("honest", "call"), 7),
        ("leduc", (QUEEN, KING, OTHER_QUEEN), ("honest", "call"), 5),
    ],
)
def test_bots_play_as_described(name, deal, bots, won_by_first):
    batch = played(name, [deal], (), interpreted=True)
    while not batch.over[0]:
        for side, bot in enumerate(bots):
            batch.run_bot(batch.game.bots_for(side)[bot], side, np.array([0]))
            assert batch.masks[0, side, int(batch.actions[0, side, 0])] or not batch.acts[0, side]
        batch.step()
    assert batch.payoffs[0, 0] == won_by_first


@pytest.mark.parametrize(
    ("name", "deal", "moves", "expected"),
    [
        ("kuhn", (2, 0), [PASS], {"king", "jack", "betting: check", "second to act"}),
        ("kuhn", (2, 0), [PASS, BET, PASS], {"betting: check, bet, fold", "second wins 1"}),
        ("leduc", (KING, JACK, QUEEN), [RAISE], {"?", "round 1: bet", "3 in the pot"}),
        ("leduc", (QUEEN, OTHER_QUEEN, KING), [CALL] * 4, {"king", "the pot is split"}),
        (
            "leduc",
            (KING, JACK, QUEEN),
            [RAISE, RAISE, CALL, RAISE, FOLD],
            {"queen", "round 1: bet, raise, call", "round 2: bet, fold", "first wins 5"},
        ),
    ],
)
def test_the_picture_tells_the_hand(name, deal, moves, expected):
    batch = played(name, [deal], moves)
    shapes = batch.game.draw(batch.worlds[0])
    assert expected <= {shape.text for shape in shapes if isinstance(shape, Label)}
