"""Games between a person and a player, one step at a time."""

from collections.abc import Sequence, Set
from typing import Any

import numpy as np

from sparring.engine.batch import Batch, world_seeds
from sparring.engine.contract import Game
from sparring.engine.controls import Words
from sparring.engine.faults import own_code
from sparring.engine.places import places_of
from sparring.engine.records import blank, mask_type
from sparring.players.base import Player, blank_memory
from sparring.viewer.frames import drawn, outcome

Point = tuple[float, float]

_ONLY = np.zeros(1, np.int64)
_RESULTS = {"wins": "You won.", "draws": "It is a draw.", "losses": "You lost."}


class PlaySession:
    """The person takes the first agent of `side`, and that side's player moves the others."""

    def __init__(self, game: Game, players: Sequence[Player], side: int, seed: int) -> None:
        assert game.controls is not None
        self.game, self.side, self.agent = game, side, game.spec.members(side).start
        self.record = dict.fromkeys(_RESULTS, 0)
        self._players, self._controls = players, game.controls
        self._batch, self._rng = Batch(game, world_seeds(1, seed)), np.random.default_rng(seed)
        self._forget()
        for own, (player, memory) in enumerate(zip(players, self._memories, strict=True)):
            if game.turn_based and not getattr(player, "is_python", False):
                player.act(self._batch, own, _ONLY, memory, self._rng)
        self._let_players_act()  # Compiles them now, and not while the person waits for a step.
        self._forget()

    def another(self) -> "PlaySession":
        """With a game of its own, and the same record."""
        twin = PlaySession(self.game, self._players, self.side, int(self._rng.integers(2**63)))
        twin.record = self.record
        return twin

    def restart(self) -> None:
        self._batch.over[:] = True
        self._batch.restart()
        self._forget()

    def step(self, keys: Set[str], click: Point | None = None) -> None:
        """The game waits while the person is to act, and their input makes no legal action."""
        batch = self._batch
        if batch.over[0]:
            return
        action = self._action_for(keys, click) if batch.acts[0, self.agent] else np.zeros(1)
        if action is None:
            return
        self._let_players_act()
        batch.actions[0, self.agent] = action
        batch.step()
        if batch.over[0]:
            self.record[self._result()] += 1

    def state(self) -> dict[str, Any]:
        """What the page shows."""
        game, batch, world, controls = self.game, self._batch, self._batch.worlds[0], self._controls
        assert game.draw is not None
        shapes = controls.draw(world, self.side) if controls.draw else game.draw(world)
        is_over = bool(batch.over[0])
        return {
            "step": int(world.steps),
            "frame": drawn(game, shapes),
            "payoffs": world.payoff.tolist(),
            "status": self._words(controls.status),
            "is_their_turn": self.takes_turns and bool(batch.acts[0, self.agent]) and not is_over,
            "result": _RESULTS[self._result()] if is_over else None,
            "outcome": self._words(controls.reason) or outcome(game, world) if is_over else None,
            **self.record,
        }

    @property
    def takes_turns(self) -> bool:
        """Whether the game waits for the person's move."""
        return self.game.turn_based or self._controls.rule is None

    def rules(self) -> str:
        """How to win, and how long that may take."""
        steps, pace = self.game.max_steps, self._controls.steps_per_second
        length = (
            f"{steps / pace:.0f} seconds"
            if steps < 120 * pace
            else f"{steps / pace / 60:.0f} minutes"
        )
        limit = f"A game lasts at most {f'{steps:,} moves' if self.takes_turns else length}."
        return f"{self._words(self._controls.goal) or self.game.about} {limit}".strip()

    def _words(self, words: Words | None) -> str:
        with own_code("in the game's controls"):
            return str(words(self._batch.worlds[0], self.side)) if words else ""

    def _result(self) -> str:
        places = places_of(self._batch.winner, self._batch.standings)[0]
        own = places[self.side]
        return "wins" if own == 1 else "draws" if own == places.min() else "losses"

    def _forget(self) -> None:
        spec, seated = self.game.spec, enumerate(self._players)
        self._memories = [blank_memory(spec, side, 1, one.memory_size) for side, one in seated]

    def _let_players_act(self) -> None:
        batch, spec = self._batch, self.game.spec
        for side, (player, memory) in enumerate(zip(self._players, self._memories, strict=True)):
            if batch.acts[0, spec.members(side)].any():
                player.act(batch, side, _ONLY, memory, self._rng)

    def _action_for(self, keys: Set[str], click: Point | None) -> np.ndarray | None:
        """The person's row of the actions, if their input makes a legal one."""
        batch, layout, legal = self._batch, self._batch.layout, self._batch.masks[0, self.agent]
        controls, world, (left, bottom, right, top) = (
            self._controls,
            batch.worlds[0],
            self.game.frame,
        )
        named = controls.keys.keys()
        keys = keys & (named | ({"left", "right", "up", "down"} if "arrows" in named else set()))
        action = blank(self.game.world_type["action"].base, 1)[0]
        mask = blank(mask_type(batch.spec), 1)
        for slot in layout.slots:
            if slot.discrete:
                mask[slot.name].reshape(-1)[:] = legal[slot.mask]
        with own_code("in the game's controls"):
            if click and controls.click and left <= click[0] < right and bottom <= click[1] < top:
                controls.click(world, self.agent, *click, action)
            elif controls.rule and (keys or not self.takes_turns):
                controls.rule(world, self.agent, keys, mask[0], action)
            else:
                return None
        row = np.hstack([action[slot.name] for slot in layout.slots])
        legal = legal if batch.spec.masked else layout.full_mask[self.agent]
        return None if layout.illegal_head(self.agent, row, legal) else row
