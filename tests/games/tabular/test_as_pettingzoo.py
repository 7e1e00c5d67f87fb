import pytest
from pettingzoo.test import api_test, parallel_api_test, parallel_seed_test, seed_test

from sparring.games import load_game
from sparring.games.adapters.to_pettingzoo import to_pettingzoo
from sparring.games.tabular.leduc import CALL, FOLD, RAISE
from sparring.spec.errors import UserError

# PettingZoo's checks advise against unbounded and Dict observations, which its own games have.
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:pettingzoo")


@pytest.mark.parametrize("name", ["kuhn", "leduc"])
def test_poker_passes_pettingzoos_checks(name):
    game = load_game(name)
    for _ in range(20):  # Each check plays only a hand or two.
        api_test(to_pettingzoo(game), num_cycles=10)
    seed_test(lambda: to_pettingzoo(game))


@pytest.mark.parametrize("options", [{}, {"payoffs": [[1, 0, -1], [0, 2, 1]]}])
def test_a_matrix_game_passes_pettingzoos_checks(options):
    game = load_game("rps", **options)
    parallel_api_test(to_pettingzoo(game))
    parallel_seed_test(lambda: to_pettingzoo(game))


def test_both_players_collect_their_chips_when_the_hand_ends():
    env, moves, turns = to_pettingzoo(load_game("leduc")), [RAISE, CALL, RAISE, FOLD], []
    env.reset(seed=0)
    for agent in env.agent_iter():
        _, reward, terminated, truncated, _ = env.last()
        turns.append((agent, reward, terminated, truncated))
        env.step(None if terminated else moves.pop(0))
    assert turns[:4] == [("player_0", 0, False, False), ("player_1", 0, False, False)] * 2
    assert sorted(turns[4:]) == [("player_0", 3, True, False), ("player_1", -3, True, False)]


def test_a_fold_with_no_bet_to_answer_is_refused():
    env = to_pettingzoo(load_game("leduc"))
    env.reset(seed=0)
    assert env.observe("player_0")["action_mask"].tolist() == [0, 1, 1]
    with pytest.raises(UserError, match="0 is not a legal move for player_0"):
        env.step(FOLD)
