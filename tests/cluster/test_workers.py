"""Training on actors, with the actors in this process. test_ray.py has real ones."""

import pickle
from copy import deepcopy
from functools import partial
from itertools import permutations
from types import SimpleNamespace

import numpy as np
import pytest
import torch
import toys
from helpers import episodes, make_trainer, payoff, same_tree, train

from sparring.cluster import shards
from sparring.cluster.collector import RemoteCollector
from sparring.cluster.hosts import LostError
from sparring.games import load_game
from sparring.learners.ppo.learner import Ppo
from sparring.players.lookup import find_player
from sparring.spec.schedule import Progress
from sparring.store.files import read_tree, write_tree
from sparring.store.folder import RunFolder
from sparring.training.trainer import Trainer

FAST = {"update_every": 64, "warmup_steps": 256, "tau": 0.1, "learning_rate": 5e-3}


class JobAtOnce:
    """A host that `forgets` is new to each segment. One with `lives` is lost when they run out."""

    losses = 0

    def __init__(self, host, needs, function, *arguments):
        host.lives -= 1
        self._is_lost = host.lives == 0
        if self._is_lost or (host.forgets and function.__name__ != "go_on"):
            host.kept.pop("main", None)
            host.kept.pop("shard", None)
            host.last_post = None
        if not self._is_lost:
            self._reply = pickle.dumps(function(host, *pickle.loads(pickle.dumps(arguments))))

    def result(self):
        if self._is_lost:
            raise LostError("gone")
        return pickle.loads(self._reply)

    attempt = result


@pytest.fixture(autouse=True)
def in_process(monkeypatch):
    monkeypatch.setattr("sparring.cluster.collector.Job", JobAtOnce)
    monkeypatch.setattr("sparring.cluster.shards.Job", JobAtOnce)


def on_actors(game, learner, forgets=False, lives=(0, 0, 0), kind=shards.on_actors, **own):
    """Three actors, whose shares of the worlds differ."""
    local = make_trainer(game, learner, **own)
    roster = SimpleNamespace(find=lambda name, side: find_player(name, local.game, side))
    kept = {"setup": local, "roster": roster}
    hosts = [
        SimpleNamespace(kept=dict(kept), forgets=forgets, lives=count, last_post=None)
        for count in lives
    ]
    cluster = SimpleNamespace(hosts=hosts, runs=[RunFolder("unused")], share=lambda value: value)
    return Trainer(local.game, local.config, roster.find, remote=partial(kind, cluster))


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


@pytest.mark.parametrize("kind", [RemoteCollector, shards.RemoteShards])
def test_without_updates_ppo_sees_the_very_policy_that_acted_on_both_sides(kind):
    still = {"learning_rate": 0, "normalise_observations": False, "kind": kind}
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


@pytest.mark.parametrize("kind", [RemoteCollector, shards.RemoteShards])
def test_every_episode_is_counted_once(kind):
    here, away = (
        figures(train(trainer, 64 * 20))
        for trainer in (
            make_trainer(toys.steady(max_steps=4), "ppo"),
            on_actors(toys.steady(max_steps=4), "ppo", kind=kind),
        )
    )
    assert (away["episodes"], away["episode_steps"]) == (64 * 5, 4)
    assert (away["return"], away["contacts"]) == (here["return"], here["contacts"])


@pytest.mark.parametrize(
    ("game", "own"),
    [
        ("simple_tag", {"critic": "state", "entropy_target": 0.99}),
        ("skirmish_3m", {"memory": "gru", "unroll": 8, "critic": "trunk", "magnet": 0.1}),
    ],
)
def test_shards_make_the_update_of_one_learner_with_all_their_samples(game, own, monkeypatch):
    batches, update = [], Ppo.update
    monkeypatch.setattr(
        Ppo, "update", lambda *args: batches.append(deepcopy(args[1:])) or update(*args)
    )
    own = own | {"batch_size": 64 * 32, "minibatches": 1, "epochs": 2}
    own |= {"settings": {"league.name": "latest", "league.opponents": []}}
    monkeypatch.setattr("sparring.learners.ppo.learner.STATISTICS_SAMPLES", 10**6)
    monkeypatch.setattr("sparring.learners.ppo.steering.SAMPLES", 10**6)
    (whole,) = make_trainer(load_game(game), "ppo", **own).learners
    (split,) = train(on_actors(load_game(game), "ppo", **own), 64 * 32).learners
    parts, start = [batch for batch, _ in batches], whole.policy.network.flat.clone()
    whole.update({k: np.concatenate([p[k] for p in parts], 1) for k in parts[0]}, batches[0][1])
    assert len(parts) == 3 and (whole.policy.network.flat - start).abs().max() > 1e-4
    torch.testing.assert_close(split.shared_arrays(), whole.shared_arrays(), rtol=1e-3, atol=1e-4)
    noted, expected = split.report()[0], whole.report()[0]
    assert noted == pytest.approx(expected, rel=1e-3, abs=1e-4)


def test_no_samples_leave_a_shard(monkeypatch):
    def bytes_sent(batch_size):
        sizes, result = [], JobAtOnce.result
        with monkeypatch.context() as patch:
            patch.setattr(JobAtOnce, "attempt", lambda j: sizes.append(len(j._reply)) or result(j))
            trainer = on_actors(toys.steady(max_steps=1000), "ppo", batch_size=batch_size)
            assert 64 * trainer.step(Progress(), 1000) == batch_size
        return sum(sizes)

    assert bytes_sent(64 * 100) == pytest.approx(bytes_sent(64 * 10), rel=0.01)


@pytest.mark.parametrize("memory", ["none", "gru"])
def test_a_shard_with_fewer_samples_than_minibatches_keeps_in_step(memory):
    own = {"batch_size": 4, "minibatches": 8, "unroll": 2, "settings": {"run.worlds": 4}}
    trainer = on_actors(toys.recall(), "ppo", memory=memory, **own)
    for _ in range(3):
        trainer.step(Progress(), 2)
    assert figures(trainer)["learner"]["sample_reuse"] == 2


@pytest.mark.parametrize("lives", [(1, 0, 0), (0, 4, 0), (13, 0, 12)])
def test_an_actor_that_is_lost_within_an_update_changes_nothing(lives):
    steady, troubled = (
        train(on_actors(toys.recall(), "ppo", lives=own, batch_size=64), 64 * 3)
        for own in ((0, 0, 0), lives)
    )
    assert same_tree(steady.learners[0].state_dict(), troubled.learners[0].state_dict())
    assert figures(troubled)["actors"]["lost"] == np.count_nonzero(lives)


@pytest.mark.parametrize("kinds", [*permutations([RemoteCollector, shards.RemoteShards])])
def test_a_checkpoint_goes_on_whether_or_not_actors_computed_its_gradients(kinds, tmp_path):
    own = {"memory": "gru", "unroll": 8, "batch_size": 1024}
    first, second = (on_actors(toys.recall(), "ppo", kind=kind, **own) for kind in kinds)
    write_tree(tmp_path / "saved", train(first, 64 * 37).state_dict())
    second.load_state_dict(read_tree(tmp_path / "saved"))
    assert torch.equal(*(one.learners[0].policy.network.flat for one in (first, second)))
    assert payoff(train(second, 30_000)) >= 0.97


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
