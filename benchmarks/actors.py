"""Training on Ray actors: what eight give over one, and where one learner saturates."""

import tempfile
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from common import arguments, print_table
from simulator import SECONDS_PER_STEP

from sparring.cluster.collector import RemoteCollector
from sparring.cluster.connection import connected
from sparring.cluster.hosts import actors_for
from sparring.cluster.segments import Order
from sparring.cluster.worker import Post, RolloutWorker
from sparring.configuration.sources import open_setup
from sparring.spec.schedule import Progress
from sparring.training.folders import create_run
from sparring.training.machine import tuned
from sparring.training.trainer import Trainer

SIMULATOR = f"{Path(__file__).with_name('simulator.py')}:make"
NOW = Progress(10**6, 0.5)


@contextmanager
def camp_on(game, actors, **own):
    setup = open_setup(game, {"league.name": "latest", "run.actors": actors, **own})
    with tempfile.TemporaryDirectory() as place:
        folder = create_run(Path(place) / "run", setup)
        with actors_for(setup.config.run, [folder]) as cluster:
            yield Trainer(setup.game, setup.config, None, remote=partial(RemoteCollector, cluster))


def timed(trainer, turns):
    """Seconds for each game step, on the clock and of this process, after as many turns untimed."""
    for _ in range(2):
        started = time.perf_counter(), time.process_time()
        left = turns
        while left:
            left -= trainer.step(NOW, left)
    steps = turns * trainer.config.run.worlds
    return (time.perf_counter() - started[0]) / steps, (time.process_time() - started[1]) / steps


def scaling():
    """Returns what one actor's segment costs the learner, whatever is in it."""
    seconds = {}
    for actors in (1, 8):
        with camp_on(SIMULATOR, actors, **{"run.worlds": 8, "learner.batch_size": 128}) as trainer:
            seconds[actors] = timed(trainer, 32 * actors)
    rows = [[n, f"{1 / s:.0f}", f"{seconds[1][0] / s:.2f}"] for n, (s, _) in seconds.items()]
    print_table("A game that waits", ["actors", "steps per second", "ratio"], rows)
    steps_per_order = trainer.config.run.worlds * (trainer.config.run.policy_lag // 2)
    return (seconds[8][1] - seconds[1][1]) * steps_per_order / 7


def costs(game):
    """For each game step: an actor's seconds, the learner's seconds, and the bytes between them."""
    with camp_on(game, 1) as trainer:
        learning = timed(trainer, 128)[1]
    run, learners = trainer.config.run, trainer.learners
    worker = RolloutWorker(
        trainer.game, trainer.config, None, Post((), trainer.config.league, 0, run.worlds)
    )
    policies, lineups = (
        [one.explorer.policy_arrays() for one in learners],
        [trainer.league.draw(NOW)],
    )
    order = Order(64, (NOW.steps, NOW.progress), policies, [0] * len(learners), lineups)
    worker.play(order)
    started, steps = time.process_time(), order.steps * run.worlds
    size = sum(array.nbytes for array in worker.play(order).arrays.values())
    return (time.process_time() - started) / steps, learning, size / steps


def saturation(per_segment):
    """An actor with one world of a simulator sends a segment for each 8 steps."""
    measured = {game: costs(game) for game in ("simple_spread", "simple_tag", "duel")}
    rows = [(f"`{game}`", *figures) for game, figures in measured.items()]
    playing, learning, size = measured["duel"]
    slow = (playing + SECONDS_PER_STEP, learning + per_segment / 8, size)
    rows.append(("`duel`, if each step waited 20 ms", *slow))
    print_table(
        f"One learner, which a segment costs {per_segment * 1e3:.2f} ms",
        ["game", "actor, µs", "learner, µs", "kB", "actors to saturate", "at 8, 64 and 1,000"],
        [
            [
                name,
                *(f"{x:,.1f}" for x in (play * 1e6, learn * 1e6, size / 1e3, play / learn)),
                "; ".join(f"{min(n / play, 1 / learn):,.0f}" for n in (8, 64, 1000)),
            ]
            for name, play, learn, size in rows
        ],
    )


if __name__ == "__main__":
    arguments(__doc__, ())
    with tuned(1), connected("local"):
        saturation(scaling())
