"""PPO's kernels, held against PyTorch's operations."""

import numpy as np
import pytest
import torch
import toys
from helpers import make_trainer, train

from sparring.games import load_game
from sparring.spec.schedule import Progress

CASES = {
    "three agents": (lambda: load_game("simple_spread"), {"critic": "trunk", "hidden": [20, 40]}),
    "shared, central": (
        lambda: load_game("simple_tag"),
        {"critic": "state", "share_weights": True, "dual_clip": 0, "ratio": "joint"},
    ),
    "masks": (toys.recall, {"critic": "observation", "dual_clip": 1.1}),
    "turns, magnet": (lambda: load_game("leduc"), {"critic": "trunk", "magnet": 0.5}),
    "heads": (toys.buttons, {"magnet": 0.5, "hidden": [7, 9, 70]}),
    "heads, joint": (toys.buttons, {"ratio": "joint", "critic": "trunk"}),
    "an ignored head": (toys.buttons, {"ignored_heads": "aim", "hidden": [16]}),
    "unequal": (toys.unequal, {"magnet": 2, "critic": "trunk"}),
    "deaths": (toys.sacrifice, {}),
    "smooth, numbers": (toys.unequal, {"activation": "tanh", "magnet": 2, "critic": "state"}),
    "wide numbers": (toys.unequal, {"initial_std": 1.5}),
    "memory, turns": (lambda: load_game("leduc"), {"memory": "gru", "magnet": 0.5, "unroll": 5}),
    "memory, deaths": (toys.ragged, {"memory": "lstm", "unroll": 2, "share_weights": True}),
    "memory, trunk": (
        lambda: load_game("leduc"),
        {"memory": "lstm", "critic": "trunk", "unroll": 5},
    ),
    "units, rules": (
        lambda: load_game("duel"),
        {"network": "units", "critic": "trunk", "memory": "lstm", "unroll": 5, "follow_rules": 0.5}
        | {"mask_rules": {"hold_lane": 0.5}},
    ),
}


def pair(case, **more):
    game, own = CASES[case]
    trainers = [make_trainer(game(), "ppo", worlds=70, batch_size=700, **own, **more) for _ in "12"]
    assert trainers[0].learners[0].fused is not None
    trainers[1].learners[0].fused = None
    return trainers


@pytest.mark.parametrize("case", CASES)
def test_a_batch_is_fitted_alike(case):
    """The plain path's first ratio is 1 only if the kernel that acted agrees with it too."""
    quick, plain = (train(one, 700) for one in pair(case, learning_rate=0.01, clip=0.03))
    for one, other in zip(quick.report().values(), plain.report().values(), strict=True):
        assert one["learner"]["clipped_share"] > 0
        assert other["learner"]["first_ratio_error"] < 1e-4
        assert one["learner"] == pytest.approx(other["learner"], rel=5e-3, abs=5e-4)


@pytest.mark.parametrize("case", CASES)
def test_the_gradient_is_autograds_however_far_the_ratios_are(case):
    """Adam's first moment after one step is a tenth of the gradient."""
    moments = []
    for trainer in pair(
        case, epochs=1, minibatches=1, max_gradient_norm=0, entropy=0.3, barrier=0.2
    ):
        (learner,), rng = trainer.learners, np.random.default_rng(0)
        learner.magnet.flat += torch.from_numpy(rng.normal(0, 0.1, learner.magnet.flat.shape))
        while not learner.version:
            steps = learner.steps_wanted(Progress())
            trajectory, (notes,), _ = trainer.collector.collect(
                [learner.explorer], steps, Progress()
            )
            notes["log_prob"] += rng.choice([-25, -2, -0.1, 0, 0.1, 1], notes["log_prob"].shape)
            learner.learn(trajectory, notes, Progress())
        optimisers = filter(None, (learner.actor, learner.critic))
        moments.append([own.arrays()["first_moment"] for own in optimisers])
    for one, other in zip(*moments, strict=True):
        assert abs(other).max() > 1e-4
        assert abs(one - other).max() < 2e-4 * abs(other).max()


@pytest.mark.parametrize("case", [case for case in CASES if case.startswith(("t", "s", "m"))])
def test_the_values_and_the_memory_are_pytorchs(case):
    trainer = train(pair(case)[0], 1400)
    explorer = trainer.learners[0].explorer
    trajectory, (notes,), _ = trainer.collector.collect([explorer], 7, Progress())
    explorer.fused, memory = [], notes["memory"][0]
    for t in range(7):
        step = trajectory.map(lambda x, t=t: x[t : t + 1])
        assert np.allclose(notes["memory"][t], memory, atol=1e-4)
        explorer.memory[...] = memory
        wanted = explorer.act(step.before, Progress())[1]
        flags = step.before.alive if t == 0 else step.before.acts
        read = explorer.viewpoint.own(flags)[0]
        assert abs(wanted["value"]).max() > 0.01
        assert np.allclose(notes["value"][t][read], wanted["value"][read], rtol=1e-4, atol=1e-4)
        memory = wanted["next_memory"] * ~explorer.viewpoint.everyone(step.over)[0, :, None, None]
