"""A contestant's side of the race: its job, and policies saved as plain arrays."""

import json
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np

SPACING = 0.05
"""Snapshots lie this share of the time so far apart, as Sparring's twenty do at its end."""


class Entry:
    """The job comes as JSON in the first argument."""

    def __init__(self):
        job = json.loads(sys.argv[1])
        self.game, self.seed, self.out = job["game"], job["seed"], Path(job["out"])
        self.settings = SimpleNamespace(**job["settings"])
        self._started, self._saved = job["started"], 0.0

    def is_due(self, step):
        now = time.time()
        return step >= self.settings.steps or now - self._saved > SPACING * (now - self._started)

    def save(self, step, policies):
        """A policy for each agent: a list of (name in `scoring.LAYERS`, array or None)."""
        arrays = {
            f"{agent} {index} {kind}": np.asarray(() if array is None else array, np.float32)
            for agent, layers in enumerate(policies)
            for index, (kind, array) in enumerate(layers)
        }
        np.savez(partial := self.out / "partial.npz", **arrays)
        (self.out / "snapshots").mkdir(exist_ok=True)
        partial.replace(self.out / "snapshots" / f"{step}.npz")
        self._saved = time.time()


def along(ends, progress):
    """A setting that moves in a line from its first value to its last."""
    return ends[0] + (ends[1] - ends[0]) * progress
