"""The doctor: runs that are made to fail, the same with its advice, and the recipes' own runs.

A cure is a new run with the failing settings, and over them those that the finding gives.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from common import FRESH_SEED, arguments, each, print_table, train_all

import sparring
from sparring.configuration.sources import open_setup
from sparring.diagnosis import diagnose
from sparring.store.files import read_json
from sparring.store.folder import RunFolder
from sparring.store.metrics import read_metrics


class Ailment(NamedTuple):
    game: str
    learner: str
    steps: int
    settings: dict
    opponents: tuple = ()
    """The figure is the first side's payoff against the worst of these for it."""


AILMENTS = {
    "idle": Ailment(
        "team_tag",
        "ppo",
        600_000,
        {"league.exploring_starts": 0, "learner.batch_size": 8192, "reward.danger": 1}
        | {f"reward.{term}": 0 for term in ("to_hill", "hill", "tag", "own_tag")},
        ("bot:rush",),
    ),
    "value_explosion": Ailment(
        "simple_tag",
        "maddpg",
        200_000,
        {f"learner.normalise_{what}": False for what in ("rewards", "observations")}
        | {"learner.gamma": 0.999, "learner.tau": 1, "learner.max_gradient_norm": 0}
        | {"learner.learning_rate": 0.02},
        ("random",),
    ),
    "spikes": Ailment(
        "simple_spread",
        "ppo",
        60_000,
        {"run.worlds": 2, "game.max_cycles": 500, "learner.batch_size": 1000},
    ),
    "jitter": Ailment(
        "drones",
        "maddpg",
        120_000,
        {"league.name": "fixed", "league.opponents": "random", "league.sides": "defenders"}
        | {"reward.block": 10, "run.worlds": 64, "learner.update_every": 128}
        | {"learner.logit_penalty": 0, "learner.noise": 0.05, "learner.gamma": 0.8},
    ),
    "oscillation": Ailment(
        "simple_spread",
        "maddpg",
        300_000,
        {"learner.tau": 1, "learner.learning_rate": 0.01, "learner.gamma": 0.97},
    ),
    "false_progress": Ailment(
        "rps",
        "ppo",
        300_000,
        {"league.name": "fixed", "league.opponents": "bot:rock", "judge.test_games": 100},
        ("bot:rock", "bot:paper", "bot:scissors"),
    ),
    "dominant_term": Ailment("simple_tag", "ppo", 400_000, {"reward.stray": 1000}),
    "stale_samples": Ailment(
        "simple_spread",
        "ppo",
        50_000,
        {"run.worlds": 16, "learner.batch_size": 512}
        | {"learner.sample_reuse": 30, "learner.learning_rate": 0.01},
    ),
    "entropy_collapse": Ailment(
        "simple_spread",
        "ppo",
        100_000,
        {"run.worlds": 64, "learner.batch_size": 512}
        | {"learner.entropy": 0, "learner.learning_rate": 0.3},
    ),
}


def figure(kind, run):
    """What the failure costs, in the last snapshot or the last line of metrics."""
    player, side = f"{run}@last", next(iter(read_metrics(RunFolder(run))[-1]["sides"].values()))
    if kind == "jitter":
        return side["shaking"]
    if kind == "dominant_term":
        return sparring.match(run, "bot:chase", player, seed=FRESH_SEED)["payoffs"]["prey"]
    lineups = [(player, other) for other in AILMENTS[kind].opponents] or [(player,)]
    played = [sparring.match(run, *lineup, games=400, seed=FRESH_SEED) for lineup in lineups]
    return min(next(iter(one["payoffs"].values())) for one in played)


def treat(options, kind):
    game, learner, steps, own, _ = AILMENTS[kind]
    given = {"learner.name": learner, "run.steps": steps, **own}
    (ill,) = train_all(options, game, {kind: given}, judged=kind == "false_progress").values()
    named = [
        [one for one in sparring.doctor(run)["findings"] if one["kind"] == kind] for run in ill
    ]
    advice = next((found[0]["settings"] for found in named if found), {})
    cure = {f"{kind} cured": given | advice}
    (cured,) = train_all(options, game, cure, judged=kind == "false_progress").values()
    left = [{one["kind"] for one in sparring.doctor(run)["findings"]} for run in cured]
    return [
        f"`{kind}`",
        f"{sum(map(bool, named))} of {len(ill)}",
        each([figure(kind, run) for run in ill], 2),
        each([figure(kind, run) for run in cured], 2),
        ", ".join(sorted(set().union(*left))) or "nothing",
    ]


def recipes():
    folder = Path(sparring.__file__).parent / "configuration" / "recipes"
    games = sparring.list()["games"]
    pairs = [file.stem.split(".") for file in sorted(folder.glob("*.toml"))]
    return [(game, learner) for game, learner in pairs if game in games]


def kinds_found(run):
    """At each twentieth of the run, as during training, and with the verdict at its end."""
    folder, setup = RunFolder(run), open_setup(run)
    lines, verdict = read_metrics(folder), read_json(folder.verdict)
    found = diagnose(setup.game, setup.config, lines, verdict)
    for count in np.linspace(0, len(lines), 21).astype(int)[1:-1]:
        found += diagnose(setup.game, setup.config, lines[:count])
    return {finding.kind for finding in found}


def healthy(options):
    rows = []
    for game, learner in recipes():
        (runs,) = train_all(options, game, {learner: {"learner.name": learner}}).values()
        found = set().union(*map(kinds_found, runs))
        rows.append([f"`{game}`", learner, ", ".join(sorted(found)) or "nothing"])
    print_table("The recipes", ["game", "learner", "the doctor finds"], rows)


if __name__ == "__main__":
    options = arguments(__doc__, (*AILMENTS, "healthy"))
    rows = [treat(options, kind) for kind in options.parts if kind in AILMENTS]
    print_table("Ailments", ["kind", "named", "ill", "cured", "found after the cure"], rows)
    if "healthy" in options.parts:
        healthy(options)
