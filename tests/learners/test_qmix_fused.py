"""The kernels of the QMIX family, held against PyTorch's operations."""

import numpy as np
import pytest
import torch
import toys
from helpers import make_trainer, train

from sparring.engine.threads import limited_to
from sparring.spec.schedule import Progress

CASES = {
    "the paper's": ("qmix", {}),
    "no hidden layer": ("qmix", {"hypernetwork_width": 0, "mixer_width": 5, "double_q": False}),
    "raw inputs": ("qmix", {"normalise_observations": False, "last_action": False}),
    "own networks": ("vdn", {"share_weights": False, "normalise_values": True}),
    "independent": ("iql", {"hidden": [20, 40], "bound_values": True}),
}


@pytest.mark.parametrize("case", CASES)
def test_the_gradients_and_the_figures_are_autograds(case):
    name, own = CASES[case]
    found, reports = [], []
    for is_plain in (False, True):
        trainer = make_trainer(toys.ragged(), name, memory="none", warmup_steps=10**6, **own)
        (learner,), rng = train(trainer, 2000).learners, np.random.default_rng(0)
        assert learner.fused is not None
        learner.fused = None if is_plain else learner.fused
        for flat in (learner.policy.network.flat, learner.mixer.flat):  # The targets stay.
            flat += torch.from_numpy(rng.normal(0, 0.1, flat.shape))
        for optimiser in (learner.agents, learner.mixing):
            optimiser.descend_by = lambda parts, *_: found.append(parts.sum(1)) or np.ones(1)
        for episodes in (90, 3):
            learner.draw_and_update(1, episodes, Progress())
        reports.append(learner.report()[0])
    assert len(found) == (8 if name == "qmix" else 4)
    for quick, plain in zip(found[: len(found) // 2], found[len(found) // 2 :], strict=True):
        assert abs(plain).max(1).min() > 1e-3
        assert quick == pytest.approx(plain, abs=3e-4 * float(abs(plain).max()))
    assert reports[0] == pytest.approx(reports[1], rel=1e-3, abs=1e-4)


def test_threads_change_no_bit():
    def weights(threads):
        with limited_to(threads):
            own = {"memory": "none", "hidden": [64, 64], "batch_size": 400, "warmup_steps": 640}
            (learner,) = train(make_trainer(toys.ragged(), "qmix", **own), 2048).learners
            return torch.cat([learner.policy.network.flat, learner.mixer.flat], dim=1)

    assert torch.equal(weights(1), weights(2))
