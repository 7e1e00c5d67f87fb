"""One episode as a replay keeps it: evenly spaced moments, within a budget."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sparring.engine.contract import Game
from sparring.viewer.frames import PICTURE, Frame, drawn, outcome

MAX_FRAMES = 300
FEW_FRAMES = 40
"""Rather than fall below this many frames, a recording leaves out what the agents see and think."""
NUMBERS_PER_SHAPE, LETTERS_PER_SHAPE = 5, 12
"""Budgets count in shapes. This many numbers, or letters of a picture, take as much room."""
MAX_VIEW = 2000
"""Of a longer observation, such as an image, a recording keeps only the start."""


@dataclass
class KeptStep:
    step: int
    world: np.ndarray
    """A copy, as an array of one world."""
    picture: Frame
    """What an outside game rendered. Our own games are drawn later, if the moment is kept."""
    views: np.ndarray
    earned: np.ndarray
    """[agent, term]: since the episode began."""
    choices: dict[int, dict[str, Any]] = field(default_factory=dict)
    """By the index of each agent that acts."""


class Recording:
    """It always keeps the first moment and the last."""

    def __init__(
        self, game: Game, shapes: int, most_frames: int = MAX_FRAMES, horizon: float = math.inf
    ) -> None:
        """A game that goes on beyond the `horizon` is not played further."""
        self.horizon = horizon
        self.moments: list[KeptStep] = []
        self.stride = 1
        self._game, self._shapes, self._most_frames = game, shapes, most_frames
        self._frames = most_frames

    def add(self, moment: KeptStep) -> None:
        self.moments.append(moment)
        if len(self.moments) == 1:
            self._frames = min(self._most_frames, self._shapes // _size(self._frame(moment)))
        if len(self.moments) > max(self._frames, 2):
            self.moments, self.stride = _halved(self.moments, self.stride), 2 * self.stride

    def episode(self) -> dict[str, Any]:
        """What the viewer reads."""
        moments, stride = self.moments, self.stride
        frames = {moment.step: self._frame(moment) for moment in moments}
        inner = self._numbers() // NUMBERS_PER_SHAPE
        typical = sum(map(_size, frames.values())) / len(frames)
        if min(len(moments), FEW_FRAMES) * (typical + inner) > self._shapes:
            inner = 0
        while len(moments) > 2 and (
            sum(_size(frames[moment.step]) + inner for moment in moments) > self._shapes
        ):
            moments, stride = _halved(moments, stride), 2 * stride
        last = moments[-1].world[0]
        ending = outcome(self._game, last)
        if last.steps >= self.horizon and not (last.finished or last.truncated):
            ending = f"The replay stops here, at step {last.steps:,}. The game goes on."
        return {
            "steps": [moment.step for moment in moments],
            "frames": [frames[moment.step] for moment in moments],
            "payoffs": [_rounded(moment.world[0].payoff) for moment in moments],
            "agents": list(map(self._agents, moments, moments[:1] + moments)) if inner else None,
            "outcome": ending,
        }

    def _frame(self, moment: KeptStep) -> Frame:
        draw = self._game.draw
        return moment.picture if draw is None else drawn(self._game, draw(moment.world[0]))

    def _numbers(self) -> int:
        """About how many one moment has, for all agents."""
        moment = max(self.moments, key=lambda one: len(one.choices))
        chosen = sum(len(c["action"]) + len(c.get("ratings", ())) for c in moment.choices.values())
        return NUMBERS_PER_SHAPE + moment.views.size + moment.earned.size + chosen

    def _agents(self, moment: KeptStep, before: KeptStep) -> list[dict[str, Any]]:
        alive, earned = moment.world[0].alive, moment.earned - before.earned
        return [
            {
                "view": _rounded(moment.views[i, : agent.observation_size]) if alive[i] else None,
                "earned": _rounded(earned[i], 4),
                **{
                    key: value if isinstance(value, str) else _rounded(value)
                    for key, value in moment.choices.get(i, {}).items()
                },
            }
            for i, agent in enumerate(self._game.spec.agents)
        ]


def _size(frame: Frame) -> int:
    is_picture = frame and frame[0][0] == PICTURE
    return max(len(frame[0][1]) // LETTERS_PER_SHAPE if is_picture else len(frame), 1)


def _halved(moments: list[KeptStep], stride: int) -> list[KeptStep]:
    """Every second one, and the end of the episode."""
    return [
        moment
        for moment in moments
        if moment.step % (2 * stride) == 0 or moment.world[0].finished or moment.world[0].truncated
    ]


def _rounded(numbers: np.ndarray, digits: int = 3) -> Any:
    """JSON has no NaN."""
    rounded = np.round(np.asarray(numbers, float), digits) + 0.0
    if np.isfinite(rounded).all():
        return rounded.tolist()
    return np.where(np.isfinite(rounded), rounded, np.array(None)).tolist()
