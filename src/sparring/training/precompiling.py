"""Compiles the learners' kernels on another core, while this process compiles the game.

Kernels know no game, so a second process trains a toy until it has used them, and they reach this
one through Numba's cache. If it is late or fails, this process compiles what it needs itself.
"""

import json
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numba.core import event

from sparring.configuration.schema import Config
from sparring.configuration.sources import open_setup
from sparring.engine.threads import cores
from sparring.learners.registry import LEARNERS
from sparring.rollout.collector import LocalCollector
from sparring.rollout.seating import LIVE
from sparring.spec.schedule import Progress
from sparring.training.trainer import Trainer

_USUAL = {"network": "mlp", "activation": "relu", "memory": "none"}
"""All other built-in networks share one set of kernels."""
_tried: set[str] = set()


class _Starter(event.Listener):
    """Numba tells it of a compilation only when the cache has failed."""

    def __init__(self, toy: str) -> None:
        self._toy = toy
        self.helper: subprocess.Popen[bytes] | None = None

    def on_start(self, _: Any) -> None:
        if self._toy not in _tried:
            _tried.add(self._toy)
            command, null = [sys.executable, "-P", "-m", __name__, self._toy], subprocess.DEVNULL
            self.helper = subprocess.Popen(command, stdin=null, stdout=null, stderr=null)

    def on_end(self, _: Any) -> None:
        pass


@contextmanager
def precompiling(config: Config) -> Iterator[None]:
    learner, run = config.learner, config.run
    design = [getattr(learner, key, usual) for key, usual in _USUAL.items()]
    has_toy = learner.name in LEARNERS and not learner.searches
    if 1 in (run.threads, cores()) or run.device != "cpu" or not has_toy:
        yield
        return
    toy = {"name": learner.name, "activation": "relu" if design == [*_USUAL.values()] else "tanh"}
    starter = _Starter(json.dumps(toy))
    try:
        with event.install_listener("numba:compile", starter):
            yield
    finally:
        if starter.helper:
            starter.helper.kill()
            starter.helper.wait()


def train_a_toy(name: str, activation: str) -> None:
    """The first round acts through PyTorch, since the other process gets to acting first."""
    own = {"name": name, "activation": activation, "hidden": [8], "batch_size": 8}
    own |= {"memory": "none"} if name not in ("maddpg", "ddpg") else {}
    own |= {"warmup_steps": 0, "update_every": 8} if name != "ppo" else {}
    setup = open_setup("two_step", {"run.worlds": 4, **{f"learner.{k}": v for k, v in own.items()}})

    def interpreted(*_: Any) -> LocalCollector:
        batch = setup.game.batch(np.arange(4), interpreted=True)
        return LocalCollector(batch, lambda: (LIVE,), nobody, np.random.default_rng(0))

    def nobody(*_: Any) -> Any:
        """No frozen player takes part."""

    for acts_by_kernel in (False, True):
        trainer = Trainer(setup.game, setup.config, nobody, remote=interpreted)
        (learner,) = trainer.learners
        learner.explorer.uses_kernel = acts_by_kernel
        while not learner.version:
            trainer.step(Progress())


if __name__ == "__main__":
    train_a_toy(**json.loads(sys.argv[1]))
