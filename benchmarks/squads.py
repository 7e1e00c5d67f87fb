"""Win rates on the skirmish maps: the scripts', and the learners' recipes'.

A learner's figure is that of its last snapshot, so that the judge's choice plays no part.
"""

from common import FRESH_SEED, arguments, cost, each, print_table, train_all

import sparring

MAPS = ("3m", "2s3z", "3s5z", "5m_vs_6m", "3s_vs_5z", "MMM2")
SCRIPTS = ("bot:default", "bot:closest", "bot:focus", "bot:kite")
VARIANTS = {name: {"learner.name": name} for name in ("qmix", "vdn", "iql", "ppo")}
VARIANTS["qmix without memory"] = {
    **VARIANTS["qmix"],
    "learner.memory": "none",
    "learner.hidden": [64, 64],
}
LEARNERS = {
    "2s3z": ("qmix", "vdn", "iql", "ppo"),
    "5m_vs_6m": ("ppo",),
    "3s_vs_5z": ("ppo", "qmix", "qmix without memory"),
}
RIVALS = (("bot:default", 0), ("bot:default", 2), ("bot:closest", 0), ("bot:focus", 0))
"""Each with a `shift` of the starts. Training never meets the last."""
GAMES = 2000


def wins(name, player, rival="bot:default", shift=0):
    """In per cent."""
    options = {"games": GAMES, "seed": FRESH_SEED, "settings": {"game.shift": shift}}
    return 100 * sparring.match(f"skirmish_{name}", player, rival, **options)["wins"] / GAMES


def scripts():
    rows = [[name, *(f"{wins(name, script):.1f}" for script in SCRIPTS)] for name in MAPS]
    print_table("Scripts", ["map", *(f"`{script}`" for script in SCRIPTS)], rows)


def learners(options, name):
    variants = {learner: VARIANTS[learner] for learner in LEARNERS.get(name, ["qmix"])}
    rows = []
    for learner, runs in train_all(options, f"skirmish_{name}", variants, judged=False).items():
        costs = [cost(run) for run in runs]
        won = [each([wins(name, f"{run}@last", *rival) for run in runs], 1) for rival in RIVALS]
        spent = each([one["training"] for one in costs], 0)
        peak = max(one["megabytes"] for one in costs)
        rows.append([learner, *won, f"{costs[0]['steps']:,}", spent, f"{peak:.0f}"])
    rivals = [f"`{bot}`{', shifted' * bool(shift)}" for bot, shift in RIVALS]
    header = ["learner", *rivals, "steps", "training, s", "MB"]
    print_table(name, header, rows)


if __name__ == "__main__":
    options = arguments(__doc__, ("scripts", *MAPS))
    for part in options.parts:
        if part == "scripts":
            scripts()
        else:
            learners(options, part)
