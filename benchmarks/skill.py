"""What each shipped recipe reaches, on every seed, and what it costs."""

import json

import in_mpe2
import numpy as np
from common import (
    FRESH_SEED,
    arguments,
    cost,
    each,
    last_frames,
    last_term,
    print_table,
    train_all,
)

import sparring

BIASED = [[0, -1, 2], [1, 0, -1], [-2, 1, 0]]


def score(game, *players, **options):
    return sparring.match(game, *players, games=4000, seed=FRESH_SEED, **options)["score"]


def tag(runs):
    yardstick, _ = in_mpe2.tag(in_mpe2.chase, in_mpe2.flee)
    players = [sparring.load(run) for run in runs]
    hunted = [in_mpe2.tag(player.act, in_mpe2.flee)[0] for player in players]
    touched, inside = zip(*(in_mpe2.tag(in_mpe2.chase, p.act) for p in players), strict=True)
    return {
        "`bot:chase` on `bot:flee`, touches": [yardstick],
        "hunters on `bot:flee`, touches": hunted,
        "the same, in multiples of `bot:chase`": np.array(hunted) / yardstick,
        "`bot:chase` on the prey, touches": touched,
        "share of steps with the prey within 1.1": inside,
    }


def spread(runs):
    rng = np.random.default_rng(0)
    return {
        "random play, return per agent": [
            in_mpe2.spread(lambda o: {a: rng.integers(5) for a in o})
        ],
        "return per agent": [in_mpe2.spread(sparring.load(run, seed=0).act) for run in runs],
    }


def listener(runs):
    return {"ends within 0.115": [last_term(last_frames(r, r), 1, "arrived").mean() for r in runs]}


def deception(runs):
    def on_goal(run, adversary, agent):
        return last_term(last_frames(run, adversary, f"{run}@last"), agent, "on_goal").mean()

    return {
        "the team ends on the goal": [on_goal(run, f"{run}@last", 1) for run in runs],
        "the trained adversary does": [on_goal(run, f"{run}@last", 0) for run in runs],
        "`bot:follow` does": [on_goal(run, "bot:follow", 0) for run in runs],
    }


def drones(runs):
    figures = {"`bot:wall` against `bot:feint`, score": [score("drones", "bot:wall", "bot:feint")]}
    for bot in ("bot:feint", "bot:dodge", "bot:dash"):
        # The scripts pick the best of a run with one trained side, so measure the last instead.
        figures[f"against `{bot}`, score"] = [score(run, f"{run}@last", bot) for run in runs]
    return figures


def team_tag(runs):
    return {
        "against `bot:relay`, score": [score(run, f"{run}@last", "bot:relay") for run in runs],
        "an exploiter's score": [sparring.exploit(f"{run}@last")["score"] for run in runs],
    }


def exploitability(*players):
    def measure(runs):
        return {
            f"exploitability of `DIR{which}`": [
                sparring.exploit(f"{run}{which}")["exploitability"] for run in runs
            ]
            for which in players
        }

    return measure


def cycles(runs):
    named = [len(json.loads((run / "verdict.json").read_text())["cycles"]) for run in runs]
    return {"cycles that the judge names": named, **exploitability("@last")(runs)}


LATEST = {"league.name": "latest", "learner.entropy": 0}
PARTS = {
    "tag": ("simple_tag", {}, tag),
    "spread": ("simple_spread", {"learner.name": "ppo"}, spread),
    "listener": ("simple_speaker_listener", {}, listener),
    "drones": ("drones", {}, drones),
    "deception": ("simple_adversary", {}, deception),
    "team_tag": ("team_tag", {"game.size": 2}, team_tag),
    "kuhn": ("kuhn", {}, exploitability("", "@last")),
    "leduc": ("leduc", {}, exploitability("", "@last")),
    "rps_latest": ("rps", {"game.payoffs": BIASED, **LATEST}, cycles),
    "rps_psro": ("rps", {"game.payoffs": BIASED, "league.name": "psro"}, exploitability("@psro")),
}


def main():
    options = arguments(__doc__, PARTS)
    for name in options.parts:
        game, settings, measure = PARTS[name]
        runs = train_all(options, game, {name: settings})[name]
        costs = [cost(run) for run in runs]
        rows = [[title, each(values, 4)] for title, values in measure(runs).items()]
        rows += [[key, each([spent[key] for spent in costs], 0)] for key in costs[0]]
        print_table(name, ["figure", "each seed"], rows)


if __name__ == "__main__":
    main()
