"""Inferred policies: each learning agent's own model of how every other agent acts."""

import numpy as np
import torch
from torch import Tensor

from sparring.learners.maddpg.losses import model_loss
from sparring.learners.optimiser import Optimiser
from sparring.learners.transfer import DeviceTransfer
from sparring.nn.building import build_network, seen_parts
from sparring.nn.heads import Heads
from sparring.nn.modules import NetworkShape
from sparring.nn.policy_spec import Architecture
from sparring.spec.game import GameSpec
from sparring.spec.layout import layout_of

MIN_LOG_STD = -3.0
"""A script's actions have no spread at all, and the likelihood would grow without bound."""


class InferredPolicies:
    """A stack with one model for each pair of a learning agent and another agent."""

    def __init__(
        self,
        spec: GameSpec,
        seats: slice,
        architecture: Architecture,
        rng: np.random.Generator,
        transfer: DeviceTransfer | None = None,
    ) -> None:
        transfer = transfer or DeviceTransfer()
        learners, self._agents = range(seats.start, seats.stop), len(spec.agents)
        pairs = [(i, j) for i in learners for j in range(self._agents) if i != j]
        self._learner = torch.tensor([i - seats.start for i, _ in pairs]).to(transfer.device)
        self._other = torch.tensor([j for _, j in pairs]).to(transfer.device)
        self._size, self._rng = len(learners), rng
        self._heads = Heads(spec, [j for _, j in pairs]).to(transfer.device)
        outputs = layout_of(spec).output_width
        shape = NetworkShape(seen_parts(spec, spec.agents[0], ""), outputs, architecture)
        network = build_network(shape, range(len(pairs)), {"log_std": outputs})
        self._network = network.initialise(rng, output_gain=0.1).to(transfer.device)
        names = [f"{spec.agents[i].name} about {spec.agents[j].name}" for i, j in pairs]
        self.optimiser = Optimiser(self._network, "model", names, transfer)

    def fit(
        self, seen: Tensor, masks: Tensor, unit: Tensor, acted: Tensor, rate: float, max_norm: float
    ) -> Tensor:
        """One step on everyone's observed actions. Returns each learning agent's mean loss."""
        leaf, other = self.optimiser.leaf, self._other
        outputs = self._network([seen[other]], leaf)
        log_std = self._network.extra("log_std", leaf).clamp(min=MIN_LOG_STD)
        likelihood = self._heads.likelihood(outputs, masks[other], unit[other], log_std)
        counts = self._heads.counts(unit[other]) * acted[other][:, None]
        losses = model_loss(*likelihood, counts).sum(1)
        self.optimiser.step(losses, rate, max_norm)
        return losses.detach().view(self._size, -1).mean(1)

    def predict(self, seen: Tensor, masks: Tensor) -> Tensor:
        """[learner, agent, column, sample]: encoded actions, with zeros for the learner's own."""
        outputs = self._network([seen[self._other]])
        no_spread = torch.full_like(outputs[:, :, :1], -torch.inf)
        unit = self._heads.choose(outputs, masks[self._other], self._rng, no_spread)
        joint = outputs.new_zeros(self._size, self._agents, *outputs.shape[1:])
        joint[self._learner, self._other] = self._heads.encode(unit).clamp_(-1, 1)
        return joint
