"""A player on one side of a batch, as Python calls it and, where it can, as compiled code does."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np

from sparring.engine.batch import Batch
from sparring.engine.contract import Bot
from sparring.engine.linker import address_of
from sparring.engine.records import offset
from sparring.nn.kernels import acting
from sparring.nn.kernels.pointers import bound
from sparring.nn.kernels.softmax import slot_table
from sparring.nn.kernels.tiles import TILE, zeros
from sparring.players.base import BotPlayer, Player, RandomPlayer
from sparring.players.policy import NetworkPlayer, Policy


class Exploration(NamedTuple):
    samples: bool = True
    """Draw from the outputs as a distribution. Otherwise take the best."""
    epsilon: float = 0.0
    """The probability of a uniform legal action."""
    noise: float = 0.0
    """The deviation of what is added to a deterministic policy's numbers, from -1 to 1."""


class Seat(ABC):
    def __init__(self, batch: Batch, side: int) -> None:
        self.batch, self.side = batch, side

    @abstractmethod
    def act(self, rows: np.ndarray) -> None:
        """Writes the side's actions in the worlds `rows`."""


class PythonSeat(Seat):
    def __init__(
        self, batch: Batch, side: int, player: Player, memory: np.ndarray, rng: np.random.Generator
    ) -> None:
        super().__init__(batch, side)
        self._player, self._memory, self._rng = player, memory, rng

    def act(self, rows: np.ndarray) -> None:
        acting = self.batch.acts[rows, self.batch.spec.members(self.side)].any(1)
        if acting.any():
            self._player.act(self.batch, self.side, rows[acting], self._memory, self._rng)


class CompiledSeat(Seat):
    """Its function takes a count and the worlds, then arguments that are a thread's own."""

    def __init__(self, batch: Batch, side: int) -> None:
        super().__init__(batch, side)
        self._calls: dict[int, tuple[np.ndarray, tuple[Any, ...]]] = {}

    @abstractmethod
    def _function(self, thread: int) -> tuple[int, tuple[Any, ...]]:
        """The address, and all the arguments."""

    def call(self, thread: int) -> np.ndarray:
        """For the worlds that will be at the start of the batch's `rows` for that thread."""
        if thread not in self._calls:
            address, arguments = self._function(thread)
            self._calls[thread] = bound(address, arguments), arguments
        return self._calls[thread][0]


class BotSeat(CompiledSeat):
    def __init__(self, batch: Batch, side: int, bot: Bot) -> None:
        super().__init__(batch, side)
        self._bot = bot

    def act(self, rows: np.ndarray) -> None:
        self.batch.run_bot(self._bot, self.side, rows)

    def _function(self, thread: int) -> tuple[int, tuple[Any, ...]]:
        script, arguments = self.batch.script(self._bot, self.side, thread)
        return script.address(arguments), arguments


class PolicySeat(CompiledSeat):
    """It follows the policy's weights as they change. Its dice come from the world and `salt`."""

    def __init__(
        self,
        batch: Batch,
        side: int,
        policy: Policy | None,
        exploration: Exploration,
        memory: np.ndarray,
        notes: np.ndarray | None = None,
        salt: int = 0,
    ) -> None:
        """Without a policy, the outputs are zeros. `memory` and `notes` are those of `decide`."""
        super().__init__(batch, side)
        spec, layout, members = batch.spec, batch.layout, batch.spec.members(side)
        self.style = np.array(exploration, np.float32)
        size = members.stop - members.start
        first = members.start - policy.members.start if policy and policy.size > size else 0
        own = slice(first, first + size)
        network, self._units, identities, log_std_at = _network(policy, own, layout.output_width)
        self._made = layout.action_width + len(layout.slots) + acting.SPARE_UNITS
        places = offset(batch.worlds.dtype, "steps") // 8, offset(batch.worlds.dtype, "acts")
        samples = batch.size * len(spec.agents)
        self._arguments = (
            np.array([members.start, first, identities, log_std_at, salt, *places], np.int64),
            self.style,
            network,
            (slot_table(layout), layout.low, layout.high),
            (
                *(batch.words, batch.bytes, batch.seeds, batch.episodes),
                batch.observations.reshape(samples, -1),
                batch.masks.reshape(samples, -1) if spec.masked else np.zeros((0, 0), bool),
                batch.actions.reshape(samples, -1),
            ),
            (memory, np.zeros((*memory.shape[:2], 0), np.float32) if notes is None else notes),
        )

    def act(self, rows: np.ndarray) -> None:
        acting.decide(len(rows), rows, *self._arguments, self._scratch(0))

    def _scratch(self, thread: int) -> tuple[np.ndarray, ...]:
        key = "acting", thread, self._units, self._made
        if key not in self.batch.scratch:
            lists = np.zeros((3, TILE), np.int64)
            self.batch.scratch[key] = zeros(self._units * TILE), zeros(self._made * TILE), lists
        return self.batch.scratch[key]

    def _function(self, thread: int) -> tuple[int, tuple[Any, ...]]:
        arguments = (0, self.batch.rows[thread], *self._arguments, self._scratch(thread))
        if not _DECIDE:
            _DECIDE.append(address_of(acting.decide, arguments))
        return _DECIDE[0], arguments


_DECIDE: list[int] = []


def _network(policy: Policy | None, own: slice, outputs: int) -> tuple[tuple, int, int, int]:
    """What `decide` takes for some of its agents, a tile's units, its identities and `log_std`."""
    if policy is None:
        nothing, no_layers = np.zeros((own.stop, 0), np.float32), np.zeros((0, 0), np.int64)
        return (nothing, np.arange(own.stop), no_layers, nothing, nothing, 0), outputs, 0, 0
    mlp, flat = policy.network.fused, policy.network.flat.numpy()
    assert mlp is not None
    mean, scale = (x.numpy()[own, :, 0] for x in (policy.normaliser.mean, policy.normaliser.scale))
    network = (flat, mlp.owners[own], mlp.plan.layers, mean, scale, policy.memory_size)
    log_std_at = flat.shape[1] - outputs * policy.policy_spec.stochastic
    return network, mlp.plan.units, policy.policy_spec.identities, log_std_at


def seat_for(
    player: Player, batch: Batch, side: int, memory: np.ndarray, rng: np.random.Generator, salt: int
) -> Seat:
    """Compiled, for a player that can be. A subclass may act as it likes, so it is not."""
    if type(player) is NetworkPlayer and not player.policy.obstacle:
        samples = player.policy.policy_spec.stochastic and not player.greedy
        return PolicySeat(batch, side, player.policy, Exploration(samples), memory, salt=salt)
    if type(player) is RandomPlayer and batch.is_compiled:
        return PolicySeat(batch, side, None, Exploration(epsilon=1), memory, salt=salt)
    if type(player) is BotPlayer and batch.is_compiled:
        return BotSeat(batch, side, player.bot)
    return PythonSeat(batch, side, player, memory, rng)
