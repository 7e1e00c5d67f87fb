"""What the defaults reach on games that are given no settings.

No game lists its opponent among its bots, so neither training nor the judge meets it. The defaults
were tuned on the first half of the games, on seeds from 100 up, and never on the second half.
"""

from pathlib import Path

from common import FRESH_SEED, arguments, audited, cost, each, print_table, train_all
from untuned import solvers

import sparring
from sparring.configuration.sources import open_game
from sparring.players.lookup import find_player

TUNED_ON = ("four_in_a_row", "tic_tac_toe", "goofspiel", "sumo", "reversi")
HELD_OUT = ("hex", "liars_dice", "football", "coins")
GAMES = 2000


def file_of(name):
    return Path(__file__).parent / "untuned" / f"{name}.py"


def figure(name, run):
    """Of the verdict's best player, with the figure's name."""
    game = open_game(run)
    sides = range(len(game.spec.sides))
    if solver := getattr(solvers, name, None):
        return "an exact best response wins", solver(
            [find_player(str(run), game, s) for s in sides]
        )
    settings = {"game.bots.opponent": f"{file_of(name)}:opponent"}
    others = ["bot:opponent" for _ in sides[1:]]
    found = sparring.match(run, run, *others, games=GAMES, seed=FRESH_SEED, settings=settings)
    if name == "tic_tac_toe":
        return f"losses in {GAMES:,} games", found["losses"]
    return "score", found["score"]


def row(options, name):
    (runs,) = train_all(options, f"{file_of(name)}:make", {"default": {}}).values()
    titles, figures = zip(*(figure(name, run) for run in runs), strict=True)
    costs = [cost(run) for run in runs]
    return [
        f"`{name}`",
        titles[0],
        each(figures),
        each(map(audited, runs), 2),
        each([one["steps"] / 1e6 for one in costs], 0),
        *(each([one[key] for one in costs], 0) for key in ("training", "seconds")),
    ]


if __name__ == "__main__":
    options = arguments(__doc__, TUNED_ON + HELD_OUT)
    header = [
        "game",
        "figure",
        "each seed",
        "the audit's score",
        "million steps",
        "training",
        "all",
    ]
    for title, names in {"tuned on": TUNED_ON, "held out": HELD_OUT}.items():
        print_table(title, header, [row(options, name) for name in names if name in options.parts])
