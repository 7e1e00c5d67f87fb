import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from sparring.engine.batch import Batch, world_seeds
from sparring.games import load_game
from sparring.judging import exact
from sparring.judging.exact import exact_game, has_exact_answer
from sparring.spec.errors import UserError

SKEWED = np.array([[0, -1, 2], [1, 0, -1], [-2, 1, 0]])
POKER = ["kuhn", "leduc"]


def solved(name, **options):
    return exact_game(load_game(name, **options))


def normalised(weights):
    return weights / weights.sum(1, keepdims=True)


def random_tables(exact, side, count, seed=0):
    """Tables far from uniform, so that they differ in where they lead."""
    masks, rng = exact.decisions[side].masks, np.random.default_rng([seed, side])
    return [normalised(rng.random(masks.shape) ** 4 * masks) for _ in range(count)]


def simulate(name, tables, drawn):
    """Plays a hand in each world, with the table `tables[side][drawn[side][world]]`.

    Returns the first side's payoffs, and per side how often each action was taken where.
    """
    game, rng = load_game(name), np.random.default_rng(1)
    decisions = exact_game(game).decisions
    batch = Batch(game, world_seeds(len(drawn[0]), 5))
    bits = 2.0 ** np.arange(game.spec.observation_width)
    counts = [np.zeros(own.masks.shape) for own in decisions]
    while not batch.over.all():
        for side, own in enumerate(decisions):
            worlds = np.flatnonzero(batch.acts[:, side] & ~batch.over)
            seen, index = batch.observations[worlds, side], own.observations @ bits
            at = index.argsort()[np.searchsorted(np.sort(index), seen @ bits)]
            assert np.array_equal(own.observations[at], seen)
            assert np.array_equal(own.masks[at], batch.masks[worlds, side])
            chances = np.array(tables[side])[drawn[side][worlds], at]
            moves = (chances.cumsum(1) < rng.random((len(worlds), 1))).sum(1)
            batch.actions[worlds, side, 0] = moves
            np.add.at(counts[side], (at, moves), 1)
        batch.step()
    return batch.payoffs[:, 0], counts


@pytest.mark.parametrize(
    ("name", "value", "of_uniform"),
    [("rps", 0, 0), ("kuhn", -1 / 18, 0.458333), ("leduc", -0.085606, 2.373611)],
)
def test_published_values_and_exploitabilities(name, value, of_uniform):
    exact = solved(name)
    assert exact.value == approx(value, abs=1e-6)
    uniform = [normalised(own.masks) for own in exact.decisions]
    assert exact.exploitability(uniform) == approx(of_uniform, abs=1e-6)


@pytest.mark.parametrize("name", POKER)
def test_openspiel_cannot_exploit_the_equilibrium(name):
    exact = solved(name)
    tables = [exact.equilibrium(side) for side in (0, 1)]
    assert exact.exploitability(tables) == approx(0, abs=1e-8)
    assert exact.payoff(tables) == approx(exact.value)


@pytest.mark.parametrize("name", POKER)
@pytest.mark.parametrize("side", [0, 1])
def test_weakness_is_what_openspiels_best_response_gains(name, side):
    exact = solved(name)
    tables = [exact.equilibrium(0), exact.equilibrium(1)]
    for table in random_tables(exact, side, 2):
        tables[side] = table
        assert exact.weakness(side, table) == approx(2 * exact.exploitability(tables))


@pytest.mark.parametrize("scale", [1e-12, 1, 1e8])
def test_skewed_matrix_has_its_known_equilibrium_at_any_scale(scale):
    exact = solved("rps", payoffs=SKEWED * scale)
    assert exact.value / scale == approx(0, abs=1e-9)
    for side in (0, 1):
        assert exact.equilibrium(side)[0] == approx([0.25, 0.5, 0.25])
        assert exact.safest_mixture(side, np.eye(3)[:, None]) == approx([0.25, 0.5, 0.25])
    assert exact.exploitability([np.full((1, 3), 1 / 3)] * 2) / scale == approx(1 / 3)


def test_sides_of_a_rectangular_matrix_are_judged_apart():
    exact = solved("rps", payoffs=[[3, -1, 5], [-2, 1, 4]])
    assert [own.masks.tolist() for own in exact.decisions] == [[[1, 1, 0]], [[1, 1, 1]]]
    assert exact.value == approx(1 / 7)
    top, right = [[1, 0, 0]], [[0, 0, 1]]
    assert exact.payoff([top, right]) == 5
    assert exact.weakness(0, top) == approx(1 / 7 + 1)
    assert exact.weakness(1, right) == approx(5 - 1 / 7)
    assert exact.exploitability([top, right]) == approx(3)


@pytest.mark.parametrize(("name", "count", "depths"), [("kuhn", 6, (2, 1)), ("leduc", 144, (4, 4))])
def test_each_decision_follows_its_parent_and_remembers_it(name, count, depths):
    for own, depth in zip(solved(name).decisions, depths, strict=True):
        assert own.observations.dtype == np.float32
        assert len(np.unique(own.observations, axis=0)) == len(own.parent) == count
        assert len(own.levels) == depth
        assert (own.parent < np.arange(count)).all()
        later = own.parent >= 0
        assert (own.observations[later] >= own.observations[own.parent[later]]).all()


@pytest.mark.parametrize("name", POKER)
def test_blend_is_how_a_player_who_draws_a_table_per_hand_behaves(name):
    exact, weights, hands = solved(name), [0.5, 0.2, 0.3], 100_000
    tables = [random_tables(exact, side, 3) for side in (0, 1)]
    drawn = np.random.default_rng(2).choice(3, (2, hands), p=weights)
    payoffs, counts = simulate(name, tables, drawn)

    blends = [exact.blend(side, tables[side], weights) for side in (0, 1)]
    assert exact.payoff(blends) == approx(payoffs.mean(), abs=4 * payoffs.std() / hands**0.5)
    often = counts[0].sum(1) >= 1000
    observed = normalised(counts[0][often])
    assert observed == approx(blends[0][often], abs=0.05)
    assert observed != approx(np.average(tables[0], 0, weights)[often], abs=0.05)


def test_blend_is_a_whole_table_even_where_no_table_leads():
    exact = solved("kuhn")
    always_bet = np.tile([0.0, 1.0], (6, 1))
    blend, is_first = exact.blend(0, [always_bet], [2]), exact.decisions[0].parent == -1
    assert blend[is_first].tolist() == [[0, 1]] * 3
    assert blend[~is_first].tolist() == [[0.5, 0.5]] * 3


@pytest.mark.parametrize("side", [0, 1])
def test_no_nearby_mixture_is_safer_than_the_safest(side):
    exact = solved("leduc")
    tables = random_tables(exact, side, 20)

    def weakness(weights):
        return exact.weakness(side, exact.blend(side, tables, weights))

    best = exact.safest_mixture(side, tables)
    assert best.sum() == approx(1)
    assert weakness(best) < min(map(weakness, np.eye(20))) - 0.1
    assert weakness(best) <= min(map(weakness, best + 0.01 * np.eye(20))) + 1e-9


@pytest.mark.parametrize("side", [0, 1])
def test_safest_mixture_of_all_pure_kuhn_strategies_is_an_equilibrium(side):
    exact = solved("kuhn")
    pure = [np.eye(2)[list(moves)] for moves in np.ndindex((2,) * 6)]
    assert min(exact.weakness(side, table) for table in pure) > 0.05
    blend = exact.blend(side, pure, exact.safest_mixture(side, pure))
    assert exact.weakness(side, blend) == approx(0, abs=1e-9)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ([[0.5, 0.5]], r"\(1, 3\), not \(1, 2\)"),
        ([[0.5, 0.2, 0.3]], "over the legal actions"),
        ([[1.5, -0.5, 0]], "probabilities"),
        ([[np.nan, 1, 0]], "probabilities"),
    ],
)
def test_a_bad_table_is_refused(table, message):
    with pytest.raises(UserError, match=message):
        solved("rps", payoffs=[[1, 2, 3], [4, 5, 6]]).weakness(0, table)


@pytest.mark.parametrize("weights", [[1], [0, 0], [2, -1], [np.nan, 1]])
def test_bad_weights_are_refused(weights):
    with pytest.raises(UserError, match="as many finite weights"):
        solved("rps").blend(0, [[[1, 0, 0]], [[0, 1, 0]]], weights)


def test_a_changed_game_has_no_exact_answer(tmp_path):
    def nothing(world, me):
        return 0.0

    rules = tmp_path / "mine.py"
    rules.write_text("def may_raise(world):\n    return False\n")
    leduc = load_game("leduc")
    assert has_exact_answer(leduc)
    for game in (
        load_game("simple_tag"),
        load_game("leduc", rules={"may_raise": f"{rules}:may_raise"}),
        leduc.with_rule("strength", nothing),
        leduc.with_term("nothing", nothing),
        replace(leduc, max_steps=2),
    ):
        assert not has_exact_answer(game)
        assert exact_game(game) is None


def test_a_game_is_solved_once_for_each_matrix():
    assert solved("rps") is solved("rps")
    assert solved("rps") is not solved("rps", payoffs=SKEWED)


def test_only_poker_exploitability_needs_openspiel(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyspiel", None)
    monkeypatch.setattr(exact, "_exact_game", exact._exact_game.__wrapped__)  # Nothing is cached.
    rps, kuhn = load_game("rps"), load_game("kuhn")
    assert has_exact_answer(kuhn)
    assert exact_game(rps).exploitability([[[1, 0, 0]]] * 2) == approx(1)
    with pytest.raises(UserError, match="pip install open_spiel"):
        exact_game(kuhn).exploitability([np.full((6, 2), 0.5)] * 2)


def test_asking_about_a_game_imports_neither_openspiel_nor_pytorch():
    program = (
        "import sys; from sparring.games import load_game; from sparring.judging import exact\n"
        "assert exact.has_exact_answer(load_game('leduc'))\n"
        "assert not {'pyspiel', 'torch'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
