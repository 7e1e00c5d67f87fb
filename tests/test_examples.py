import json
import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from helpers import QUICK

import sparring
from sparring.configuration.sources import open_setup
from sparring.store.folder import RunFolder
from sparring.store.metrics import read_metrics
from sparring.training.trainer import new_learners

EXAMPLES = Path(__file__).parents[1] / "examples"


def test_a_rule_a_term_and_a_bot_from_the_settings(tmp_path):
    file, continuous = EXAMPLES / "tag_changes.toml", {"game.continuous_actions": True}
    run = sparring.train(file, out=tmp_path / "run", steps=6400, settings=QUICK, quiet=True)
    terms = {s: f["terms"] for s, f in read_metrics(RunFolder(run.path))[-1]["sides"].items()}
    assert 0 < terms["hunters"]["spread_out"] <= 25 * 0.5 * 0.1 and terms["prey"]["spread_out"] == 0
    assert "bot:cut_off" in run.verdict["table"]["rows"]
    assert (run.path / "code" / "tag_changes.py").exists()

    def touches(game):
        return sparring.match(game, "bot:chase", "bot:flee", settings=continuous)["payoffs"][
            "hunters"
        ]

    assert touches(run.path) > 1.5 * touches("simple_tag")


def test_the_contest_example_names_features_a_network_and_a_mask_rule():
    setup = open_setup(EXAMPLES / "duel_contest.toml")
    policy = new_learners(setup.game, setup.config, np.random.default_rng(0))[0].policy
    assert [rule.name for rule in setup.game.mask_rules][-1] == "spare_the_tower"
    names = [part.name for part in policy.parts]
    assert names[0] == "health_lead" and "spring" not in names


def test_a_tired_prey_slows_down_and_everyone_sees_it():
    env = sparring.pettingzoo_env(f"{EXAMPLES / 'tired_tag.py'}:make", num_adversaries=2)
    observations, _ = env.reset(seed=1)
    assert [seen[-1] for seen in observations.values()] == [1, 1, 1]
    run_right = dict.fromkeys(env.agents, np.array([0, 0, 1, 0, 0], np.float32))
    while env.agents:
        observations, *_ = env.step(run_right)
    prey = observations["agent_0"]
    assert prey[-1] < 0.2 and np.hypot(*prey[:2]) < 0.95


def test_the_connectx_entry_finds_a_win_and_a_block_with_an_untrained_network(tmp_path):
    settings = QUICK | {"run.worlds": 4, "learner.hidden": [8], "judge.games": 8}
    run = sparring.train(
        "connect_four", out=tmp_path / "run", steps=4, settings=settings, quiet=True
    )
    file = sparring.export(f"{run.path}@last", tmp_path / "player.py", format="python")
    file.write_text(file.read_text() + (EXAMPLES / "connectx_agent.py").read_text())
    entry, env = runpy.run_path(str(file)), sparring.pettingzoo_env("connect_four")
    env.reset()
    board = [0] * 42
    for turn, column in enumerate([5, 0, 5, 0, 5]):
        env.step(column)
        board = entry["drop"](board, column, 1 + turn % 2)[0]
    assert entry["view"](board, 2)["observation"] == env.last()[0]["observation"].tolist()
    assert [entry["agent"](SimpleNamespace(board=board, mark=m), None) for m in (1, 2)] == [5, 5]


def test_the_class_notebook_shows_what_it_says(tmp_path, monkeypatch):
    cells = json.loads((EXAMPLES / "class.ipynb").read_text(encoding="utf-8"))["cells"]
    code = ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
    (file := tmp_path / "lesson.py").write_text("\n".join(code), encoding="utf-8")
    monkeypatch.setenv("MPLBACKEND", "agg")
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    found = runpy.run_path(str(file))
    plain, regularised = (np.array(found["left"][name][10:]) for name in found["runs"])
    assert abs(regularised - 1 / 3).max() < 0.12 < abs(plain - 1 / 3).max()
    assert found["worst"]["plain"] < -0.55 < found["worst"]["regularised"]
