from collections import Counter

import numpy as np
import pytest
import toys
from helpers import experiences, make_trainer, train
from pytest import approx

from sparring.games import finish, uniform
from sparring.league.leagues import LEAGUES
from sparring.league.nash import nash_mixture
from sparring.league.settings import LeagueSettings
from sparring.rollout.collector import Episodes
from sparring.rollout.match import Results
from sparring.spec.schedule import Progress

BIASED = np.array([[0, -1, 2], [1, 0, -1], [-2, 1, 0]])


def league_of(name, snapshots, meet=None, mirrored=False, **own):
    settings = LeagueSettings(name=name, **own)
    league = LEAGUES[name](
        toys.counter().spec, settings, [0, 1], mirrored, np.random.default_rng(0)
    )
    for number in range(snapshots):
        league.add(f"@{number}", meet)
    return league


def opponents(league, side=0):
    lineups = [league.draw(Progress()) for _ in range(20_000)]
    counts = Counter(lineup[1 - side] for lineup in lineups if lineup[side] == "live")
    return {name: count / counts.total() for name, count in counts.items()}


def play(league, opponent, score, games=5000):
    winners = (np.arange(games) >= score * games).astype(int)
    league.record(
        Episodes(("live", opponent), winners, 2 - np.eye(2)[winners], np.eye(2)[winners], None)
    )


def test_latest_meets_only_the_live_policy():
    assert opponents(league_of("latest", 3)) == {"live": 1}


def test_the_pool_holds_the_newest_snapshots_and_is_met_as_often_as_asked():
    league = league_of("pool", 5, size=2, live_share=0.6)
    lineups = Counter(league.draw(Progress()) for _ in range(20_000))
    expected = {("live", "live"): 0.6}
    expected |= {pair: 0.1 for n in ("@3", "@4") for pair in (("live", n), (n, "live"))}
    assert {pair: count / 20_000 for pair, count in lineups.items()} == approx(expected, abs=0.01)


@pytest.mark.parametrize(
    ("weighting", "weights"), [("hard", [0.81, 0.25, 0.01]), ("even", [0.09, 0.25, 0.09])]
)
def test_pfsp_weights_opponents_by_the_win_rate(weighting, weights):
    league = league_of("pfsp", 3, weighting=weighting, pfsp_live_share=0)
    league.draw(Progress())
    for number, score in enumerate((0.1, 0.5, 0.9)):
        play(league, f"@{number}", score)
    expected = {f"@{i}": weight / sum(weights) for i, weight in enumerate(weights)}
    assert opponents(league) == approx(expected, abs=0.015)


def test_without_winners_pfsp_weights_opponents_by_the_payoff():
    league = league_of("pfsp", 3, pfsp_live_share=0)
    league.draw(Progress())
    for number, share in enumerate((0.1, 0.5, 0.9)):
        payoffs = np.repeat(1 + 4.0 * (np.arange(5000) < share * 5000), 2).reshape(-1, 2)
        league.record(
            Episodes(
                ("live", f"@{number}"), np.arange(5000), np.full((5000, 2), 1.5), payoffs, None
            )
        )
    expected = {f"@{i}": weight / 1.07 for i, weight in enumerate([0.81, 0.25, 0.01])}
    assert opponents(league) == approx(expected, abs=0.015)


@pytest.mark.parametrize("mirrored", [False, True])
def test_without_winners_psro_meets_what_pays_and_not_what_spites(mirrored):
    # The second strategy pays 1 more to whoever plays it, and 3 more to the other.
    def meet(first, second, games):
        a, b = int(first == "@1"), int(second == "@1")
        return Results(np.array([0.5]), np.array([[1 + a + 3 * b, 1 + b + 3 * a]]))

    assert opponents(league_of("psro", 3, meet, mirrored)) == {"@1": 1}


def test_any_league_can_give_a_share_of_its_games_to_named_opponents():
    league = league_of("pool", 1, live_share=1, opponent_share=0.4)
    league.named = [[], ["bot:tenth", "random"]]
    assert opponents(league) == approx({"live": 0.6, "bot:tenth": 0.2, "random": 0.2}, abs=0.01)
    assert opponents(league, side=1) == {"live": 1}


def test_an_exploiter_outlasts_the_snapshots_of_its_time():
    league = league_of("exploiters", 2, size=2)
    league.add_exploiter("exploiter@1", None)
    for name in ("@2", "@3", "@4"):
        league.add(name, None)
    assert league.pool[1] == ["exploiter@1", "@3", "@4"]


@pytest.mark.parametrize("mirrored", [False, True])
def test_psro_meets_the_nash_mixture_of_its_table(mirrored):
    def meet(first, second, games):
        payoff = BIASED[int(first[1]), int(second[1])]
        return Results(np.array([np.sign(payoff) / 2 + 0.5]), np.array([[payoff, -payoff]]))

    league = league_of("psro", 3, meet, mirrored)
    assert np.array_equal(league.table, BIASED)
    for side in (0, 1):
        assert opponents(league, side) == approx({"@0": 0.25, "@1": 0.5, "@2": 0.25}, abs=0.015)


def test_the_nash_mixture_leaves_out_a_dominated_row():
    assert nash_mixture(np.array([[3, -1], [-2, 1], [-3, -3]])) == approx([3 / 7, 4 / 7, 0])


class Constant:
    """Pushes its own number, and counts its steps in its memory."""

    memory_size = 1

    def __init__(self, number, calls):
        self.number, self.calls = number, calls

    def act(self, worlds, side, rows, memory, rng):
        assert np.array_equal(memory[rows, 0, 0], worlds.steps[rows])
        memory[rows] += 1
        worlds.actions[rows, 1] = self.number
        self.calls.append(self.number)


def crowded_camp(snapshots, calls):
    def step(world):
        if uniform(world, 0, 1) < 0.2:
            finish(world, 0)

    game = toys.toy(toys.agent(), rivals=[toys.agent("rival")], step=step, max_steps=12)
    settings = {"league.name": "pool", "league.size": 10_000, "league.live_share": 0}
    find = lambda name, side: Constant(int(name[1:]) / 10_000, calls)  # noqa: E731
    trainer = make_trainer(game, "ppo", worlds=256, settings=settings, find=find, batch_size=10**6)
    trainer.league.learning = [0]
    trainer.league.pool[1] = [f"@{number}" for number in range(snapshots)]
    return trainer


def test_an_opponent_stays_for_a_whole_episode_with_a_memory_of_its_own():
    steps = experiences(crowded_camp(100, []), 80)
    pushes, over = np.array([s.actions[:, 1, 0] for s in steps]), np.array([s.over for s in steps])
    changed = pushes[1:] != pushes[:-1]
    assert not (changed & ~over[:-1]).any() and len(np.unique(pushes)) > 30
    announced = np.array([s.next_actions[:, 1, 0] for s in steps])
    assert np.array_equal(announced[:-1][~over[:-1]], pushes[1:][~over[:-1]])


def test_a_step_consults_no_more_players_when_the_pool_is_a_hundred_times_as_large():
    counts = []
    for snapshots in (100, 10_000):
        train(crowded_camp(snapshots, calls := []), 256 * 100)
        counts.append(len(calls) / 100)
    assert counts[1] < 1.1 * counts[0] <= 1.1 * 32
