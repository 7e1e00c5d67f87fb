from itertools import combinations

import numpy as np
import pytest
from pytest import approx

from sparring.judging.cycles import find_cycles
from sparring.judging.intervals import mean_interval, payoff_interval, score_interval
from sparring.judging.ratings import Pairing, ratings

STRENGTHS = [0, 120, -200, 400, 650]


def expected_score(lead):
    return 1 / (1 + 10 ** (-lead / 400))


def simulated(rng, games, shared=False):
    """With `shared` seeds, one number decides a seed's game for every pair."""
    luck = rng.random(games)
    return [
        Pairing(i, j, 1.0 * ((luck if shared else rng.random(games)) < expected_score(a - b)))
        for (i, a), (j, b) in combinations(enumerate(STRENGTHS), 2)
    ]


def coverage(intervals, truth):
    low, high = np.array(intervals).T
    return ((low <= truth) & (truth <= high)).mean()


@pytest.mark.parametrize(
    ("chances", "games"),
    [((0.5, 0, 0.5), 200), ((0.1, 0, 0.9), 200), ((0.2, 0.6, 0.2), 400), ((0.6, 0.3, 0.1), 60)],
)
def test_score_intervals_cover_the_truth_95_times_in_100(chances, games):
    samples = np.random.default_rng(0).choice([0, 0.5, 1], (4000, games), p=chances)
    truth = chances[1] / 2 + chances[2]
    assert coverage([score_interval(s) for s in samples], truth) == approx(0.95, abs=0.017)


def test_a_clean_sweep_still_has_an_interval():
    low, high = score_interval(np.ones(20))
    assert high == 1 and low == approx(0.810, abs=0.001)


def test_mean_intervals_cover_the_truth_95_times_in_100():
    samples = np.random.default_rng(0).normal(3, 2, (4000, 3))
    assert coverage([mean_interval(s) for s in samples], 3) == approx(0.95, abs=0.01)


@pytest.mark.parametrize("chance", [0.01, 0.05, 0.5])
def test_payoff_intervals_cover_the_truth_where_one_payoff_is_rare(chance):
    samples = 9.0 * (np.random.default_rng(0).random((1000, 60)) < chance)
    assert coverage([payoff_interval(s, (0, 9)) for s in samples], 9 * chance) > 0.93


def test_ratings_recover_known_strengths_in_any_order():
    pairings = simulated(np.random.default_rng(0), 20_000)
    fitted = [rating.elo for rating in ratings(pairings, [0] * 5)]
    assert fitted == approx(STRENGTHS, abs=6)
    turned = [Pairing(j, i, 1 - scores) for i, j, scores, _ in reversed(pairings)]
    assert [rating.elo for rating in ratings(turned, [0] * 5)] == approx(fitted)


@pytest.mark.parametrize("shared", [False, True])
def test_rating_intervals_cover_the_truth_95_times_in_100(shared):
    rng = np.random.default_rng(0)
    intervals = [ratings(simulated(rng, 300, shared), [0] * 5)[3].interval for _ in range(800)]
    assert coverage(intervals, STRENGTHS[3]) == approx(0.95, abs=0.017)


def test_an_unbeaten_player_has_a_finite_rating():
    # With half a drawn game added, the odds are 100.25 to 0.25.
    assert ratings([Pairing(1, 0, np.ones(100))], [0, 0])[1].elo == approx(400 * np.log10(401))


def leads(*wins, count=5):
    lead = np.full((count, count), -0.1)
    lead[tuple(zip(*wins, strict=True))] = 0.1
    return lead


def test_cycles_are_rings_of_clear_wins():
    assert find_cycles(leads((0, 2), (2, 1), (1, 0), (3, 0))) == [[0, 2, 1]]
    assert find_cycles(leads((0, 1), (1, 2), (0, 2))) == []
    assert find_cycles(leads((0, 2), (2, 1), (1, 3), (3, 0))) == [[0, 2, 1, 3]]
