"""One small run of an outside game, of which each test gets a copy."""

import shutil

import pytest
from stored_runs import GAME, train


def hurry(patch):
    """No report, and only a glance at a game's habits each time that it is opened."""
    patch.setattr("sparring.api.train.write_report", lambda *_: None)
    patch.setattr("sparring.games.adapters.repeating.SEEDS", 1)
    patch.setattr("sparring.games.adapters.guessing.EPISODES", 100)


@pytest.fixture(autouse=True)
def hurried(monkeypatch, one_process):
    hurry(monkeypatch)


@pytest.fixture(scope="session")
def first_project(tmp_path_factory):
    home = tmp_path_factory.mktemp("project")
    (home / "guess.py").write_text(GAME)
    with pytest.MonkeyPatch.context() as patch:
        hurry(patch)
        train(f"{home / 'guess.py'}:make", home / "run", {"game.prize": 3})
    return home


@pytest.fixture
def run(first_project, tmp_path, monkeypatch):
    """It lies beside its game's file, guess.py, in the working directory."""
    monkeypatch.chdir(shutil.copytree(first_project, tmp_path / "project"))
    return tmp_path / "project" / "run"
