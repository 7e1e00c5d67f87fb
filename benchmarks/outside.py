"""Other people's environments, unchanged: what PPO reaches in each, and how fast it steps them.

Each trains on two cores. Skill is that of the last snapshot, greedy or sampling, whichever is
better. A short run is then timed twice, on two cores and pinned to one. The share is the pinned
run's steps per second over those of the environment alone, under random legal play. This needs
peers/environments.txt.
"""

import json
import os
import time
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
from common import FRESH_SEED, arguments, cost, each, print_table, train_all
from pettingzoo import AECEnv

import sparring
from sparring.configuration.sources import open_game

BARE_SECONDS = 3
TIMED_STEPS = {"chess": 16_000, "rware": 36_000, "kuhn_poker": 400_000, "liars_dice": 400_000}
TIMED_STEPS |= dict.fromkeys(["CartPole", "Acrobot", "LunarLander"], 70_000)
USUAL_TIMED_STEPS = 24_000
"""Workers take over only new episodes, so the first half must outlast the first episodes."""
AGAINST_RANDOM = "against `random`"


class Entry(NamedTuple):
    game: str
    minutes: float
    yardstick: str
    settings: dict
    games: int = 400


def gym(name, minutes, yardstick, games=20, **settings):
    return Entry("gymnasium:make", minutes, yardstick, {"game.id": name, **settings}, games)


def classic(name, minutes, games=200, **settings):
    return Entry(f"pettingzoo.classic.{name}:env", minutes, AGAINST_RANDOM, settings, games)


def spiel(name, minutes):
    return Entry(f"openspiel:{name}", minutes, "exploitability", {})


LARGE_BOARD = {"learner.optimiser": "adam", "learner.critic": "trunk", "learner.epochs": 1}
ENTRIES = {
    "CartPole": gym("CartPole-v1", 0.25, "return; 475 solves it"),
    "Acrobot": gym("Acrobot-v1", 0.25, "return; -100 solves it"),
    "LunarLander": gym("LunarLander-v3", 0.75, "return; 200 solves it"),
    "Foraging": gym("lbforaging:Foraging-5x5-2p-1f-v3", 0.75, "team's return; 1 is the most", 100),
    "rware": gym("rware:rware-tiny-2ag-v2", 0.75, "deliveries"),
    "simple_spread": Entry("mpe2.simple_spread_v4:parallel_env", 0.5, "team's return", {}, 100),
    "tictactoe": classic("tictactoe_v3", 0.4),
    "connect_four": classic("connect_four_v3", 0.4),
    "texas_holdem": classic("texas_holdem_v4", 0.4, 1000),
    "go": classic("go_v6", 0.5, 16, **{"game.board_size": 9}, **LARGE_BOARD),
    "chess": classic("chess_v6", 0.5, 4, **LARGE_BOARD),
    "kuhn_poker": spiel("kuhn_poker", 0.25),
    "liars_dice": spiel("liars_dice(dice_sides=4)", 0),
}
"""With 0 minutes, the budget is the default."""


class Clock:
    """Counts only the time inside the calls that it makes."""

    seconds = 0.0

    def __call__(self, function, *arguments, **keywords):
        started = time.perf_counter()
        result = function(*arguments, **keywords)
        self.seconds += time.perf_counter() - started
        return result


def random_episode(env, clock, seed):
    """Yields at each step."""
    clock(env.reset, seed=seed)
    while env.agents and not isinstance(env, AECEnv):
        yield clock(env.step, {agent: env.action_space(agent).sample() for agent in env.agents})
    while env.agents:
        seen, _, terminated, truncated, _ = clock(env.last)
        if terminated or truncated:
            return
        mask = seen["action_mask"].astype(np.int8)
        yield clock(env.step, env.action_space(env.agent_selection).sample(mask))


def random_spiel_episode(game, clock, seed):
    state, rng = clock(game.new_initial_state), np.random.default_rng(seed)
    while not clock(state.is_terminal):
        if clock(state.is_chance_node):
            outcomes, chances = zip(*clock(state.chance_outcomes), strict=True)
            clock(state.apply_action, rng.choice(outcomes, p=chances))
        else:
            clock(state.information_state_tensor)
            yield clock(state.apply_action, rng.choice(clock(state.legal_actions)))


def bare_rate(run):
    game, clock, steps, end = open_game(run), Clock(), 0, time.monotonic() + BARE_SECONDS
    is_spiel = hasattr(game, "original")
    episode, env = (
        (random_spiel_episode, game.original) if is_spiel else (random_episode, game.start())
    )
    while time.monotonic() < end:
        steps += sum(1 for _ in episode(env, clock, steps))
    return steps / clock.seconds


def training_rate(run):
    """Of the second half, by when any workers have their share of the episodes."""
    lines = [json.loads(line) for line in (run / "metrics.jsonl").read_text().splitlines()]
    first, last = lines[len(lines) // 2], lines[-1]
    return (last["step"] - first["step"]) / (last["seconds"] - first["seconds"])


def skill(entry, run, player):
    if entry.yardstick == "exploitability":
        return sparring.exploit(player)["exploitability"]
    ways = (
        [player] if player == "random" else [sparring.load(player, greedy=g) for g in (True, False)]
    )
    return max(result(entry, run, way) for way in ways)


def result(entry, run, player):
    spec, options = open_game(run).spec, {"games": entry.games, "seed": FRESH_SEED}
    if not spec.turn_based:
        payoffs = sparring.match(run, *[player] * len(spec.sides), **options)["payoffs"]
        return sum(payoffs[side.name] * len(side.agents) for side in spec.sides)
    first, second = (
        sparring.match(run, *seats, **options) for seats in ([player, "random"], ["random", player])
    )
    if "holdem" in entry.game:
        return (first["payoffs"][spec.side_names[0]] + second["payoffs"][spec.side_names[1]]) / 2
    return (first["score"] + 1 - second["score"]) / 2


@contextmanager
def pinned():
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def trained(options, name, label, budget):
    variant = {f"{name}-{label}": ENTRIES[name].settings | budget}
    return next(iter(train_all(options, ENTRIES[name].game, variant, judged=False).values()))


def speeds(options, name):
    budget = {"run.steps": TIMED_STEPS.get(name, USUAL_TIMED_STEPS)}
    both = trained(options, name, "timed", budget)
    with pinned():
        alone = trained(options, name, "pinned", budget)
        bare = bare_rate(alone[0])
    one, two = (np.median([*map(training_rate, own)]) for own in (alone, both))
    return f"{bare:,.0f}", f"{one / bare:.0%}", f"{two / one:.2f}"


def row(options, name):
    entry = ENTRIES[name]
    runs = trained(options, name, "skill", {"run.minutes": entry.minutes})
    is_exact = entry.yardstick == "exploitability"
    is_duel = entry.yardstick == AGAINST_RANDOM
    chance = (
        "" if is_duel else f"{skill(entry, runs[0], f'{runs[0]}@0' if is_exact else 'random'):.3f}"
    )
    return [
        name,
        entry.yardstick,
        each([skill(entry, run, f"{run}@last") for run in runs]),
        chance,
        each([cost(run)["training"] for run in runs], 0),
        each([cost(run)["steps"] / 1000 for run in runs], 0),
        *speeds(options, name),
    ]


if __name__ == "__main__":
    options = arguments(__doc__, ENTRIES)
    header = ["environment", "measure", "each seed", "random play", "seconds", "thousand steps"]
    header += ["bare steps per second", "share on one core", "two cores over one"]
    print_table("Outside games", header, (row(options, name) for name in options.parts))
