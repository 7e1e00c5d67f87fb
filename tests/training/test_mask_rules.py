"""Mask rules, weights by game time, the bound on rewards, and sample reuse."""

from copy import deepcopy

import numpy as np
import pytest
import toys
from helpers import QUICK, experiences, make_trainer, player_of, same_tree, train
from pytest import approx

import sparring
from sparring.configuration.sources import open_setup
from sparring.engine.batch import Batch, world_seeds
from sparring.games import load_game
from sparring.players.mask_rules import apply_rule
from sparring.rollout.mask_rules import MaskRuleSchedule
from sparring.rollout.rewards import RewardWeights
from sparring.spec.errors import UserError
from sparring.spec.schedule import Progress
from sparring.store.folder import RunFolder
from sparring.store.metrics import read_metrics


def no_first_door(view, choice):
    return {"door": (view.x == 0) & (choice.door == 0)}


def no_door(view, choice):
    return {"door": (view.x < 9) & (choice.door >= 0)}


def ruled(rule, learner="ppo", **own):
    return make_trainer(toys.recall().with_mask_rule("mine", rule), learner, **own)


@pytest.mark.parametrize("learner", ["ppo", "vdn", "maddpg"])
def test_a_learner_acts_and_trains_on_the_narrowed_mask(learner):
    trainer = ruled(no_first_door, learner)
    for step in experiences(trainer, 8):
        for frame, running in ((step.before, slice(None)), (step.after, ~step.over)):
            assert (frame.masks[running, 0, 0] == (frame.observations[running, 0, 0] != 0)).all()
        assert (step.actions[step.before.observations == 0] != 0).all()
    assert trainer.report()["team"]["mask_rules"] == {"mine": approx(6 / 9)}


def test_the_first_ratio_is_one_under_a_rule():
    trainer = train(ruled(no_first_door, batch_size=256, mask_rules={"mine": 0.5}), 1024)
    assert trainer.report()["team"]["learner"]["first_ratio_error"] < 1e-5


def test_a_policy_learns_what_a_rule_makes_it_do_only_if_it_is_to_follow():
    def second_door(view, choice):
        return {"door": (view.x != 0) & (choice.door != 1)}

    def share(follow):
        trainer = train(ruled(second_door, batch_size=256, follow_rules=follow), 4096)
        batch, player = Batch(toys.recall(), world_seeds(500, 0)), player_of(trainer)
        player.act(
            batch, 0, np.arange(500), np.zeros((500, 1, 0), np.float32), np.random.default_rng(0)
        )
        return (batch.actions == 1).mean()

    assert share(0) < 0.6 and share(1) > 0.95


def test_the_duels_rules_are_compiled_and_narrow_as_pytorch_does():
    game = load_game("duel")
    batch, rng = game.batch(world_seeds(64, 0)), np.random.default_rng(0)
    batch.observations[:] = rng.choice(
        [-5, -2, -0.6, 0, 0, 0.1, 0.5, 0.95, 2], batch.observations.shape
    )
    batch.masks[:] = rng.random(batch.masks.shape) < 0.7
    free, live = batch.masks.copy(), np.ones_like(batch.acts)
    fired = [apply_rule(rule, batch, live).sum() for rule in game.mask_rules]
    expected, batch.masks[:] = batch.masks.copy(), free
    schedule = MaskRuleSchedule(batch, [{rule.name: 1.0 for rule in game.mask_rules}] * 2, live)
    schedule.follow(Progress())
    schedule.narrow(np.ones(64, bool))
    schedule.count()
    assert not schedule.needs_python and np.array_equal(batch.masks, expected)
    assert schedule.counts.fired.sum(0).tolist() == fired and min(fired) > 0


def test_a_rule_that_needs_pytorch_trains_to_the_same_bits():
    def by_a_function(view, choice):
        return {"door": (view.x.sign() == 0) & (choice.door == 0)}

    traced, plain = (
        ruled(rule, mask_rules={"mine": 0.5}, batch_size=256, learning_rate=0.01, entropy=0)
        for rule in (no_first_door, by_a_function)
    )
    assert traced.obstacle is None and "needs PyTorch" in plain.obstacle
    assert same_tree(*(train(one, 512).learners[0].arrays() for one in (traced, plain)))


def test_a_rule_never_leaves_no_choice():
    trainer = ruled(no_door)
    assert all(step.before.masks[:, 0, :2].all() for step in experiences(trainer, 4))
    assert trainer.report()["team"]["mask_rules"] == {"mine": 0}


def test_a_rule_applies_to_whole_episodes_by_its_schedule():
    chance = {"points": [[0, 0.25], [2048, 0]], "between": "hold"}
    steps = experiences(
        ruled(no_first_door, worlds=512, batch_size=512, mask_rules={"mine": chance}), 12
    )
    barred = np.array([~step.before.masks[:, 0, 0] for step in steps])
    assert barred[1].mean() == approx(0.25, abs=0.06) and (barred[1] == barred[3]).all()
    assert not barred[8:].any()


def test_rules_carry_on_exactly_after_a_checkpoint():
    one, other = (ruled(no_first_door, mask_rules={"mine": 0.5}) for _ in "12")
    other.load_state_dict(deepcopy(train(one, 128).state_dict()))
    assert same_tree(train(one, 384).state_dict(), train(other, 384).state_dict())


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        (lambda view, choice: None, "must return a dict"),
        (lambda view, choice: {"dor": choice.door == 0}, "Did you mean door"),
        (lambda view, choice: {"door": view.x}, r"truth values of the shape \[sample, 3\]"),
    ],
)
def test_a_faulty_rule_is_named(rule, message):
    with pytest.raises(UserError, match=message):
        train(ruled(rule), 64)


def test_rules_are_off_in_matches_unless_asked_for(tmp_path):
    (code := tmp_path / "rules.py").write_text(
        "def calm(view, choice):\n    return {'move': choice.move != 1}"
    )
    own = {**QUICK, "game.mask_rules.calm": f"{code}:calm", "run.snapshots": 1}
    run = sparring.train("leduc", out=tmp_path / "run", steps=4096, settings=own, quiet=True).path

    def payoffs(**settings):
        played = sparring.match(run, f"{run}@0", f"{run}@0", games=200, settings=settings)
        return np.diff(next(iter(played["payoff_intervals"].values())))

    # If both always call, every pot is 1, and the payoffs spread less.
    assert payoffs(**{"judge.mask_rules": "calm"}) < 0.29 < 0.5 < payoffs()
    assert read_metrics(RunFolder(run))[0]["sides"]["first"]["mask_rules"]["calm"] == 1


def test_a_game_without_masks_takes_no_mask_rule():
    with pytest.raises(UserError, match="this game has none"):
        toys.steady().with_mask_rule("mine", no_door)


def test_the_duels_weights_follow_game_time():
    setup, t = open_setup("duel"), np.array([0, 1, 3, 6, 11.0])
    weights = RewardWeights(setup.game.spec, setup.config.reward).at(Progress(), t)
    named = dict(zip((term.name for term in setup.game.spec.terms), weights.T, strict=True))
    assert named["gold"] == approx(np.maximum(0.015 - 0.0015 * t, 0.006))
    assert named["death"] == approx(np.maximum(-1.5, -0.2 * t - 0.5))
    assert named["last_hit"] == approx(np.maximum(0.8 - 0.05 * t, 0.2))


def test_a_weight_can_follow_game_time_and_progress_at_once(tmp_path):
    fading = {"over": "progress", "points": [[0, 1], [1, 0]]}
    both = {"over": "game_time", "points": [[0, 0], [4, 12]], "times": fading}
    (file := tmp_path / "my.toml").write_text(
        sparring.config("duel", settings={"reward.tower": both})
    )
    setup = open_setup(file)
    weights = RewardWeights(setup.game.spec, setup.config.reward)
    assert weights.at(Progress(0, 0.25), np.array([2.0, 9.0]))[:, 1] == approx([4.5, 9])


@pytest.mark.parametrize("learner", ["ppo", "maddpg"])
def test_a_bounded_reward_gives_a_bounded_value_and_is_logged(learner):
    own = (
        {"batch_size": 256} if learner == "ppo" else {"warmup_steps": 0, "normalise_rewards": False}
    )
    own |= {"reward_bound": 0.25, "learning_rate": 0.003}
    trainer = train(make_trainer(toys.steady(ends=True), learner, **own), 4096)
    trainer.report()
    figures = train(trainer, 256).report()["team"]["learner"]
    assert figures["value"] == approx(0.25, rel=0.1) and figures["bounded_share"] == 1


@pytest.mark.parametrize("learner", ["ppo", "maddpg", "vdn"])
@pytest.mark.parametrize("reuse", [0.5, 2.5])
def test_the_measured_sample_reuse_is_the_one_that_was_set(learner, reuse):
    own = {"batch_size": 512} if learner == "ppo" else {"warmup_steps": 0, "batch_size": 64}
    trainer = train(make_trainer(toys.recall(), learner, sample_reuse=reuse, **own), 4096)
    assert trainer.report()["team"]["learner"]["sample_reuse"] == approx(reuse, rel=0.15)
