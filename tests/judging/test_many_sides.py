"""Games of more than two sides, and games without winners, from the rules to the verdict."""

import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from free_for_all import Bidders, Commons, Pairs, Strangers, quiz
from helpers import QUICK, make_trainer, same_tree, train
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.stats import rankdata

import sparring
from sparring.cli.words import verdict_in_words
from sparring.engine.places import places_of, score_of
from sparring.games import knock_out
from sparring.players.base import RandomPlayer
from sparring.players.lookup import find_player
from sparring.players.policy import NetworkPlayer
from sparring.rollout.match import Arena
from sparring.spec.schedule import Progress
from sparring.store.files import read_tree
from sparring.store.folder import RunFolder

SMALL = {**QUICK, "run.worlds": 32, "learner.batch_size": 128, "learner.hidden": [16]}
DILEMMA = Path(__file__).parents[2] / "examples" / "dilemma.py"

pytestmark = pytest.mark.usefixtures("one_process")


@given(st.lists(st.integers(0, 3), min_size=2, max_size=16), st.booleans())
def test_places_are_mean_ranks_and_scores_the_share_beaten(standings, has_winner):
    merits = np.array([9 if has_winner else standings[0], *standings[1:]])
    places = places_of(np.array([0 if has_winner else -1]), np.array([standings], float))
    assert places[0].tolist() == rankdata(-merits).tolist()
    assert score_of(places, 1)[0] == approx(
        np.mean(np.sign(merits[1] - np.delete(merits, 1)) + 1) / 2
    )


def test_a_match_gives_each_players_place_wherever_it_sat():
    result = sparring.match(quiz, "bot:wrong", "bot:right", "bot:wrong", games=30)
    assert result["places"] == {"p0": 2.5, "p1": 1.0, "p2": 2.5}
    assert result["payoffs"] == result["win_rates"] == {"p0": 0, "p1": 1, "p2": 0}
    assert (result["wins"], result["draws"], result["losses"], result["score"]) == (0, 0, 30, 0.25)
    shared = sparring.match(quiz, "bot:right", "bot:right", "bot:wrong", games=30)
    assert (shared["wins"], shared["draws"], shared["score"]) == (0, 30, 0.75)


def test_a_game_has_at_most_32_sides():
    assert len(quiz(32).sides) == 32
    with pytest.raises(sparring.UserError, match="from 1 to 32 sides, not 33"):
        quiz(33)


@pytest.mark.parametrize(
    ("learner", "symmetric"), [("ppo", True), ("ppo", False), ("maddpg", True), ("iql", True)]
)
def test_every_seat_learns(learner, symmetric):
    own = {"batch_size": 128} if learner == "ppo" else {"warmup_steps": 64, "update_every": 32}
    trainer = train(make_trainer(quiz(3, symmetric), learner, worlds=32, **own), 6400)
    players = [NetworkPlayer(trainer.frozen(side), greedy=True) for side in range(3)]
    assert Arena(trainer.game).match(players, 60, 1).payoffs.min() == 1


def test_the_league_draws_each_opponent_on_its_own():
    settings = {"league.name": "pool", "league.live_share": 0.5}
    league = make_trainer(quiz(3), "ppo", settings=settings).league
    for name in ("@0", "@1"):
        league.add(name, None)
    lineups = [league.draw(Progress()) for _ in range(4000)]
    frozen = np.array([sum(name != "live" for name in lineup) for lineup in lineups])
    assert np.bincount(frozen) / 4000 == approx([0.25, 0.5, 0.25], abs=0.03)
    assert np.mean([{"@0", "@1"} <= set(lineup) for lineup in lineups]) == approx(1 / 8, abs=0.02)


def test_one_seat_meets_a_field_in_each_of_its_seats():
    game = quiz(3)
    results = Arena(game).versus(
        find_player("bot:right", game, 0), RandomPlayer(), range(3), 900, 0
    )
    assert results.payoffs.mean(0) == approx([1, 1 / 3], abs=0.04)
    assert results.scores.mean() == approx(5 / 6, abs=0.02)


@pytest.mark.parametrize(("league", "symmetric"), [("pfsp", True), ("psro", False)])
def test_a_run_is_judged_by_places_and_resumes_exactly(tmp_path, league, symmetric):
    settings = {
        **SMALL,
        "league.name": league,
        "game.symmetric": symmetric,
        "league.table_games": 30,
    }
    settings |= {"judge.response_share": 0.05}
    run = sparring.train(quiz, out=tmp_path / "run", steps=6400, settings=settings, quiet=True)
    verdict, folder = run.verdict, RunFolder(run.path)
    (entry,) = verdict["sides"].values()
    against = entry["best"]["against_scripts"]
    assert verdict["kind"] == "many-sided" and entry["best"]["step"] != 0
    assert against["bot:wrong"]["win_rate"] > 0.9 and against["bot:right"]["win_rate"] == 0
    assert verdict["together"]["total"] == approx(3, abs=0.2)
    assert all(side["deviation"]["gain"] < 0.1 for side in verdict["together"]["sides"].values())
    assert "sole first in" in verdict_in_words(
        verdict
    ) and 'id="together"' in folder.report.read_text("utf-8")

    branch = sparring.resume(
        f"{run.path}@{folder.checkpoint_steps()[1]}", out=tmp_path / "b", quiet=True
    )
    ends = (read_tree(RunFolder(one.path).checkpoint(6400))["main"] for one in (run, branch))
    assert same_tree(*ends)

    attack = sparring.exploit(f"{run.path}@0", side="p1", steps=6400)
    assert attack["side"] == "p1" and attack["gain"] == approx(1 / 3, abs=0.2)


@pytest.mark.parametrize(
    ("make", "sizes", "compete"),
    [
        (Bidders, [1] * 5, True),
        (Pairs, [2] * 3, True),
        (Strangers, [1] * 3, False),
        (Commons, [1] * 3, False),
    ],
)
def test_outside_agents_are_a_team_only_on_evidence(make, sizes, compete):
    about = sparring.list(make)
    assert [len(side["agents"]) for side in about["sides"].values()] == sizes
    assert about["options"]["assume"]["value"]["zero_sum"] == compete


def test_outside_rivals_are_placed_by_their_returns():
    def bidding(amount):
        return lambda observations, infos: dict.fromkeys(observations, amount)

    result = sparring.match(Bidders, *map(bidding, (0, 2, 1)), settings={"game.count": 3}, games=4)
    assert list(result["places"].values()) == [3, 1, 2]


def test_it_learns_to_cooperate_with_tit_for_tat_and_the_verdict_has_payoffs(tmp_path):
    shutil.copy(DILEMMA, tmp_path)
    file = tmp_path / "dilemma.py"
    settings = {**SMALL, "league.name": "fixed", "league.opponents": f"{file}:TitForTat"}
    settings |= {"league.sides": "alice", "judge.games": 8, "learner.batch_size": 320}
    run = sparring.train(
        f"{file}:Dilemma", out=tmp_path / "run", steps=12_800, settings=settings, quiet=True
    )
    together = run.verdict["together"]
    assert [side["payoff"] for side in together["sides"].values()] == approx([60, 60], abs=2.5)
    assert together["total"] == approx(120, abs=3)
    assert together["sides"]["alice"]["deviation"]["gain"] < 2
    assert '"score":' not in json.dumps(run.verdict) and str(tmp_path) not in json.dumps(
        run.verdict
    )

    file.unlink()
    moved = shutil.move(run.path, tmp_path / "moved")
    again = sparring.resume(moved, steps=320, quiet=True).verdict
    assert again["together"]["sides"]["bob"]["player"] == "code/dilemma.py:TitForTat"


def not_the_first(observations, infos):
    assert "p0" not in observations
    return dict.fromkeys(observations, 0)


def test_a_run_that_trains_one_side_is_judged_with_its_opponent_on_the_others(tmp_path):
    settings = {**SMALL, "league.name": "fixed", "league.opponents": [not_the_first]}
    settings |= {"league.sides": "p0", "game.symmetric": False, "judge.games": 24}
    run = sparring.train(quiz, out=tmp_path, steps=5120, settings=settings, quiet=True)
    own, other, _ = run.verdict["together"]["sides"].values()
    assert (
        own["payoff"] > 0.8 and own["player"].startswith("@") and own["deviation"]["gain_interval"]
    )
    assert "not_the_first" in other["player"]
    with pytest.raises(sparring.UserError, match="on all other sides, which it cannot take"):
        sparring.exploit(run, side="p1")


def test_one_that_is_knocked_out_stays_behind_any_points():
    world = SimpleNamespace(standing=np.array([0, -1e6, 0.0]), steps=5)
    knock_out(world, 0)
    world.steps = 6
    for side in (0, 2):
        knock_out(world, side)
    assert places_of(np.array([-1]), world.standing[None]).tolist() == [[3, 1, 2]]
