"""Edits to a run's config.toml, and to the file of its game."""

import json
import shutil
from pathlib import Path

import pytest
from stored_runs import contents, cut, edit, resume, train

import sparring
from sparring import UserError

FIRST_RELEASE = Path(__file__).parents[1] / "samples" / "format1"


def last_line(run):
    return json.loads((run / "metrics.jsonl").read_text().splitlines()[-1])


def test_an_edited_budget_and_rate_are_followed_once(run):
    edit(run / "config.toml", "^steps = 64", "steps = 80  # More.")
    edit(run / "config.toml", r"^learning_rate = [^\n]*", "learning_rate = 0.125")
    for _ in range(2):
        line = last_line(resume(run))
        assert line["step"] == 80 and line["sides"]["host"]["learner"]["learning_rate"] == 0.125
    assert line["changes"] == {"run.steps": 80, "learner.learning_rate": 0.125}
    assert "# More." in (run / "config.toml").read_text()


def test_a_budget_can_be_lowered_as_far_as_what_is_trained(run):
    edit(run / "config.toml", "^steps = 64", "steps = 40")
    with pytest.raises(UserError, match=r"more than the 64 steps.*run\.steps was 64"):
        resume(run)
    assert last_line(resume(f"{run}@32", out="branch"))["step"] == 40


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (r"^hidden = \[4\]", "hidden = [8]", r"learner.hidden cannot change.*It was \[4\]"),
        ("^worlds = 4", "worlds = 8", "run.worlds cannot change.*It was 4"),
        ('^name = "pool"', 'name = "pfsp"', "league.name cannot change"),
        ('^name = "ppo"', 'name = "qmix"', 'learner.name = "ppo"'),
        ("^prize = 3", "prize = 4", "game.prize cannot change.*It was 3"),
        (r"^\[learner\].*?(?=^\[league)", "", "has lost learner.hidden"),
        (r"^\[run\].*", "", "has lost run.steps"),
        (r"^\[game\].*?(?=^\[reward)", "", "game.name is missing"),
        (r"^\[league\]", "[league", "not valid TOML"),
        ("^format = 1", 'format = "1"', "the number 1, without quotes"),
    ],
)
def test_an_edit_that_cannot_be_followed_is_refused_and_changes_nothing(run, old, new, message):
    edit(run / "config.toml", old, new)
    before = contents(run)
    for command in (resume, sparring.report):
        with pytest.raises(UserError, match=rf"(?s){message}.*To undo all edits, delete"):
            command(run)
    assert contents(run) == before


def test_a_damaged_config_comes_back_from_the_checkpoint(run):
    settings = sparring.config(run)
    cut(run / "config.toml", 3)
    with pytest.raises(UserError, match="To undo all edits, delete"):
        resume(run)
    (run / "config.toml").unlink()
    with pytest.raises(UserError, match="sparring resume"):
        sparring.judge(run)
    assert sparring.config(resume(run)) == settings


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (r"^hidden = [^\n]*", "hidden = [5]", "learner.hidden cannot change"),
        (r"^worlds = \d+", "worlds = 3", "run.worlds cannot change"),
        (r"^replay_size = \d+", "replay_size = 77", "does not fit the checkpoint"),
        (r"^\[learner\].*?(?=^\[league)", "", r"lost its section \[learner\]"),
    ],
)
def test_so_is_one_to_a_run_of_the_first_release(tmp_path, old, new, message):
    run = shutil.copytree(FIRST_RELEASE / "qmix", tmp_path / "run")
    edit(run / "config.toml", old, new)
    before = contents(run)
    with pytest.raises(UserError, match=message):
        resume(run, steps=64)
    assert contents(run) == before


COMMANDS = {
    "train": lambda run: train(run, "again"),
    "resume": resume,
    "match": lambda run: sparring.match(run, run, run, games=2),
    "watch": lambda run: sparring.watch(run, run, run, games=1),
    "list": sparring.list,
    "list a file": lambda run: sparring.list(run / "config.toml"),
    "config": sparring.config,
    "doctor": sparring.doctor,
    "bench": lambda run: sparring.bench(run, seconds=0.001),
}


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_says_once_that_the_games_file_has_changed(run, command, caplog):
    """The project has been copied since the run was trained, so no stored path leads here."""
    sparring.list(run)
    assert not caplog.text
    edit(Path("guess.py"), "env.prize = prize", "raise RuntimeError")
    COMMANDS[command](run)
    assert caplog.text.count(f"{Path('guess.py').resolve()} has changed") == 1
