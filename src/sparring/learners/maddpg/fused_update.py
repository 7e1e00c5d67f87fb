"""MADDPG's commonest case without PyTorch's operations: small ReLU networks, and no masks.

It makes the same draws as the learner's plain path, and computes the same numbers up to rounding.
"""

from collections.abc import Mapping

import numpy as np

from sparring.engine.threads import cores, in_parts
from sparring.learners.maddpg import kernels
from sparring.learners.maddpg.settings import MaddpgSettings
from sparring.nn.kernels.tiles import CLIP, TILE, zeros
from sparring.nn.network import Network
from sparring.nn.normaliser import Normaliser
from sparring.players.policy import Policy
from sparring.spec.layout import layout_of

_TILES_PER_PART = 3


def suits(policy: Policy, settings: MaddpgSettings) -> bool:
    extras = (settings.observation_filter, settings.infer_policies, settings.twin_critics)
    is_simple = settings.critic == "observations" and settings.ensemble == 1 and not any(extras)
    has_masks = policy.spec.masked or any(s.mask_rows > 1 for s in layout_of(policy.spec).slots)
    return is_simple and not has_masks and policy.network.fused is not None


class FusedUpdate:
    def __init__(
        self,
        policy: Policy,
        networks: tuple[Network, Network, Network],
        scale: Normaliser,
        is_central: bool,
    ) -> None:
        """`networks` are the target actors, the critics and the target critics."""
        slow_actor, critic, slow_critic = networks
        spec, layout, self._seats = policy.spec, layout_of(policy.spec), policy.members
        assert policy.network.fused is not None and critic.fused is not None
        self._actor_mlp, self._critic_mlp = policy.network.fused, critic.fused
        self._scale = (scale.mean.numpy(), scale.scale.numpy(), np.float32(CLIP))
        self._choices = [slot for slot in layout.slots if slot.discrete]
        self._width = width = layout.output_width

        agents, seats = len(spec.agents), np.arange(len(spec.agents))[self._seats]
        seen = np.arange(agents * spec.observation_width).reshape(agents, -1)
        actions = seen.size + np.arange(agents * width).reshape(agents, -1)
        self._zero = seen.size + actions.size
        identity = [self._zero + one_hot[:, :, 0].long().numpy() for one_hot in policy.identity]
        if is_central:
            judged = [np.tile(np.arange(self._zero), (len(seats), 1))]
            self._own_at = actions[seats, 0]
        else:
            judged = [seen[seats], actions[seats]]
            self._own_at = np.full(len(seats), spec.observation_width)
        self._actor = _for_kernels(policy.network, [seen[seats], *identity])
        self._slow_actor = _for_kernels(slow_actor, [seen[seats], *identity])
        self._critic = _for_kernels(critic, [*judged, *identity])
        self._slow_weights = slow_critic.flat.numpy()

        low, high = layout.low, layout.high
        per_radius = np.divide(2, high - low, out=np.zeros_like(low), where=high > low)
        slots = [(s.action.start, s.output.start, s.size, s.discrete) for s in layout.slots]
        columns = np.stack([low, high, (low + high) / 2, per_radius])
        self._heads = (np.array(slots), columns, self._seats.start, seen.size)
        self._joint = zeros(2, 0, 0)
        plans = (self._actor_mlp.plan, self._critic_mlp.plan)
        sizes = [size for plan in plans for size in (plan.units * TILE, plan.scratch_size)]
        self._rooms = [tuple(map(zeros, (*sizes, width * TILE))) for _ in range(cores())]
        """For each thread: the actor's tile and scratch, the critic's, and a relaxed action."""

    def lay_out(self, batch: Mapping[str, np.ndarray], rng: np.random.Generator) -> None:
        """Takes in the batch that the two gradients are of, as `Replay.columns` gives it."""
        mean, scale = (x[:, 0] for x in self._scale[:2])
        for when in ("", "next_"):
            if (timer := batch[f"{when}timer"]).any():
                np.copyto(
                    batch[f"{when}observations"][:, 0], mean + timer / scale, where=timer != 0
                )
        names = ("observations", "actions", "acts")
        steps = tuple(tuple(batch[when + name] for name in names) for when in ("", "next_"))
        learning = np.ascontiguousarray((batch["live"] * batch["next_acts"])[self._seats])
        agents, samples = learning.shape
        if (count := -(-samples // TILE)) != self._joint.shape[1]:
            self._joint = zeros(2, count, (self._zero + 2) * TILE)
            self._joint[:, :, -TILE:] = 1
        uniform = np.empty((agents, self._width, samples), np.float32)
        for slot in self._choices:
            uniform[:, slot.output.start] = rng.random(learning.shape, np.float32)

        def work(thread: int, first: int, last: int) -> None:
            given = (steps, self._scale, self._heads, self._slow_actor, learning, uniform)
            kernels.lay_out(first, last, *given, self._rooms[thread][0], self._joint)

        in_parts(work, count, count * agents * self._actor_mlp.plan.tile_seconds)

    def critic_gradient(
        self, shares: np.ndarray, reward: np.ndarray, discount: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The gradient of `losses.critic_loss`, the values and their targets.

        Arrays are [agent, sample], and `shares` are the samples' weights in the mean.
        """
        targets, given = reward.copy(), (self._joint, shares, np.ascontiguousarray(discount))
        gradients, values = self._gradients(self._critic), np.empty_like(targets)

        def work(thread: int, first: int, last: int) -> None:
            networks, results = (self._critic, self._slow_weights), (gradients, values, targets)
            rooms = self._rooms[thread][2:4]
            kernels.critic_gradient(first, last, *networks, *given, *rooms, *results)

        seconds = 4 * values.size / TILE * self._critic_mlp.plan.tile_seconds
        in_parts(work, gradients[..., 0].size, seconds)
        return gradients, values, targets

    def actor_gradient(
        self, shares: np.ndarray, penalty: float, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """The gradient of `losses.actor_loss`, and each agent's loss."""
        agents, samples = shares.shape
        gumbel = np.empty((agents, self._width, samples), np.float32)
        for slot in self._choices:
            exponential = rng.standard_exponential((agents, slot.size, samples), np.float32)
            gumbel[:, slot.output] = -np.log(exponential.clip(1e-20))
        given = (self._own_at, self._heads, self._joint, shares, gumbel, float(penalty))
        gradients = self._gradients(self._actor)
        losses = np.zeros(gradients.shape[:2])

        def work(thread: int, first: int, last: int) -> None:
            networks, rooms = (self._actor, self._critic), self._rooms[thread]
            kernels.actor_gradient(first, last, *networks, *given, rooms, gradients, losses)

        seconds = 3 * self._actor_mlp.plan.tile_seconds + 2 * self._critic_mlp.plan.tile_seconds
        in_parts(work, losses.size, agents * samples / TILE * seconds)
        return gradients, losses.sum(1)

    def _gradients(self, network: tuple) -> np.ndarray:
        """Zeros, as [agent, part, weight]. The parts do not depend on the number of threads."""
        weights, owners = network[:2]
        parts = max(self._joint.shape[1] // _TILES_PER_PART, 1)
        return np.zeros((len(owners), parts, weights.shape[1]), np.float32)


def _for_kernels(network: Network, reads: list[np.ndarray]) -> tuple:
    assert network.fused is not None
    mlp = network.fused
    return network.flat.numpy(), mlp.owners, mlp.plan.layers, np.concatenate(reads, axis=1)


def shares_of(weight: np.ndarray) -> np.ndarray:
    """Each sample's part in a `masked_mean`."""
    weights = np.ascontiguousarray(weight)
    return weights / np.maximum(weights.sum(1, keepdims=True), 1e-8)
