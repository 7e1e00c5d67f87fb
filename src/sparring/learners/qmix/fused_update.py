"""The QMIX family without PyTorch's operations: small ReLU networks, one head, and no memory.

Its numbers are the plain path's, up to rounding.
"""

import numpy as np
from torch import nn

from sparring.engine.threads import Ticket, cores, share_out
from sparring.learners.qmix import kernels
from sparring.learners.qmix.mixers import Mixer, Monotonic
from sparring.learners.qmix.settings import QmixSettings
from sparring.learners.replay import Replay
from sparring.nn.kernels.tiles import NO_LAYERS, TILE, Plan, plan_of, zeros
from sparring.nn.network import Network
from sparring.nn.normaliser import Normaliser
from sparring.players.policy import Policy
from sparring.spec.layout import layout_of

_TILES_PER_PART, _MOST_PARTS = 2, 16
"""A gradient is summed in parts that do not depend on the number of threads."""


def suits(policy: Policy, settings: QmixSettings) -> bool:
    is_simple = len(policy.heads.slots) == 1 and not (settings.mixer or settings.features)
    return is_simple and policy.network.fused is not None


class FusedUpdate:
    def __init__(
        self,
        policy: Policy,
        target: Network,
        mixers: tuple[Mixer, Mixer],
        state_scale: Normaliser,
        settings: QmixSettings,
    ) -> None:
        """`mixers` are the online one and its target."""
        mlp, self._name = policy.network.fused, settings.name
        assert mlp is not None
        scale, layout = policy.normaliser, layout_of(policy.spec)
        self._agents: tuple = (
            *(policy.network.flat.numpy(), target.flat.numpy(), mlp.owners, mlp.plan.layers),
            *(x.numpy()[:, :, 0] for x in (scale.mean, scale.scale)),
            policy.policy_spec.identities,
            layout.high[policy.members, 0].astype(np.int64) + 1,
            settings.double_q,
        )
        plans, known = _plans_of(mixers[0]), None if settings.normalise_observations else 0
        parts, (units, scratch) = _side_by_side(plans)
        self._mixer: tuple = (
            parts,
            np.concatenate([NO_LAYERS, *(own.layers for own in plans)]),
            *(mixer.flat.numpy()[0] for mixer in mixers),
            *(x.numpy()[0, :known, 0] for x in (state_scale.mean, state_scale.scale)),
        )
        flags = policy.size * (2 + layout.mask_width)
        self._tile = (flags * TILE,), (policy.size, mlp.plan.units * TILE), (units,)
        self._kept = tuple(zeros(0, *shape) for shape in self._tile)
        self._tile_seconds = policy.size * mlp.plan.tile_seconds
        self._tile_seconds += sum(own.tile_seconds for own in plans)
        sizes = (mlp.plan.units * TILE, units), (mlp.plan.scratch_size, scratch)
        self._rooms = [[tuple(map(zeros, pair)) for pair in sizes] for _ in range(cores())]
        """For each thread, on the way there and on the way back."""

    def values(self, replay: Replay, places: np.ndarray) -> np.ndarray:
        """[online or target, agent or 1, sample], for the steps at `places`."""
        count, starts = -(-len(places) // TILE), replay.starts
        if count > len(self._kept[0]):
            self._kept = tuple(zeros(count + count // 4, *shape) for shape in self._tile)
        names = ("acts", "masks", "last_actions", "observations", "states")
        batch = (replay.rows, places, np.array([starts[name] for name in names]))
        self._found = found = np.zeros((2, self._tile[1][0] + 1, count * TILE), np.float32)

        def work(thread: int, ticket: Ticket) -> None:
            given = (self._agents, self._mixer, self._kept, self._rooms[thread][0])
            kernels.forward(ticket, batch, *given, found)

        share_out(work, count, 2 * count * self._tile_seconds)
        own = found[:, :, : len(places)]
        if self._name == "vdn":
            return own[:, :-1].sum(1, keepdims=True)
        return own[:, :-1] if self._name == "iql" else own[:, -1:]

    def gradients(self, slope: np.ndarray) -> tuple[np.ndarray, ...]:
        """The agents' and the mixer's, as [owner, part, weight], from that of the online values."""
        slopes, samples = np.zeros_like(self._found[0]), slope.shape[1]
        slopes[slice(-1, None) if self._name == "qmix" else slice(-1), :samples] = slope
        count = slopes.shape[1] // TILE
        parts = min(-(-count // _TILES_PER_PART), _MOST_PARTS)
        gradients = tuple(
            np.empty((len(weights), parts, weights.shape[1]), np.float32)
            for weights in (self._agents[0], self._mixer[2][None])
        )

        def work(thread: int, ticket: Ticket) -> None:
            given = (self._agents, self._mixer, self._kept, self._rooms[thread][1])
            kernels.backward(ticket, samples, *given, self._found[0], slopes, gradients)

        share_out(work, parts, 2 * count * self._tile_seconds)
        return gradients


def _plans_of(mixer: Mixer) -> list[Plan]:
    """Its networks of the state, in the order of their weights."""
    networks = mixer.module.children() if isinstance(mixer.module, Monotonic) else ()
    layers = [[one for one in own.modules() if isinstance(one, nn.Linear)] for own in networks]
    return [plan_of(own[0].in_features, *(one.out_features for one in own)) for own in layers]


def _side_by_side(plans: list[Plan]) -> tuple[np.ndarray, tuple[int, int]]:
    """The kernels' `parts`, and the room that all need for a tile's units and for scratch."""
    rows, layer, weight, unit, scratch = [], 0, 0, 0, 0
    for plan in plans:
        end = unit + plan.units * TILE
        rows.append(
            (layer, layer + len(plan.layers), weight, unit, end - plan.outputs * TILE, scratch)
        )
        layer, weight, unit = layer + len(plan.layers), weight + plan.weights, end
        scratch += plan.scratch_size
    return np.array(rows, np.int64).reshape(len(plans), kernels.SCRATCH_AT + 1), (unit, scratch)
