"""PPO on small ReLU networks without PyTorch. Its numbers are the plain path's, up to rounding."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial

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
        self.size = network.flat.shape[1]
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
        descend: Callable[[list[np.ndarray]], None],
        now: Progress,
    ) -> dict[str, np.ndarray]:
        """Gives `descend` each network's gradient, [agent, part, weight], for each minibatch.

        That is [agent, sample] rows, where one past the last is padding. The figures that it
        returns are [minibatch, agent], and `entropies` has an axis of heads too.
        """
        flags, terms, networks = self._flags(batch), self._terms(now), self._networks
        masks, actions, log_prob = (_rows(batch[name]) for name in ("masks", "actions", "log_prob"))
        facts = (flags, batch["advantage"].ravel(), batch["target"].ravel(), actions, log_prob)
        samples = [(_rows(batch[network.sees]), masks, *facts) for network in networks]
        heads, (agents, size) = len(self._layout.slots), minibatches[0].shape
        parts = min(max(size // _SAMPLES_PER_PART, 1), _MOST_PARTS)
        seconds = 3 * agents * size / TILE * sum(network.plan.tile_seconds for network in networks)
        gradients = [np.empty((agents, parts, own.size), np.float32) for own in networks]
        counts = np.empty((len(minibatches), agents, len(flags)), np.float32)
        # Both are padded, so that threads share no cache line.
        counters = np.zeros((len(minibatches), len(networks), 8), np.int64)
        sums = np.zeros((*counters.shape[:2], agents, parts, kernels.ENTROPIES + heads + 8))

        def work(index: int, shares: np.ndarray, thread: int) -> None:
            for i, own in enumerate(networks):
                network = (own.arguments, self._magnet, self._heads[i])
                given = (samples[i], minibatches[index], shares, terms[i], own.scratch[thread])
                kernels.gradient(counters[index, i], *network, *given, gradients[i], sums[index, i])

        for index, rows in enumerate(minibatches):
            kernels.count(rows, flags, counts[index])
            shares = 1 / np.maximum(counts[index], 1)
            on_threads(partial(work, index, shares), agents * parts, seconds)
            descend(gradients)

        totals = sums.sum(3)
        entropies = totals[:, 0, :, kernels.ENTROPIES : kernels.ENTROPIES + heads]
        ratios = counts[..., 0] if self._settings.ratio == "joint" else counts[..., 2:].sum(2)
        return {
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
    return np.require(array, None, ["C", "W"]).reshape(math.prod(array.shape[:3]), array.shape[3])
