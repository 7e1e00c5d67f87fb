"""`run.device`, on the pretend device of conftest.py, and on a GPU where there is one."""

from copy import deepcopy
from pathlib import Path

import boards
import numpy as np
import pytest
import torch
import toys
from helpers import QUICK, make_trainer, same_tree, train

import sparring
from sparring.games import load_game
from sparring.learners.replay import DeviceReplay, Replay
from sparring.players.snapshot import load_policy
from sparring.spec.errors import DivergedError, UserError
from sparring.spec.schedule import Progress
from sparring.store.folder import RunFolder

MIXER = f"{Path(__file__).parents[2] / 'examples' / 'attention_mixer.py'}:Attention"
WORLDS = 8
OFF_POLICY = {"batch_size": 8, "update_every": 16, "warmup_steps": 32, "replay_size": 50}
SMALL = {"ppo": {"batch_size": 32, "epochs": 1, "minibatches": 2, "unroll": 2}}
SMALL["alphazero"] = {"batch_size": 8}

OWN = """
import torch
from torch import nn
from sparring.nn.recurrent import Gru

OFFSETS = torch.ones(1)

def features(view):
    return {"x": view.x, "sign": view.x > 0}

def stuck_on_the_cpu(view):
    return {"x": view.x + OFFSETS}

class Net(nn.Module):
    def __init__(self, shape):
        super().__init__()
        self.register_buffer("gain", torch.rand(8) + 1, persistent=False)
        self.first, self.cell = nn.Linear(shape.inputs, 8), Gru(8, 8)
        self.output, self.memory_size = nn.Linear(8, shape.outputs), 8

    def forward(self, view, memory):
        return self.output(self.cell(self.first(view.flat()) * self.gain, memory))

class StuckNet(Net):
    def forward(self, view, memory):
        return super().forward(view, memory) + OFFSETS

class StuckMixer(nn.Module):
    def __init__(self, agents, state_size):
        super().__init__()

    def forward(self, values, states):
        return values.sum(1) + OFFSETS
"""


def tag():
    return load_game("simple_tag", continuous_actions=True)


def ruled():
    def no_first_door(view, choice):
        return {"door": (view.x == 0) & (choice.door == 0)}

    return toys.recall().with_mask_rule("mine", no_first_door)


MATD3 = {"twin_critics": True, "target_noise": 0.2, "actor_delay": 2, "smoothness": 0.1}
OWN_CODE = {"features": "OWN:features", "network": "OWN:Net"}
CASES = {
    "maddpg": (tag, "maddpg", {"share_weights": True, "critic": "state", **MATD3}),
    "priorities": (toys.buttons, "maddpg", {"priority_alpha": 0.6, "reward_bound": 0.6}),
    "inferred": (toys.unequal, "maddpg", {"infer_policies": True}),
    "ensembles": (toys.unequal, "ddpg", {"ensemble": 2, "observation_filter": 0.5}),
    "ppo": (tag, "ppo", {"share_weights": True, "critic": "state", "magnet": 0.1}),
    "ppo heads": (toys.buttons, "ppo", {"critic": "trunk", "network": "residual"}),
    "ppo rules": (ruled, "ppo", {"memory": "gru", "follow_rules": 0.5}),
    "ppo units": (
        # Otherwise the group's own score has no gradient, and Adam would magnify the rounding.
        lambda: toys.weakest(idle=1),
        "ppo",
        {"network": "units", "memory": "lstm", "pooling": "attention"},
    ),
    "ppo own": (toys.recall, "ppo", OWN_CODE),
    "qmix": (toys.sacrifice, "qmix", {"normalise_values": True, "bound_values": True}),
    "own mixer": (toys.sacrifice, "qmix", {"mixer": MIXER, "memory": "lstm"}),
    "vdn units": (toys.weakest, "vdn", {"network": "units", "memory": "none"}),
    "iql own": (toys.recall, "iql", OWN_CODE),
}


@pytest.fixture
def trainer_on(tmp_path):
    (code := tmp_path / "own.py").write_text(OWN)

    def make(device, game, learner, own, settings=None):
        own = {k: v.replace("OWN", str(code)) if isinstance(v, str) else v for k, v in own.items()}
        own = {**SMALL.get(learner, OFF_POLICY), **own}
        given = {"run.device": device, **(settings or {})}
        return make_trainer(game(), learner, worlds=WORLDS, settings=given, **own)

    return make


def leaves(tree, path=""):
    if not isinstance(tree, dict | list):
        return {path: tree}
    children = tree.items() if isinstance(tree, dict) else enumerate(tree)
    return {k: v for name, child in children for k, v in leaves(child, f"{path}/{name}").items()}


def assert_close(ours, theirs):
    ours, theirs = leaves(ours), leaves(theirs)
    assert ours.keys() == theirs.keys()
    for key, value in ours.items():
        assert type(value) is type(theirs[key]), key
        if isinstance(value, np.ndarray | float):
            np.testing.assert_allclose(value, theirs[key], 1e-3, 1e-4, err_msg=key, strict=True)
        else:
            assert value == theirs[key], key


def all_of(trainer):
    """Checkpoints with their figures, what actors get, and what snapshots hold."""
    frozen = [trainer.frozen(side) for side in trainer.sides]
    explorers = [learner.explorer for learner in trainer.learners]
    return deepcopy(
        {
            "states": [learner.state_dict() for learner in trainer.learners],
            "acting": [[one.policy_arrays(), one.world_arrays()] for one in explorers],
            "frozen": [[policy.arrays(policy.members.start), policy.extras] for policy in frozen],
        }
    )


@pytest.mark.parametrize("case", CASES)
def test_a_device_learns_what_the_cpu_does(case, trainer_on, device):
    on_cpu = trainer_on("cpu", *CASES[case])
    start = on_cpu.learners[0].policy.network.flat.clone()
    train(on_cpu, 12 * WORLDS)
    assert (on_cpu.learners[0].policy.network.flat - start).abs().max() > 1e-3
    with device:
        trainer = train(trainer_on(device.name, *CASES[case]), 12 * WORLDS)
        reached = all_of(trainer)
    assert_close(reached, all_of(on_cpu))
    arrays = leaves(trainer.learners[0].arrays())
    trained = [x for key, x in arrays.items() if "moment" in key or "target" in key]
    assert trained and all(not x.is_cpu for x in trained)


@pytest.mark.parametrize(
    "case",
    [
        (toys.buttons, "ppo", {"optimiser": "soap", "barrier": 0.1}),
        (boards.nim, "alphazero", {"horizon": 2, "simulations": 4}),
    ],
)
def test_soap_takes_the_same_steps_on_a_device(case, trainer_on, device):
    def moved(where):
        learner = (trainer := trainer_on(where, *case)).learners[0]
        start = learner.policy.network.flat.clone()
        train(trainer, 8 * WORLDS)
        return (learner.policy.network.flat - start).norm().item()

    expected = moved("cpu")
    with device:  # Eigenbases are not unique, so only the length of the steps compares.
        assert 0 < moved(device.name) == pytest.approx(expected, rel=0.3)


@pytest.mark.parametrize(
    "rivals", [{"name": "ddpg", "ensemble": 2, **OFF_POLICY}, {"name": "ppo", **SMALL["ppo"]}]
)
def test_maddpg_expects_the_same_of_another_sides_learner(rivals, trainer_on, device):
    case = toys.follow, "maddpg", {}, {f"learner.sides.rivals.{k}": v for k, v in rivals.items()}
    with device:
        trainer = train(trainer_on(device.name, *case), 10 * WORLDS)
        reached = all_of(trainer)
    assert [learner.version > 1 for learner in trainer.learners] == [True, True]
    assert_close(reached, all_of(train(trainer_on("cpu", *case), 10 * WORLDS)))


@pytest.mark.parametrize("case", ["inferred", "ppo rules", "qmix"])
def test_a_checkpoint_goes_from_the_cpu_to_a_device_and_back(case, trainer_on, device):
    first, last = (
        train(trainer_on("cpu", *CASES[case]), 9 * WORLDS),
        trainer_on("cpu", *CASES[case]),
    )
    with device:
        trainer = trainer_on(device.name, *CASES[case])
        trainer.load_state_dict(deepcopy(first.state_dict()))
        assert same_tree(all_of(trainer), all_of(first))
        saved = train(trainer, 7 * WORLDS).state_dict()
    last.load_state_dict(saved)
    assert_close(all_of(last), all_of(train(first, 7 * WORLDS)))


@pytest.mark.parametrize("case", ["inferred", "ppo heads", "qmix"])
def test_a_device_starts_from_a_frozen_policy(case, trainer_on, device):
    policy = trainer_on("cpu", *CASES[case], {"run.seed": 5}).frozen(0)
    on_cpu = trainer_on("cpu", *CASES[case])
    on_cpu.learners[0].start_from(policy, 0)
    with device:
        trainer = trainer_on(device.name, *CASES[case])
        trainer.learners[0].start_from(policy, 0)
        assert same_tree(all_of(trainer), all_of(on_cpu))


@pytest.mark.parametrize(
    ("game", "learner", "own", "updates", "sent", "read"),
    [
        # The step's rows and its statistics; then places, weights and rewards for each update.
        (toys.follow, "maddpg", {"update_every": 2}, 4, 2 + 4 * 3, 4 + 1),
        (toys.follow, "ddpg", {"update_every": 2}, 4, 2 + 4 * 3, 4 + 1),
        # The closed episodes; then places, two networks' padding and targets for each update.
        (toys.recall, "qmix", {"update_every": 2, "replay_size": 500}, 4, 1 + 4 * 4, 4 + 1),
        # The batch, and each epoch's order, however many minibatches there are.
        (toys.buttons, "ppo", {"epochs": 2, "minibatches": 4}, 1, 1 + 2, 1),
    ],
)
def test_a_steps_transfers_are_few(game, learner, own, updates, sent, read, trainer_on, pretend):
    with pretend:
        own = own if learner == "ppo" else {**own, "warmup_steps": 6 * WORLDS}
        trainer = train(trainer_on(pretend.name, game, learner, own), 7 * WORLDS)
        version, pretend.sent, pretend.read = trainer.learners[0].version, [], []
        trainer.step(Progress(7 * WORLDS))
    assert trainer.learners[0].version - version == updates
    assert (len(pretend.sent), len(pretend.read)) == (sent, read)


def test_a_step_without_an_update_sends_only_its_rows(trainer_on, pretend):
    with pretend:
        trainer = trainer_on(pretend.name, toys.follow, "maddpg", {"warmup_steps": 10**6})
        pretend.sent, pretend.read = [], []
        train(trainer, 3 * WORLDS)
    assert (pretend.sent, pretend.read) == ([3 * WORLDS * trainer.learners[0].replay.width], [])


def test_replay_on_a_device_wraps_round_as_on_the_cpu_and_a_batch_stays_there(pretend):
    rng, shapes, places = np.random.default_rng(0), {"x": (2,)}, np.array([4, 0, 2, 1, 3, 0])
    plain, there = Replay(5, shapes), DeviceReplay(5, shapes, torch.device(pretend.name))
    with pretend:
        for count in (3, 0, 4, 5, 12, 1):
            rows = rng.random((count, 2), np.float32)
            there.add_rows(rows)
            plain.add_rows(rows)
            assert same_tree(there.state_dict(), plain.state_dict())
        pretend.sent, pretend.read = [], []
        batch = there.gather(places)["x"]
        assert (batch.is_meta, pretend.sent, pretend.read) == (True, [len(places)], [])
        assert torch.equal(batch.cpu(), plain.gather(places)["x"])


def test_replay_that_does_not_fit_the_device_says_what_to_lower(trainer_on, pretend):
    pretend.room = 100_000
    with pretend, pytest.raises(UserError, match=r"does not fit on meta.*learner.replay_size"):
        train(trainer_on(pretend.name, toys.follow, "maddpg", {"replay_size": 100_000}), WORLDS)


def test_divergence_on_a_device_is_named_and_never_reaches_the_policy(trainer_on, device):
    with device:
        trainer = train(trainer_on(device.name, toys.unequal, "maddpg", {}), 6 * WORLDS)
        learner = trainer.learners[0]
        before = learner.policy.network.flat.clone()
        learner.critics[0].network.flat[1].fill_(torch.nan)
        with pytest.raises(DivergedError, match="the critic loss of picker"):
            train(trainer, 6 * WORLDS)
    assert torch.equal(learner.policy.network.flat, before)


@pytest.mark.parametrize(
    ("key", "name"),
    [("features", "stuck_on_the_cpu"), ("network", "StuckNet"), ("mixer", "StuckMixer")],
)
def test_own_code_that_needs_the_cpu_fails_when_the_learner_is_made(key, name, trainer_on, pretend):
    case = toys.recall, "qmix", {key: f"OWN:{name}"}
    with pretend, pytest.raises(UserError, match=rf"(?s)in the {key} .*{name}") as error:
        trainer_on(pretend.name, *case)
    assert "same device" in str(error.value)


@pytest.mark.parametrize("device", ["cuda:99", "gpu", "meta"])
def test_a_device_that_is_not_here_is_refused_before_the_folder_is_made(device, tmp_path):
    with pytest.raises(UserError, match=rf"(?s)run.device is {device},.*--set run.device=cpu"):
        sparring.train("simple_tag", out=tmp_path / "run", settings={"run.device": device})
    assert not list(tmp_path.iterdir())


def test_a_run_from_a_device_opens_and_goes_on_where_that_is_missing(tmp_path, pretend):
    own = {f"learner.{key}": value for key, value in {**OFF_POLICY, "hidden": [32]}.items()}
    few = {"run.snapshots": 1, "run.reports": 1, "judge.games": 8, "judge.test_games": 0}
    settings = {**QUICK, **own, **few, "run.worlds": WORLDS}

    def trained(device):
        given, out = {**settings, "run.device": device}, tmp_path / device
        return sparring.train(
            "two_step", learner="qmix", out=out, steps=64, settings=given, quiet=True
        ).path

    def weights(path, step):
        spec = load_game("two_step").spec
        return load_policy(RunFolder(path).snapshot(step), spec, 0).arrays(0)

    with pretend:
        path = trained(pretend.name)
    plain = trained("cpu")
    assert_close(weights(path, 64), weights(plain, 64))
    assert not same_tree(weights(path, 64), weights(path, 0))

    sparring.judge(path)
    sparring.report(path)
    ours, theirs = (sparring.match("two_step", f"{run}@last", games=4) for run in (path, plain))
    assert ours["payoffs"] == theirs["payoffs"]

    with pytest.raises(UserError, match=r"--set run.device=cpu"):
        sparring.resume(path, steps=32, quiet=True)
    with pytest.raises(UserError, match=r"--set run.device=cpu"):
        sparring.resume(f"{path}@last", out=tmp_path / "branch", steps=32, quiet=True)
    assert not (tmp_path / "branch").exists()
    for run in (path, plain):
        sparring.resume(run, steps=32, settings={"run.device": "cpu"}, quiet=True)
    assert_close(weights(path, 96), weights(plain, 96))
