"""PPO's actor or critic as kernels compute it, with the normaliser of what it sees."""

import math
from collections.abc import Callable, Mapping

import numpy as np

from sparring.engine.threads import Ticket, cores, share_out
from sparring.learners.ppo import kernels
from sparring.nn.fused_graph import NO_ROWS, Samples, Scales, Sequences
from sparring.nn.kernels.products import SECONDS_PER_MULTIPLY
from sparring.nn.kernels.tiles import NO_LAYERS, TILE, zeros
from sparring.nn.network import Network
from sparring.nn.normaliser import Normaliser
from sparring.players.policy import Policy
from sparring.spec.layout import layout_of

Batch = Mapping[str, np.ndarray]
"""Arrays of [step, row, agent, number]."""
Losses = Callable[[np.ndarray, np.ndarray, int], np.ndarray]
"""Runs `kernels.gradient` on its `inputs` and `magnet`, and returns gradients of that size."""

_MULTIPLIES_PER_OUTPUT = 100
"""What the loss costs, roughly."""


class FusedNetwork:
    """A ReLU network without memory, which the kernel of the loss carries through both passes."""

    def __init__(self, network: Network, scale: Normaliser, sees: str, policy: Policy) -> None:
        self.sees, self.flat, self.owners = sees, network.flat.numpy(), np.array(network.owners)
        spec, layout, agents = policy.spec, layout_of(policy.spec), policy.members
        seats = [i - spec.members(spec.side_of[i]).start for i in range(agents.start, agents.stop)]
        mean, spread = (x.numpy()[:, :, 0] for x in (scale.mean, scale.scale))
        self.scales = Scales(mean, spread, policy.policy_spec.identities, np.array(seats))
        units = outputs = layout.output_width + 1
        layers, back = NO_LAYERS, outputs * TILE
        self.tile_seconds = outputs * _MULTIPLIES_PER_OUTPUT * TILE * SECONDS_PER_MULTIPLY
        if network.fused:
            plan = network.fused.plan
            units, layers, back = plan.units, plan.layers, plan.scratch_size
            self.tile_seconds = plan.tile_seconds
        self.arguments = (self.flat, self.owners, layers, *self.scales)
        facts = kernels.FACTS + layout.action_width + 4 * len(layout.slots)
        sizes = (units * TILE, units * TILE, outputs * TILE, back, facts * TILE)
        self.scratch = [(*map(zeros, sizes), np.zeros(TILE, np.int64)) for _ in range(cores())]

    def values(self, batch: Batch, wanted: np.ndarray, found: np.ndarray) -> None:
        """Writes the last output into `found` where it is `wanted`."""
        inputs, agents, wanted = as_rows(batch[self.sees]), len(self.owners), wanted.ravel()

        def work(thread: int, ticket: Ticket) -> None:
            kernels.values(
                ticket, self.arguments, inputs, wanted, self.scratch[thread], found.ravel()
            )

        pieces = -(-len(inputs) // (agents * kernels.CHUNK)) * agents
        share_out(work, pieces, np.count_nonzero(wanted) / TILE * self.tile_seconds)

    def gradient(
        self, batch: Batch, runs: np.ndarray, magnet: np.ndarray | None, losses: Losses
    ) -> tuple[np.ndarray, np.ndarray]:
        """What `Optimiser.descend_by` takes. `runs` are a minibatch's [agent, step, run] rows."""
        slow = self.flat if magnet is None else magnet
        return losses(as_rows(batch[self.sees]), slow, self.flat.shape[1]), self.owners


class FusedGraphNetwork(FusedNetwork):
    """Any other built-in network. Its memory starts at `column` of a batch's."""

    def __init__(
        self, network: Network, scale: Normaliser, sees: str, policy: Policy, column: int
    ) -> None:
        super().__init__(network, scale, sees, policy)
        assert network.graph is not None
        self._graph, self._column = network.graph, column

    def values(self, batch: Batch, wanted: np.ndarray, found: np.ndarray) -> None:
        """Each from the memory before it."""
        rows, outputs = np.flatnonzero(wanted), self._room(batch)
        self._forward(self.flat, batch, Sequences(rows, np.ones_like(rows), 0), outputs)
        found.ravel()[rows] = outputs[rows, -1]

    def unroll(self, batch: Batch, found: np.ndarray, memories: np.ndarray) -> None:
        """Every value, from the first step's memory on, and the memory after each step."""
        steps, count, outputs = len(found), found[0].size, self._room(batch)
        sequences = Sequences(np.arange(count), np.full(count, steps), count)
        self._forward(self.flat, batch, sequences, outputs, as_rows(memories))
        found.ravel()[:] = outputs[:, -1]

    def gradient(
        self, batch: Batch, runs: np.ndarray, magnet: np.ndarray | None, losses: Losses
    ) -> tuple[np.ndarray, np.ndarray]:
        outputs, slow, graph = self._room(batch), NO_ROWS, self._graph
        firsts = runs[:, 0][runs[:, 0] < len(outputs)]
        sequences = Sequences(firsts, np.full_like(firsts, runs.shape[1]), batch["acts"][0].size)
        kept = self._forward(self.flat, batch, sequences, outputs, keeps=True)
        if magnet is not None:
            self._forward(magnet, batch, sequences, slow := self._room(batch))
        of_deviations = losses(outputs, slow, graph.outputs).sum(1)
        gradient = graph.backward(kept, outputs)
        for owner, own in zip(self.owners, of_deviations, strict=True):
            gradient[owner, 0, -len(own) :] += own
        return gradient, np.arange(len(gradient))

    def _room(self, batch: Batch) -> np.ndarray:
        return np.empty((batch["acts"].size, self._graph.outputs), np.float32)

    def _forward(
        self,
        flat: np.ndarray,
        batch: Batch,
        sequences: Sequences,
        outputs: np.ndarray,
        memories: np.ndarray = NO_ROWS,
        keeps: bool = False,
    ) -> tuple:
        inputs, acts, memory = (as_rows(batch[name]) for name in (self.sees, "acts", "memory"))
        starts = as_rows(batch["starts"]) if "starts" in batch else np.zeros_like(acts)
        samples = Samples(inputs, acts.ravel(), starts.ravel(), memory, self._column)
        return self._graph.forward(
            flat, samples, sequences, (outputs, memories), self.scales, keeps
        )


def fused(network: Network, scale: Normaliser, sees: str, policy: Policy) -> FusedNetwork:
    """For the policy's own network, or for a critic, whose memory follows the policy's."""
    if network.fused:
        return FusedNetwork(network, scale, sees, policy)
    column = 0 if network is policy.network else policy.memory_size
    return FusedGraphNetwork(network, scale, sees, policy, column)


def as_rows(array: np.ndarray) -> np.ndarray:
    """Arrays that come from Ray are read-only, for which the kernels would compile anew."""
    return np.require(array, None, ["C", "W"]).reshape(math.prod(array.shape[:3]), array.shape[3])
