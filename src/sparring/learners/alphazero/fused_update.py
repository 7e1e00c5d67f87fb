"""AlphaZero's gradient without PyTorch: the plain path's numbers, up to rounding."""

import numpy as np

from sparring.engine.threads import Ticket, cores, share_out
from sparring.learners.alphazero import kernels
from sparring.learners.optimiser import gradient_parts
from sparring.learners.replay import Replay
from sparring.nn.kernels.softmax import MASK_AT, slot_table
from sparring.nn.kernels.tiles import TILE, zeros
from sparring.nn.normaliser import Normaliser
from sparring.players.policy import Policy
from sparring.spec.layout import layout_of


class FusedUpdate:
    """For a small ReLU network on the CPU."""

    def __init__(self, policy: Policy, value_scale: Normaliser, replay: Replay) -> None:
        spec, layout, network = policy.spec, layout_of(policy.spec), policy.network
        assert network.fused is not None
        self._value_scale, self._replay, self._plan = value_scale, replay, network.fused.plan
        self._weights = network.flat.shape[1]
        agents = range(policy.members.start, policy.members.stop)
        seats = np.array([i - spec.members(spec.side_of[i]).start for i in agents])
        scales = (x.numpy()[:, :, 0] for x in (policy.normaliser.mean, policy.normaliser.scale))
        self._network = (
            *(network.flat.numpy(), np.array(network.owners), self._plan.layers),
            *(*scales, policy.policy_spec.identities, seats),
        )

        def starts(name: str) -> np.ndarray:
            """Of each agent's numbers, in a row."""
            size = len(replay.numbers_of([name])) // len(agents)
            return replay.starts[name] + size * np.arange(len(agents))

        self._starts = np.stack([starts(name) for name in kernels.COLUMNS], 1)
        slots = np.stack([slot_table(layout)] * len(agents))
        slots[:, :, MASK_AT] += starts("masks")[:, None]
        self._heads, self._has_masks = (slots, layout.high[policy.members]), layout.mask_width > 0
        sizes = (self._plan.units * TILE, self._plan.scratch_size, self._plan.outputs * TILE)
        self._scratch = [
            (*map(zeros, (*sizes, TILE, TILE)), np.zeros(TILE, np.int64)) for _ in range(cores())
        ]

    def gradient(
        self, places: np.ndarray, value_weight: float
    ) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """[agent, part, weight] for those rows of the replay buffer, and each agent's figures."""
        rows, agents, scale = self._replay.rows, len(self._starts), self._value_scale
        decisions = rows[places[:, None], self._starts[:, kernels.DECIDED]].sum(0)
        units = np.c_[scale.mean.numpy()[:, 0, 0], scale.scale.numpy()[:, 0, 0]]
        given = (
            *(self._network, self._heads),
            (rows, rows if self._has_masks else zeros(0, 0), self._starts),
            *(places, (1 / np.maximum(decisions, 1), units, float(value_weight))),
        )
        parts = gradient_parts(len(places))
        gradients = np.empty((agents, parts, self._weights), np.float32)
        # It is padded, so that threads share no cache line.
        sums = np.zeros((agents, parts, kernels.FIGURES + 8))

        def work(thread: int, ticket: Ticket) -> None:
            kernels.gradient(ticket, *given, self._scratch[thread], gradients, sums)

        share_out(work, agents * parts, 3 * decisions.sum() / TILE * self._plan.tile_seconds)
        figures = sums.sum(1).T[: kernels.FIGURES]
        return gradients, dict(zip(("search_loss", "value_loss", "value"), figures, strict=True))
