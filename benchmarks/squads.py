"""Win rates against bot:default on the skirmish maps: the scripts', and the learners' recipes'.

A learner's figure is that of its last snapshot, so that the judge's choice plays no part.
"""

from common import FRESH_SEED, arguments, cost, each, print_table, train_all

import sparring

MAPS = ("3m", "2s3z", "3s5z", "5m_vs_6m", "3s_vs_5z", "MMM2")
SCRIPTS = ("bot:default", "bot:closest", "bot:focus", "bot:kite")
COMPARED = ("2s3z", "5m_vs_6m")
RIVALS = ("bot:default", "bot:focus")
"""Training never meets the second."""
GAMES = 2000


def wins(name, player, rival="bot:default"):
    """In per cent."""
    played = sparring.match(f"skirmish_{name}", player, rival, games=GAMES, seed=FRESH_SEED)
    return 100 * played["wins"] / GAMES


def scripts():
    rows = [[name, *(f"{wins(name, script):.1f}" for script in SCRIPTS)] for name in MAPS]
    print_table("Scripts", ["map", *(f"`{script}`" for script in SCRIPTS)], rows)


def learners(options, name):
    names = ("qmix", "vdn", "iql", "ppo") if name in COMPARED else ("qmix",)
    variants = {learner: {"learner.name": learner} for learner in names}
    rows = []
    for learner, runs in train_all(options, f"skirmish_{name}", variants).items():
        costs = [cost(run) for run in runs]
        spent = [each([one[key] for one in costs], 0) for key in ("training", "seconds")]
        won = [each([wins(name, f"{run}@last", bot) for run in runs], 1) for bot in RIVALS]
        peak = max(one["megabytes"] for one in costs)
        rows.append([learner, *won, f"{costs[0]['steps']:,}", *spent, f"{peak:.0f}"])
    header = ["learner", *RIVALS, "steps", "training, s", "command to report, s", "MB"]
    print_table(name, header, rows)


if __name__ == "__main__":
    options = arguments(__doc__, ("scripts", *MAPS))
    for part in options.parts:
        if part == "scripts":
            scripts()
        else:
            learners(options, part)
