"""The kernels for MADDPG's commonest case, held against PyTorch's operations."""

import numpy as np
import pytest
import torch
from helpers import make_trainer, train

from sparring.engine.threads import limited_to
from sparring.games import load_game
from sparring.spec.schedule import Progress

CASES = {
    "choices": ("simple_spread", {}, "maddpg", {"hidden": [20, 40], "priority_alpha": 0.6}),
    "numbers": ("simple_tag", {"continuous_actions": True}, "maddpg", {"share_weights": True}),
    "unequal heads": ("simple_speaker_listener", {}, "maddpg", {"reward_bound": 1}),
    "unequal numbers": ("simple_speaker_listener", {"continuous_actions": True}, "ddpg", {}),
    "own critics": ("simple_spread", {}, "ddpg", {"share_weights": True}),
    "delays": ("simple_spread", {}, "maddpg", {"actor_delay": 2, "target_every": 2}),
}


@pytest.mark.parametrize("case", CASES)
def test_the_gradients_and_the_figures_are_autograds(case):
    """Adam's first moment is a mean of the gradients."""
    name, options, learner_name, own = CASES[case]
    own = {**own, "batch_size": 400, "warmup_steps": 10**6, "logit_penalty": 0.05}
    own |= {"learning_rate": 1e-5, "tau": 0.3}
    found, reports = [], []
    for is_plain in (False, True):
        trainer = train(
            make_trainer(load_game(name, **options), learner_name, worlds=16, **own), 640
        )
        (learner,), rng = trainer.learners, np.random.default_rng(0)
        assert learner.fused is not None
        learner.fused = None if is_plain else learner.fused
        # Live and target networks differ, and some agents are dead, frozen or not acting.
        for network in (learner.policy.network, learner.critics[0].network):
            network.flat += torch.from_numpy(rng.normal(0, 0.1, network.flat.shape))
        rows = learner.replay.gather(np.arange(640))
        for flag in ("acts", "next_acts", "live", "valued", "terminated"):
            rows[flag] = torch.from_numpy(rng.random(rows[flag].shape) < 0.7)
        rows["observations"][:, 0, ::7] = 100
        rows["timer"][:, ::5], rows["next_timer"][:, ::3] = -3, -4
        learner.replay.written = 0
        columns = {key: x.movedim(-1, 0).numpy() for key, x in rows.items()}
        learner.replay.add(columns, np.ones(640, bool))
        learner.draw_and_update(3, 400, Progress())
        reports.append(learner.report())
        optimisers = (learner.actor, *learner.critics)
        found += [torch.from_numpy(own.arrays()["first_moment"]) for own in optimisers]
        found += [learner.target_policy.network.flat, learner.target_critics[0].flat]
    assert len(found) == 8
    for quick, plain in zip(found[:4], found[4:], strict=True):
        assert plain.abs().amax(1).min() > 1e-3
        assert torch.allclose(quick, plain, atol=3e-4 * plain.abs().max())
    for quick, plain in zip(*(report.values() for report in reports), strict=True):
        assert quick == pytest.approx(plain, rel=1e-3, abs=1e-4)


def test_threads_change_no_bit():
    def weights(threads):
        with limited_to(threads):
            own = {"hidden": [64, 64], "batch_size": 1000, "warmup_steps": 0, "worlds": 256}
            trainer = train(make_trainer(load_game("simple_spread"), "maddpg", **own), 1024)
            return trainer.learners[0].policy.network.flat

    assert torch.equal(weights(1), weights(2))
