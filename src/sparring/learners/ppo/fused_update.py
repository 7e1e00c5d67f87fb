"""PPO on small built-in networks without PyTorch: the plain path's numbers, up to rounding."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from sparring.engine.threads import share_out
from sparring.learners.optimiser import gradient_parts
from sparring.learners.ppo import kernels
from sparring.learners.ppo.fused_networks import Batch, FusedNetwork, as_rows
from sparring.learners.ppo.settings import PpoSettings
from sparring.learners.ppo.shard import Shard
from sparring.nn.kernels.softmax import slot_table
from sparring.nn.kernels.tiles import TILE
from sparring.nn.network import Network
from sparring.players.policy import Policy
from sparring.spec.layout import layout_of
from sparring.spec.schedule import Progress, value_at

Gradients = list[tuple[np.ndarray, np.ndarray]]
"""For each network: [agent, part, weight], and the row of weights that each agent owns."""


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

    def fit(
        self,
        batch: Batch,
        minibatches: Sequence[np.ndarray],
        descend: Callable[[Gradients], None],
        now: Progress,
        entropy_weight: float,
        shard: Shard,
    ) -> dict[str, np.ndarray]:
        """Gives `descend` the gradients of each minibatch, over all shards.

        That is [agent, step, run] rows, where one past the last is padding. The figures that it
        returns are [minibatch, agent], and `entropies` has an axis of heads too.
        """
        flags, terms, networks = self._flags(batch), self._terms(batch, now), self._networks
        terms[0, kernels.ENTROPY_WEIGHT] = entropy_weight
        names = ("masks", "free_masks" if "free_masks" in batch else "masks", "actions", "log_prob")
        masks, free, *taken = (as_rows(batch[name]) for name in names)
        facts = (masks, free, flags, batch["advantage"].ravel(), batch["target"].ravel(), *taken)
        heads, agents, size = len(self._layout.slots), len(minibatches[0]), minibatches[0][0].size
        parts = gradient_parts(size)
        counts = np.empty((len(minibatches), agents, len(flags)), np.float32)
        # It is padded, so that threads share no cache line.
        sums = np.zeros((len(counts), len(networks), agents, parts, kernels.ENTROPIES + heads + 8))

        def losses(
            index: int, i: int, inputs: np.ndarray, slow: np.ndarray, width: int
        ) -> np.ndarray:
            own = networks[i]
            rows, shares = minibatches[index].reshape(agents, -1), 1 / np.maximum(counts[index], 1)
            given = (own.arguments, slow, self._heads[i], (inputs, *facts), rows, shares, terms[i])
            results = np.empty((agents, parts, width), np.float32), sums[index, i]
            share_out(
                lambda thread, ticket: kernels.gradient(
                    ticket, *given, own.scratch[thread], *results
                ),
                agents * parts,
                3 * agents * size / TILE * own.tile_seconds,
            )
            return results[0]

        magnets = [self._magnet if own[kernels.MAGNET_WEIGHT] else None for own in terms]
        for runs, own_counts in zip(minibatches, counts, strict=True):
            kernels.count(runs.reshape(agents, -1), flags, own_counts)
        counts, totals = shard.summed({"counts": counts})["counts"], np.zeros_like(sums[..., 0, :])
        for index, runs in enumerate(minibatches):
            gradients = [
                own.gradient(batch, runs, magnets[i], partial(losses, index, i))
                for i, own in enumerate(networks)
            ]
            totals[index] = sums[index].sum(2)
            if not shard.is_whole:
                gradients, totals[index] = _over_shards(shard, gradients, totals[index])
            descend(gradients)

        entropies = totals[:, 0, :, kernels.ENTROPIES : kernels.ENTROPIES + heads]
        ratios = counts[..., 0] if self._settings.ratio == "joint" else counts[..., 2:].sum(2)
        ruled = {"rule_loss": totals[:, 0, :, kernels.RULE_LOSS]}
        return {
            **(ruled if terms[0, kernels.RULE_WEIGHT] else {}),
            "policy_loss": -totals[:, 0, :, kernels.OBJECTIVE],
            "value_loss": totals[:, -1, :, kernels.VALUE_LOSS],
            "entropy": entropies.sum(2),
            "clipped_share": totals[:, 0, :, kernels.CLIPPED] / np.maximum(ratios, 1),
            "entropies": entropies,
            "most_moved": sums[:, 0, :, :, kernels.MOST_MOVED].max(2),
            "decisions": counts[..., 0],
        }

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

    def _terms(self, batch: Batch, now: Progress) -> np.ndarray:
        """The actor's and the critic's."""
        names = (
            "clip",
            "dual_clip",
            "entropy",
            "value_weight",
            "magnet",
            "follow_rules",
            "barrier",
        )
        clip, dual_clip, *weights = (value_at(getattr(self._settings, n), now) for n in names)
        most, terms = (
            max(dual_clip, 1 + clip) if dual_clip else np.inf,
            np.zeros((2, kernels.TERMS), np.float32),
        )
        terms[0] = clip, most, *weights, self._settings.ratio == "joint"
        terms[0, kernels.RULE_WEIGHT] *= "free_masks" in batch
        terms[1, kernels.VALUE_WEIGHT] = 1
        return terms


def _over_shards(
    shard: Shard, gradients: Gradients, figures: np.ndarray
) -> tuple[Gradients, np.ndarray]:
    """Only one row for each owner travels."""
    own = {
        f"network {i}": np.stack([parts[owners == row].sum((0, 1)) for row in np.unique(owners)])
        for i, (parts, owners) in enumerate(gradients)
    }
    sums = shard.summed(own | {"figures": figures})
    return [(sums[name][:, None], np.arange(len(sums[name]))) for name in own], sums["figures"]
