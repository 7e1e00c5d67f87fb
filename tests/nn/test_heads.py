import math

import numpy as np
import torch
import toys
from pytest import approx

from sparring.games import Discrete
from sparring.nn.heads import Heads

RNG = np.random.default_rng(0)


def test_two_legal_choices_of_1400_get_all_the_probability_and_all_the_entropy():
    game = toys.toy(toys.agent("a", Discrete("move", 1400)), step=toys.nothing, legal=toys.see_one)
    heads, masks = Heads(game.spec, [0]), torch.zeros(1, 1400, 4000, dtype=torch.bool)
    masks[:, [3, 1000]] = True
    logits = torch.full((1, 1400, 1), 30.0)
    logits[0, [3, 1000], 0] = torch.tensor([0.0, math.log(3)])
    outputs = logits.requires_grad_().expand(-1, -1, 4000)
    chosen = heads.choose(outputs.detach(), masks, RNG)
    assert chosen.unique().tolist() == [3, 1000]
    assert (chosen == 1000).float().mean() == approx(0.75, abs=0.02)
    assert heads.relaxed(outputs.detach(), masks, RNG)[0, 1000].mean() == approx(0.75, abs=0.02)

    log_prob, entropy = heads.likelihood(outputs, masks, chosen, outputs)
    assert entropy[0, 0, 0].item() == approx(-0.25 * math.log(0.25) - 0.75 * math.log(0.75))
    (gradient,) = torch.autograd.grad((log_prob + entropy).sum(), logits)
    assert gradient.isfinite().all() and gradient.ravel().nonzero().ravel().tolist() == [3, 1000]


def test_a_continuous_head_is_the_gaussian_that_pytorch_knows():
    heads = Heads(toys.unequal().spec, [0, 1])
    outputs, log_std = torch.randn(2, 5, 3000), torch.randn(2, 5, 1) / 3
    log_std[0, :2, 0] = torch.tensor([-0.4, 0.3])
    unit = heads.choose(outputs, torch.zeros(0), RNG, log_std)
    ours = heads.likelihood(outputs, torch.zeros(0), unit, log_std)
    theirs = torch.distributions.Normal(outputs[0, :2], log_std[0, :2].exp())
    torch.testing.assert_close(ours.log_prob[0, 0], theirs.log_prob(unit[0, :2]).sum(0))
    capped = torch.distributions.Normal(theirs.loc, theirs.scale.clamp(max=1))
    torch.testing.assert_close(ours.entropy[0, 0], capped.entropy().sum(0))
    assert (unit - outputs[:, :3])[0, :2].std(1).tolist() == approx(
        theirs.scale[:, 0].tolist(), rel=0.06
    )
    assert heads.counts(unit)[:, :, 0].tolist() == [[True, False], [False, True]]


def test_a_head_counts_only_under_its_buttons():
    unit = torch.tensor([[[toys.WAIT, toys.STRIKE, toys.THROW], [0] * 3, [0] * 3]]).float()
    counts = Heads(toys.buttons().spec, [0]).counts(unit)[0].T.int().tolist()
    assert counts == [[1, 0, 0], [1, 1, 0], [1, 1, 1]]
