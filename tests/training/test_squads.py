"""QMIX on a skirmish, with the league, the judge and the run folder."""

from pathlib import Path

import numpy as np
import pytest
from helpers import QUICK, same_tree

import sparring
from sparring.spec.errors import UserError
from sparring.store.files import read_tree
from sparring.store.folder import RunFolder
from sparring.store.metrics import read_metrics

MIXER = f"{Path(__file__).parents[2] / 'examples' / 'attention_mixer.py'}:Attention"
SELF_PLAY = {**QUICK, "league.name": "pool", "league.opponents": [], "run.worlds": 64}


def train(folder, steps, settings):
    return sparring.train("skirmish_3m", out=folder, steps=steps, settings=settings, quiet=True)


@pytest.fixture(scope="module")
def pool_run(tmp_path_factory):
    own = {"learner.memory": "gru", "learner.hidden": [32], "learner.mixer": MIXER}
    return train(tmp_path_factory.mktemp("squads") / "run", 51_200, SELF_PLAY | own)


def test_self_play_against_its_own_pool_beats_random_and_its_first_self(pool_run):
    met = {
        name
        for line in read_metrics(RunFolder(pool_run.path))
        for name in line["sides"]["blue"].get("opponents", ())
    }
    assert {"live", "@12800"} <= met
    for rival in ("random", f"{pool_run.path}@0"):
        assert sparring.match(pool_run.path, f"{pool_run.path}@last", rival)["score"] > 0.8


def test_a_resumed_run_ends_as_one_left_alone(pool_run, tmp_path):
    branch = sparring.resume(f"{pool_run.path}@38400", out=tmp_path / "branch", quiet=True)
    folders = [RunFolder(run.path) for run in (pool_run, branch)]
    assert same_tree(*(read_tree(f.checkpoint(f.checkpoint_steps()[-1]))["main"] for f in folders))


@pytest.mark.parametrize("side", ["blue", "red"])
def test_q_values_follow_the_player_through_an_episode(pool_run, side):
    name = f"{pool_run.path}@last"
    q, player = sparring.q_function(name, side), sparring.load(name)
    env = sparring.pettingzoo_env("skirmish_3m")
    seen, _ = env.reset(seed=0)
    while env.agents:
        seen = {agent: seen[agent] for agent in env.agents}
        values, actions = q(seen, env.state(side)), player.act(seen)
        assert values.actions == {a: action for a, action in actions.items() if side in a}
        for agent, own in values.agents.items():
            assert own.argmax() == actions[agent]
            assert np.array_equal(np.isfinite(own), seen[agent]["action_mask"])
        assert -2 < values.joint < 25
        seen, *_ = env.step(actions)
    with pytest.raises(UserError, match="state of 48 numbers"):
        q(env.reset()[0])


def test_a_qmix_side_and_a_ppo_side_both_learn(tmp_path):
    ppo = {"learner.sides.red.name": "ppo", "learner.sides.red.batch_size": 1024}
    run = train(tmp_path / "run", 80_000, SELF_PLAY | ppo)
    last = f"{run.path}@last"
    assert sparring.match(run.path, last, "random")["score"] > 0.8
    assert sparring.match(run.path, "random", last)["score"] < 0.2
    with pytest.raises(UserError, match="ppo trained the side red"):
        sparring.q_function(last, "red")


def test_an_army_that_is_set_whole_replaces_the_one_in_a_file(tmp_path):
    (file := tmp_path / "my.toml").write_text(sparring.config("skirmish"))

    def army(settings):
        return sparring.list(file, settings=settings)["options"]["blue"]["value"]

    assert army({"game.blue": {"zealot": 3}}) == {"zealot": 3}
    assert army({"game.blue.zealot": 3}) == {"marine": 5, "zealot": 3}
