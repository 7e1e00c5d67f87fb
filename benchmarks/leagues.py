"""The leagues on team_tag at equal cost, by cross-play and by how well a trained exploiter does."""

import json
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
from common import FRESH_SEED, arguments, cost, over_seeds, print_table, train_all

import sparring

LEAGUES = ("latest", "pool", "pfsp", "exploiters", "psro")
STEPS = 1_500_000
"""For each run, exploiters of its own included, and again for the exploiter that tests it."""


def exploiter_score(run):
    file = run / "exploiter.json"
    if not file.exists():
        file.write_text(json.dumps(sparring.exploit(run, settings={"run.seed": FRESH_SEED})))
    return json.loads(file.read_text())["score"]


def score(run, other):
    return sparring.match(run, run, other, games=400, seed=FRESH_SEED)["score"]


def main():
    options = arguments(__doc__, LEAGUES)
    shared = {"learner.name": "ppo", "run.steps": STEPS, "judge.games": 200, "judge.test_games": 0}
    shared |= {"league.exploring_starts": 0, "learner.batch_size": 8192}
    runs = train_all(options, "team_tag", {n: {**shared, "league.name": n} for n in options.parts})
    everyone = [run for own in runs.values() for run in own]
    with ProcessPoolExecutor(options.jobs, get_context("spawn")) as pool:
        exploited = dict(zip(everyone, pool.map(exploiter_score, everyone), strict=True))

    scores = {}
    for i, run in enumerate(everyone):
        for other in everyone[:i]:
            if other.parent != run.parent:
                scores[run, other] = score(run, other)
                scores[other, run] = 1 - scores[run, other]

    rows = [
        [
            name,
            over_seeds(
                [np.mean([s for (a, _), s in scores.items() if a == run]) for run in own], 2
            ),
            over_seeds([exploited[run] for run in own], 2),
            over_seeds([score(run, "bot:relay") for run in own], 2),
            f"{np.mean([cost(run)['training'] for run in own]):.0f}",
        ]
        for name, own in runs.items()
    ]
    header = ["league", "against the other leagues", "an exploiter's score", "against `bot:relay`"]
    print_table(f"team_tag, {STEPS:,} steps", [*header, "seconds"], rows)


if __name__ == "__main__":
    main()
