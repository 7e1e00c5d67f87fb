"""Each learner's share of the arithmetic limit: its matrix operations over the measured peak.

The time is the whole loop's, with the game, the league and the metrics in it. The operations are
only those that the equations need, so work on padding counts as waste.
"""

import math
import time
from concurrent.futures import ThreadPoolExecutor

import numba
import torch
from common import arguments, print_table

from sparring.configuration.sources import open_setup
from sparring.engine.threads import cores
from sparring.nn.kernels.products import ADD, product
from sparring.nn.kernels.tiles import TILE, zeros
from sparring.players.lookup import find_player
from sparring.rollout.collector import LONGEST_SEGMENT
from sparring.spec.schedule import Progress, value_at
from sparring.training.machine import tuned
from sparring.training.trainer import Trainer

NOW = Progress(10**6, 0.5)
SECONDS = 3


def forward(network):
    """Operations for one sample of every agent: in all the layers, and in the first."""
    if network.graph:  # Its encoders serve several units each. Their inputs are few.
        return len(network.owners) * 2 * network.graph.graph.multiplies, 0
    sizes = [2 * math.prod(shape) for name, shape in network.shapes.items() if ".weight" in name]
    return len(network.owners) * sum(sizes), len(network.owners) * sizes[0]


def fitted(whole, first):
    """Forward, and back to the weights. The inputs need no gradient."""
    return 3 * whole - first


def ppo(learner):
    """For each game step. The recipe's critic is an output of the policy."""
    whole, first = forward(learner.actor.network)
    passes = value_at(learner.settings.sample_reuse, NOW) or value_at(learner.settings.epochs, NOW)
    return learner.task.views * (whole + passes * fitted(whole, first))


def maddpg(learner):
    actor, critic = forward(learner.actor.network), forward(learner.critics[0].network)
    targets, through_critic = actor[0] + critic[0], 2 * critic[0] - critic[1]
    update = targets + fitted(*critic) + fitted(*actor) + through_critic
    return actor[0] + update * _drawn(learner.settings)


def qmix(learner):
    agents = forward(learner.agents.network)
    matrices = [p for p in learner.mixer.parameters if p.ndim == 2]
    states = matrices[0].shape[1]
    mixer = [sum(2 * p.numel() for p in matrices if s in (0, p.shape[1])) for s in (0, states)]
    update = agents[0] + mixer[0] + fitted(*agents) + fitted(*mixer)
    return agents[0] + update * _drawn(learner.settings) * learner.replay.mean_decisions


def _drawn(settings):
    return value_at(settings.batch_size, NOW) / value_at(settings.update_every, NOW)


JOBS = {
    "ppo": ("simple_spread", ppo, {}),
    "maddpg": ("simple_tag", maddpg, {"league.name": "latest"}),
    "qmix": ("skirmish_2s3z", qmix, {}),
    "duel": ("duel", ppo, {"learner.name": "ppo", "league.name": "latest"}),
}


@numba.njit(nogil=True)
def _products(c, a, b, count):
    for _ in range(count):
        product(c, a, b, c, (64, 64, TILE), (64, 1, TILE), ADD)


def peak(threads):
    """Operations a second, in float32: the better of our product on a tile and PyTorch's."""

    def ours(_):
        _products(zeros(64 * TILE), zeros(64 * 64), zeros(64 * TILE), 20_000)
        return 2 * 64 * 64 * TILE * 20_000

    def pytorch(_):
        square = torch.ones(1024, 1024)
        return sum(2 * len(square @ square) ** 3 for _ in range(5))

    def rate(work):
        started = time.perf_counter()
        return sum(pool.map(work, range(threads))) / (time.perf_counter() - started)

    with tuned(1), ThreadPoolExecutor(threads) as pool:
        return max(rate(work) for work in (ours, pytorch) for _ in range(5))


def loop(name, threads):
    """Game steps a second, and operations for each. The first round compiles and fills replay."""
    game, count, own = JOBS[name]
    setup = open_setup(game, {"learner.name": name, **own})
    trainer = Trainer(
        setup.game, setup.config, lambda who, side: find_player(who, setup.game, side)
    )
    with tuned(1 if threads == 1 else 0):
        for _ in range(2):
            started, turns = time.perf_counter(), 0
            while turns < 256 or time.perf_counter() - started < SECONDS:
                turns += trainer.step(NOW, LONGEST_SEGMENT)
    speed = turns * setup.config.run.worlds / (time.perf_counter() - started)
    return speed, sum(map(count, trainer.learners))


if __name__ == "__main__":
    parts, rows = arguments(__doc__, JOBS).parts, []
    for threads in sorted({1, cores()}):
        limit = peak(threads)
        for name in parts:
            speed, operations = loop(name, threads)
            figures = (speed, operations / 1e3, speed * operations / 1e9, limit / 1e9)
            share = f"{speed * operations / limit:.0%}"
            rows.append([name, JOBS[name][0], threads, *(f"{x:,.0f}" for x in figures), share])
    header = ["learner", "game", "cores", "steps per second", "kFLOP a step", "GFLOP/s", "peak"]
    print_table("Share of the arithmetic limit", [*header, "share"], rows)
