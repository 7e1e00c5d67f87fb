"""PPO on Ray actors: what two give over one, and from the measured costs, what many would.

Every actor is on this computer, with one thread.
"""

import pickle
import tempfile
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from unittest.mock import patch

from common import arguments, each, print_table

from sparring.cluster import shards
from sparring.cluster.connection import connected
from sparring.cluster.hosts import Job, actors_for
from sparring.configuration.sources import open_setup
from sparring.spec.schedule import Progress
from sparring.training.folders import create_run
from sparring.training.machine import tuned
from sparring.training.trainer import Trainer

SIMULATOR = f"{Path(__file__).with_name('simulator.py')}:make"
NOW, TURNS, LONGEST = Progress(10**6, 0.5), 4, 1000
BYTES_PER_SECOND = 10e9 / 8
"""Of the network that the table for many actors assumes."""


@contextmanager
def trainer_on(game, actors, warming=2, **own):
    setup = open_setup(game, {"league.name": "latest", "run.actors": actors, **own})
    with tempfile.TemporaryDirectory() as place:
        folder = create_run(Path(place) / "run", setup)
        with actors_for(setup.config.run, [folder]) as cluster:
            remote = cluster and partial(shards.on_actors, cluster)
            trainer = Trainer(setup.game, setup.config, None, remote=remote)
            timed(trainer, warming)
            yield trainer


def timed(trainer, updates):
    """Steps per second, and this process's own seconds for each update."""
    (learner,), steps = trainer.learners, 0
    started, last = (time.perf_counter(), time.process_time()), learner.version + updates
    while learner.version < last:
        steps += trainer.step(NOW, LONGEST) * trainer.config.run.worlds
    return steps / (time.perf_counter() - started[0]), (time.process_time() - started[1]) / updates


def bytes_of_an_update(trainer):
    """To and from the second actor, which unlike the first sends no weights home."""
    sizes, attempt = [], Job.attempt

    def weighed(job):
        reply = attempt(job)
        sizes.append(len(pickle.dumps((job._call, reply))))
        return reply

    with patch.object(Job, "attempt", weighed):
        timed(trainer, 1)
    return sum(sizes[1::2]) + len(pickle.dumps(trainer.learners[0].shared_arrays()))


def duel():
    """An actor's memory grows, and it is slower, for the first few of a run's 3,000 updates."""
    on = partial(trainer_on, "duel", warming=50)
    with on(0) as none, on(1) as one, on(2) as two:
        turns = [[timed(trainer, 30) for trainer in (none, one, two)] for _ in range(TURNS)]
        size, batch = bytes_of_an_update(two), 4096
    rates = [[turn[actors][0] for turn in turns] for actors in range(3)]
    rows = [[n, each(own, 0), f"{sum(own) / sum(rates[1]):.2f}"] for n, own in enumerate(rates)]
    print_table("The duel", ["actors", "steps per second, in turns", "over one actor"], rows)

    work = batch * TURNS / sum(rates[1])
    serving = sum(turn[2][1] for turn in turns) / TURNS / 2
    each_actor = serving + size / BYTES_PER_SECOND
    print(f"\nAn update takes an actor {work * 1e3:.0f} ms for {batch:,} steps. Each actor costs")
    print(f"the training process {serving * 1e3:.1f} ms of it, and {size / 1e6:.1f} MB of traffic.")
    rows = [
        [f"{n:,}", *(f"{n * k * batch / (k * work + n * each_actor):,.0f}" for k in (1, 16))]
        for n in (2, 64, 1000)
    ]
    header = ["actors", f"with {batch:,} steps each in a batch", f"with {16 * batch:,}"]
    print_table("Steps per second, worked out", header, rows)


def simulator():
    rates = {}
    for actors in (1, 8):
        own = {"run.worlds": 8, "learner.batch_size": 256}
        with trainer_on(SIMULATOR, actors, **own) as trainer:
            rates[actors] = timed(trainer, actors)[0]
    rows = [[n, f"{rate:.0f}", f"{rate / rates[1]:.2f}"] for n, rate in rates.items()]
    print_table("A game whose step waits 20 ms", ["actors", "steps per second", "ratio"], rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (duel, simulator)}
    options = arguments(__doc__, parts)
    with tuned(1), connected("local"):
        for name in options.parts:
            parts[name]()
