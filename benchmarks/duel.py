"""The duel: its ladder, what its recipe reaches, and what each part of the recipe is worth.

A learner's figure is that of its last snapshot, so that the judge's choice plays no part.
"""

import time
from pathlib import Path

from common import FRESH_SEED, arguments, cost, each, over_seeds, print_table, train_all

import sparring
from sparring.configuration.sources import open_setup
from sparring.games import load_game
from sparring.games.duel.heroes import NAMES
from sparring.spec.schedule import Progress
from sparring.training.machine import tuned
from sparring.training.trainer import Trainer

GAMES = 400
SHIPPED = "shipped:marksman"
SHORT = {"run.steps": 1_500_000}
EXAMPLE = Path(__file__).parents[1] / "examples" / "duel_contest.py"
BY_GAME_TIME = ("tower", "gold", "experience", "mana", "death", "last_hit", "forward")


def play(one, other, games=GAMES, **options):
    settings = {f"game.{key}": value for key, value in options.items()}
    return sparring.match("duel", one, other, games=games, seed=FRESH_SEED, settings=settings)


def ladder(options):
    pairs = [(f"level{n}", f"level{n - 1}") for n in range(2, 6)] + [("level5", "rush")]
    pairs += [(f"level{n}", "hide") for n in range(1, 6)]
    rows = [
        [f"`bot:{one}`", f"`bot:{other}`", f"{play(f'bot:{one}', f'bot:{other}')['score']:.3f}"]
        for one, other in pairs
    ]
    print_table("The ladder", ["bot", "against", "score"], rows)


def shipped(options):
    rows = [
        [f"score against `bot:level{n}`", f"{play(SHIPPED, f'bot:level{n}')['score']:.3f}"]
        for n in (3, 5)
    ]
    rows.append(["draws against itself", f"{play(SHIPPED, SHIPPED)['draws'] / GAMES:.3f}"])
    print_table(SHIPPED, ["figure", "value"], rows)


def recipe(options):
    variants = {"recipe": {}, "no_recall": {"learner.mask_rules.recall": 0}}
    for name, runs in train_all(options, "duel", variants, judged=False).items():
        costs = [cost(run) for run in runs]
        scores = [play(f"{run}@last", "bot:level5")["score"] for run in runs]
        rows = [["score against `bot:level5`", each(scores)]]
        rows += [[key, each([one[key] for one in costs], 0)] for key in costs[0]]
        print_table(name, ["figure", "each seed"], rows)


def exploiter(options):
    (runs,) = train_all(options, "duel", {"recipe": {}}, judged=False).values()
    scores = [sparring.exploit(f"{run}@last")["score"] for run in runs]
    print_table("An exploiter with the run's budget", ["each seed"], [[each(scores)]])


def parts(options):
    constant = {
        f"reward.{t.name}": t.weight for t in load_game("duel").terms if t.name in BY_GAME_TIME
    }
    variants = {
        "the recipe": {},
        "no memory": {"learner.memory": "none"},
        "constant weights": constant,
        "no mask rules": {f"learner.mask_rules.{r.name}": 0 for r in load_game("duel").mask_rules},
        "no pool": {"league.name": "latest"},
    }
    trained = train_all(
        options, "duel", {name: SHORT | own for name, own in variants.items()}, judged=False
    )
    rows = []
    for name, runs in trained.items():
        scores = [[play(f"{run}@last", "bot:level3", 100)["score"] for run in runs]]
        rivals = trained["the recipe"][1:] + trained["the recipe"][:1]
        scores.append(
            [
                play(f"{a}@last", f"{b}@last", 100)["score"]
                for a, b in zip(runs, rivals, strict=True)
            ]
        )
        rows.append(
            [
                name,
                *(over_seeds(s, 2) for s in scores),
                each([cost(r)["training"] for r in runs], 0),
            ]
        )
    print_table(
        "What each part is worth",
        ["variant", "against `bot:level3`", "against the recipe's next seed", "training"],
        rows,
    )


def heroes(options):
    variant = {"three heroes": {"game.heroes": list(NAMES), "run.steps": 2_000_000}}
    (runs,) = train_all(options, "duel", variant, judged=False).values()
    rows = [
        [
            hero,
            *(
                each([play(f"{run}@last", bot, 100, heroes=hero)["score"] for run in runs], 2)
                for bot in ("bot:level1", "bot:level3")
            ),
        ]
        for hero in NAMES
    ]
    print_table(
        "One policy for three heroes",
        ["both sides play", "against `bot:level1`", "against `bot:level3`"],
        rows,
    )


def speed(options):
    """On one thread. The three kinds of training take turns, so that they share the noise."""
    with tuned(1):
        game = sparring.bench("duel")["steps_per_second"]
        variants = {
            "the recipe": {},
            "with own features": {"learner.features": f"{EXAMPLE}:features"},
            "with an own network": {"learner.network": f"{EXAMPLE}:Network"},
        }
        setups = [open_setup("duel", {"league.name": "latest", **own}) for own in variants.values()]
        trainers, seconds = [Trainer(s.game, s.config, None) for s in setups], [0.0] * len(setups)
        for turn in range(9):
            for index, trainer in enumerate(trainers):
                started = time.perf_counter()
                for _ in range(32):
                    trainer.step(Progress(0, 0.5))
                seconds[index] += (time.perf_counter() - started) * (turn > 0)
    rates = [8 * 32 * setups[0].config.run.worlds / spent for spent in seconds]
    rows = [
        [f"training, {n}", f"{r:,.0f}", f"{r / rates[0]:.2f}"]
        for n, r in zip(variants, rates, strict=True)
    ]
    print_table(
        "Speed on one core",
        ["work", "steps per second", "ratio"],
        [["the game alone", f"{game:,.0f}", ""], *rows],
    )


if __name__ == "__main__":
    every = {p.__name__: p for p in (ladder, speed, shipped, recipe, exploiter, parts, heroes)}
    options = arguments(__doc__, every)
    for part in options.parts:
        every[part](options)
