"""The network over units, users' own features and networks, and the kernels behind them."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
import toys
from helpers import QUICK, make_trainer, payoff, train
from pytest import approx

import sparring
from sparring.games import load_game
from sparring.nn import heads, network, recurrent
from sparring.nn.policy_spec import Architecture, PolicySpec
from sparring.nn.view import columns_of
from sparring.players.policy import Policy
from sparring.spec.errors import UserError
from sparring.spec.layout import layout_of

DUEL = load_game("duel").spec


def policy_of(spec=DUEL, owners=None, **design):
    design = Architecture(**{"hidden": [32, 32], "body": "units", "memory_width": 8, **design})
    policy = Policy(spec, spec.members(0), PolicySpec(architecture=design, stochastic=True), owners)
    policy.network.initialise(np.random.default_rng(0), 1.0)
    return policy


def without_kernels(monkeypatch):
    for module in (heads, network, recurrent):
        monkeypatch.setattr(module, "may_fuse", lambda *_: False)


def noise(*shape):
    return torch.randn(*shape, generator=torch.Generator().manual_seed(sum(shape)))


@pytest.mark.parametrize(
    ("game", "owners", "memory"),
    [
        ("duel", None, "lstm"),
        ("duel", None, "none"),
        ("skirmish_3m", [0] * 3, "lstm"),
        ("skirmish_3m", None, "gru"),
    ],
)
def test_the_kernels_give_pytorchs_outputs_and_gradients(game, owners, memory, monkeypatch):
    spec, steps, worlds = load_game(game).spec, 3, 37
    network = policy_of(spec, owners, memory=memory).network
    assert network.graph is not None
    agents = len(network.owners)
    seen = noise(agents, spec.observation_width, steps * worlds)
    state, starts = noise(agents, network.memory_size, worlds), noise(agents, steps * worlds) > 1
    acts = noise(steps * worlds, agents).T < 1

    def results():
        leaf = network.flat.clone().requires_grad_()
        outputs, kept = network.unroll([seen], state, acts, starts, leaf)
        (gradient,) = torch.autograd.grad((outputs * noise(*outputs.shape)).sum(), leaf)
        one_step = network.unroll([seen[:, :, :worlds]], state, ~starts[:, :worlds])
        return outputs, kept, gradient, *one_step

    fused = results()
    without_kernels(monkeypatch)
    for one, other in zip(fused, results(), strict=True):
        torch.testing.assert_close(one, other, rtol=2e-3, atol=2e-3)


def test_the_lstm_of_a_users_module_gives_pytorchs_outputs_and_gradients(monkeypatch):
    torch.manual_seed(0)
    cell, starts = recurrent.Lstm(6, 8), noise(3, 37) > 1

    def results():
        memory = recurrent.Memory(noise(37, cell.memory_size), torch.ones_like(starts), starts)
        outputs = cell(noise(3 * 37, 6), memory)
        loss = (outputs * noise(*outputs.shape)).sum()
        return outputs, memory.state, *torch.autograd.grad(loss, [*cell.parameters()])

    fused = results()
    assert "FusedLstm" in fused[0].grad_fn.name()
    without_kernels(monkeypatch)
    torch.testing.assert_close(fused, results(), rtol=2e-3, atol=2e-3)


def test_the_fused_heads_agree_with_the_plain_ones(monkeypatch):
    own, layout, rng = policy_of().heads, layout_of(DUEL), np.random.default_rng(0)
    masks = torch.from_numpy(rng.random((1, 184, 300)) < 0.6)
    masks[:, [0, 12, 28, 44, 60, *range(76, 184, 9)]] = True
    outputs = noise(1, 85, 300)
    unit = own.choose(outputs, masks, rng)
    for action, mask in zip(unit[0].T.numpy(), masks[0].T.numpy(), strict=True):
        assert layout.illegal_head(0, action, mask) is None

    def results():
        leaf = outputs.clone().requires_grad_()
        figures = torch.stack(own.likelihood(leaf, masks, unit, outputs)) * own.counts(unit)
        return figures, *torch.autograd.grad((figures * noise(*figures.shape)).sum(), leaf)

    fused = results()
    many = own.choose(
        outputs[:, :, :1].expand(-1, -1, 20_000), masks[:, :, :1].expand(-1, -1, 20_000), rng
    )
    wanted = torch.softmax(outputs[0, :12, 0].where(masks[0, :12, 0], -torch.inf), 0)
    assert (many[0, 0].long().bincount(minlength=12) / 20_000).tolist() == approx(wanted, abs=0.015)
    without_kernels(monkeypatch)
    torch.testing.assert_close(fused, results(), rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("pooling", ["max", "attention"])
def test_swapping_two_minions_swaps_their_scores_and_nothing_else(pooling):
    policy, seen = policy_of(pooling=pooling), noise(1, DUEL.observation_width, 50)
    policy.normaliser.update(seen * noise(1, len(seen[0]), 1) + 1, torch.ones(1, 50))
    minions, place = columns_of(policy.parts)["enemy_minions"]
    swapped = seen.clone()
    swapped[:, place] = (
        seen[:, place].unflatten(1, (minions.count, -1))[:, [2, 1, 0, 3]].flatten(1, 2)
    )
    one, other = (policy.network([policy.normaliser(x)]) for x in (seen, swapped))
    order, first = list(range(85)), 76 + 3
    order[first], order[first + 2] = first + 2, first
    torch.testing.assert_close(one[:, order], other, rtol=1e-4, atol=1e-4)
    assert not torch.allclose(one, other, atol=1e-3)


@pytest.mark.parametrize(
    ("learner", "own"),
    [
        ("ppo", {"batch_size": 256, "critic": "trunk", "memory": "lstm", "unroll": 2}),
        ("ppo", {"batch_size": 256, "pooling": "attention"}),
        ("vdn", {"memory": "none", "update_every": 32, "warmup_steps": 0}),
    ],
)
def test_the_target_head_learns_to_pick_the_weakest_unit(learner, own):
    trainer = train(make_trainer(toys.weakest(), learner, network="units", **own), 6000)
    assert payoff(trainer) > 0.9  # Chance gives a fifth.
    assert trainer.report()["team"]["learner"].get("first_ratio_error", 0) < 1e-4


OWN = """
import torch
from torch import nn
from sparring.nn.recurrent import Gru, Lstm

def signs(view):
    return {"sign": view.x.sign()}

def flat(view):
    return {"x": view.x.sum()}

def misspelt(view):
    return {"y": view.y}

def infinite(view):
    return {"inverse": 1 / view.x}

class Net(nn.Module):
    def __init__(self, shape):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(shape.inputs, 16), nn.Dropout(0.5), nn.BatchNorm1d(16))
        self.cell = Gru(16, 16)
        self.memory_size = self.cell.memory_size
        self.output = nn.Linear(16, shape.outputs)

    def forward(self, view, memory):
        return self.output(self.cell(self.body(view.flat()), memory))

class Narrow(Net):
    def forward(self, view, memory):
        return super().forward(view, memory)[:, 1:]

class Forgetful(Net):
    def __init__(self, shape):
        super().__init__(shape)
        self.memory_size = 0
"""


@pytest.fixture
def own(tmp_path):
    (tmp_path / "own.py").write_text(OWN)
    return lambda name: f"{tmp_path / 'own.py'}:{name}"


def test_own_features_and_an_own_network_with_dropout_and_memory_learn(own):
    code = {"features": own("signs"), "network": own("Net")}
    trainer = train(
        make_trainer(toys.recall(), "ppo", batch_size=512, unroll=4, critic="trunk", **code), 15_000
    )
    assert payoff(trainer) > 0.98
    assert trainer.report()["team"]["learner"]["first_ratio_error"] < 1e-4


@pytest.mark.parametrize(
    ("key", "name", "message"),
    [
        ("features", "flat", r"The feature x of .* must be a tensor of the shape \[sample\]"),
        ("features", "misspelt", r"(?s)own.py, line 13.*y is not in the view. Did you mean x"),
        ("features", "infinite", "The feature inverse of .* is not finite"),
        ("network", "Narrow", r"That is \(3, 3\) here, and it returned \(3, 2\)"),
        ("network", "Forgetful", "Set self.memory_size"),
    ],
)
def test_a_fault_in_own_code_is_named(own, key, name, message):
    with pytest.raises(UserError, match=message):
        train(make_trainer(toys.recall(), "ppo", **{key: own(name)}), 256)


def test_agents_that_see_different_fields_are_refused():
    with pytest.raises(UserError, match="see different fields"):
        make_trainer(toys.unequal(), "ppo", network="units")


def test_a_snapshots_code_moves_with_its_run_and_needs_trust_elsewhere(tmp_path, monkeypatch):
    (code := tmp_path / "code.py").write_text("def twice(view):\n    return {'x': 2 * view.flat()}")
    settings = {**QUICK, "run.snapshots": 1, "learner.features": f"{code}:twice"}
    run = sparring.train("kuhn", out=tmp_path / "run", steps=4096, settings=settings, quiet=True)
    moved = Path(shutil.move(run.path, tmp_path / "moved"))
    code.unlink()
    score = sparring.match("kuhn", moved, "random", games=50)["score"]

    monkeypatch.setenv("SPARRING_HOME", str(tmp_path / "stranger"))
    for call in (lambda: sparring.load(moved), lambda: sparring.match("kuhn", moved, "random")):
        with pytest.raises(UserError, match=r"would execute code/code.py:twice.*--trust-code"):
            call()
    assert sparring.match("kuhn", moved, "random", games=50, trust_code=True)["score"] == score
