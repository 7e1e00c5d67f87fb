"""A replay buffer of whole episodes, which lie end to end. It holds no padding."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from sparring.learners.replay import replay_on
from sparring.nn.devices import CPU


class EpisodeReplay:
    """Each world has an open episode, which can be sampled once it is closed."""

    def __init__(
        self,
        capacity: int,
        worlds: int,
        shapes: Mapping[str, tuple[int, ...]],
        device: torch.device = CPU,
    ) -> None:
        """Closed episodes lie on `device`, and open ones on the CPU."""
        self.ring = replay_on(device, capacity, shapes)
        self._open = np.zeros((worlds, 16, self.ring.width), np.float32)
        self._steps = np.zeros(worlds, np.int64)
        self._firsts, self._lengths = np.zeros(0, np.int64), np.zeros(0, np.int64)

    def __len__(self) -> int:
        return len(self._firsts)

    @property
    def is_open(self) -> np.ndarray:
        return self._steps > 0

    @property
    def mean_decisions(self) -> float:
        """In a closed episode, whose last step is no decision."""
        return float(self._lengths.mean()) - 1

    def append(self, rows: np.ndarray, worlds: np.ndarray) -> None:
        """Adds a step, as `Replay.as_rows` gives it, to the open episode of each of `worlds`."""
        self._make_room(self._steps.max() + 1)
        self._open[worlds, self._steps[worlds]] = rows
        self._steps[worlds] += 1

    def newest(self) -> np.ndarray:
        """The first number of each open episode's newest step, and 0 for the other worlds."""
        return self._open[np.arange(len(self._steps)), self._steps - 1, 0] * self.is_open

    def add_to_newest(self, amounts: np.ndarray) -> None:
        """Adds a row for each world to the first numbers of its newest step, if it has one."""
        worlds = np.flatnonzero(self._steps)
        self._open[worlds, self._steps[worlds] - 1, : amounts.shape[1]] += amounts[worlds]

    def close(self, worlds: np.ndarray) -> None:
        lengths, ring = self._steps[worlds], self.ring
        firsts = np.append(self._firsts, ring.written + lengths.cumsum() - lengths)
        ring.add_rows(self._open[_steps_of(worlds, lengths)])
        whole = firsts >= ring.written - ring.capacity
        self._firsts, self._lengths = firsts[whole], np.append(self._lengths, lengths)[whole]
        self._steps[worlds] = 0

    def draw(self, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """The places in the ring of so many episodes' steps, and the length of each episode."""
        chosen = rng.integers(len(self), size=count)
        lengths = self._lengths[chosen]
        return np.add(*_steps_of(self._firsts[chosen], lengths)) % self.ring.capacity, lengths

    def gather(self, places: np.ndarray) -> dict[str, Tensor]:
        """Columns shaped [..., sample]."""
        return self.ring.gather(places, samples_innermost=False)

    def _make_room(self, steps: int) -> None:
        if steps > self._open.shape[1]:
            more = max(steps, self._open.shape[1] * 3 // 2) - self._open.shape[1]
            self._open = np.pad(self._open, [(0, 0), (0, more), (0, 0)])

    def state_dict(self) -> dict[str, Any]:
        return {
            "ring": self.ring.state_dict(),
            "open": self._open[_steps_of(np.arange(len(self._steps)), self._steps)],
            "steps": self._steps,
            "firsts": self._firsts,
            "lengths": self._lengths,
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.ring.load_state_dict(state["ring"])
        self._steps, self._firsts, self._lengths = state["steps"], state["firsts"], state["lengths"]
        self._make_room(self._steps.max())
        places = _steps_of(np.arange(len(self._steps)), self._steps)
        self._open[places] = state["open"]


def _steps_of(keys: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each step of some episodes: its episode's key, and its number from 0."""
    firsts = lengths.cumsum() - lengths
    return keys.repeat(lengths), np.arange(lengths.sum()) - firsts.repeat(lengths)
