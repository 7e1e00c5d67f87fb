"""PPO's regularisers, against the policies that their equations lead to, and SOAP."""

import numpy as np
import pytest
import torch
import toys
from helpers import make_trainer, payoff, train
from pytest import approx

from sparring.games import Continuous, Discrete
from sparring.learners.optimiser import Optimiser
from sparring.learners.soap import Soap
from sparring.nn.network import Network
from sparring.spec.schedule import falling
from sparring.training.machine import tuned


def bandit(arms, prize=1.0):
    """Only the first arm pays."""

    def step(world):
        world.reward[0].points = world.prize * (world.action[0].arm == 0)
        world.finished = True

    def setup(world):
        world.prize = prize

    solo = toys.agent("solo", Discrete("arm", arms))
    return toys.toy(solo, step=step, setup=setup, world={"prize": float})


def dial():
    """Pays the same wherever it is turned."""

    def step(world):
        world.finished = True

    return toys.toy(toys.agent("solo", Continuous("turn", 1)), step=step)


def deviation(trainer):
    return trainer.learners[0].policy.network.extra("log_std").exp().item()


def trained(game, **own):
    given = {"batch_size": 1024, "minibatches": 2, "learning_rate": falling(1e-2, 1e-4)}
    return train(make_trainer(game, "ppo", **given | own), 100_000)


def test_the_barrier_keeps_a_bad_choice_at_its_weight_over_its_cost():
    # p + b (log p + log q) / 2 is greatest where 1 + b / (2 p) = b / (2 q).
    trainer = trained(bandit(2), entropy=0, barrier=0.2, normalise_advantages=False)
    best = (0.8 + np.sqrt(0.8**2 + 0.4)) / 2
    assert payoff(trainer, greedy=False, games=4000) == approx(best, abs=0.02)


def test_the_barrier_alone_gives_a_number_the_deviation_of_uniform_play():
    trainer = trained(dial(), entropy=0, barrier=1, initial_std=0.3, normalise_advantages=False)
    assert deviation(trainer) == approx(3**-0.5, abs=0.03)


def test_an_entropy_bonus_widens_a_number_only_to_half_its_range():
    trainer = trained(dial(), entropy=1, initial_std=0.8, normalise_advantages=False)
    assert deviation(trainer) == approx(1, abs=0.15)


@pytest.mark.parametrize(("arms", "prize"), [(3, 1.0), (3, 1000.0), (30, 1.0)])
def test_the_entropy_is_steered_to_its_target_at_any_scale_and_size(arms, prize):
    trainer = trained(bandit(arms, prize), entropy=0.2, entropy_target=0.7)
    first = payoff(trainer, greedy=False, games=4000) / prize
    entropy = -first * np.log(first) - (1 - first) * np.log((1 - first) / (arms - 1))
    assert entropy / np.log(arms) == approx(0.7, abs=0.1)


def test_soap_fits_correlated_inputs_far_sooner_than_adam():
    def error_after(optimiser):
        learner = make_trainer(toys.weakest(), "ppo", hidden=[16]).learners[0]
        network = learner.actor.network
        own, dice = optimiser(network, "policy", learner.names), torch.Generator().manual_seed(0)
        weights = network.weights()["layer0.weight"]
        size = weights.shape[2]
        turn = torch.linalg.qr(torch.randn(size, size, generator=dice))[0]
        inputs = turn * torch.logspace(0, -2, size)
        wanted = torch.randn(weights.shape, generator=dice) / 4
        for step in range(200):
            miss = network.weights(own.leaf)["layer0.weight"] - wanted
            own.step((miss @ inputs).square().sum((1, 2)), 0.03 * (1 - step / 200), 0)
        return (weights - wanted).square().mean().item()

    assert error_after(Soap) < error_after(Optimiser[Network]) / 10


def test_soap_takes_the_same_steps_on_any_number_of_threads(monkeypatch):
    monkeypatch.setattr("sparring.engine.threads.SECONDS_PER_THREAD", 1e-9)

    def weights(threads):
        with tuned(threads, pytorch_too=False):
            trainer = make_trainer(toys.weakest(), "ppo", optimiser="soap", batch_size=256)
            return train(trainer, 2048).learners[0].actor.network.flat

    assert torch.equal(weights(1), weights(2))
