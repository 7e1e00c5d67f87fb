"""One small run of an outside game, of which each test gets a copy."""

import shutil

import pytest
from stored_runs import GAME, train


@pytest.fixture(autouse=True)
def no_report(monkeypatch, one_process):
    monkeypatch.setattr("sparring.api.train.write_report", lambda *_: None)


@pytest.fixture(scope="session")
def first_project(tmp_path_factory):
    home = tmp_path_factory.mktemp("project")
    (home / "guess.py").write_text(GAME)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("sparring.api.train.write_report", lambda *_: None)
        train(f"{home / 'guess.py'}:make", home / "run", {"game.prize": 3})
    return home


@pytest.fixture
def run(first_project, tmp_path, monkeypatch):
    """It lies beside its game's file, guess.py, in the working directory."""
    monkeypatch.chdir(shutil.copytree(first_project, tmp_path / "project"))
    return tmp_path / "project" / "run"
