"""MADDPG's commonest case without PyTorch's operations: small ReLU networks, and no masks.

It makes the same draws as the learner's plain path, and computes the same numbers up to rounding.
"""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from sparring.engine.threads import Ticket, cores, share_out
from sparring.learners.maddpg import kernels
from sparring.learners.maddpg.settings import MaddpgSettings
from sparring.learners.optimiser import Optimiser
from sparring.learners.replay import Replay
from sparring.nn.kernels.softmax import slot_table
from sparring.nn.kernels.tiles import TILE, zeros
from sparring.nn.network import Network
from sparring.nn.normaliser import Normaliser
from sparring.players.policy import Policy
from sparring.spec.layout import layout_of

_FACTS = ("valued", "acts", "terminated", "terms", "clock")


class Draws(NamedTuple):
    """All the random numbers of some updates, as [..., update, sample], in whole tiles."""

    places: np.ndarray
    importance: np.ndarray
    is_real: np.ndarray
    uniform: np.ndarray
    """[agent, head, ...], for the next choices."""
    gumbel: np.ndarray
    """[agent, output, ...], for the relaxed ones."""


def suits(policy: Policy, settings: MaddpgSettings) -> bool:
    extras = (settings.observation_filter, settings.infer_policies, settings.twin_critics)
    is_simple = settings.critic == "observations" and settings.ensemble == 1 and not any(extras)
    has_masks = policy.spec.masked or any(s.mask_rows > 1 for s in layout_of(policy.spec).slots)
    return is_simple and not has_masks and policy.network.fused is not None


class FusedUpdate:
    def __init__(
        self,
        policy: Policy,
        optimisers: tuple[Optimiser, Optimiser],
        targets: tuple[Network, Network],
        scale: Normaliser,
        replay: Replay,
        is_central: bool,
    ) -> None:
        """`optimisers` and `targets` are the actors', then the critics'."""
        spec, layout, self._seats = policy.spec, layout_of(policy.spec), policy.members
        self._optimisers, self._replay, self._slots = optimisers, replay, layout.slots
        self._scale = tuple(x.numpy()[:, :, 0] for x in (scale.mean, scale.scale))
        self._wanted, width = replay.numbers_of(_FACTS), layout.output_width
        names = ("timer", "observations", "actions", "acts")
        starts = [[replay.starts[when + name] for name in names] for when in ("", "next_")]
        self._columns = np.array([[*own, replay.starts["live"]] for own in starts])

        agents, seats = len(spec.agents), np.arange(len(spec.agents))[self._seats]
        seen = np.arange(agents * spec.observation_width).reshape(agents, -1)
        actions = seen.size + np.arange(agents * width).reshape(agents, -1)
        self._zero = seen.size + actions.size
        identity = [self._zero + one_hot[:, :, 0].long().numpy() for one_hot in policy.identity]
        if is_central:
            judged = [np.tile(np.arange(self._zero), (len(seats), 1))]
            own_at = actions[seats, 0]
        else:
            judged = [seen[seats], actions[seats]]
            own_at = np.full(len(seats), spec.observation_width)
        actor, critic = (optimiser.network for optimiser in optimisers)
        self._slow_actor = _for_kernels(targets[0], [seen[seats], *identity])
        self._networks = (
            _for_kernels(actor, [seen[seats], *identity]),
            _for_kernels(critic, [*judged, *identity]),
            targets[1].flat.numpy(),
            *(optimiser.state for optimiser in optimisers),
            own_at,
        )

        low, high = layout.low, layout.high
        per_radius = np.divide(2, high - low, out=np.zeros_like(low), where=high > low)
        bounds = np.stack([low, high, (low + high) / 2, per_radius])
        self._heads = (slot_table(layout), bounds, self._seats.start, seen.size)
        self._joint = zeros(2, 0, 0)
        plans = actor.fused.plan, critic.fused.plan
        self._seconds = [len(seats) * plan.tile_seconds for plan in plans]
        sizes = [size for plan in plans for size in (plan.units * TILE, plan.scratch_size)]
        sizes += [width * TILE, replay.width * TILE]
        self._rooms = [tuple(map(zeros, sizes)) for _ in range(cores())]
        """For each thread: the actor's tile and scratch, the critic's, a relaxed action, rows."""

    def draw(
        self,
        batch: Callable[[], tuple[np.ndarray, np.ndarray]],
        size: int,
        moves_actors: np.ndarray,
        rng: np.random.Generator,
    ) -> Draws:
        """`batch` draws that many places in replay, with their importance weights."""
        agents, shape = (
            self._seats.stop - self._seats.start,
            (len(moves_actors), size + -size % TILE),
        )
        choices = [(head, slot) for head, slot in enumerate(self._slots) if slot.discrete]
        counts = (len(self._slots), self._slots[-1].output.stop) if choices else (0, 0)
        noises = (np.ones((agents, count, *shape), np.float32) for count in counts)
        is_real = np.broadcast_to(np.arange(shape[1]) < size, shape)
        draws = Draws(np.zeros(shape, np.int64), np.zeros(shape, np.float32), is_real, *noises)
        for update, moves in enumerate(moves_actors):
            draws.places[update, :size], draws.importance[update, :size] = batch()
            for head, _ in choices:
                draws.uniform[:, head, update, :size] = rng.random((agents, size), np.float32)
            for _, slot in choices if moves else ():
                exponential = rng.standard_exponential((agents, slot.size, size), np.float32)
                draws.gumbel[:, slot.output, update, :size] = -np.log(exponential.clip(1e-20))
        return draws

    def lay_out(self, draws: Draws) -> dict[str, np.ndarray]:
        """Takes in the batches. Returns the columns that `fit` needs, as [..., sample]."""
        places = draws.places.ravel()
        if (count := len(places) // TILE) != self._joint.shape[1]:
            self._joint = zeros(2, count, (self._zero + 2) * TILE)
            self._joint[:, :, -TILE:] = 1
        batch = (self._replay.rows, places, self._columns, self._wanted)
        given = (batch, self._scale, self._heads, self._slow_actor, _joined(draws.uniform))
        results = self._joint, np.empty((len(self._wanted), len(places)), np.float32)

        def work(thread: int, ticket: Ticket) -> None:
            rooms = self._rooms[thread]
            kernels.lay_out(ticket, *given, (rooms[-1], rooms[0]), results)

        share_out(work, count, 2 * count * self._seconds[0])
        return self._replay.split(results[1], _FACTS)

    def fit(
        self,
        draws: Draws,
        facts: Mapping[str, np.ndarray],
        targets: tuple[np.ndarray, np.ndarray],
        schedule: np.ndarray,
        terms: np.ndarray,
    ) -> tuple[dict[str, np.ndarray], np.ndarray]:
        """Makes the updates, from each sample's reward and discount.

        Returns figures as [agent, update], and the TD errors as [agent, sample].
        """
        valued = facts["valued"] * draws.is_real.ravel()
        shares, of_actors = (
            shares_of(x.reshape(-1, draws.places.shape[1])).reshape(x.shape)
            for x in (valued, valued * facts["acts"][self._seats])
        )
        weighted, (target, discount) = (
            shares * draws.importance.ravel(),
            (x.copy() for x in targets),
        )
        samples = (weighted, discount, of_actors, _joined(draws.gumbel))
        values, losses = np.empty_like(target), np.zeros((len(target), len(schedule)))
        norms = np.zeros((len(self._slow_actor[0]), 2, len(schedule)), np.float32)

        def work(thread: int, ticket: Ticket) -> None:
            given = (self._networks, self._heads, self._joint, samples, schedule, terms)
            kernels.updates(ticket, *given, self._rooms[thread], (values, target, losses, norms))

        seconds = self._joint.shape[1] * (3 * self._seconds[0] + 6 * self._seconds[1])
        share_out(work, len(norms), seconds)
        (actor, critic), error = self._optimisers, values - target
        moved = schedule[:, kernels.MOVES_ACTOR] > 0
        actor.state[3][0] += moved.sum()
        critic.state[3][0] += len(schedule)
        sums = {"critic_loss": weighted * error * error, "value": shares * values}
        return {
            "critic_gradient": critic.checked(norms[:, kernels.CRITIC_NORM]),
            **{name: x.reshape(len(x), len(schedule), -1).sum(2) for name, x in sums.items()},
            "actor_gradient": actor.checked(norms[:, kernels.ACTOR_NORM, moved]),
            "actor_loss": losses[:, moved],
        }, error


def _joined(noise: np.ndarray) -> np.ndarray:
    """With the updates' samples end to end."""
    return noise.reshape(*noise.shape[:2], noise.shape[2] * noise.shape[3])


def _for_kernels(network: Network, reads: list[np.ndarray]) -> tuple:
    assert network.fused is not None
    mlp = network.fused
    return network.flat.numpy(), mlp.owners, mlp.plan.layers, np.concatenate(reads, axis=1)


def shares_of(weight: np.ndarray) -> np.ndarray:
    """Each sample's part in a `masked_mean`."""
    weights = np.ascontiguousarray(weight)
    return weights / np.maximum(weights.sum(1, keepdims=True), 1e-8)
