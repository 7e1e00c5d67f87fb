"""What the benchmarks share: training some seeds, and printing tables of them."""

import argparse
import json
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from pathlib import Path

import numpy as np

from sparring.configuration.printing import inline
from sparring.configuration.sources import open_game
from sparring.engine.batch import world_seeds
from sparring.judging.intervals import mean_interval
from sparring.players.lookup import find_player
from sparring.rollout.match import Arena
from sparring.store.folder import RunFolder

FRESH_SEED = 987_654
"""Figures come from games that neither training nor the judge has played."""

_MEASURED = """
import json, pathlib, resource, sys, sparring
game, out, settings = sys.argv[1], pathlib.Path(sys.argv[2]), json.loads(sys.argv[3])
if sys.argv[4] == "True":
    sparring.train(game, out=out, settings=settings, quiet=True)
else:
    from sparring.configuration import sources
    from sparring.training import folders, machine, run
    setup = sources.open_setup(game, {**settings, "judge.test_games": 0})
    with machine.tuned(setup.config.run.threads):
        run.Training(setup.game, setup.config, folders.create_run(out, setup)).run(lambda *_: None)
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
print(peak if sys.platform == "darwin" else 1024 * peak)
"""


def arguments(about, parts):
    parser = argparse.ArgumentParser(description=about)
    parser.add_argument("parts", nargs="*", help=f"Some of {', '.join(parts)}. All, if none.")
    parser.add_argument("--out", type=Path, default=Path("runs/benchmarks"))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--jobs", type=int, default=1, help="Runs at once, on one thread each.")
    parser.add_argument("--threads", type=int, default=0, help="Of a run alone. 0 is every core.")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"no such part: {', '.join(unknown)}")
    options.parts = options.parts or list(parts)
    return options


def train_all(options, game, variants, judged=True):
    """{variant: [one run for each seed]}. Runs that are already in `options.out` are reused.

    Unless `judged`, a run has no test games, verdict or report.
    """
    runs = {
        name: [
            options.out / re.sub(r"\W", "_", game) / name / f"seed{seed}"
            for seed in range(1, options.seeds + 1)
        ]
        for name in variants
    }
    threads = {"run.threads": 1 if options.jobs > 1 else options.threads}
    jobs = [
        (game, path, {**variants[name], **threads, "run.seed": seed}, judged)
        for name, paths in runs.items()
        for seed, path in enumerate(paths, start=1)
        if not (path / "cost.json").exists()
    ]
    with ThreadPoolExecutor(options.jobs) as pool:
        list(pool.map(_train, jobs))
    return runs


def _train(job):
    """In a process of its own, so that the cost is all from the command to the report."""
    game, path, settings, judged = job
    print(f"{path}: {inline(settings)}", file=sys.stderr, flush=True)
    started = time.monotonic()
    peak = subprocess.check_output(
        [sys.executable, "-c", _MEASURED, game, path, json.dumps(settings), str(judged)]
    )
    cost = {"seconds": time.monotonic() - started, "megabytes": int(peak) / 1e6}
    (path / "cost.json").write_text(json.dumps(cost))


def cost(run):
    last = json.loads((run / "metrics.jsonl").read_text().splitlines()[-1])
    spent = json.loads((run / "cost.json").read_text())
    return {"steps": last["step"], "training": last["seconds"], **spent}


def audited(run):
    """The score of the verdict's audit, as a mean over the sides."""
    sides = RunFolder(run).read_verdict()["sides"].values()
    return np.mean([side["audit"]["score"] for side in sides])


def last_frames(run, *players, games=2000):
    """The worlds at the end of fresh games at a run's own game."""
    game = open_game(run)
    seated = [find_player(str(name), game, side) for side, name in enumerate(players)]
    return Arena(game).play(seated, world_seeds(games, FRESH_SEED), np.random.default_rng(0))


def last_term(batch, agent, name):
    return batch.terms[:, agent, [term.name for term in batch.spec.terms].index(name)]


def each(values, digits=3):
    return ", ".join(f"{value:.{digits}f}" for value in values)


def over_seeds(values, digits=3):
    """The mean, its 95% interval over seeds, and each seed."""
    interval = mean_interval(np.array(values))
    bounds = f" [{each(interval, digits)}]" if interval else ""
    return f"{np.mean(values):.{digits}f}{bounds} ({each(values, digits)})"


def print_table(title, header, rows):
    print(f"\n### {title}\n")
    for row in chain([header, ["---"] * len(header)], rows):
        print(f"| {' | '.join(map(str, row))} |", flush=True)
