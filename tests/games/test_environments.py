"""The adapter for PettingZoo and Gymnasium. test_pitfalls.py has what it must not get wrong."""

import re

import numpy as np
import pytest
from helpers import QUICK, make_trainer, payoff, rewrite_settings, train

import sparring
from sparring.configuration.sources import open_setup
from sparring.engine.batch import world_seeds
from sparring.engine.outside import game as outside_games
from sparring.engine.threads import limited_to
from sparring.games import load_game
from sparring.spec.errors import GameError, SparringError, UserError

pytestmark = pytest.mark.usefixtures("one_process")


def sides_of(game):
    return {side.name: [agent.name for agent in side.agents] for side in game.sides}


@pytest.mark.parametrize(
    ("name", "options", "sides", "best_by"),
    [
        ("environments:Pair", {}, {"player_1": ["player_1"], "player_2": ["player_2"]}, "auto"),
        (
            "environments:Pair",
            {"relation": "paid"},
            {"player_1": ["player_1"], "player_2": ["player_2"]},
            "auto",
        ),
        ("environments:Pair", {"relation": "friends"}, {"team": ["speaker", "listener"]}, "payoff"),
        (
            "pettingzoo.classic.tictactoe_v3:raw_env",
            {},
            {"player_1": ["player_1"], "player_2": ["player_2"]},
            "auto",
        ),
        (
            "mpe2.simple_adversary_v3:env",
            {"N": 1},
            {"adversary": ["adversary_0"], "agent": ["agent_0"]},
            "payoff",
        ),
    ],
)
def test_sides_come_from_the_rewards(name, options, sides, best_by):
    game = load_game(name, **options)
    assert (sides_of(game), game.best_by) == (sides, best_by)
    assert game.turn_based == ("tictactoe" in name)


def test_a_run_says_what_it_assumed_and_its_advice_changes_that(tmp_path, capsys):
    own = {**QUICK, "run.snapshots": 1, "judge.games": 8}
    run = sparring.train("environments:Pair", out=tmp_path / "run", steps=256, settings=own)
    said = capsys.readouterr().err
    assert "player_1 (player_1) against player_2 (player_2)" in said
    assert "--set game.assume.zero_sum=false" in said and "game.assume.sides.NAME=" in said
    assert open_setup(run.path, {"game.assume.zero_sum": False}).game.best_by == "payoff"
    together = {"game.assume.sides.all": ["player_1", "player_2"], "league.name": "latest"}
    assert sides_of(open_setup(run.path, together).game) == {"all": ["player_1", "player_2"]}
    assert open_setup(run.path, {"game.assume.symmetric": True}).game.spec.symmetric


@pytest.mark.parametrize(
    ("name", "assume", "message"),
    [
        ("Pair", {"sides": {"a": ["player_1"]}}, "names player_2 0 times"),
        ("Pair", {"sides": {"a": ["player1"]}}, "Did you mean player_1"),
        ("Tiny", {"zero_sum": True}, "needs several sides"),
        ("always_the_same", {}, "must make a new one"),
        ("Talker", {}, "cannot use the space Text"),
    ],
)
def test_what_cannot_work_is_named(name, assume, message):
    with pytest.raises(UserError, match=message):
        load_game(f"environments:{name}", assume=assume)


@pytest.mark.parametrize(
    ("name", "learner"), [("Nested", "ppo"), ("Nested", "maddpg"), ("Lever", "ppo")]
)
def test_every_kind_of_space_and_a_gymnasium_environment_are_learned(name, learner):
    own = (
        {"batch_size": 256, "epochs": 4}
        if learner == "ppo"
        else {"batch_size": 64, "update_every": 16, "warmup_steps": 256}
    )
    trainer = train(
        make_trainer(load_game(f"environments:{name}"), learner, worlds=32, **own), 3072
    )
    assert payoff(trainer, games=20) >= (1 if learner == "ppo" else 0.75)  # Chance gives under 0.4.


def test_an_episode_without_an_end_is_cut_short():
    batch = load_game("environments:Steady", assume={"max_steps": 2}).batch(world_seeds(1, 0))
    batch.step()
    batch.step()
    assert batch.truncated[0] and not batch.terminated[0]


def test_a_zero_sum_game_that_is_cut_short_goes_to_the_higher_return():
    batch = load_game("environments:Pair", assume={"max_steps": 1}).batch(world_seeds(16, 0))
    batch.actions[:, 0] = 1
    batch.step()
    assert batch.truncated.all() and (batch.winner == (batch.payoffs[:, 0] < 0)).all()


def test_opponents_who_are_paid_only_for_a_win_are_found():
    assert sides_of(load_game("environments:WinnerTakesOne")) == {"a": ["a"], "b": ["b"]}


def test_a_mask_that_first_comes_after_the_start_is_obeyed():
    played = sparring.match("environments:LateMask", "random", games=200)  # It raises otherwise.
    assert played["payoffs"]["team"] == pytest.approx(1, abs=0.15)


def quick(game, out, **settings):
    settings = {**QUICK, "run.snapshots": 1, "judge.games": 8, "run.worlds": 4, **settings}
    return sparring.train(game, out=out, steps=64, settings=settings, quiet=True).path


def test_a_match_takes_the_options_of_its_player_even_through_keywords(tmp_path):
    run = quick("environments:sized", tmp_path / "run", **{"game.length": 9})
    assert sparring.match("environments:sized", run, games=4)["payoffs"] == {"team": 9}


def test_gymnasiums_own_make_works_and_is_trusted_only_with_the_same_options(tmp_path):
    run = quick("gymnasium:make", tmp_path / "run", **{"game.id": "CartPole-v1"})
    assert sparring.load(run).act({"agent": np.zeros(4)})["agent"] in (0, 1)
    config = run / "config.toml"
    for text in (
        edited := config.read_text().replace("CartPole", "this:CartPole"),
        re.sub("(?m)^assume.*", "", edited),
    ):
        rewrite_settings(run, text)
        with pytest.raises(UserError, match="--trust-code"):
            sparring.report(run)


def test_make_may_import_its_neighbour_and_read_data_beside_it(tmp_path):
    (tmp_path / "neighbour.py").write_text("from environments import Tiny")
    (tmp_path / "data.txt").touch()
    (tmp_path / "mine.py").write_text(
        "def make(reads=False):\n    from neighbour import Tiny\n"
        "    reads and open(__file__.replace('mine.py', 'data.txt')).close()\n    return Tiny()"
    )
    game = f"{tmp_path / 'mine.py'}:make"
    code = quick(game, tmp_path / "run", **{"game.reads": True}) / "code"
    assert (code / "neighbour.py").exists() and (code / "data.txt").exists()


@pytest.fixture
def slow_game(monkeypatch, tmp_path):
    """It is slow enough for workers, and raises once the file exists."""
    monkeypatch.setattr(outside_games, "PATIENCE", 0.0)
    monkeypatch.setattr(outside_games, "SLOW_STEP", 1e-3)
    options = {"pause": 1e-3, "fault": "raises", "trigger": str(tmp_path / "now")}
    assume = {"sides": {"team": ["solo"]}, "zero_sum": False}
    game = load_game("environments:Faulty", **options, assume=assume)
    yield game
    game.close()


def course(batch, steps):
    seen = []
    for _ in range(steps):
        batch.step()
        seen.append(np.hstack([batch.observations[:, 0], batch.terms[:, 0], batch.payoffs]))
        batch.restart()
    return np.array(seen)


def hire_workers(game):
    course(batch := game.batch(world_seeds(2, 0)), 2)
    game.crew.starting[0].starting.join()
    course(batch, 1)


def test_workers_play_the_same_games_and_their_faults_and_deaths_are_named(slow_game, tmp_path):
    alone = course(slow_game.batch(world_seeds(6, 0)), 12)
    with limited_to(2):
        hire_workers(slow_game)
        batch = slow_game.batch(world_seeds(6, 0))
        assert (course(batch, 12) == alone).all()
        assert len(slow_game.copies.lent) == 3  # The worker has the other three.

        slow_game.crew.workers[0].process.kill()
        with pytest.raises(SparringError, match="worker process that played environments:Faulty"):
            batch.step()

        hire_workers(slow_game)
        course(batch := slow_game.batch(world_seeds(2, 0)), 4)
        batch.over[0] = True
        (tmp_path / "now").touch()
        with pytest.raises(GameError, match=r"(?s)environments.py, line.*the simulator is gone"):
            [batch.step() for _ in range(3)]
