"""Games that Sparring's authors did not write, through the adapter and with default settings.

A figure is that of the last snapshot, on one side, with `random` on the other.
"""

from common import FRESH_SEED, arguments, cost, each, print_table, train_all

import sparring

BOARDS = {
    "tictactoe": "pettingzoo.classic.tictactoe_v3:raw_env",
    "connect_four": "pettingzoo.classic.connect_four_v3:raw_env",
}
PARTICLES = {
    "speaker_listener": "mpe2.simple_speaker_listener_v4:parallel_env",
    "adversary": "mpe2.simple_adversary_v3:parallel_env",
}
LEARNERS = ("ppo", "maddpg", "ddpg", "qmix", "vdn", "iql")
SHORT = {name: dict.fromkeys(LEARNERS, 80_000) | {"ppo": 20_000} for name in PARTICLES}
SHORT["speaker_listener"] |= {"maddpg": 20_000, "ddpg": 20_000}
"""Steps. They are well short of the default budgets, to save time."""


def against_random(run, player, games):
    """By side: its score, and its payoff."""
    sides, figures = list(sparring.list(run)["sides"]), {}
    for index, side in enumerate(sides):
        players = [player if other == side else "random" for other in sides]
        played = sparring.match(run, *players, games=games, seed=FRESH_SEED)
        score = played.get("score", 0.5)
        figures[side] = (1 - score if index else score, played["payoffs"][side])
    return figures


def boards(options, name):
    (runs,) = train_all(options, BOARDS[name], {"ppo": {}}, judged=False).values()
    found = [against_random(run, f"{run}@last", 1000) for run in runs]
    rows = [[f"score as {side}", each([one[side][0] for one in found])] for side in found[0]]
    rows += [[key, each([cost(run)[key] for run in runs], 0)] for key in ("steps", "training")]
    print_table(name, ["figure", "each seed"], rows)


def particles(options, name):
    variants = {one: {"learner.name": one, "run.steps": SHORT[name][one]} for one in LEARNERS}
    trained, rows = train_all(options, PARTICLES[name], variants, judged=False), []
    for learner, runs in trained.items():
        found = [against_random(run, f"{run}@last", 200) for run in runs]
        payoffs = [each([one[side][1] for one in found], 1) for side in found[0]]
        rows.append([learner, *payoffs, each([cost(run)["training"] for run in runs], 0)])
    chance = against_random(runs[0], "random", 200)
    rows.append(["`random`", *(f"{payoff:.1f}" for _, payoff in chance.values()), ""])
    print_table(name, ["learner", *chance, "training"], rows)


if __name__ == "__main__":
    options = arguments(__doc__, (*BOARDS, *PARTICLES))
    for part in options.parts:
        (boards if part in BOARDS else particles)(options, part)
