"""The comparisons of the MADDPG paper, and two more. Prints the tables of docs/results.md.

Every variant of a game has that game's MADDPG recipe and the same budget. Figures are those of the
last snapshot, so that the judge's choice plays no part.
"""

import numpy as np
from common import arguments, cost, last_frames, last_term, over_seeds, print_table, train_all

UNJUDGED = {"learner.name": "maddpg", "judge.games": 8, "judge.test_games": 0}


def compare(options, game, steps, variants, figures):
    """One row for each variant. `figures` gives a run's columns, and sees all the runs too."""
    shared = {**UNJUDGED, "run.steps": steps}
    runs = train_all(options, game, {name: shared | own for name, own in variants.items()})
    rows, columns = [], {}
    for name, own in runs.items():
        measured = [figures(run, runs) for run in own]
        columns = {key: over_seeds([m[key] for m in measured], 2) for key in measured[0]}
        rows.append([name, *columns.values(), f"{np.mean([cost(r)['training'] for r in own]):.0f}"])
    print_table(f"{game}, {steps:,} steps", ["variant", *columns, "seconds"], rows)


def last(run):
    return f"{run}@last"


def apart(side, **settings):
    return {f"learner.sides.{side}.{key}": value for key, value in settings.items()}


def listener(options):
    def figures(run, _):
        batch = last_frames(run, last(run))
        return {
            "ends within 0.115": last_term(batch, 1, "arrived").mean(),
            "payoff": batch.payoffs.mean(),
        }

    variants = {
        "maddpg": {},
        "ddpg": {"learner.name": "ddpg"},
        "inferred": {"learner.infer_policies": True},
    }
    compare(options, "simple_speaker_listener", 400_000, variants, figures)


def deception(options):
    def figures(run, _):
        batch = last_frames(run, last(run), last(run))
        adversary, team = (last_term(batch, agent, "on_goal").mean() for agent in (0, 1))
        return {
            "team on the goal": team,
            "adversary on the goal": adversary,
            "lead": team - adversary,
        }

    variants = {
        "maddpg-team_ddpg-adversary": apart("adversary", name="ddpg"),
        "ddpg-team_maddpg-adversary": apart("team", name="ddpg"),
        "ensemble-team_single-adversary": apart("team", ensemble=3),
        "single-team_ensemble-adversary": apart("adversary", ensemble=3),
    }
    compare(options, "simple_adversary", 300_000, variants, figures)


def touches(run, hunters, prey):
    return last_frames(run, hunters, prey).payoffs[:, 0].mean() / 10


def tag(options):
    def figures(run, _):
        return {
            "touches": touches(run, last(run), last(run)),
            "hunters on `bot:flee`": touches(run, last(run), "bot:flee"),
            "`bot:chase` on the prey": touches(run, "bot:chase", last(run)),
        }

    variants = {
        "maddpg-hunters_ddpg-prey": {**apart("prey", name="ddpg"), "league.name": "latest"},
        "ddpg-hunters_maddpg-prey": {**apart("hunters", name="ddpg"), "league.name": "latest"},
    }
    compare(options, "simple_tag", 600_000, variants, figures)


def replay_and_pool(options):
    def figures(run, runs):
        strangers = [other for own in runs.values() for other in own if other.name != run.name]
        return {
            "hunters on strangers": np.mean([touches(run, last(run), last(s)) for s in strangers]),
            "strangers on the prey": np.mean([touches(run, last(s), last(run)) for s in strangers]),
            "hunters on `bot:flee`": touches(run, last(run), "bot:flee"),
        }

    variants = {
        "pool_uniform": {"league.name": "pool"},
        "latest_uniform": {"league.name": "latest"},
        "pool_prioritised": {"league.name": "pool", "learner.priority_alpha": 0.6},
    }
    compare(options, "simple_tag", 600_000, variants, figures)


PARTS = {part.__name__: part for part in (listener, deception, tag, replay_and_pool)}

if __name__ == "__main__":
    options = arguments(__doc__, PARTS)
    for name in options.parts:
        PARTS[name](options)
