"""QMIX updates and game steps per second, each beside its peer in the same run.

The games need --peers, the Python of an environment made from peers/requirements.txt. Finished
parts are kept in --out.
"""

import argparse
import json
import subprocess
import time
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
from common import print_table
from peers.plain_qmix import PlainQmix, padded

import sparring
from sparring.configuration.sources import open_setup
from sparring.engine.threads import cores
from sparring.players.lookup import find_player
from sparring.spec.schedule import Progress
from sparring.training.machine import tuned
from sparring.training.trainer import Trainer

QMIX = {"name": "qmix", "memory": "gru", "hidden": [64], "batch_size": 32, "warmup_steps": 10**9}
EPISODES, BATCHES, ROUNDS = 256, 8, 5
WORLDS = {
    "simple_spread": [64, 512, 4096],
    "simple_tag": [64, 512, 4096],
    "skirmish_2s3z": [32, 256],
}
"""The batch sizes that JaxMARL tries, for each core."""


def qmix(options):
    """Both learners fit the same batches of random play. Padding them is not timed."""
    setup = open_setup("skirmish_2s3z", {f"learner.{key}": value for key, value in QMIX.items()})
    trainer = Trainer(
        setup.game, setup.config, lambda name, side: find_player(name, setup.game, side)
    )
    (learner,), now, rng = trainer.learners, Progress(), np.random.default_rng(0)
    while len(learner.replay) < EPISODES:
        trainer.step(now)
    drawn = [learner.replay.draw(QMIX["batch_size"], rng) for _ in range(BATCHES)]
    ours = [(learner.replay.gather(places), lengths) for places, lengths in drawn]

    def rewards(sample):
        terms, clock = sample["terms"].T[:, None].numpy(), sample["clock"].numpy()
        return learner.task.weights.rewards(terms, clock, now)[:, 0]

    theirs = [padded(sample, lengths, rewards(sample)) for sample, lengths in ours]
    plain = PlainQmix(theirs[0], learner.settings)
    updates = {
        "plain": [partial(plain.update, batch) for batch in theirs],
        "ours": [partial(learner.update, *batch, now) for batch in drawn],
    }
    speeds = {}
    for threads in range(1, cores() + 1):
        with tuned(threads):
            # In turns, so that both meet the same load. The first round compiles.
            rounds = [
                {name: rate(calls, options.seconds / ROUNDS) for name, calls in updates.items()}
                for _ in range(1 + ROUNDS)
            ]
        speeds[threads] = {name: median(one[name] for one in rounds[1:]) for name in updates}
    lengths = np.array([lengths for _, lengths in ours])
    return {"speeds": speeds, "mean": lengths.mean(), "longest": lengths.max(1).mean()}


def rate(calls, seconds):
    started, count = time.perf_counter(), 0
    while not count or time.perf_counter() - started < seconds:
        for call in calls:
            call()
        count += len(calls)
    return count / (time.perf_counter() - started)


def show_qmix(result):
    best = max(result["speeds"].values(), key=lambda speed: speed["plain"])
    rows = [
        [
            f"{threads}{' (best for the plain one)' * (speed is best)}",
            *(f"{x:.1f}" for x in (speed["plain"], speed["ours"], speed["ours"] / speed["plain"])),
        ]
        for threads, speed in result["speeds"].items()
    ]
    title = "QMIX updates per second, on episodes of {mean:.0f} steps that pad to {longest:.0f}"
    print_table(title.format(**result), ["threads", "plain PyTorch", "Sparring", "ratio"], rows)


def game_speed(game, options):
    if not options.peers:
        raise SystemExit(f"{game} needs --peers, the Python that has peers/requirements.txt.")
    job = {"game": game, "worlds": WORLDS[game], "cores": cores(), "seconds": options.seconds}
    driver = Path(__file__).parent / "peers" / "jaxmarl_speed.py"
    output = subprocess.check_output([options.peers, driver, json.dumps(job)], text=True)
    ours = sparring.bench(game, seconds=options.seconds)["steps_per_second"]
    return {"theirs": json.loads(output.splitlines()[-1]), "ours": ours}


def show_games(results):
    rows = [
        [
            f"`{game}`",
            "; ".join(f"{speed:,.0f} ({worlds})" for worlds, speed in result["theirs"].items()),
            f"{result['ours']:,.0f}",
            f"{result['ours'] / max(result['theirs'].values()):.1f}",
        ]
        for game, result in results.items()
    ]
    header = ["game", "JaxMARL (worlds)", "Sparring", "ratio to JaxMARL's best"]
    print_table("Game steps per second", header, rows)


def main():
    parts = {"qmix": qmix, **{game: partial(game_speed, game) for game in WORLDS}}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"Some of {', '.join(parts)}. All, if none.")
    parser.add_argument("--peers", metavar="PYTHON", help="The Python of the peers' environment.")
    parser.add_argument("--out", type=Path, default=Path("runs/benchmarks/throughput"))
    parser.add_argument("--seconds", type=float, default=2, help="Timed, for each figure.")
    parser.add_argument("--again", action="store_true", help="Replace finished parts.")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"no such part: {', '.join(unknown)}")

    options.out.mkdir(parents=True, exist_ok=True)
    results = {}
    for name in options.parts or parts:
        file = options.out / f"{name}.json"
        if options.again or not file.exists():
            file.write_text(json.dumps(parts[name](options)))
        results[name] = json.loads(file.read_text())
    if "qmix" in results:
        show_qmix(results.pop("qmix"))
    if results:
        show_games(results)


if __name__ == "__main__":
    main()
