"""What users bring: a free-for-all, games of images, and a bot to clone.

Pistonball needs `pip install "pettingzoo[butterfly]"`.
"""

from pathlib import Path

from common import FRESH_SEED, arguments, cost, each, print_table, train_all

import sparring

FIND_TARGET = f"{Path(__file__).parents[1] / 'examples' / 'find_target.py'}:FindTarget"
PISTONBALL = "pettingzoo.butterfly.pistonball_v6:parallel_env"


def show(title, runs, figures):
    rows = [[name, each(values)] for name, values in figures.items()]
    rows += [[key, each([cost(run)[key] for run in runs], 0)] for key in cost(runs[0])]
    print_table(title, ["figure", "each seed"], rows)


def tron(options):
    (runs,) = train_all(options, "tron", {"recipe": {"run.minutes": 3}}).values()
    field = ["bot:fill"] * 3
    found = [sparring.match("tron", run, *field, games=4000, seed=FRESH_SEED) for run in runs]
    sole = {"sole first against three of bot:fill": [one["wins"] / one["games"] for one in found]}
    show("tron", runs, sole)


def images(options, game, budget, games):
    (runs,) = train_all(options, game, {"default": budget}).values()

    def payoff(run, player):
        return sparring.match(run, player, games=games, seed=FRESH_SEED)["payoffs"]["team"]

    figures = {"payoff": [payoff(run, run) for run in runs], "random": [payoff(runs[0], "random")]}
    show(game, runs, figures)


def clone(options):
    """The run itself has a budget of one step."""
    settings = {"run.start_from": "bot:level5", "run.steps": 1}
    (runs,) = train_all(options, "duel", {"clone": settings}, judged=False).values()
    found = [
        sparring.match("duel", f"{run}@0", "bot:level5", games=400, seed=FRESH_SEED) for run in runs
    ]
    show("a clone of bot:level5", runs, {"score against it": [one["score"] for one in found]})


PARTS = {
    "tron": tron,
    "find_target": lambda options: images(options, FIND_TARGET, {"run.minutes": 5}, 400),
    "pistonball": lambda options: images(options, PISTONBALL, {"run.steps": 12_000}, 24),
    "clone": clone,
}

if __name__ == "__main__":
    options = arguments(__doc__, PARTS)
    for part in options.parts:
        PARTS[part](options)
