"""Steps per second of the whole training loop, with updates on the CPU and on a GPU.

The two take turns in one process, with the same settings. The CPU has two threads.
"""

import time

import torch
from common import arguments, print_table

from sparring.configuration.sources import open_setup
from sparring.players.lookup import find_player
from sparring.rollout.collector import LONGEST_SEGMENT
from sparring.spec.schedule import Progress
from sparring.training.machine import tuned
from sparring.training.trainer import Trainer

SECONDS, THREADS, NOW = 4, 2, Progress(0, 0.5)
JOBS = {
    "ppo": "simple_spread",
    "maddpg": "simple_tag",
    "qmix": "skirmish_2s3z",
    "alphazero": "connect_four",
}
WIDTHS = {"the recipe's": None, "256, 256": [256, 256], "1024, 1024": [1024, 1024]}


def speed(learner, hidden, device):
    """The first round compiles, and goes on until every learner has made an update."""
    given = {"learner.name": learner, "league.name": "latest", "run.device": device}
    given |= {"league.opponents": [], "league.sides": []}
    setup = open_setup(JOBS[learner], given | ({"learner.hidden": hidden} if hidden else {}))
    game = setup.game
    trainer = Trainer(game, setup.config, lambda name, side: find_player(name, game, side))
    with tuned(THREADS, any(one.policy.obstacle for one in trainer.learners)):
        while not all(one.version > 1 for one in trainer.learners):
            trainer.step(NOW, LONGEST_SEGMENT)
        started, turns = time.perf_counter(), 0
        while time.perf_counter() - started < SECONDS:
            turns += trainer.step(NOW, LONGEST_SEGMENT)
    return turns * setup.config.run.worlds / (time.perf_counter() - started)


def row(learner, width):
    cpu, gpu = (speed(learner, WIDTHS[width], device) for device in ("cpu", "cuda"))
    return [learner, f"`{JOBS[learner]}`", width, f"{cpu:,.0f}", f"{gpu:,.0f}", f"{gpu / cpu:.2f}"]


if __name__ == "__main__":
    for name in arguments(__doc__, JOBS).parts:
        widths = [width for width in WIDTHS if name != "alphazero" or width != "1024, 1024"]
        header = ["learner", "game", "hidden layers", "CPU", "GPU", "GPU / CPU"]
        print_table(torch.cuda.get_device_name(), header, [row(name, width) for width in widths])
