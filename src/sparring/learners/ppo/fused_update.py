"""PPO's commonest case without PyTorch's operations: one discrete head, on small ReLU networks.

It makes the same draws as the learner's plain path, and computes the same numbers up to rounding.
"""

from typing import NamedTuple

import numpy as np
from torch import Tensor

from sparring.learners.ppo import kernels
from sparring.learners.ppo.fused_network import FusedPpo
from sparring.learners.ppo.settings import PpoSettings
from sparring.nn.network import Network
from sparring.players.policy import Policy
from sparring.spec.layout import layout_of
from sparring.spec.schedule import Progress, value_at

_FACTS = ("actions", "log_prob", "advantage", "target", "decided", "valued")


class SampleTable(NamedTuple):
    """A batch as [sample, feature]."""

    seen: np.ndarray
    valued_from: np.ndarray
    masks: np.ndarray
    facts: np.ndarray


class Descent(NamedTuple):
    """Gradients, and figures for each agent."""

    of_actor: Tensor
    of_critic: Tensor | None
    loss: Tensor
    decisions: float
    most_moved: Tensor
    figures: dict[str, Tensor]


def suits(policy: Policy, settings: PpoSettings) -> bool:
    layout = layout_of(policy.spec)
    is_simple = len(layout.slots) == 1 and layout.slots[0].discrete and not settings.ignored_heads
    return is_simple and policy.network.fused is not None and bool(layout.has[policy.members].all())


class FusedUpdate:
    def __init__(self, policy: Policy, critic: Network | None, settings: PpoSettings) -> None:
        layout, self._settings = layout_of(policy.spec), settings
        identity = policy.identity[0][:, :, 0].numpy() if policy.identity else [()] * policy.size

        def fused(network: Network, choices: int) -> FusedPpo:
            assert network.fused is not None
            return FusedPpo(network.fused, network.flat, np.array(identity, np.float32), choices)

        self._actor = fused(policy.network, layout.output_width)
        self._critic = None if critic is None else fused(critic, 0)
        self._always_legal = np.array(layout.full_mask[policy.members])

    def decide(self, step: dict[str, np.ndarray], rng: np.random.Generator | None) -> np.ndarray:
        """[3, world, agent, 1]: actions, their log-chances, and values in the critic's units.

        Without `rng`, only the values mean anything.
        """
        (seen, valued_from, masks), shape = self._inputs(step), step["seen"].shape[1::-1]
        uniform = np.zeros(shape, np.float32) if rng is None else rng.random(shape, np.float32)
        made = np.zeros((3, len(seen)), np.float32)
        if rng is not None or self._critic is None:
            self._actor.decide(seen, masks, uniform, made)
        if self._critic is not None:
            self._critic.decide(valued_from, masks, uniform, made)
        return made.reshape(3, *shape[::-1], 1)

    def table(self, columns: dict[str, np.ndarray]) -> SampleTable:
        """With a last row of facts for padding."""
        inputs = self._inputs(columns)
        facts = np.zeros((len(inputs[0]) + 1, len(_FACTS)), np.float32)
        for index, name in enumerate(_FACTS):
            facts[:-1, index] = columns[name].ravel()
        return SampleTable(*inputs, facts)

    def descent(self, table: SampleTable, rows: np.ndarray, now: Progress) -> Descent:
        settings = self._settings
        clip, dual_clip, entropy_weight, value_weight = (
            float(value_at(getattr(settings, name), now))
            for name in ("clip", "dual_clip", "entropy", "value_weight")
        )
        flags = (kernels.DECIDED, kernels.VALUED)
        counts = np.stack([table.facts[:, flag][rows].sum(1, float) for flag in flags], 1)
        most = max(dual_clip, 1 + clip) if dual_clip else np.inf
        terms = (1 / counts.clip(1), clip, most, entropy_weight)

        given = (table.masks, table.facts, rows)
        of_actor, sums = self._actor.gradient(table.seen, *given, (*terms, value_weight))
        of_critic, of_values = None, sums
        if self._critic is not None:
            of_critic, of_values = self._critic.gradient(table.valued_from, *given, (*terms, 1.0))
        figures = {
            "policy_loss": -sums[kernels.OBJECTIVE],
            "value_loss": of_values[kernels.VALUE_LOSS],
            "entropy": sums[kernels.ENTROPY],
            "clipped_share": sums[kernels.CLIPPED],
        }
        loss = sums.sum(0)  # The optimiser asks only whether it is finite.
        return Descent(
            of_actor, of_critic, loss, counts[:, 0].sum(), sums[kernels.MOST_MOVED], figures
        )

    def _inputs(self, step: dict[str, np.ndarray]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        seen, states, masks = (step[name] for name in ("seen", "states", "masks"))
        return (
            (seen := _rows(seen)),
            _rows(states) if states.size else seen,
            _rows(masks) if masks.size else self._always_legal,
        )


def _rows(array: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(array).reshape(-1, array.shape[-1])
