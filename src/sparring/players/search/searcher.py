"""Sets up the search kernel for one game, and spreads worlds over the threads."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from sparring.engine.batch import Batch
from sparring.engine.contract import Game
from sparring.engine.records import offset
from sparring.engine.tables import payoff_weights
from sparring.engine.threads import allowed, cores, in_parts, raise_if_stopped
from sparring.nn.kernels import unrolling
from sparring.nn.kernels.pointers import CALL_WORDS, bound
from sparring.nn.kernels.tiles import TILE, zeros
from sparring.players.compiled import address, graph_calls, network_arguments
from sparring.players.policy import Policy
from sparring.players.search import kernels
from sparring.players.search.aim import aim_of
from sparring.players.search.kernels import Found, Lab
from sparring.players.search.moves import Moves, moves_of
from sparring.players.search.trees import Style, new_trees
from sparring.spec.errors import UserError

GUIDED_LANES = 2 * TILE
SIMULATIONS_AT_ONCE = 4096
"""Without a network, nothing gains from more trees side by side than stay in the cache."""
SIMULATION_SECONDS = 2e-6
LEAST_RANGE = 0.5
"""In deviations of the values."""
DISCOUNT = 0.999
"""Where only winning counts, it makes the search win soon and lose late."""


class Guide(NamedTuple):
    """A side's network. The search follows its weights and the arrays as they change."""

    policy: Policy
    members: slice
    """Which of the policy's agents they are."""
    mean: np.ndarray | None = None
    scale: np.ndarray | None = None
    """Each agent's value is its output over `scale`, plus `mean`."""


def require_guiding(policy: Policy) -> None:
    if reason := policy.obstacle or ("memory" if policy.memory_size else None):
        raise UserError(f"A network with {reason} cannot guide a search.")


class Searcher:
    def __init__(
        self, game: Game, simulations: int, guides: Mapping[int, Guide], noise: float
    ) -> None:
        """`guides` are by side. With none, it is UCT with random playouts."""
        self._game, self._guides, self._moves = game, guides, moves_of(game.spec)
        self.weights = payoff_weights(game.spec)
        """[agent, term]: what a unit of each term is worth to the agent's side."""
        aim, agents = aim_of(game), len(game.spec.agents)
        self._gives, self._units = np.zeros((agents, 2), np.int64), np.ones((agents, 2))
        for side, guide in guides.items():
            outputs = guide.policy.network.shapes["output.bias"][0]
            gives = _gives(guide, len(game.spec.sides), aim.cancels)
            self._gives[game.spec.members(side)] = gives, outputs
        by_places = aim.is_winning and (self._gives[:, 0] < kernels.OWN_VALUE).all()
        discount = DISCOUNT if aim.is_winning else 1.0
        self.style = Style(
            simulations, bool(guides), bool(by_places), aim.is_winning, discount, noise, 1.0, 1e-8
        )
        self._workers: list[_Worker] = []

    def __call__(self, batch: Batch, rows: np.ndarray, keys: np.ndarray) -> Found:
        """For some of a batch's running worlds. A search's luck comes from its key."""
        found = _blank(batch, len(rows))
        for side, guide in self._guides.items():
            if guide.scale is not None:
                self._units[batch.spec.members(side)] = np.c_[guide.mean, guide.scale]
                self.style = self.style._replace(least_range=LEAST_RANGE / float(guide.scale.max()))

        while len(self._workers) < min(allowed(), cores(), len(rows)):  # Only one thread may link.
            self._workers.append(self._new_worker())

        def work(thread: int, first: int, last: int) -> None:
            worker = self._workers[thread]
            for start in range(first, last, worker.lanes):
                raise_if_stopped()
                some = slice(start, min(start + worker.lanes, last))
                part = Found(*(array[some] for array in found))
                worker.search(batch, rows[some], keys[some], self.style, part)

        in_parts(work, len(rows), len(rows) * self.style.simulations * SIMULATION_SECONDS)
        return found

    def _new_worker(self) -> "_Worker":
        count = self.style.simulations
        lanes = GUIDED_LANES if self._guides else min(SIMULATIONS_AT_ONCE // count + 1, TILE)
        shared = {"weights": self.weights, "guides": self._gives, "units": self._units}
        return _Worker(self._game, self._moves, count, lanes, self._guides, shared)


def _gives(guide: Guide, sides: int, cancels: bool) -> int:
    if guide.scale is None:
        return kernels.PRIORS
    if guide.policy.policy_spec.other_values == sides - 1:
        return kernels.ALL_VALUES
    return kernels.OWN_VALUE if cancels else kernels.PRIORS


def _blank(batch: Batch, count: int) -> Found:
    agents, layout = len(batch.spec.agents), batch.layout
    return Found(
        np.zeros((count, agents, layout.action_width), np.float32),
        np.zeros((count, agents, layout.output_width), np.float32),
        np.zeros((count, len(batch.spec.sides))),
    )


class _Worker:
    """One thread's trees, and the worlds in which it tries moves."""

    def __init__(
        self,
        game: Game,
        moves: Moves,
        simulations: int,
        most_lanes: int,
        guides: Mapping[int, Guide],
        shared: Mapping[str, Any],
    ) -> None:
        self._moves = moves
        self._trees = new_trees(game, len(moves.choices), simulations, most_lanes)
        self.lanes = len(self._trees.lanes)
        self._batch = batch = Batch(game, np.zeros(self.lanes, np.int64))
        if not batch.is_compiled:
            raise UserError("A search needs compiled rules. Unset NUMBA_DISABLE_JIT.")
        width = max(shared["guides"][:, 1].max(), batch.layout.output_width)
        self._outputs = np.zeros((self.lanes * len(game.spec.agents), width), np.float32)
        self._kept: list[Any] = []
        """The arguments of the calls."""
        needs_playouts = (shared["guides"][:, 0] < kernels.OWN_VALUE).any()
        playout = self._rules(*batch.playout()) if needs_playouts else bound(0, ())
        networks = [self._network(side, guide) for side, guide in guides.items()]
        dtype = game.world_type
        self._lab = Lab(
            words=batch.words,
            flags=batch.bytes,
            over=batch.over,
            masks=batch.masks,
            actions=batch.actions,
            terms=batch.terms,
            side_of=np.array(game.spec.side_of, np.int64),
            rng_at=offset(dtype, "rng") // 8,
            winner_at=offset(dtype, "winner") // 8,
            payoff_at=offset(dtype, "payoff") // 8,
            acts_at=offset(dtype, "acts"),
            advance=self._rules(*batch.advance(0)),
            playout=playout,
            networks=np.array(networks, np.int64).reshape(-1, CALL_WORDS),
            rows=batch.rows[0],
            outputs=self._outputs,
            status=np.zeros(1, np.int64),
            **shared,
        )

    def _rules(self, compiled: Any, arguments: tuple[Any, ...]) -> np.ndarray:
        self._kept.append(arguments)
        return bound(compiled.address(arguments), arguments)

    def _network(self, side: int, guide: Guide) -> np.ndarray:
        batch, policy, agents = self._batch, guide.policy, len(self._batch.spec.agents)
        network, (identities, *_) = network_arguments(policy, guide.members, 0)
        values, acts_at = zeros(network[3][unrolling.END]), offset(batch.worlds.dtype, "acts")
        arguments = (
            *(0, batch.rows[0], (batch.spec.members(side).start, agents, identities, acts_at)),
            network,
            (batch.bytes, batch.observations.reshape(self.lanes * agents, -1), self._outputs),
            (values, np.zeros(TILE + 1, np.int64), graph_calls(policy, network, values)),
        )
        self._kept.append(arguments)
        return bound(address(kernels.evaluate, arguments), arguments)

    def search(
        self, real: Batch, rows: np.ndarray, keys: np.ndarray, style: Style, found: Found
    ) -> None:
        batch, count = self._batch, len(rows)
        for name in ("words", "observations", "masks", "over"):
            getattr(batch, name)[:count] = getattr(real, name)[rows]
        with batch.explaining():
            try:
                lane = kernels.search(keys, style, self._moves, self._lab, self._trees, found)
            except BaseException as error:
                batch.blame(error, int(self._lab.status[0]))
                raise
        if lane != kernels.NO_FAULT:
            batch.require_legal_actions(np.array([lane]))
            raise batch.fault_in(lane)
