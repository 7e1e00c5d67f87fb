"""The judge, on runs whose snapshots are set by hand, so that the right verdict is known."""

import by_hand
import numpy as np
import pytest
from pytest import approx

import sparring
from sparring.games import load_game
from sparring.judging import tournament, verdict
from sparring.spec.errors import UserError
from sparring.training.trainer import Trainer

BIASED = [[0, -1, 2], [1, 0, -1], [-2, 1, 0]]
LADDER = [[0, -1, -1], [1, 0, -1], [1, 1, 0]]
ROCK, PAPER, SCISSORS = np.eye(3)


def run_of(path, payoffs, *snapshots, league=None):
    """A run of a matrix game, whose players are judged as they are: no best response is trained."""
    settings = {"game.payoffs": payoffs, "judge.response_share": 0, "judge.audit_share": 0}
    settings |= {f"league.{key}": value for key, value in (league or {}).items()}
    return by_hand.run_of(path, "rps", *snapshots, settings=settings)


@pytest.fixture
def inexact(monkeypatch):
    """Judges by cross-play, as for a game that is too large to solve."""
    monkeypatch.setattr(verdict, "exact_game", lambda game: None)


def leaning(share):
    """A strategy of the ladder game that is stronger the larger `share` is."""
    return (1 - share) * ROCK + share * SCISSORS


def test_a_run_against_a_fixed_script_is_chosen_against_that_script(tmp_path, inexact):
    # Scissors beats the paper that follows it, but only paper scores more than a half against rock.
    def best(name, league):
        run = run_of(tmp_path / name, BIASED, PAPER, PAPER, SCISSORS, league=league)
        return sparring.judge(run)["sides"]["first"]["best"]

    assert best("self", None)["name"] == "@2"
    chosen = best("fixed", {"name": "fixed", "opponents": ["bot:rock"]})
    assert chosen["name"] == "@1"
    assert "bot:rock" in chosen["why"]


def test_the_best_is_the_strongest_snapshot_and_not_the_last(tmp_path, inexact):
    shares = [0.0, 0.1, 0.2, 0.3, 0.4, 0.9, 0.5, 0.6, 0.3, 0.2, 0.4, 0.5]
    run = run_of(tmp_path / "run", LADDER, *map(leaning, shares))
    side = sparring.judge(run)["sides"]["first"]
    assert (side["best"]["name"], side["last"]["name"]) == ("@5", "@11")
    assert side["nash"]["snapshots"] == {"5": 1}
    ratings = {player["name"]: player["rating"] for player in side["players"]}
    assert ratings["random"] == 0 and ratings["@0"] < ratings["@3"] < ratings["@7"] < ratings["@5"]
    # Against random: 0.9 * 5/6 + 0.1 * 1/6.
    low, high = side["best"]["against_scripts"]["random"]["interval"]
    assert low < 0.7667 < high
    assert sparring.match("rps", run, "random") == sparring.match("rps", f"{run}@5", "random")


def test_the_best_is_chosen_without_scripts_and_reported_on_other_seeds(
    tmp_path, inexact, monkeypatch
):
    met, meet = set(), tournament.Tournament.meet

    def spy(self, stage, one, other):
        met.add(
            (
                stage,
                "script" in (one.kind, other.kind),
                meet(self, stage, one, other).scores[:200].tobytes(),
                one.name,
                other.name,
            )
        )
        return meet(self, stage, one, other)

    monkeypatch.setattr(tournament.Tournament, "meet", spy)
    sparring.judge(run_of(tmp_path / "run", LADDER, leaning(0.4), leaning(0.6)))
    assert {stage for stage, with_script, *_ in met if with_script} == {tournament.Round.REPORT}
    assert len({scores for *_, scores, one, other in met if (one, other) == ("@0", "@1")}) == 3


def test_a_cycle_is_named_and_the_nash_mixture_is_a_player(tmp_path):
    run = run_of(tmp_path / "run", BIASED, ROCK, PAPER, SCISSORS)
    result = sparring.judge(run)
    assert [one["name"] for one in result["cycles"][0]] == ["@0", "@2", "@1"]
    assert result["sides"]["first"]["best"]["snapshots"] == approx({"0": 0.25, "1": 0.5, "2": 0.25})
    assert result["exploitability"] == approx({"best": 0, "last": 2}, abs=1e-6)
    assert sparring.exploit(run)["exploitability"] == approx(0, abs=1e-6)
    assert sparring.exploit(f"{run}@nash")["exploitability"] < 0.1
    assert sparring.exploit(f"{run}@0") == {
        "method": "exact",
        "exploitability": approx(1),
        "weakness": {"first": approx(1), "second": approx(1)},
    }


def test_each_side_of_an_asymmetric_game_is_judged_on_its_own(tmp_path, inexact):
    first_wins_by_its_top_row = [[2, 1], [-1, -2]]
    top, bottom = np.eye(2)
    run = run_of(tmp_path / "run", first_wins_by_its_top_row, (top, top), (bottom, bottom))
    sides = sparring.judge(run)["sides"]
    assert [side["best"]["name"] for side in sides.values()] == ["@0", "@1"]
    assert sparring.match("rps", run, run)["payoffs"] == {"first": 1, "second": -1}


def test_runs_are_judged_together_without_changing_them(tmp_path, inexact):
    runs = [
        run_of(tmp_path / name, LADDER, ROCK, leaning(s)) for name, s in (("a", 0.3), ("b", 0.8))
    ]
    result = sparring.judge(*runs)
    assert result["sides"]["first"]["best"]["name"] == "b@1"
    assert {"a@1", "b@1", "random", "bot:rock"} <= set(result["table"]["rows"])
    assert result == sparring.judge(tmp_path) and not (runs[0] / "verdict.json").exists()
    with pytest.raises(UserError, match="different games or options"):
        sparring.judge(runs[0], run_of(tmp_path / "c", BIASED, ROCK))


def test_ten_times_the_snapshots_take_under_ten_times_the_games(tmp_path, inexact, monkeypatch):
    counts, match = [], tournament.Arena.versus

    def counted(*arguments, **options):
        counts[-1] += 1
        return match(*arguments, **options)

    monkeypatch.setattr(tournament.Arena, "versus", counted)
    for size in (10, 100):
        counts.append(0)
        run = run_of(tmp_path / str(size), LADDER, *map(leaning, np.linspace(0, 1, size)))
        sparring.judge(run, settings={"judge.games": 8})
    assert counts[0] < counts[1] < 10 * counts[0]


def test_a_trained_exploiter_finds_the_weakness(tmp_path, monkeypatch):
    monkeypatch.setattr("sparring.api.exploit.exact_game", lambda game: None)
    run = run_of(tmp_path / "run", BIASED, 0.8 * ROCK + 0.2 * PAPER)
    settings = {"learner.entropy": 0, "learner.batch_size": 1024, "learner.learning_rate": 0.01}
    result = sparring.exploit(f"{run}@0", steps=60_000, settings=settings)
    assert result["method"] == "trained"
    assert result["score"] == approx(0.8 + 0.2 / 2, abs=0.025)  # Always paper.


def test_only_a_fresh_exploiter_begins_its_schedules_at_their_start(tmp_path, monkeypatch):
    firsts, step = {}, Trainer.step

    def noted(trainer, now, most):
        firsts.setdefault(trainer, (now.steps, now.progress))
        return step(trainer, now, most)

    monkeypatch.setattr("sparring.api.exploit.exact_game", lambda game: None)
    monkeypatch.setattr(Trainer, "step", noted)
    sparring.exploit(f"{run_of(tmp_path / 'run', BIASED, ROCK)}@0", steps=2048)
    assert list(firsts.values()) == [(0, 0), (1536, 0.75)]


def test_seats_are_swapped_only_in_a_symmetric_game():
    class Seats:
        memory_size = 0

        def __init__(self):
            self.taken = []

        def act(self, worlds, side, rows, memory, rng):
            self.taken += [side] * len(rows)

    for payoffs, expected in ((BIASED, [5, 5]), ([[1, 0], [0, 1]], [10])):
        game, player = load_game("rps", payoffs=payoffs), Seats()
        tournament.Arena(game).match([player, Seats()], 10, 0)
        assert np.bincount(player.taken).tolist() == expected
