"""Games between a person and a player, one step at a time."""

from collections.abc import Sequence, Set
from typing import Any

import numpy as np

from sparring.engine.batch import Batch, world_seeds
from sparring.engine.contract import Game
from sparring.engine.faults import own_code
from sparring.engine.places import places_of
from sparring.engine.records import blank, mask_type
from sparring.players.base import Player, blank_memory
from sparring.viewer.frames import drawn, outcome

_ONLY = np.zeros(1, np.int64)


class PlaySession:
    """The person takes the first agent of `side`, and that side's player moves the others."""

    def __init__(self, game: Game, players: Sequence[Player], side: int, seed: int) -> None:
        assert game.controls is not None
        self.game, self.side, self.agent = game, side, game.spec.members(side).start
        self.record = {"wins": 0, "draws": 0, "losses": 0}
        self._players, self._controls = players, game.controls
        self._batch, self._rng = Batch(game, world_seeds(1, seed)), np.random.default_rng(seed)
        self._forget()
        self._let_players_act()  # Compiles them now, and not while the person waits for a step.
        self._forget()

    def restart(self) -> None:
        self._batch.over[:] = True
        self._batch.restart()
        self._forget()

    def step(self, keys: Set[str]) -> None:
        """The game waits while the person is to act, and the keys make no legal action."""
        batch = self._batch
        if batch.over[0]:
            return
        action = self._action_for(keys) if batch.acts[0, self.agent] else np.zeros(1)
        if action is None:
            return
        self._let_players_act()
        batch.actions[0, self.agent] = action
        batch.step()
        if batch.over[0]:
            places = places_of(batch.winner, batch.standings)[0]
            own = places[self.side]
            self.record["wins" if own == 1 else "draws" if own == places.min() else "losses"] += 1

    def state(self) -> dict[str, Any]:
        """What the page shows."""
        game, batch, world = self.game, self._batch, self._batch.worlds[0]
        assert game.draw is not None
        shapes = self._controls.draw(world, self.side) if self._controls.draw else game.draw(world)
        return {
            "step": int(world.steps),
            "frame": drawn(game, shapes),
            "payoffs": world.payoff.tolist(),
            "outcome": outcome(game, world) if batch.over[0] else None,
            **self.record,
        }

    def _forget(self) -> None:
        spec, seated = self.game.spec, enumerate(self._players)
        self._memories = [blank_memory(spec, side, 1, one.memory_size) for side, one in seated]

    def _let_players_act(self) -> None:
        batch, spec = self._batch, self.game.spec
        for side, (player, memory) in enumerate(zip(self._players, self._memories, strict=True)):
            if batch.acts[0, spec.members(side)].any():
                player.act(batch, side, _ONLY, memory, self._rng)

    def _action_for(self, keys: Set[str]) -> np.ndarray | None:
        """The person's row of the actions, if the keys make a legal one."""
        batch, layout, legal = self._batch, self._batch.layout, self._batch.masks[0, self.agent]
        if self.game.turn_based and not keys:
            return None
        action = blank(self.game.world_type["action"].base, 1)[0]
        mask = blank(mask_type(batch.spec), 1)
        for slot in layout.slots:
            if slot.discrete:
                mask[slot.name].reshape(-1)[:] = legal[slot.mask]
        with own_code("in the game's controls"):
            self._controls.rule(batch.worlds[0], self.agent, keys, mask[0], action)
        row = np.hstack([action[slot.name] for slot in layout.slots])
        legal = legal if batch.spec.masked else layout.full_mask[self.agent]
        return None if layout.illegal_head(self.agent, row, legal) else row
