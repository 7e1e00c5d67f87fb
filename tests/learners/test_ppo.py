import numpy as np
import pytest
import torch
import toys
from helpers import experiences, make_trainer, payoff, train
from pytest import approx

from sparring.games import load_game
from sparring.learners.ppo.losses import advantages, clipped_objective
from sparring.nn.normaliser import moments


def ppo(game, **own):
    return make_trainer(game, "ppo", **{"batch_size": 1024, "minibatches": 2, **own})


def figures(trainer):
    return next(iter(trainer.report().values()))["learner"]


def gae(reward, value, ends, end_value, acts=None, discount=None, gae_lambda=0.5):
    acts = [True] * len(reward) if acts is None else acts
    discount = discount or [0.9] * len(reward)
    floats = (np.array(x, np.float32)[:, None] for x in (reward, value, end_value, discount))
    (reward, value, end_value, discount), (acts, ends) = (
        floats,
        (np.array(x, bool)[:, None] for x in (acts, ends)),
    )
    return advantages(reward, value, acts, discount, ends, end_value, gae_lambda)[:, 0].tolist()


@pytest.mark.parametrize(
    ("ratio", "advantage", "dual_clip", "expected"),
    [
        (10, -1, 3, -3),
        (10, -1, 0, -10),
        (2, -1, 3, -2),
        (0.5, -1, 3, -0.8),
        (10, 1, 3, 1.2),
        (0.5, 1, 3, 0.5),
    ],
)
def test_the_dual_clip(ratio, advantage, dual_clip, expected):
    objective = clipped_objective(
        torch.tensor(float(ratio)), torch.tensor(advantage), 0.2, dual_clip
    )
    assert objective.item() == approx(expected)


@pytest.mark.parametrize(("floor", "expected"), [(0, 1), (0.05, 1), (0.5, 0.2), (1, 0.1)])
def test_advantages_that_have_shrunk_tenfold_are_magnified_only_to_the_floor(floor, expected):
    (learner,) = ppo(toys.steady(), advantage_floor=floor).learners
    for deviation in (4, 0.4):
        advantage = np.float32([deviation, -deviation]).reshape(2, 1, 1, 1).repeat(learner.size, 2)
        sums = moments(advantage[:, 0].repeat(2, 2), np.ones((2, learner.size), bool))
        targets = learner._targets(
            advantage, advantage, {"advantages": sums, "returns": sums[..., :1]}
        )
    assert targets["advantage"][:, 0, 0, 0] == approx([expected, -expected])


def test_gae_bootstraps_at_a_time_limit_and_not_at_an_ending():
    # Two steps to a time limit, where the value is 5; then one step to an ending.
    second = 1 + 0.9 * 5 - 3
    first = (1 + 0.9 * 3 - 2) + 0.9 * 0.5 * second
    assert gae([1, 1, 1], [2, 3, 4], [0, 1, 1], [0, 5, 0]) == approx([first, second, 1 - 4])


def test_rewards_while_waiting_go_to_the_last_decision_with_one_discount():
    result = gae(
        [0, 2, 3, 1], [1, 99, 99, 4], [0, 0, 0, 1], [0] * 4, [1, 0, 0, 1], [1, 1, 0.9, 0.9]
    )
    assert result[0] == approx((0 + 2 + 3) + 0.9 * (4 + 0.5 * (1 - 4)) - 1)


def test_a_batch_that_ends_while_an_agent_waits_does_not_discount_twice():
    assert gae([0, 2], [1, 99], [0, 1], [0, 5], acts=[1, 0], discount=[1, 1])[0] == approx(
        2 + 5 - 1
    )


def test_one_agents_own_time_limit_does_not_cut_its_value_short():
    trainer = train(ppo(toys.early_leaver(), gamma=0.9, batch_size=448), 45_000)
    trainer.report()
    assert figures(train(trainer, 2240))["value"] == approx(10, rel=0.08)


@pytest.mark.parametrize(("ends", "expected"), [(False, 10), (True, 1)])
def test_a_time_limit_does_not_cut_the_value_short_but_an_ending_does(ends, expected):
    trainer = train(ppo(toys.steady(ends=ends), gamma=0.9, batch_size=512), 40_000)
    trainer.report()
    assert figures(train(trainer, 512))["value"] == approx(expected, rel=0.05)


@pytest.mark.parametrize(
    ("game", "own"),
    [
        (toys.buttons, {}),
        (toys.buttons, {"network": "residual", "ratio": "joint", "critic": "trunk"}),
        (toys.recall, {"memory": "lstm", "unroll": 3, "critic": "state"}),
        (toys.sacrifice, {"memory": "gru", "unroll": 2, "share_weights": True}),
        (lambda: load_game("leduc"), {"memory": "gru", "unroll": 4, "critic": "trunk"}),
    ],
)
def test_the_first_ratio_is_one_with_masks_memory_and_normalisation(game, own):
    result = figures(train(ppo(game(), learning_rate=0.01, epochs=3, clip=0.05, **own), 5000))
    assert result["updates"] == 4
    assert result["first_ratio_error"] < 1e-4
    assert result["clipped_share"] > 0.01  # Later steps do move the policy.


@pytest.mark.parametrize(
    ("memory", "low", "high"), [("none", 0.4, 0.6), ("gru", 0.98, 1), ("lstm", 0.98, 1)]
)
def test_only_a_recurrent_policy_solves_the_memory_game(memory, low, high):
    trainer = train(ppo(toys.recall(), memory=memory, unroll=8, critic="trunk"), 30_000)
    assert low <= payoff(trainer) <= high


@pytest.mark.parametrize("own", [{}, {"ratio": "joint"}, {"network": "residual"}], ids=str)
def test_heads_that_depend_on_the_first_are_learned_without_an_illegal_action(own):
    trainer = ppo(toys.buttons(), **own)
    assert min(step.terms.min() for step in experiences(trainer, 500)) >= 0
    assert payoff(trainer) > 0.96


def test_an_ignored_head_is_not_trained():
    trainer = train(ppo(toys.buttons(), ignored_heads="aim"), 4096)
    bias = trainer.learners[0].policy.network.weights()["output.bias"][0, :, 0]
    assert bias[-1] == 0 and (bias[:-1] != 0).all()


@pytest.mark.parametrize("own", [{}, {"share_weights": True, "activation": "tanh"}], ids=str)
def test_unequal_agents_learn_within_uneven_bounds(own):
    trainer = ppo(toys.unequal(), **own)
    aims = np.concatenate([step.actions[:, 0, :2] for step in experiences(trainer, 600)])
    assert aims.min(0).tolist() == [0, -3] and aims.max(0).tolist() == [1, 5]
    assert payoff(trainer) > -0.12  # Random play gets about -0.75.


def test_a_dead_agent_gets_credit_for_its_sides_later_reward():
    assert payoff(train(ppo(toys.sacrifice()), 12_000)) == 1


def test_a_centralised_critic_knows_what_no_agent_sees():
    def value_loss(critic):
        trainer = train(ppo(toys.secret(), critic=critic), 15_000)
        trainer.report()
        return figures(train(trainer, 1024))["value_loss"]

    assert value_loss("state") < 0.05 < 0.8 < value_loss("observation")


def test_batch_size_and_gamma_follow_their_schedules():
    def at_4096(before, after):
        return {"points": [[0, before], [4096, after]], "between": "hold"}

    schedules = {"batch_size": at_4096(256, 1024), "gamma": at_4096(0.0, 0.5)}
    trainer = train(ppo(toys.steady(), learning_rate=0.003, epochs=8, **schedules), 24_576)
    assert trainer.learners[0].version == 16 + 20
    trainer.report()
    assert figures(train(trainer, 256))["value"] == approx(1 / (1 - 0.5), rel=0.05)


def test_nothing_is_learned_from_the_seats_of_frozen_players():
    settings = {"league.name": "pool", "league.live_share": 0}
    trainer = make_trainer(toys.follow(), "ppo", settings=settings, batch_size=512, entropy=0)
    trainer.league.pool, trainer.league.learning = [["random"], ["random"]], [0]
    before = trainer.learners[0].policy.network.flat.clone()
    after = train(trainer, 1024).learners[0].policy.network.flat
    assert (after != before).any(1).tolist() == [True, False]


@pytest.mark.parametrize(("ratio", "share"), [("per_head", 1), ("joint", 1 / 3)])
def test_a_heads_entropy_weighs_as_much_as_its_ratio(ratio, share):
    """The aim counts for one button of three, and its entropy is its log deviation."""
    own = {"ratio": ratio, "entropy": 1000, "epochs": 1, "minibatches": 1, "max_gradient_norm": 0}
    trainer = train(ppo(toys.buttons(), **own), 1024)
    gradient = trainer.learners[0].actor.arrays()["first_moment"][0, -1] / 0.1
    assert gradient == approx(-1000 * share, rel=0.12)
