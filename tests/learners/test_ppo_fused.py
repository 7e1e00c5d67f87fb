"""The kernels for PPO's commonest case, held against PyTorch's operations."""

import numpy as np
import pytest
import torch
import toys
from helpers import make_trainer, train
from hypothesis import given
from hypothesis import strategies as st

from sparring.engine.threads import limited_to
from sparring.games import load_game
from sparring.spec.schedule import Progress

CASES = {
    "three agents": (lambda: load_game("simple_spread"), {"critic": "trunk", "hidden": [20, 40]}),
    "shared, central": (
        lambda: load_game("simple_tag"),
        {"critic": "state", "share_weights": True, "dual_clip": 0, "ratio": "joint"},
    ),
    "masks": (toys.recall, {"critic": "observation", "sample_reuse": 1.5}),
    "turns": (lambda: load_game("leduc"), {"critic": "trunk"}),
}


def pair(game, **own):
    trainers = [make_trainer(game, "ppo", worlds=70, batch_size=700, **own) for _ in range(2)]
    assert trainers[0].learners[0].fused is not None
    trainers[1].learners[0].fused = None
    return trainers


@pytest.mark.parametrize("case", CASES)
def test_a_batch_is_played_and_fitted_alike(case):
    game, own = CASES[case]
    quick, plain = (
        train(trainer, 70 * 14) for trainer in pair(game(), learning_rate=0.01, clip=0.03, **own)
    )
    for one, other in zip(quick.learners[0]._steps, plain.learners[0]._steps, strict=True):
        assert np.array_equal(one["actions"], other["actions"])
        for name in ("log_prob", "value", "end_value"):
            assert one[name] == pytest.approx(other[name], rel=2e-3, abs=2e-3), name
    for one, other in zip(quick.report().values(), plain.report().values(), strict=True):
        assert one["learner"]["clipped_share"] > 0
        assert one["learner"] == pytest.approx(other["learner"], rel=2e-3, abs=2e-4)


@given(
    seed=st.integers(0, 2**31),
    clip=st.sampled_from([0.05, 0.3]),
    dual_clip=st.sampled_from([0, 1.1, 3]),
    critic=st.sampled_from(["trunk", "observation"]),
)
def test_the_gradient_is_autograds_however_far_the_ratios_are(seed, clip, dual_clip, critic):
    rng, found = np.random.default_rng(seed), []
    own = {"clip": clip, "dual_clip": dual_clip, "critic": critic, "entropy": 0.3}
    quick, plain = (
        trainer.learners[0] for trainer in pair(toys.recall(), epochs=1, minibatches=1, **own)
    )
    shape = (2, 70, 1, 1)
    seen = rng.normal(size=shape).astype(np.float32)
    batch = {
        **dict.fromkeys(("seen", "observations"), seen),
        **dict.fromkeys(("states", "raw_states"), seen[..., :0]),
        **{name: rng.random(shape) < 0.8 for name in ("acts", "live")},
        "duration": (rng.random(shape) < 0.8).astype(np.float32),
        **{n: rng.normal(size=shape).astype(np.float32) for n in ("reward", "value", "end_value")},
        "masks": rng.random((*shape[:3], 3)) < [1, 1, 0.5],
        "actions": rng.integers(2, size=shape).astype(np.float32),
        "log_prob": rng.choice([-25, -4, -1.3, -1, -0.7, -0.1], shape).astype(np.float32),
        **dict.fromkeys(("absent", "absent_next", "truncated"), np.zeros(shape, bool)),
        "steps": np.ones(shape, int),
        "ends": np.ones(shape, bool),
    }
    for learner in (quick, plain):
        for optimiser in filter(None, (learner.actor, learner.critic)):
            optimiser.descend = lambda gradient, *_: found.append(gradient) or torch.ones(1)
        learner.update(batch, Progress())
    for one, other in zip(found[: len(found) // 2], found[len(found) // 2 :], strict=True):
        assert other.abs().max() > 1e-3
        assert torch.allclose(one, other, atol=1e-4 * other.abs().max())


def test_threads_change_no_bit():
    def weights(threads):
        with limited_to(threads):
            trainer = make_trainer(load_game("simple_spread"), "ppo", worlds=2048, hidden=[64, 64])
            return train(trainer, 2048 * 8).learners[0].policy.network.flat

    assert torch.equal(weights(1), weights(2))
