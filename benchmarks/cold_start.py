"""Seconds from a start with an empty cache to the first step, and to the first update."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import arguments, each, print_table

GAMES = ("simple_tag", "skirmish_2s3z", "duel")
_PROGRAM = """
import sys, sparring
from sparring.training.trainer import Trainer
step = Trainer.step
def watched(trainer, *arguments):
    played = step(trainer, *arguments)
    print(flush=True)
    return sys.exit() if trainer.learners[0].version else played
Trainer.step = watched
sparring.train(sys.argv[1], out=sys.argv[2], quiet=True)
"""


def start(game):
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-c", _PROGRAM, game, Path(folder, "run")]
        environment, started = {**os.environ, "NUMBA_CACHE_DIR": folder}, time.monotonic()
        with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) as process:
            times = [time.monotonic() - started for _ in process.stdout]
    return times[0], times[-1]


if __name__ == "__main__":
    options, rows = arguments(__doc__, GAMES), []
    for game in options.parts:
        columns = zip(*(start(game) for _ in range(options.seeds)), strict=True)
        rows.append([f"`{game}`", *(each(times, 1) for times in columns)])
    print_table("A cold start", ["game", "first step", "first update"], rows)
