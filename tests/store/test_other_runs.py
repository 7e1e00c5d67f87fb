"""Players that come from another run: as opponents in training, and in a game named otherwise."""

import json
import shutil
from pathlib import Path

import pytest
from stored_runs import contents, edit, resume, train

import sparring

FIRST_RELEASE = Path(__file__).parents[1] / "samples" / "format1"


def networks(run, step):
    return contents(run / "snapshots" / str(step))


def prize_in(game, player):
    return abs(sparring.match(game, player, "random", games=1)["payoffs"]["host"])


def moves(player):
    loaded = sparring.load(player, seed=0)
    return [int(loaded.act({"host": [0.0]})["host"]) for _ in range(40)]


def test_a_run_keeps_the_players_that_it_names(run, tmp_path):
    named = {"league.name": "fixed", "league.opponents": "run@last", "judge.opponents": "run"}
    new = train("guess.py:make", "new", named | {"judge.test_games": 2}, start_from="run@16")
    stored = contents(new)
    assert not [name for name, data in stored.items() if b"run@last" in data]
    assert [name for name, data in stored.items() if str(tmp_path).encode() in data] == [
        name for name in stored if name.endswith("origins.json") and name.startswith("code")
    ]
    kept = next(new.glob("players/*/snapshots/64/host.safetensors"))
    assert kept.read_bytes() == networks(run, 64)["host.safetensors"]
    assert not [*new.glob("players/*/checkpoints"), *new.glob("players/*/snapshots/*/extras")]

    first = networks(resume("new@32", out="first"), 64)
    resume(run, steps=64)
    assert networks(resume("new@32", out="second"), 64) == first
    shutil.rmtree(run)
    moved = Path(shutil.move(new, tmp_path / "moved"))
    assert networks(resume(f"{moved}@32", out="third"), 64) == first
    assert networks(train(moved, "fourth", {"league.name": "fixed"}), 64) == networks(moved, 64)


def test_a_kept_mixture_is_played_as_its_verdict_said(run):
    verdict = json.loads((run / "verdict.json").read_text())
    for side in verdict["sides"].values():
        side["best"] |= {"name": "@16", "snapshots": {"16": 0.25, "48": 0.75}}
        for player in side["players"]:
            player["greedy"] = True
    (run / "verdict.json").write_text(json.dumps(verdict))
    new = train("guess.py:make", "new", {"league.opponents": ["run", "run@32"]})
    kept = {
        tuple(sorted(step.name for step in copy.glob("snapshots/*"))): copy
        for copy in new.glob("players/*")
    }
    assert kept.keys() == {("16", "48"), ("32",)}
    assert moves(kept["16", "48"]) == moves(run)
    assert moves(f"{kept['32',]}@32") == moves(f"{run}@32")


def test_a_new_run_takes_the_options_of_its_opponent(run, caplog):
    new = train("guess.py:make", "new", {"league.opponents": "run"})
    assert prize_in(new, new) == 3
    assert "takes game.prize = 3" in caplog.text


@pytest.mark.parametrize("game", ["guess.py:make", "renamed.py:make", "my.toml"])
def test_a_player_brings_its_options_however_the_game_is_named(run, game, caplog):
    shutil.copy("guess.py", "renamed.py")
    Path("my.toml").write_text('[game]\nname = "renamed.py:make"')
    assert prize_in(game, run) == 3
    assert not caplog.text


@pytest.mark.parametrize(
    ("file", "option", "prize", "notice"),
    [
        ("guess.py", "prize = 5", 5, "trained with game.prize = 3, not 5"),
        ("guess.py", "", 6, "trained with another version of"),
        ("renamed.py", "", 2, "trained with the game guess.py:make"),
    ],
)
def test_a_player_in_another_game_than_its_own_is_named(run, file, option, prize, notice, caplog):
    if not option:
        edit(Path("guess.py"), "env.prize = prize", "env.prize = 2 * prize")
    Path("guess.py").rename(file)
    Path("my.toml").write_text(f'[game]\nname = "{file}:make"\n{option}')
    assert prize_in("my.toml", run) == prize
    assert notice in caplog.text


@pytest.mark.parametrize("game", ["two_step", "my.toml"])
def test_so_is_one_that_was_trained_with_replaced_rules(run, game, caplog):
    player = shutil.copytree(FIRST_RELEASE / "qmix", Path("player"))
    Path("my.toml").write_text('[game]\nname = "two_step"')
    sparring.match(game, player, games=2)
    assert not caplog.text
    edit(player / "config.toml", r"^\[game\]", '[game]\nrules = { step = "code/mine.py:step" }')
    sparring.match(game, player, games=2)
    assert "player was trained with other rules for step" in caplog.text


def test_the_judge_plays_a_run_with_its_options_too(run, caplog):
    sparring.judge(run, game="guess.py:make")
    assert not caplog.text
    sparring.judge(run, game="guess.py:make", settings={"game.prize": 1})
    assert "trained with game.prize = 3, not 1" in caplog.text
