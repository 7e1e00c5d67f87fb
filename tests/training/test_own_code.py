import importlib
import shutil
import sys

import pytest
from helpers import QUICK

import sparring
from sparring.configuration.sources import open_setup
from sparring.engine.batch import Batch, world_seeds
from sparring.spec.errors import GameError, UserError
from sparring.training.folders import create_run


@pytest.fixture(scope="module")
def own_run(tmp_path_factory):
    """The game from new-game, trained with no edit."""
    home = tmp_path_factory.mktemp("own")
    rules, settings = sparring.new_game(home / "chase")
    return rules, sparring.train(
        settings, out=home / "run", steps=400_000, settings=QUICK, quiet=True
    )


def test_the_new_game_is_short_and_trains_to_beat_random_on_both_sides(own_run):
    rules, run = own_run
    assert len(rules.read_text().splitlines()) < 100
    assert 0.4 < sparring.match(run.path, "random", "random")["score"] < 0.6
    assert sparring.match(run.path, run.path, "random")["score"] > 0.8
    assert sparring.match(run.path, "random", run.path)["score"] < 0.2


def test_new_game_overwrites_nothing(own_run):
    with pytest.raises(UserError, match="already exists"):
        sparring.new_game(own_run[0])


def test_a_run_uses_its_own_copy_and_says_when_the_original_has_changed(own_run, tmp_path, caplog):
    rules, run = own_run
    original = rules.read_text()
    moved = shutil.copytree(run.path, tmp_path / "moved")
    try:
        rules.write_text("raise RuntimeError('edited')")
        assert sparring.judge(moved) == run.verdict
    finally:
        rules.write_text(original)
    assert "chase.py has changed" in caplog.text


def test_a_strangers_run_executes_no_code_without_trust(own_run, tmp_path):
    theirs, proof = shutil.copytree(own_run[1].path, tmp_path / "theirs"), tmp_path / "ran"
    code = theirs / "code" / "chase.py"
    code.write_text(f"open({str(proof)!r}, 'w').close()\n" + code.read_text())
    calls = (sparring.judge, sparring.resume, sparring.report, sparring.exploit, sparring.train)
    for call in (*calls, lambda path: sparring.list(path / "config.toml")):
        with pytest.raises(UserError, match="--trust-code"):
            call(theirs)
    assert sparring.load(theirs).sides == {"cat": ["cat"], "mouse": ["mouse"]}
    assert not proof.exists()
    sparring.list(theirs, trust_code=True)
    assert proof.exists()


def test_a_game_that_fails_the_checker_makes_no_folder(tmp_path):
    rules, settings = sparring.new_game(tmp_path / "bad")
    rules.write_text(rules.read_text().replace("(Thing, 3)", "(Thing, 2)"))
    with pytest.raises(GameError, match="IndexError"):
        sparring.train(settings, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_a_helper_that_the_program_has_imported_is_read_afresh_and_copied(tmp_path, monkeypatch):
    (tmp_path / "prizes.py").write_text("PRIZE = 1")
    (tmp_path / "bonus.py").write_text("import prizes\ndef bonus(world, me): return prizes.PRIZE")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(sys.modules, "prizes", imported := importlib.import_module("prizes"))
    (tmp_path / "prizes.py").write_text("PRIZE = 7")

    setup = open_setup("rps", {"game.terms.bonus": f"{tmp_path / 'bonus.py'}:bonus"})
    run = create_run(tmp_path / "run", setup)
    (tmp_path / "prizes.py").write_text("PRIZE = 9")
    (run.path / "my_plot.py").write_text("")
    for game in (setup.game, open_setup(run.path).game):
        batch = Batch(game, world_seeds(1, 0), interpreted=True)
        batch.step()
        assert batch.terms[0, 0, -1] == 7
    assert sys.modules["prizes"] is imported


def test_ones_own_settings_may_be_called_config_toml(tmp_path):
    settings = sparring.new_game(tmp_path / "chase")[1].rename(tmp_path / "config.toml")
    assert sparring.list(settings)["name"] == "chase"


def test_runs_of_two_versions_of_a_game_are_not_judged_as_one(own_run, tmp_path):
    edited = shutil.copytree(own_run[1].path, tmp_path / "edited")
    code = edited / "code" / "chase.py"
    code.write_text(code.read_text().replace("REACH = 0.15", "REACH = 0.3"))
    with pytest.raises(UserError, match="different games"):
        sparring.judge(own_run[1].path, edited, trust_code=True)
