import numpy as np
import pytest
import torch
import toys
from helpers import experiences, make_trainer, payoff, player_of, train, watch_games
from pytest import approx

from sparring.engine.batch import world_seeds
from sparring.games import load_game
from sparring.learners.maddpg import losses
from sparring.players.base import RandomPlayer
from sparring.rollout.noise import Noise
from sparring.spec.schedule import Progress

FAST = {"batch_size": 128, "update_every": 64, "warmup_steps": 256, "replay_size": 4000, "tau": 0.2}
COLLECT = {"warmup_steps": 10**9, "replay_size": 4000}
NOW = Progress()


def maddpg(game, learner="maddpg", against=None, **own):
    league = {"league.name": "fixed", "league.opponents": against, "league.sides": "team"}
    return make_trainer(game, learner, settings=league if against else {}, **{**FAST, **own})


def stored(trainer):
    learner = trainer.learners[0]
    return learner, learner.sample(np.arange(len(learner.replay)))


def values(trainer):
    learner, batch = stored(trainer)
    value = learner.value(learner.critics[0].network, batch, "", batch["actions"][None])
    return value / learner.reward_scale.scale[:, 0]


def pushes(trainer, games=200):
    """[step, world]: what the frozen first side saw, and how it pushed."""
    seen, pushed = [], []

    def watch(batch):
        seen.append(batch.observations[:, 0, 0].copy())
        pushed.append(batch.actions[:, 0, 0].copy())

    players = [player_of(trainer), RandomPlayer()][: len(trainer.game.sides)]
    watch_games(trainer.game, players, world_seeds(games, 3), watch)
    return np.array(seen[:-1]), np.array(pushed[1:])


def test_losses_on_paper():
    one = torch.tensor
    assert losses.td_target(one([1.0, 1.0]), one([0.9, 0.0]), one([10.0, 10.0])).tolist() == [
        10,
        1,
    ]
    weight = one([[1.0, 1.0, 0.0]])
    loss = losses.critic_loss(
        one([[1.0, 2.0, 99.0]]), one([[0.0, 0.0, 0.0]]), weight, one([1, 0.5, 1])
    )
    assert loss.item() == approx((1 + 0.5 * 4) / 2)
    loss = losses.actor_loss(one([[3.0, 5.0, 99.0]]), one([[[2.0, 4.0, 99.0]]]), weight, 0.1)
    assert loss.item() == approx(-4 + 0.1 * 10)


@pytest.mark.parametrize(("ends", "expected"), [(False, 10), (True, 1)])
def test_a_time_limit_does_not_cut_the_value_short_but_an_ending_does(ends, expected):
    trainer = train(
        maddpg(toys.steady(ends=ends), gamma=0.9, normalise_rewards=False, tau=0.5), 19_200
    )
    assert values(trainer).mean().item() == approx(expected, rel=0.05)


@pytest.mark.parametrize(
    "own", [{"learner": "maddpg"}, {"learner": "ddpg"}, {"share_weights": True}], ids=str
)
def test_unequal_agents_learn_within_uneven_bounds(own):
    trainer = maddpg(toys.unequal(), learning_rate=3e-3, **own)
    aims = np.concatenate([step.actions[:, 0, :2] for step in experiences(trainer, 400)])
    assert (aims >= [0, -3]).all() and (aims <= [1, 5]).all()
    assert aims[:, 1].min() < -1.5 and aims[:, 1].max() > 3.5
    assert payoff(trainer) > -0.12  # Random play gets about -0.75.


def test_one_agents_own_time_limit_does_not_cut_its_value_short():
    trainer = train(
        maddpg(toys.early_leaver(), gamma=0.9, normalise_rewards=False, tau=0.5), 19_200
    )
    assert values(trainer).mean().item() == approx(10, rel=0.05)


def test_masked_heads_never_play_an_illegal_action():
    trainer = maddpg(toys.buttons())
    assert min(step.terms.min() for step in experiences(trainer, 200)) >= 0
    assert payoff(trainer) > 0.6  # Random play gets 0.38, and always striking 0.5.


def test_the_target_uses_a_frozen_opponents_real_next_action_at_a_time_limit_too():
    trainer = train(maddpg(toys.counter(max_steps=3), against="bot:tenth", **COLLECT), 3 * 64)
    learner, batch = stored(trainer)
    assert batch["next_observations"][0, 0, ::64].tolist() == [1, 2, 3]
    assert learner.next_actions(batch, NOW)[0, 1, 0, ::64].tolist() == approx([0.1, 0.2, 0.3])


def test_each_side_can_have_its_own_learner_and_targets_use_the_others_target_actor():
    settings = {"learner.sides.rivals.name": "ddpg"}
    trainer = train(make_trainer(toys.follow(), "maddpg", settings=settings, **FAST), 2000)
    (central, batch), independent = stored(trainer), trainer.learners[1]
    widths = [one.critics[0].network.shapes["layer0.weight"][1] for one in trainer.learners]
    assert widths == [4, 2]
    seen = independent.policy.normaliser(batch["next_observations"][1:])
    expected = torch.tanh(independent.target_policy.network([seen]))
    assert torch.allclose(central.next_actions(batch, NOW)[0, 1], expected[0])
    assert not torch.allclose(expected, torch.tanh(independent.policy.network([seen])))


def test_a_critic_on_the_state_knows_what_no_agent_sees():
    def error(critic):
        trainer = train(maddpg(toys.secret(), critic=critic), 8000)
        return (values(trainer) - stored(trainer)[1]["terms"][:, 0]).abs().mean()

    assert error("state") < 0.05 < 0.3 < error("observations")


def test_an_inferred_policy_converges_on_a_known_one():
    trainer = train(maddpg(toys.follow(), against="bot:opposite", infer_policies=True), 16_000)
    learner, batch = stored(trainer)
    predicted = learner.models.predict(batch["seen"], batch["masks"])[0, 1, 0]
    assert (predicted + batch["observations"][1, 0]).abs().mean() < 0.03


def test_the_target_takes_a_live_agents_action_from_the_model_of_it():
    learner, batch = stored(train(maddpg(toys.follow(), infer_policies=True), 640))
    expected = learner.next_actions(batch, NOW)
    modelled = learner.models.predict(batch["next_seen"], batch["next_masks"])
    true = torch.tanh(learner.target_policy.network([batch["next_seen"]]))
    assert torch.allclose(expected[0, 1], modelled[0, 1], atol=1e-6)
    assert torch.allclose(expected[0, 0], true[0], atol=1e-6)
    assert not torch.allclose(expected[0, 1], true[1], atol=1e-3)


def test_actions_change_less_under_the_smoothness_penalty():
    def change(smoothness):
        trainer = train(
            maddpg(toys.follow(), against="random", gamma=0, smoothness=smoothness), 12_000
        )
        return np.abs(np.diff(pushes(trainer)[1], axis=0)).mean()

    assert change(20.0) < 0.1 < 0.4 < change(0.0)


def test_the_filter_is_applied_in_training_and_by_the_frozen_player():
    trainer = train(maddpg(toys.follow(), against="random", observation_filter=0.75), 2000)
    seen, pushed = pushes(trainer)
    filtered, policy = seen.copy(), trainer.frozen(0)
    for t in range(1, len(seen)):
        filtered[t] = 0.75 * filtered[t - 1] + 0.25 * seen[t]
    outputs = policy.network([policy.normaliser(torch.tensor(filtered).view(1, 1, -1))])
    assert pushed.ravel() == approx(torch.tanh(outputs).ravel().numpy(), abs=1e-5)
    _, batch = stored(trainer)
    assert torch.allclose(
        batch["next_own_seen"][..., :64], batch["own_seen"][..., 64:128], atol=1e-5
    )
    assert not torch.allclose(batch["own_seen"][..., 64:128], batch["seen"][:1, :, 64:128])


def test_an_ensemble_draws_one_sub_policy_for_each_episode():
    trainer = train(maddpg(toys.steady(), ensemble=3, **COLLECT), 8 * 64)
    variants = stored(trainer)[1]["variant"].view(2, 4, 64)
    assert (variants == variants[:, :1]).all() and (variants[0] != variants[1]).any()
    trainer.learners[0].policy.network.weights()["output.bias"][:, 0, 0] = torch.tensor(
        [-1.0, 0, 1]
    )
    pushed = pushes(trainer, 900)[1]
    assert (pushed == pushed[0]).all()
    assert np.unique(pushed[0].round(1), return_counts=True)[1] == approx([300] * 3, abs=50)


def test_a_sub_policy_learns_only_from_its_own_episodes():
    learner, batch = stored(
        train(maddpg(toys.follow(), against="random", ensemble=3, **COLLECT), 640)
    )
    learner.sampler.draw = lambda *_: (
        rows := np.flatnonzero(batch["variant"][0] == 1),
        np.ones(len(rows), "f"),
    )
    before = learner.policy.network.flat.clone()
    learner.update(NOW)
    assert (learner.policy.network.flat != before).any(1).tolist() == [False, True, False]


def test_twin_critics_take_the_lower_value():
    own = {"twin_critics": True, "gamma": 0.5, "normalise_rewards": False, **COLLECT}
    learner, batch = stored(train(maddpg(toys.steady(), **own), 64))
    for critic, constant in zip(learner.target_critics, (8.0, 4.0), strict=True):
        critic.flat.zero_()
        critic.weights()["output.bias"].fill_(constant)
    assert learner.target(batch, NOW).unique().tolist() == [1 + 0.5 * 4]


def test_actors_and_targets_move_only_when_it_is_their_turn():
    own = {"actor_delay": 2, "target_every": 3, "tau": 0.25, **COLLECT}
    learner = train(maddpg(toys.follow(), **own), 640).learners[0]
    actor, target = learner.policy.network.flat, learner.target_policy.network.flat
    start, moved = actor.clone(), []
    for _ in range(3):
        before = actor.clone(), target.clone()
        learner.update(NOW)
        moved.append((not torch.equal(actor, before[0]), not torch.equal(target, before[1])))
    assert moved == [(False, False), (True, False), (False, True)]
    assert torch.allclose(target, 0.75 * start + 0.25 * actor)


def test_target_noise_is_added_and_clipped():
    learner, batch = stored(train(maddpg(toys.steady(), target_noise=0.4, **COLLECT), 4000))
    noise = learner.next_actions(batch, NOW).ravel()
    noise -= noise.median()
    assert noise.abs().max() == approx(0.5, abs=0.03) and noise.std() > 0.25


@pytest.mark.parametrize(("kind", "correlation"), [("gaussian", 0), ("ornstein_uhlenbeck", 0.85)])
def test_exploration_noise_has_the_deviation_and_the_memory_asked_for(kind, correlation):
    trainer = maddpg(toys.steady(max_steps=50), noise=0.2, noise_kind=kind, **COLLECT)
    actions = np.array([step.actions[:, 0, 0] for step in experiences(trainer, 50)][2:])
    assert actions.std() == approx(0.2, rel=0.1)
    assert np.corrcoef(actions[1:].ravel(), actions[:-1].ravel())[0, 1] == approx(
        correlation, abs=0.05
    )
    assert np.ptp(pushes(trainer)[1]) == 0  # A snapshot has none.


def test_noise_forgets_its_past_in_a_new_episode():
    noise = Noise((1, 1, 2000), 0.01, np.random.default_rng(0))
    before = noise.draw().numpy().ravel().copy()
    noise.restart(np.arange(2000) < 1000)
    after = noise.draw().numpy().ravel()
    assert abs(np.corrcoef(before[:1000], after[:1000])[0, 1]) < 0.1
    assert np.corrcoef(before[1000:], after[1000:])[0, 1] > 0.95


def test_priorities_follow_the_td_errors():
    trainer = train(maddpg(toys.secret(), priority_alpha=1.0, replay_size=640), 8000)
    learner, batch = stored(trainer)
    for _ in range(60):
        learner.update(Progress(0, 1.0))
    drawn, _ = learner.sampler.draw(50_000, 640, 1.0, learner.rng)
    # The critic cannot see the reward's cause, so the error is about the reward's own size.
    assert np.corrcoef(np.bincount(drawn, minlength=640), batch["terms"].abs().ravel())[0, 1] > 0.9


def test_a_changed_weight_applies_to_old_experience():
    weight = {"over": "steps", "points": [[0, 1.0], [1000, 3.0]]}
    own = {"gamma": 0, "normalise_rewards": False, **COLLECT}
    trainer = make_trainer(toys.steady(), "maddpg", settings={"reward.points": weight}, **own)
    learner, batch = stored(train(trainer, 64))
    assert learner.target(batch, Progress(500)).unique().tolist() == [2]


def test_all_options_work_together():
    everything = {
        "priority_alpha": 0.6,
        "stratify_episodes": True,
        "noise_kind": "ornstein_uhlenbeck",
        "smoothness": 0.01,
        "observation_filter": 0.05,
        "infer_policies": True,
        "ensemble": 2,
        "twin_critics": True,
        "actor_delay": 2,
        "target_noise": 0.1,
        "critic": "state",
        "share_weights": True,
        "gamma": 0.5,
    }
    settings = {
        "learner.sides.rivals": {"name": "ddpg", "infer_policies": False, "critic": "observations"}
    }
    trainer = train(
        make_trainer(toys.follow(), "maddpg", settings=settings, **FAST, **everything), 20_000
    )
    assert payoff(trainer, "random") > -0.25  # Standing still gets -1.7.


def test_one_policy_learns_from_both_seats_of_a_symmetric_game():
    trainer = make_trainer(load_game("team_tag"), "maddpg", worlds=8, **COLLECT)
    learner, batch = stored(train(trainer, 8))
    seen = batch["observations"]
    assert (learner.size, len(learner.replay)) == (2, 16)
    assert torch.equal(seen[:2, :, :8], seen[2:, :, 8:]) and torch.equal(
        seen[2:, :, :8], seen[:2, :, 8:]
    )
