"""PPO on small ReLU networks without PyTorch. Its numbers are the plain path's, up to rounding."""

import math
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from sparring.engine.threads import cores, on_threads
from sparring.learners.ppo import kernels
from sparring.learners.ppo.settings import PpoSettings
from sparring.nn.kernels.softmax import slot_table
from sparring.nn.kernels.tiles import TILE, zeros
from sparring.nn.network import Network
from sparring.nn.normaliser import Normaliser
from sparring.players.policy import Policy
from sparring.spec.layout import layout_of
from sparring.spec.schedule import Progress, value_at

Batch = Mapping[str, np.ndarray]
"""Arrays of [step, row, agent, number]."""

_SAMPLES_PER_PART, _MOST_PARTS = 8 * TILE, 32
"""A gradient is summed in parts that do not depend on the number of threads."""


class FusedNetwork:
    """The actor or the critic, with the normaliser of what it sees."""

    def __init__(self, network: Network, scale: Normaliser, sees: str, policy: Policy) -> None:
        assert network.fused is not None
        self.sees, self.plan, self.owners = sees, network.fused.plan, network.fused.owners
        spec, layout, agents = policy.spec, layout_of(policy.spec), policy.members
        seats = [i - spec.members(spec.side_of[i]).start for i in range(agents.start, agents.stop)]
        statistics = (x.numpy()[:, :, 0] for x in (scale.mean, scale.scale))
        weights = (network.flat.numpy(), self.owners, self.plan.layers)
        self.arguments = (*weights, *statistics, policy.policy_spec.identities, np.array(seats))
        facts = kernels.FACTS + layout.action_width + 4 * len(layout.slots)
        sizes = (*[self.plan.units * TILE] * 2, self.plan.scratch_size, facts * TILE)
        self.scratch = [(*map(zeros, sizes), np.zeros(TILE, np.int64)) for _ in range(cores())]

    def values(self, batch: Batch, wanted: np.ndarray, found: np.ndarray) -> None:
        """Writes the last output into `found` where it is `wanted`."""
        inputs, counter, wanted = _rows(batch[self.sees]), np.zeros(1, np.int64), wanted.ravel()

        def work(thread: int) -> None:
            kernels.values(
                counter, self.arguments, inputs, wanted, self.scratch[thread], found.ravel()
            )

        on_threads(work, cores(), np.count_nonzero(wanted) / TILE * self.plan.tile_seconds)


class Descent(NamedTuple):
    gradients: list[np.ndarray]
    """For each network, [agent, part, weight]."""
    decisions: float
    figures: dict[str, np.ndarray]
    most_moved: np.ndarray
    entropies: np.ndarray
    """[agent, head]."""


class FusedUpdate:
    def __init__(
        self, policy: Policy, networks: list[FusedNetwork], magnet: Network, settings: PpoSettings
    ) -> None:
        """`networks` are the actor and, unless it is part of that, the critic."""
        self._layout = layout = layout_of(policy.spec)
        self._networks, self._magnet, self._settings = networks, magnet.flat.numpy(), settings
        bounds, slots = (
            (layout.low[policy.members], layout.high[policy.members]),
            slot_table(layout),
        )
        self._heads = [(slots, *bounds), (slots[:0], *bounds)]
        trained = [slot.name not in settings.ignored_heads for slot in layout.slots]
        self._trained = layout.has[policy.members] & trained

    def descents(self, batch: Batch, now: Progress) -> Callable[[np.ndarray], Descent]:
        """A function of a minibatch's rows, [agent, sample]. One past the last row is padding."""
        flags, terms = self._flags(batch), self._terms(now)
        columns = (batch["advantage"].ravel(), batch["target"].ravel())
        rest = (
            _rows(batch["masks"]),
            flags,
            *columns,
            _rows(batch["actions"]),
            _rows(batch["log_prob"]),
        )
        samples = [(_rows(batch[network.sees]), *rest) for network in self._networks]
        heads, agents = len(self._layout.slots), len(self._trained)
        seconds = 3 * sum(network.plan.tile_seconds for network in self._networks) / TILE

        def descent(rows: np.ndarray) -> Descent:
            counts = np.empty((agents, len(flags)), np.float32)
            kernels.count(rows, flags, counts)
            shares = 1 / np.maximum(counts, 1)
            parts = min(max(rows.shape[1] // _SAMPLES_PER_PART, 1), _MOST_PARTS)
            sizes = (network.arguments[0].shape[1] for network in self._networks)
            gradients = [np.empty((agents, parts, size), np.float32) for size in sizes]
            # Padded, so that threads share no cache line.
            sums = np.zeros((len(gradients), agents, parts, kernels.ENTROPIES + heads + 8))
            counters = np.zeros((len(gradients), 8), np.int64)

            def work(thread: int) -> None:
                for i, own in enumerate(self._networks):
                    given = (self._magnet, self._heads[i], samples[i], rows, shares, terms[i])
                    results = (own.scratch[thread], gradients[i], sums[i])
                    kernels.gradient(counters[i], own.arguments, *given, *results)

            on_threads(work, agents * parts, rows.size * seconds)
            totals, moved = sums.sum(2), sums[0, :, :, kernels.MOST_MOVED].max(1)
            entropies = totals[0, :, kernels.ENTROPIES :][:, :heads]
            ratios = counts[:, 0] if self._settings.ratio == "joint" else counts[:, 2:].sum(1)
            figures = {
                "policy_loss": -totals[0, :, kernels.OBJECTIVE],
                "value_loss": totals[-1, :, kernels.VALUE_LOSS],
                "entropy": entropies.sum(1),
                "clipped_share": totals[0, :, kernels.CLIPPED] / np.maximum(ratios, 1),
            }
            return Descent(gradients, counts[:, 0].sum(), figures, moved, entropies)

        return descent

    def _flags(self, batch: Batch) -> np.ndarray:
        """[decided, valued, then whether each head counts; sample]."""
        decided = batch["decided"].ravel()
        flags = [decided, batch["valued"].ravel()]
        for slot, is_trained in zip(self._layout.slots, self._trained.T, strict=True):
            counts = decided & np.tile(is_trained, len(decided) // len(is_trained))
            if slot.counts_for is not None:
                counts &= np.isin(batch["actions"][..., 0].ravel(), slot.counts_for)
            flags.append(counts)
        return np.array(flags)

    def _terms(self, now: Progress) -> np.ndarray:
        """The actor's and the critic's."""
        names = ("clip", "dual_clip", "entropy", "value_weight", "magnet")
        clip, dual_clip, *weights = (value_at(getattr(self._settings, n), now) for n in names)
        most = max(dual_clip, 1 + clip) if dual_clip else np.inf
        terms = np.array([[clip, most, *weights, self._settings.ratio == "joint"]] * 2, np.float32)
        terms[1, kernels.VALUE_WEIGHT] = 1
        return terms


def _rows(array: np.ndarray) -> np.ndarray:
    """Arrays that come from Ray are read-only, for which the kernels would compile anew."""
    return np.require(array, None, "CW").reshape(math.prod(array.shape[:3]), array.shape[3])
