"""Honor of Kings one against one, through the interface that `hok_env` publishes.

This has run only against a stand-in, never against the licensed game. See docs/duel.md.
"""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sparring.engine.contract import finish
from sparring.engine.outside.copies import Copies
from sparring.engine.outside.game import OutsideGame, UnseededGame, elsewhere
from sparring.engine.records import DRAW, Record
from sparring.spec.errors import GameError
from sparring.spec.game import Agent, Discrete, Field, Side, Term

HEADS = {"button": 12, "move_x": 16, "move_z": 16, "skill_x": 16, "skill_z": 16, "target": 8}
SIDES = ("blue", "red")
CRYSTAL = 24
"""The `type` of a crystal in `req_pb.organ_list`."""
FRAMES_PER_MINUTE = 1800
PATIENCE = 25.0
"""The game's core waits 30 s for a reply. After a longer pause than this, a game is given up."""


@dataclass(frozen=True)
class HokMatch:
    """What a contestant's `make` returns. It is called once for each game that runs at a time."""

    env: Any
    """A `HoK1v1`, with a runtime id and ports of its own."""
    camp_hero_list: Any
    """The heroes, as its `reset` takes them."""
    max_steps: int = 20_000
    """Decisions, after which an episode is cut short."""
    every_head_counts: bool = False
    """For a hero whose buttons later use heads that they do not use in the first frame."""


def hok_game(match: HokMatch, start: Callable[[], HokMatch]) -> OutsideGame:
    """The sizes, and which heads count for each button, are read from a first state."""
    first = _HokCopy(match, np.ones((HEADS["button"], len(HEADS)), bool))
    states = first.begin()
    first.close()
    first.counts = counts = np.any([*map(_counting, states)], axis=0) | match.every_head_counts
    heads = [Discrete("button", HEADS["button"])]
    for index, (name, size) in list(enumerate(HEADS.items()))[1:]:
        buttons = tuple(button for button, row in enumerate(counts) if row[index])
        heads.append(Discrete(name, size, name == "target", buttons))
    seen = [Field("observation", len(states[0]["observation"]))]
    return UnseededGame(
        best_by="outcome",
        about="Honor of Kings, one against one.",
        copies=Copies(lambda: _HokCopy(start(), counts), first),
        sides=[Side(name, [Agent(name, seen, heads)]) for name in SIDES],
        symmetric=True,
        terms=[
            Term("reward", 1.0, "The total of the environment's own reward.", shaping=True),
            Term("win", 1.0, "1 if the enemy's crystal falls, and -1 if the own one does."),
        ],
        max_steps=match.max_steps,
        legal=elsewhere,
        defaults={
            "learner": {"gamma": 0.995},
            "run": {"worlds": OutsideGame.worlds_at_once, "snapshots": 5},
        },
    )


class _HokCopy:
    def __init__(self, match: HokMatch, counts: np.ndarray) -> None:
        """`counts` is [button, head]: the heads that are trained."""
        self._match, self._env, self._is_open, self.counts = match, match.env, False, counts

    def begin(self) -> Sequence[Mapping[str, Any]]:
        self.close()
        started = self._env.reset(self._match.camp_hero_list, use_common_ai=[False] * 2, eval=False)
        self._is_open, self._asked_at = True, time.monotonic()
        self._states = _states_of(started, "reset")
        return self._states

    def reset(self, world: Record, seed: int) -> None:
        self.begin()

    def step(self, world: Record, actions: np.ndarray, terms: np.ndarray) -> None:
        if time.monotonic() - self._asked_at > PATIENCE:
            world.truncated = True
            self.close()
            return
        played = self._env.step([tuple(row) for row in actions.astype(int).tolist()])
        self._states = states = _states_of(played, "step")
        terms[:, 0] = [state["reward"][-1] for state in states]
        world.clock = states[0]["frame_no"] / FRAMES_PER_MINUTE
        self._asked_at = time.monotonic()
        if any(played[2]) and any(lost := self._lost()):
            finish(world, DRAW if all(lost) else lost.index(False))
            terms[:, 1] = np.subtract(lost[::-1], lost, dtype=float)
        if any(played[2]) or world.steps >= self._match.max_steps:
            world.truncated = not world.finished
            self.close()

    def _lost(self) -> list[bool]:
        organs = self._states[0]["req_pb"].organ_list
        fallen = [organ.camp for organ in organs if organ.type == CRYSTAL and organ.hp <= 0]
        return [self._env.player_camp[player] in fallen for player in self._env.player_list]

    def show(self, observations: np.ndarray, masks: np.ndarray, states: np.ndarray) -> None:
        for side, state in enumerate(self._states):
            for key, array in (("observation", observations), ("legal_action", masks)):
                if np.shape(state[key]) != array[side].shape:
                    raise GameError(
                        f"At frame {state['frame_no']}, the {key} of {SIDES[side]} has the shape "
                        f"{np.shape(state[key])}, not {array[side].shape}."
                    )
                array[side] = state[key]
            self._narrow(masks[side], state)

    def _narrow(self, mask: np.ndarray, state: Mapping[str, Any]) -> None:
        """A head that does not count in this frame keeps one choice, and so has no gradient."""
        buttons, *directions, targets = np.split(mask, np.cumsum([*HEADS.values()][:-1]))
        counting = _counting(state) & buttons[:, None]
        counting[:, 0] = False
        for button, head in np.argwhere(counting & ~self.counts):
            raise GameError(
                f"At frame {state['frame_no']}, button {button} uses {[*HEADS][head]}, which it "
                "did not in the first frame. Give HokMatch every_head_counts=True."
            )
        idle = [
            row for row, used in zip(directions, counting.any(0)[1:-1], strict=True) if not used
        ]
        rows = targets.reshape(len(buttons), -1)
        for row in (*idle, *(rows[button] for button in np.flatnonzero(~counting[:, -1]))):
            row[row.argmax() + 1 :] = False

    def close(self) -> None:
        if self._is_open:
            self._is_open = False
            self._env.close_game()

    abandon = close


def _counting(state: Mapping[str, Any]) -> np.ndarray:
    """[button, head]."""
    return np.array([state["sub_action_mask"][button] for button in range(HEADS["button"])], bool)


def _states_of(returned: Any, method: str) -> Sequence[Mapping[str, Any]]:
    match returned:
        case (_, _, _, (Mapping(), Mapping()) as states):
            return states
    raise GameError(
        f"In hok_env, {method} returns observations, rewards, dones and states, as lists of two."
    )
