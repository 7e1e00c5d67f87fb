"""A player on one side of a batch, as Python calls it and, where it can, as compiled code does."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np

from sparring.engine.batch import Batch
from sparring.engine.contract import Bot
from sparring.engine.records import offset
from sparring.engine.threads import in_parts
from sparring.nn.kernels import acting, unrolling
from sparring.nn.kernels.pointers import bound
from sparring.nn.kernels.products import SECONDS_PER_MULTIPLY
from sparring.nn.kernels.softmax import slot_table
from sparring.nn.kernels.tiles import TILE, zeros
from sparring.players.base import BotPlayer, Player, PlayerBySide, RandomPlayer
from sparring.players.compiled import address, graph_calls, network_arguments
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

    def explore(self, exploration: Exploration) -> None:  # noqa: B027
        """Tells a learner's seat how to play from now on."""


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
            function, arguments = self._function(thread)
            self._calls[thread] = bound(function, arguments), arguments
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
        """Without a policy, the outputs are zeros. `memory` and `notes` are [world, agent, ...]."""
        super().__init__(batch, side)
        spec, layout, members = batch.spec, batch.layout, batch.spec.members(side)
        self.style = np.array(exploration, np.float32)
        size = members.stop - members.start
        first = members.start - policy.members.start if policy and policy.size > size else 0
        own = slice(first, first + size)
        self._network, facts = network_arguments(policy, own, layout.output_width)
        self._policy = policy
        self._made = layout.action_width + len(layout.slots) + acting.SPARE_UNITS
        places = offset(batch.worlds.dtype, "steps") // 8, offset(batch.worlds.dtype, "acts")
        samples = batch.size * len(spec.agents)
        notes = np.zeros((*memory.shape[:2], 0), np.float32) if notes is None else notes
        self._arguments = (
            np.array([members.start, first, *facts, salt, *places], np.int64),
            self.style,
            self._network,
            (slot_table(layout), layout.low, layout.high),
            (
                *(batch.words, batch.bytes, batch.seeds, batch.episodes),
                batch.observations.reshape(samples, -1),
                batch.masks.reshape(samples, -1) if spec.masked else np.zeros((0, 0), bool),
                batch.actions.reshape(samples, -1),
            ),
            tuple(x.reshape(batch.size * x.shape[1], x.shape[2]) for x in (memory, notes)),
        )
        self._scratches: dict[int, tuple[np.ndarray, ...]] = {}

    def explore(self, exploration: Exploration) -> None:
        self.style[:] = exploration

    def act(self, rows: np.ndarray) -> None:
        def work(thread: int, first: int, last: int) -> None:
            own = rows[first * TILE : last * TILE]
            acting.decide(len(own), own, *self._arguments, self._scratch(thread))

        count, weights = -(-len(rows) // TILE), self._network[0].shape[1] * len(self._network[1])
        in_parts(work, count, len(rows) * weights * SECONDS_PER_MULTIPLY)

    def _scratch(self, thread: int) -> tuple[np.ndarray, ...]:
        """Seats of one size share all but their calls."""
        if thread not in self._scratches:
            key, shared = (thread, self._network[3][unrolling.END], self._made), self.batch.scratch
            if key not in shared:
                shared[key] = zeros(key[1]), zeros(self._made * TILE), np.zeros((3, TILE), np.int64)
            calls = graph_calls(self._policy, self._network, shared[key][0])
            self._scratches[thread] = (*shared[key], calls)
        return self._scratches[thread]

    def _function(self, thread: int) -> tuple[int, tuple[Any, ...]]:
        arguments = (0, self.batch.rows[thread], *self._arguments, self._scratch(thread))
        return address(acting.decide, arguments), arguments


def seat_for(
    player: Player, batch: Batch, side: int, memory: np.ndarray, rng: np.random.Generator, salt: int
) -> Seat:
    """Compiled, for a player that can be. A subclass may act as it likes, so it is not."""
    if isinstance(player, PlayerBySide):
        player = player.players[side]
    if type(player) is NetworkPlayer and not player.policy.obstacle:
        samples = player.policy.policy_spec.stochastic and not player.greedy
        return PolicySeat(batch, side, player.policy, Exploration(samples), memory, salt=salt)
    if type(player) is RandomPlayer and batch.is_compiled:
        return PolicySeat(batch, side, None, Exploration(epsilon=1), memory, salt=salt)
    if type(player) is BotPlayer and batch.is_compiled:
        return BotSeat(batch, side, player.bot)
    return PythonSeat(batch, side, player, memory, rng)
