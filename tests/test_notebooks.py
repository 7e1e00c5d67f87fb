"""Objects in place of names, the callback, and a look inside a player."""

import re
from pathlib import Path

import numpy as np
import pytest
from environments import Tiny
from helpers import QUICK
from pytest import approx

import sparring
from sparring.store import objects
from sparring.store.folder import RunFolder
from sparring.store.metrics import read_metrics

GUIDE = Path(__file__).parents[1] / "docs" / "notebooks.md"


def test_the_guide_runs_as_a_cell_and_its_run_plays_after_a_restart(tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    cell = {}
    exec(re.search(r"```python\n(.*?)```", GUIDE.read_text("utf-8"), re.S)[1], cell)
    run, scores = cell["run"], cell["scores"]
    last = read_metrics(RunFolder(run.path))[-1]
    assert scores[-1] >= 0.95 > max(scores[:-1]) and last["progress"] < 0.5
    assert run.verdict["sides"]["caller"]["last"]["step"] == last["step"]
    assert cell["result"]["score"] > 0.9 and cell["calls"][1] > 0.9 and cell["value"] > 0.7
    assert "cannot be resumed or judged again" in caplog.text

    monkeypatch.setattr(objects, "_objects", {})
    with pytest.raises(sparring.UserError, match="game was a Python object in another process"):
        sparring.resume(run)
    assert sparring.match(cell["game"], run, "random")["score"] > 0.9


def test_a_stopped_run_resumes_to_the_end_of_its_budget(tmp_path):
    settings = {**QUICK, "run.worlds": 8, "judge.games": 8}
    lines = []
    run = sparring.train(
        Tiny, out=tmp_path, steps=96, settings=settings, quiet=True, callback=lambda _: False
    )
    assert RunFolder(run.path).snapshot_steps() == [0, 16]
    sparring.resume(run, callback=lines.append, quiet=True)
    assert [line["step"] for line in lines] == [32, 48, 64, 80, 96]


def test_an_environment_itself_is_refused_with_advice():
    with pytest.raises(sparring.UserError, match="Pass the function or class that makes one"):
        sparring.train(Tiny())


class Twice(Tiny):
    length = 2

    def see(self, agent):
        return np.array([self.steps], np.float32)

    def reward(self, agent, actions):
        return 1.0


@pytest.mark.parametrize(
    ("learner", "own"),
    [
        ("ppo", {"memory": "gru", "batch_size": 64, "unroll": 2}),
        ("iql", {"warmup_steps": 16, "update_every": 16}),
        ("ddpg", {"warmup_steps": 16, "update_every": 16, "normalise_rewards": False}),
    ],
)
def test_values_are_the_discounted_returns_and_looking_moves_no_memory(tmp_path, learner, own):
    settings = {**QUICK, "run.worlds": 16, "judge.games": 8, "run.snapshots": 1}
    settings |= {
        f"learner.{key}": value for key, value in {"gamma": 0.5, "hidden": [16], **own}.items()
    }
    run = sparring.train(
        Twice, learner=learner, out=tmp_path, steps=4000, settings=settings, quiet=True
    )
    player = sparring.load(f"{run.path}@last")
    for step, value in enumerate((1.5, 1.0)):
        seen = {"solo": np.float32([step])}
        assert player.values(seen) == player.values(seen) == approx({"solo": value}, abs=0.1)
        assert player.probabilities(seen)["solo"].sum() == approx(1)
        player.act(seen)
