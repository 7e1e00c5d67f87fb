"""Any Python object as a player: `act(observations, infos)`, and an optional `reset()`."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from types import SimpleNamespace
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from sparring.engine.batch import Batch, Shown
from sparring.engine.faults import own_code, raised_error
from sparring.engine.outside.luck import seeded
from sparring.games.adapters.spaces import spaces_of
from sparring.players.base import Worlds
from sparring.spec.errors import UserError
from sparring.spec.game import GameSpec, Group, Part


class PythonPlayer:
    """Many games run at once, so each side of each world gets a copy of the user's object.

    An episode starts with its `reset()` or, if it has none, with a new copy. The global generators
    of `random` and NumPy are seeded while it runs, and are then put back.
    """

    is_python = True
    memory_size = 1
    """It says whether the episode has begun."""

    def __init__(self, name: str, given: Any, spec: GameSpec) -> None:
        """`given` is a class or a function that makes the player, the player, or its `act`."""
        self._name, self._make = name, _maker(name, given)
        self._spaces = [spaces_of(spec, index) for index in range(len(spec.agents))]
        self._copies = WeakKeyDictionary[Any, dict[tuple[int, int], Any]]()
        with own_code(f"while making the player {name}"), seeded(0):
            self._spare = self._make()
        if not callable(getattr(self._spare, "act", None)):
            raise UserError(f"The player {name} has no method act(observations, infos).")

    def act(
        self,
        worlds: Worlds,
        side: int,
        rows: np.ndarray,
        memory: np.ndarray,
        rng: np.random.Generator,
    ) -> None:
        """Once an episode is over, a critic may still ask what would come next. That is random."""
        assert isinstance(worlds, Batch)
        members, copies = worlds.spec.members(side), self._copies.setdefault(worlds, {})
        if len(over := rows[worlds.over[rows]]):
            masks = worlds.masks[over, members]
            worlds.actions[over, members] = worlds.layout.random_actions(members, masks, rng)
        rows = rows[~worlds.over[rows]]
        native = worlds.shown(rows)
        with seeded(int(rng.integers(2**31))):
            for i, row in enumerate(rows.tolist()):
                agents = (np.flatnonzero(worlds.acts[row, members]) + members.start).tolist()
                shown = self._shown(worlds, row, agents) if native is None else native[i]
                if shown is None:  # An outside game has lost this episode, as after a resume.
                    continue
                names = {worlds.spec.agents[agent].name: agent for agent in agents}
                observations, infos = (
                    {k: v for k, v in x.items() if str(k) in names} for x in shown
                )
                where = f"at step {worlds.steps[row]}"
                try:
                    if not memory[row, 0, 0] or (side, row) not in copies:
                        copies[side, row], memory[row, 0, 0] = (
                            self._begun(copies.get((side, row))),
                            1,
                        )
                    actions = copies[side, row].act(observations, infos)
                except Exception as error:
                    raise _failure(error, f"in the player {self._name}, {where}") from error
                self._take(worlds, row, names, actions, f"The player {self._name}, {where},")

    def _begun(self, old: Any) -> Any:
        player, self._spare = (old, self._spare) if hasattr(old, "reset") else (self._spare, None)
        player = self._make() if player is None else player
        if hasattr(player, "reset"):
            player.reset()
        return player

    def _shown(self, batch: Batch, row: int, agents: list[int]) -> Shown:
        """As `pettingzoo_env` shows a game. The info has the observation's fields by name."""
        observations, infos = {}, {}
        for index in agents:
            agent, numbers = batch.spec.agents[index], batch.observations[row, index]
            spaces: Any = self._spaces[index]
            observations[agent.name] = seen = spaces.observation_from(
                numbers, batch.masks[row, index]
            )
            infos[agent.name] = _named(agent.observation, numbers.copy())
            if isinstance(seen, dict):
                infos[agent.name]["action_mask"] = seen["action_mask"]
        return observations, infos

    def _take(
        self, batch: Batch, row: int, agents: Mapping[str, int], actions: Any, who: str
    ) -> None:
        if not isinstance(actions, Mapping):
            raise UserError(
                f"{who} returned {actions!r}. act returns a dict with an action for each agent in "
                f"its observations, here {', '.join(agents)}."
            )
        by_name = {str(name): action for name, action in actions.items()}
        for name, agent in agents.items():
            if name not in by_name:
                raise UserError(f"{who} gave no action for {name}.")
            try:
                action = self._spaces[agent].row_from(by_name[name])
            except UserError as error:
                raise UserError(f"{who} chose what the game does not have. {error}") from None
            if batch.layout.illegal_head(agent, action, batch.masks[row, agent]):
                raise UserError(f"{who} chose {by_name[name]!r} for {name}, which is not legal.")
            batch.actions[row, agent] = action


def _maker(name: str, given: Any) -> Callable[[], Any]:
    if hasattr(given, "act") and not isinstance(given, type):
        return lambda: _copy_of(name, given)
    if not callable(given) or (isinstance(given, type) and not hasattr(given, "act")):
        raise UserError(f"The player {name} has no method act(observations, infos).")
    parameters = inspect.signature(given).parameters.values()
    needed = [p for p in parameters if p.default is p.empty and p.kind < p.VAR_POSITIONAL]
    if needed and isinstance(given, type):
        raise UserError(
            f"The player {name} is made without arguments, and needs {needed[0].name}. Give that a "
            "default, or name a function that returns the player."
        )
    return (lambda: SimpleNamespace(act=given)) if needed else given


def _copy_of(name: str, player: Any) -> Any:
    try:
        return deepcopy(player)
    except (TypeError, RuntimeError) as error:
        raise UserError(
            f"Each game needs its own copy of the player {name}, which cannot be copied: {error}. "
            "Pass its class, or a function that returns a new one."
        ) from None


def _failure(error: Exception, doing: str) -> Exception:
    return (
        UserError(f"{error} That was {doing}.")
        if isinstance(error, UserError)
        else raised_error(error, doing)
    )


def _named(parts: Sequence[Part], numbers: np.ndarray) -> dict[str, Any]:
    """The last axis of `numbers` by field. A group is a dict of arrays with an axis of units."""
    named, start = dict[str, Any](), 0
    for part in parts:
        own, start = numbers[..., start : start + part.size], start + part.size
        if isinstance(part, Group):
            size = sum(field.size for field in part.fields)
            named[part.name] = _named(part.fields, own.reshape(part.count, size))
        else:
            named[part.name] = own.reshape((*own.shape[:-1], *part.dimensions))[()]
    return named
