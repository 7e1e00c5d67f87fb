"""Training on actors, with the actors in this process. test_ray.py has real ones."""

import pickle
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
import toys
from helpers import episodes, make_trainer, payoff, same_tree, train

from sparring.cluster.collector import RemoteCollector
from sparring.games import load_game
from sparring.players.lookup import find_player
from sparring.store.files import read_tree, write_tree
from sparring.store.folder import RunFolder
from sparring.training.trainer import Trainer

FAST = {"update_every": 64, "warmup_steps": 256, "tau": 0.1, "learning_rate": 5e-3}


class JobAtOnce:
    losses = 0

    def __init__(self, host, needs, function, *arguments):
        if host.forgets:
            host.kept.pop("main", None)
        self._reply = pickle.dumps(function(host, *pickle.loads(pickle.dumps(arguments))))

    def result(self):
        return pickle.loads(self._reply)


@pytest.fixture(autouse=True)
def in_process(monkeypatch):
    monkeypatch.setattr("sparring.cluster.collector.Job", JobAtOnce)


def on_actors(game, learner, forgets=False, **own):
    """Three actors, whose shares of the worlds differ."""
    local = make_trainer(game, learner, **own)
    roster = SimpleNamespace(find=lambda name, side: find_player(name, local.game, side))
    hosts = [
        SimpleNamespace(kept={"setup": local, "roster": roster}, forgets=forgets) for _ in range(3)
    ]
    cluster = SimpleNamespace(hosts=hosts, runs=[RunFolder("unused")], share=lambda value: value)
    return Trainer(local.game, local.config, roster.find, remote=partial(RemoteCollector, cluster))


def figures(trainer):
    return next(iter(trainer.report().values()))


@pytest.mark.parametrize(
    ("game", "learner", "own", "steps", "least"),
    [
        (toys.recall, "ppo", {"memory": "gru", "unroll": 8, "batch_size": 1024}, 30_000, 0.97),
        (toys.recall, "iql", {**FAST, "memory": "gru"}, 15_000, 1),
        (toys.sacrifice, "qmix", FAST, 15_000, 1),
    ],
)
def test_learners_learn_from_what_actors_played(game, learner, own, steps, least):
    assert payoff(train(on_actors(game(), learner, **own), steps)) >= least


def test_maddpg_learns_against_a_script_that_the_actors_play():
    league = {"league.name": "fixed", "league.opponents": "bot:opposite", "league.sides": "team"}
    trainer = on_actors(toys.follow(), "maddpg", settings=league, batch_size=128, gamma=0, **FAST)
    untrained = payoff(trainer, "bot:opposite")
    assert untrained < -1.5 < -0.1 < payoff(train(trainer, 12_000), "bot:opposite")


def test_without_updates_ppo_sees_the_very_policy_that_acted_on_both_sides():
    still = {"learning_rate": 0, "normalise_observations": False}
    trainer = on_actors(
        load_game("team_tag"), "ppo", memory="gru", unroll=5, batch_size=640, **still
    )
    assert trainer.mirrored
    assert figures(train(trainer, 64 * 40))["learner"]["first_ratio_error"] < 1e-4


def test_qmix_stores_each_worlds_own_last_action():
    trainer = train(on_actors(toys.recall(), "iql", warmup_steps=10**9, last_action=True), 64 * 24)
    sample, lengths = episodes(trainer.learners[0].replay, 200)
    last, taken = (
        sample[name][0].numpy().reshape(-1, 200, lengths[0]) for name in ("last_actions", "actions")
    )
    assert not last[:, :, 0].any()
    assert np.array_equal(last[:, :, 1:].argmax(0), taken[0, :, :-1])


@pytest.mark.parametrize("lag", [2, 7, 16])
def test_the_lag_is_bounded_and_reuse_is_as_set(lag):
    """With an update at each step, a lag in updates is one in steps."""
    own = {"warmup_steps": 0, "batch_size": 128, "sample_reuse": 2}
    trainer = on_actors(toys.follow(), "maddpg", settings={"run.policy_lag": lag}, **own)
    line, steps, parcel = figures(train(trainer, 50 * 64)), np.arange(50), lag // 2
    lags = steps - parcel * (steps // parcel - 1).clip(0)  # A parcel is ordered one parcel ahead.
    assert lags.max() == line["actors"]["largest_lag"] == lag // 2 * 2 - 1
    assert line["actors"]["lag"] == pytest.approx(lags.mean())
    assert line["learner"]["sample_reuse"] == pytest.approx(2)


def test_every_episode_is_counted_once():
    line = figures(train(on_actors(toys.steady(max_steps=4), "ppo"), 64 * 20))
    assert (line["episodes"], line["episode_steps"]) == (64 * 5, 4)


@pytest.mark.parametrize(
    ("game", "learner", "own"),
    [
        (toys.recall, "ppo", {"memory": "lstm", "unroll": 3, "batch_size": 384}),
        (toys.recall, "vdn", {**FAST, "memory": "gru"}),
        (
            toys.follow,
            "maddpg",
            {**FAST, "batch_size": 32, "noise_kind": "ornstein_uhlenbeck", "ensemble": 2}
            | {"observation_filter": 0.5, "stratify_episodes": True},
        ),
    ],
)
def test_neither_new_actors_nor_a_checkpoint_change_the_course(game, learner, own, tmp_path):
    steady, troubled, resumed = (
        on_actors(game(), learner, forgets, **own) for forgets in (False, True, False)
    )
    train(steady, 64 * 21)
    write_tree(tmp_path / "saved", train(troubled, 64 * 21).state_dict())
    resumed.load_state_dict(read_tree(tmp_path / "saved"))
    ends = [train(trainer, 64 * 30).learners[0].state_dict() for trainer in (steady, resumed)]
    assert ends[0]["version"] > 4
    assert same_tree(*ends)
