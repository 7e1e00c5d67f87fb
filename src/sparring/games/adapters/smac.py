"""An environment with SMAC's own interface, as a game of one side. See docs/skirmish.md."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from sparring.engine.outside.copies import Copies
from sparring.engine.outside.game import OutsideGame, UnseededGame, elsewhere
from sparring.engine.records import Record
from sparring.spec.errors import GameError
from sparring.spec.game import Agent, Discrete, Field, Side, Term

METHODS = ("reset", "step", "get_obs", "get_state", "get_avail_actions", "get_env_info", "close")
SIZES = ("n_agents", "n_actions", "obs_shape", "state_shape", "episode_limit")


def is_smac(made: object) -> bool:
    return hasattr(made, "get_env_info")


def smac_game(env: Any, start: Callable[[], Any]) -> OutsideGame:
    """`env` is a first copy, and `start` makes more."""
    if missing := [name for name in METHODS if not hasattr(env, name)]:
        raise GameError(f"An environment with SMAC's interface also needs {', '.join(missing)}.")
    about = env.get_env_info()
    if missing := [key for key in SIZES if key not in about]:
        raise GameError(f"get_env_info() does not give {', '.join(missing)}.")
    agents, actions, seen, state, limit = (int(np.prod(about[key])) for key in SIZES)
    first = _SmacCopy(env, start, limit)
    battles = first.has_battles()
    copies = Copies(lambda: _SmacCopy(start(), start, limit, battles), first)
    terms = [Term("reward", 1.0, "The environment's own reward.", shared=True, shaping=battles)]
    terms += [Term("won", 1.0, "The battle is won.", shared=True)] * battles
    body = [Field("observation", seen)], [Discrete("action", actions)]
    return UnseededGame(
        about="An environment with SMAC's interface.",
        copies=copies,
        sides=[Side("team", [Agent(f"agent_{i}", *body) for i in range(agents)])],
        terms=terms,
        max_steps=limit,
        best_by="payoff",
        legal=elsewhere,
        state=[Field("state", state)],
        observe_state=elsewhere,
        defaults={
            "reward": {"won": 0.0} if battles else {},
            "run": {"worlds": OutsideGame.worlds_at_once},
        },
    )


class _SmacCopy:
    """Until its first episode has ended, each `reset` relaunches StarCraft, and adds once more to
    the total by which rewards are scaled. So that episode is always played to its end."""

    def __init__(
        self, env: Any, start: Callable[[], Any], limit: int, battles: bool = False
    ) -> None:
        self._env, self._start, self._limit, self._battles = env, start, limit, battles
        self._steps: int | None = None
        """Of the episode that is open."""
        self._has_ended_one = self._has_crashed = False

    def has_battles(self) -> bool:
        """Only a step shows whether battles are won here. If so, the judge counts wins."""
        self._begin()
        self._battles = "battle_won" in self._step(self._idling())[2]
        return self._battles

    def reset(self, world: Record, seed: int) -> None:
        self._begin()

    def _begin(self) -> None:
        while self._steps and self._steps < self._limit and not self._has_ended_one:
            self._step(self._idling())
        if self._has_crashed and not self._has_ended_one:
            self._env.close()
            self._env = self._start()
        if self._steps != 0:
            self._env.reset()
        self._steps, self._has_crashed = 0, False

    def _idling(self) -> list[int]:
        return [int(np.argmax(legal)) for legal in self._env.get_avail_actions()]

    def _step(self, actions: list[int]) -> tuple[float, bool, Mapping[str, Any]]:
        reward, ended, info = _checked(self._env.step(actions))
        self._has_crashed = ended and self._battles and not info
        self._has_ended_one |= ended and not self._has_crashed
        self._steps = None if ended else (self._steps or 0) + 1
        return reward, ended, info

    def step(self, world: Record, actions: np.ndarray, terms: np.ndarray) -> None:
        reward, ended, info = self._step(actions[:, 0].astype(int).tolist())
        won = bool(ended and info.get("battle_won"))
        terms[:, 0], terms[:, 1:] = reward, won
        # SMAC reports its time limit as an end like any other, unless continuing_episode is set.
        decided = ended and (won or info.get("dead_allies") == len(actions))
        is_cut = self._has_crashed or info.get("episode_limit") or world.steps >= self._limit
        world.truncated = not decided and is_cut
        world.finished = ended and not world.truncated

    def show(self, observations: np.ndarray, masks: np.ndarray, states: np.ndarray) -> None:
        wanted = {"get_obs": observations, "get_avail_actions": masks, "get_state": states}
        for method, array in wanted.items():
            if not array.size:
                continue
            given = np.asarray(getattr(self._env, method)())
            if given.size != array.size or (len(array) > 1 and len(given) != len(array)):
                raise GameError(
                    f"{method}() gave the shape {given.shape}, "
                    f"and get_env_info() promised {array.squeeze().shape}."
                )
            array[:] = given.reshape(array.shape)

    def close(self) -> None:
        self._env.close()


def _checked(returned: Any) -> tuple[float, bool, Mapping[str, Any]]:
    match returned:
        case (reward, ended, Mapping() as info) if np.size(reward) == 1:
            return np.asarray(reward, float).item(), bool(ended), info
    raise GameError("In SMAC's interface, step(actions) returns one reward, terminated and info.")
