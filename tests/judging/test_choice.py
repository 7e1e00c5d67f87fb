"""Which player the judge calls the best, how it is played, and what is said about it."""

import json
import runpy
import shutil
from dataclasses import replace

import boards
import numpy as np
import pytest
import stand_in_contests
from by_hand import run_of
from helpers import QUICK
from pytest import approx

import sparring
from sparring.cli.words import verdict_in_words
from sparring.engine.outside.game import OutsideGame
from sparring.judging import verdict
from sparring.judging.openness import hides_nothing

BIASED = np.array([[0, -1, 2], [1, 0, -1], [-2, 1, 0]])
LADDER = [[0, -1, -1], [1, 0, -1], [1, 1, 0]]
ROCK, PAPER, SCISSORS = np.eye(3)
EVEN = np.ones(3) / 3

pytestmark = pytest.mark.usefixtures("one_process")


@pytest.fixture(autouse=True)
def inexact(monkeypatch):
    """Judges by playing, as for a game that is too large to solve."""
    monkeypatch.setattr(verdict, "exact_game", lambda game: None)


def best_of(path, payoffs, *snapshots, **settings):
    given = {"game.payoffs": np.array(payoffs).tolist()}
    run = run_of(path / "run", "rps", *snapshots, settings=given)
    return sparring.judge(run, settings=settings)["sides"]["first"]["best"]


def test_beating_weak_snapshots_does_not_make_the_best(tmp_path):
    # Rock has the highest mean here, and gives away 1 a game. The fourth is an equilibrium.
    snapshots = [SCISSORS, SCISSORS, ROCK, [0.25, 0.5, 0.25], [0.1, 0.1, 0.8], SCISSORS]
    best = best_of(tmp_path, BIASED, *snapshots)
    assert (best["name"], best["greedy"], best["warnings"]) == ("@3", False, [])


def test_where_every_snapshot_can_be_exploited_the_best_is_a_mixture(tmp_path):
    best = best_of(tmp_path, BIASED, EVEN, ROCK, PAPER, SCISSORS)
    assert best["kind"] == "mixture"
    assert sparring.exploit(tmp_path / "run")["exploitability"] < 0.1


def test_a_player_is_not_safe_because_nobody_has_tried_its_weak_point(tmp_path):
    # Only rock beats the third, by a third of a point. No opponent has reason to play it.
    snapshots = [[0.25, 0.5, 0.25], PAPER, EVEN, [0.5, 0.3, 0.2]]
    best_of(tmp_path, BIASED, *snapshots, **{"judge.response_share": 0.1})
    assert sparring.exploit(tmp_path / "run")["exploitability"] < 0.1


def test_of_players_that_differ_by_noise_the_latest_is_the_best(tmp_path):
    best = best_of(tmp_path, BIASED, ROCK, *[[0.25, 0.5, 0.25]] * 6)
    assert best["name"] == "@6" and "not clearly ahead" in best["why"] and best["tied"]


def test_an_untrained_best_is_the_first_thing_said(tmp_path):
    best = best_of(tmp_path, BIASED, [0.25, 0.5, 0.25], SCISSORS, SCISSORS)
    words = verdict_in_words(json.loads((tmp_path / "run" / "verdict.json").read_text()))
    assert best["step"] == 0
    assert words.startswith("WARNING: The best player is the untrained network.")


def test_a_best_that_is_worse_than_random_is_called_so(tmp_path):
    weak, weaker = [0.6, 0.4, 0], [0.9, 0.1, 0]
    best = best_of(tmp_path, LADDER, weaker, weak, **{"judge.response_share": 0})
    assert best["warnings"] == ["The best player did worse than random."]


@pytest.mark.parametrize(("is_shown", "temperature"), [(True, 0.3), (False, 1)])
def test_players_sample_at_a_lower_temperature_where_nothing_is_hidden(
    tmp_path, is_shown, temperature
):
    chances, settings = np.array([0.2, 0.3, 0.5]), {"game.is_shown": is_shown}
    run = run_of(tmp_path / "run", "boards:two_calls", (chances, chances), settings=settings)
    found = sparring.judge(run, settings={"judge.response_share": 0, "judge.audit_share": 0})
    assert found["temperature"] == temperature
    assert ("perfect_information=True" in verdict_in_words(found)) == is_shown

    cooled = chances ** (1 / temperature) / sum(chances ** (1 / temperature))
    score = cooled @ [1 / 6, 3 / 6, 5 / 6]
    assert found["sides"]["a"]["best"]["against_scripts"]["random"]["score"] == approx(score, 0.1)
    assert sparring.match(run, run, "random", games=4000)["score"] == approx(score, abs=0.02)
    file = sparring.export(run, tmp_path / "player.py", format="python")
    player = runpy.run_path(file)["Player"](seed=0)
    calls = [player.act({"a": [0.0]})["a"] for _ in range(1000)]
    assert np.bincount(calls) / 1000 == approx(cooled, abs=0.05)


def test_one_simultaneous_move_is_reason_enough_to_keep_mixing():
    assert not hides_nothing(replace(boards.biased_rps(), turn_based=True))


def test_noise_that_only_costs_is_dropped_everywhere(tmp_path):
    best, run = best_of(tmp_path, LADDER, EVEN, [0.2, 0.1, 0.7]), tmp_path / "run"
    assert best["greedy"] and best["against_scripts"]["bot:rock"]["score"] == 1
    assert sparring.match(run, run, "bot:rock")["score"] == 1
    assert sparring.exploit(run)["exploitability"] == approx(0)

    env = sparring.pettingzoo_env("rps", payoffs=LADDER)
    seen = env.reset(seed=0)[0]

    def actions(**way):
        player = sparring.load(run, seed=0, **way)
        return {int(action) for _ in range(60) for action in player.act(seen).values()}

    assert (actions(), actions(greedy=True), actions(greedy=False)) == ({2}, {2}, {0, 1, 2})


def test_a_run_that_trained_against_another_is_chosen_against_it(tmp_path):
    given = {"game.payoffs": BIASED.tolist()}
    rival = run_of(tmp_path / "rival", "rps", ROCK, settings=given)
    given |= {"league.name": "fixed", "league.opponents": [f"{rival}@0"]}
    run = run_of(tmp_path / "run", "rps", EVEN, PAPER, [0.25, 0.5, 0.25], settings=given)
    shutil.rmtree(rival)
    best = sparring.judge(run, settings={"judge.response_share": 0})["sides"]["first"]["best"]
    [met] = [figures for name, figures in best["against_scripts"].items() if "rival" in name]
    assert (best["name"], met["payoff"]) == ("@1", 1) and "against players/rival" in best["why"]


def betting(*rows):
    """From the chance of a bet for each card, after each of Kuhn.BETS."""
    bets = np.ravel(rows)
    return np.c_[1 - bets, bets]


def test_poker_keeps_its_bluffs_though_frozen_opponents_would_pay_for_dropping_them(tmp_path):
    calls, third = betting(*[[0, 0, 1, 1]] * 3), 1 / 3
    equilibrium = betting([0.1, third, 0, 0], [0, 0, third, 0.1 + third], [0.3, 1, 1, 1])
    snapshots = [(calls, calls)] * 4 + [(equilibrium, equilibrium)]
    run = run_of(tmp_path / "run", "stand_in_contests:Kuhn", *snapshots, length=2.3)
    result = sparring.judge(run)
    assert result["best_by"] == "payoff"
    for side in result["sides"].values():
        assert (side["best"]["name"], side["best"]["greedy"]) == ("@4", False)


def test_where_stakes_vary_the_payoff_counts_and_not_the_wins(tmp_path):
    safe, bold = np.eye(2)
    snapshots = [(safe, safe), (bold, safe), (safe, safe)]
    run = run_of(tmp_path / "run", "stand_in_contests:Wager", *snapshots, length=1)
    result = sparring.judge(run, settings={"judge.response_share": 0})
    best, last = (result["sides"]["gambler"][which] for which in ("best", "last"))
    assert (result["best_by"], result["measure"], best["name"]) == ("payoff", "payoff", "@1")
    assert best["payoff_interval"][0] < 2 < best["payoff_interval"][1]
    assert best["score"] < last["score"]


def keys_in(value):
    if isinstance(value, dict):
        return set(value).union(*map(keys_in, value.values()))
    return set().union(*map(keys_in, value)) if isinstance(value, list) else set()


@pytest.mark.parametrize("league", ["pfsp", "psro"])
def test_a_game_without_winners_shows_payoffs_and_nothing_that_counts_wins(tmp_path, league):
    settings = {**QUICK, "league.name": league, "league.table_games": 16, "run.snapshots": 2}
    settings |= {"learner.batch_size": 128, "learner.hidden": [8], "learner.learning_rate": 0.02}
    game, out = "stand_in_habits:Commons", tmp_path / "run"
    run = sparring.train(game, out=out, steps=1500, settings=settings, quiet=True)
    lines = [json.loads(line) for line in (out / "metrics.jsonl").read_text().splitlines()]
    played = sparring.match(game, out, out, games=50)
    wins = {"score", "interval", "rating", "decided", "win_rate", "wins", "draws"}
    assert not wins & keys_in([run.verdict, lines, played])
    assert [side["nash"] for side in run.verdict["sides"].values()] == [None, None]
    assert list(played["payoffs"].values()) == approx([-1, -1], abs=0.25)  # Both graze.
    page = (out / "report.html").read_text("utf-8")
    assert "Who earns what" in page and "Nash" not in page


def test_players_that_always_draw_still_have_a_score(tmp_path):
    game, settings = "stand_in_habits:Highest", {"game.prizes": "league"}
    run = run_of(tmp_path / "run", game, (np.eye(4)[3],) * 2, settings=settings)
    assert sparring.match(run, f"{run}@0", f"{run}@0", games=20)["draws"] == 20


def test_a_player_alone_is_rid_of_its_noise_in_the_verdict_and_in_test_games(tmp_path):
    settings = {**QUICK, "run.snapshots": 1, "learner.batch_size": 256, "learner.hidden": [16]}
    game, out = "stand_in_contests:Dial", tmp_path / "run"
    run = sparring.train(game, out=out, steps=3000, settings=settings, quiet=True)
    (side,) = run.verdict["sides"].values()
    last = json.loads((out / "metrics.jsonl").read_text().splitlines()[-1])["sides"]["team"]
    assert side["best"]["greedy"] and last["payoff"] < -0.25
    greedy = [side["best"], last["test"]["alone"]]
    assert [figures["payoff"] for figures in greedy] == approx([0, 0], abs=0.15)
    assert sparring.match(game, out, games=50)["payoffs"]["team"] == approx(0, abs=0.15)


def test_an_endless_game_is_judged_within_the_cost_of_its_training(tmp_path, monkeypatch):
    usual = OutsideGame.cost.fget
    monkeypatch.setattr(OutsideGame, "cost", property(lambda g: usual(g)._replace(quick_steps=0)))
    monkeypatch.setattr("sparring.games.adapters.repeating.LONGEST", 10)
    game, out, count = "stand_in_contests:Treadmill", tmp_path / "run", stand_in_contests.Treadmill
    settings = {"learner.batch_size": 256, "learner.hidden": [8], "run.worlds": 16}
    best = sparring.train(game, out=out, steps=4000, settings=settings, quiet=True).verdict
    assert count.steps < 4 * 4000  # With the first look at the game, test games and replays.
    assert best["sides"]["team"]["best"]["payoff"] == best["horizon"]
    assert "cut short any game" in best["notes"][0]
    count.steps = 0
    sparring.judge(out, quiet=True)
    assert count.steps < 4000


def test_a_greedy_player_that_stalls_does_not_stall_the_judge(tmp_path):
    run = run_of(tmp_path / "run", "stand_in_contests:Door", *[[0.6, 0.4]] * 2, length=2.5)
    stand_in_contests.Treadmill.steps = 0
    result = sparring.judge(run, quiet=True)
    best = result["sides"]["team"]["best"]
    assert (best["greedy"], best["payoff"]) == (False, approx(-2.5, abs=0.4))
    assert result["horizon"] == 1000 and stand_in_contests.Treadmill.steps < 20_000


def test_noise_is_dropped_in_a_long_game_too(tmp_path):
    sides = {"game.assume.sides": {"hare": ["hare"], "hound": ["hound"]}}
    given = {**sides, "game.assume.zero_sum": True, "game.assume.symmetric": True, "judge.games": 8}
    snapshots = [0.5, 0.5], [0.3, 0.7]
    run = run_of(
        tmp_path / "run", "stand_in_contests:Sprint", *snapshots, settings=given, length=150
    )
    assert sparring.judge(run, quiet=True)["sides"]["hare"]["best"]["greedy"]


def test_a_game_without_winners_has_no_score_where_it_pays_nothing(tmp_path):
    rests = np.eye(2)[0]
    run = run_of(tmp_path / "run", "stand_in_habits:Commons", (rests, rests))
    played = sparring.match(run, f"{run}@0", f"{run}@0", games=20)
    assert [*played["payoffs"].values()] == [0, 0] and "score" not in played


def test_judging_shows_its_progress(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("sparring.api.progress.SECONDS_BETWEEN_LINES", 0)
    best_of(tmp_path, BIASED, ROCK, PAPER, **{"judge.games": 8})
    shown = capsys.readouterr()
    assert not shown.out
    for activity in ("screening the snapshots", "training best responses", "the final table"):
        assert activity in shown.err


def test_every_interval_of_a_verdict_holds_the_truth_95_times_in_100(tmp_path):
    # All play at random, and draw the same numbers where they are compared.
    run = run_of(tmp_path / "run", "rps", *[EVEN] * 4)
    held, cycles = {"rating": [], "score": [], "payoff": [], "standing": []}, 0
    for seed in range(24):
        quick = {"judge.seed": seed, "judge.games": 120, "judge.response_share": 0}
        result = sparring.judge(run, settings=quick, quiet=True)
        side, cycles = result["sides"]["first"], cycles + bool(result["cycles"])
        trained = [one for one in side["players"] if one["kind"] == "snapshot"]
        cells = [cell for row in result["table"]["cells"][:4] for cell in row]
        held["rating"] += [holds(one["rating_interval"], 0) for one in trained]
        held["score"] += [holds(cell["interval"], 0.5) for cell in cells]
        held["payoff"] += [holds(cell["payoff_interval"], 0) for cell in cells]
        for one in side["best"], side["last"]:
            held["standing"] += [holds(one["interval"], 0.5), holds(one["payoff_interval"], 0)]
    assert min(map(np.mean, held.values())) > 0.9 and np.mean(held["payoff"]) < 0.98
    assert cycles == 0


def holds(interval, truth):
    return interval[0] <= truth <= interval[1]
