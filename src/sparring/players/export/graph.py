"""One decision of one agent as a module that PyTorch can export."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from sparring.engine.contract import MaskRule
from sparring.games.adapters.spaces import Columns
from sparring.players.mask_rules import narrowed
from sparring.players.policy import Policy
from sparring.spec.layout import layout_of


class DecisionGraph(nn.Module):
    """Takes the tensors that `inputs` names, in that order. None has an axis of samples."""

    def __init__(self, whole: Policy, agent: int, variant: int, rules: Sequence[MaskRule]) -> None:
        super().__init__()
        spec, layout = whole.spec, layout_of(whole.spec)
        self._policy = policy = Policy(spec, slice(agent, agent + 1), whole.policy_spec)
        policy.set_arrays(agent, whole.arrays(agent))
        self._agent, self._variant, self._rules = agent, variant, rules

        columns = Columns(spec, agent)
        self._actions = torch.tensor(columns.actions)
        self._full_mask = torch.tensor(layout.full_mask[agent])
        self._from_mask = _sources(columns.mask, layout.mask_width)
        self._from_noise = _sources(columns.outputs, layout.output_width)
        self._is_choice = torch.zeros(layout.output_width, dtype=torch.bool)
        for slot in layout.slots:
            self._is_choice[slot.output] = slot.discrete
        sizes = {
            "observation": spec.agents[agent].observation_size,
            "mask": len(columns.mask) * spec.masked,
            "memory": policy.memory_size,
            "noise": len(columns.outputs) * policy.policy_spec.stochastic,
        }
        self.inputs = {name: size for name, size in sizes.items() if size}
        self.outputs = {"action": len(columns.actions)}
        self.outputs |= {"next_memory": policy.memory_size} if policy.memory_size else {}
        self.gumbel = self._is_choice[columns.outputs].tolist() if "noise" in self.inputs else []

    def forward(self, *tensors: Tensor) -> tuple[Tensor, ...]:
        policy, given = self._policy, dict(zip(self.inputs, tensors, strict=True))
        spec, observation = policy.spec, given["observation"]
        seen = functional.pad(observation, (0, spec.observation_width - len(observation)))
        mask = self._full_mask
        if "mask" in given:
            mask = (
                torch.where(self._from_mask >= 0, given["mask"].float()[self._from_mask], mask) > 0
            )
        for rule in self._rules:
            mask = narrowed(rule, spec, self._agent, seen[None], mask[None])[0]

        acts, memory = torch.ones(1, 1, dtype=torch.bool), given.get("memory", seen[:0])
        output = policy.think(seen[None, :, None], acts, memory[None, :, None], self._variant)
        outputs = output.outputs[:, : len(self._is_choice)]
        if "noise" in given:
            spread = torch.where(
                self._is_choice, 1.0, policy.network.extra("log_std")[0, :, 0].exp()
            )
            outputs = outputs + (given["noise"][self._from_noise] * spread)[None, :, None]
        unit = policy.choose(outputs, mask[None, :, None], None)
        action = policy.heads.to_game(unit)[0, self._actions, 0]
        if not policy.memory_size:
            return (action,)
        return action, policy.remember(output.memory, unit, acts)[0, :, 0]


def _sources(columns: Sequence[int], width: int) -> Tensor:
    """For each column of a padded row, its place among the agent's own, or -1."""
    sources = np.full(width, -1)
    sources[list(columns)] = range(len(columns))
    return torch.from_numpy(sources)
