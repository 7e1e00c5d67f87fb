"""The audit and the check of the ratings, on players whose weak points are known."""

import numpy as np
import pytest
from by_hand import run_of
from pytest import approx

import sparring
from sparring.cli.words import verdict_in_words
from sparring.judging import verdict
from sparring.judging.upsets import find_upsets
from sparring.training import responses

RPS = [[0, -1, 1], [1, 0, -1], [-1, 1, 0]]
LEANING = [0.6, 0.3, 0.1]

pytestmark = pytest.mark.usefixtures("one_process")


@pytest.fixture
def inexact(monkeypatch):
    monkeypatch.setattr(verdict, "exact_game", lambda game: None)
    monkeypatch.setattr("sparring.api.exploit.exact_game", lambda game: None)


def judged(path, payoffs, strategy, rate=3e-3, **settings):
    given = {"game.payoffs": payoffs, "judge.response_share": 0, "learner.learning_rate": rate}
    run = run_of(path / "run", "rps", strategy, strategy, settings=given)
    return sparring.judge(run, settings=settings)


@pytest.mark.parametrize(("bold", "late"), [(3e-3, 0.0), (0.0, 1e-2)])
def test_either_exploiter_finds_a_weak_point_that_no_script_has(
    tmp_path, inexact, monkeypatch, bold, late
):
    monkeypatch.setitem(responses.BOLD, "learning_rate", bold)
    # Only the fourth move beats the first, and the scripts play the first three.
    payoffs = [[0, 1, 1, -1], [-1, 0, 0, 1], [-1, 0, 0, 1], [1, -1, -1, 0]]
    result = judged(tmp_path, payoffs, [0.8, 0.05, 0.05, 0.1], late)
    audit = result["sides"]["first"]["audit"]
    assert (audit["method"], audit["by"]) == ("trained", "exploiter")
    assert (audit["score"], audit["gain"]) == approx((0.85, 0.35), abs=0.04)
    said = [line for line in verdict_in_words(result).splitlines() if "WARNING" not in line]
    assert said[0].startswith("Audit: an exploiter") and f"{audit['score']:.2f}" in said[0]


def test_a_fresh_exploiter_finds_a_move_that_the_run_never_tries(tmp_path, inexact, monkeypatch):
    monkeypatch.setitem(responses.BOLD, "learning_rate", 0.0)
    payoffs = [[0, 1, 1, -1], [-1, 0, 0, 1], [-1, 0, 0, 1], [1, -1, -1, 0]]
    audit = judged(tmp_path, payoffs, [1, 1e-12, 1e-12, 1e-12])["sides"]["first"]["audit"]
    assert (audit["by"], audit["score"]) == ("exploiter", 1)


def test_an_equilibrium_gives_the_audit_nothing(tmp_path, inexact):
    low, high = judged(tmp_path, RPS, np.ones(3) / 3)["sides"]["first"]["audit"]["gain_interval"]
    assert low < 0 < high < 0.06


def test_a_solved_game_is_audited_exactly(tmp_path):
    audit = judged(tmp_path, RPS, LEANING)["sides"]["first"]["audit"]
    assert audit == {"method": "exact", "gain": approx(0.6 - 0.1)}


def test_a_share_of_nothing_turns_the_audit_off(tmp_path, inexact):
    result = judged(tmp_path, RPS, LEANING, **{"judge.audit_share": 0})
    assert result["sides"]["first"]["audit"] is None and "Audit" not in verdict_in_words(result)


def test_a_greedy_player_that_never_loses_stays_greedy(tmp_path, inexact, monkeypatch):
    monkeypatch.setattr("sparring.engine.stakes.Stakes.best_by", "outcome")
    # Nothing beats the first move. Sampling loses too seldom for any test to tell.
    payoffs = [[0, 0, 0, 1], [0, 0, -1, 0], [0, 1, 0, 0], [-1, 0, 0, 0]]
    result = judged(tmp_path, payoffs, [0.9, 1e-5, 0.1, 1e-5], **{"judge.response_share": 0.05})
    assert result["sides"]["first"]["best"]["greedy"]


def test_games_that_contradict_the_ratings_are_upsets_unless_they_are_few():
    def upsets(games):
        wins = np.tile([1.0, 1, 1, 0], games // 4)
        return find_upsets({("bot", "net"): wins, ("net", "bot"): 1 - wins}, {"bot": 0, "net": 400})

    assert upsets(400) == [("bot", "net", 0.75, approx(1 / 11))]
    assert upsets(4) == []
