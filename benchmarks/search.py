"""Search, AlphaZero and the exported entry, at Connect Four.

`speed` and `strength` need OpenSpiel. `entry` needs the Python that has peers/requirements.txt,
named in the variable PEERS.
"""

import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pyspiel
from common import FRESH_SEED, arguments, cost, each, print_table, train_all

import sparring
from sparring.engine.batch import world_seeds
from sparring.engine.threads import limited_to
from sparring.games import load_game
from sparring.players.lookup import find_player

GAME, THEIRS = load_game("connect_four"), pyspiel.load_game("connect_four")
SIMULATIONS = 10_000
STEPS = {"alphazero": 9_000_000, "ppo": 60_000_000}
AGENT = Path(__file__).parents[1] / "examples" / "connectx_agent.py"
KAGGLE = """
import json, sys
from kaggle_environments import make
rewards, used = [], 0
for game in range(int(sys.argv[2])):
    last = make("connectx").run([sys.argv[1], "negamax"][:: -1 if game % 2 else 1])[-1][game % 2]
    rewards.append(-1 if last.reward is None else last.reward)
    used = max(used, 60 - last.observation.remainingOverageTime)
print(json.dumps([(1 + sum(rewards) / len(rewards)) / 2, used]))
"""


def mcts(simulations, seed):
    """OpenSpiel's C++ bot, with the settings of its own example."""
    playouts = pyspiel.RandomRolloutEvaluator(1, seed)
    return pyspiel.MCTSBot(THEIRS, playouts, 2, simulations, 1000, True, seed, False)


def speed(_):
    batch, rng = GAME.batch(world_seeds(1, 0)), np.random.default_rng(0)
    ours, theirs = find_player(f"search:{SIMULATIONS}", GAME, 0), mcts(SIMULATIONS, 0)
    moves = {
        "`search:N`": lambda: ours.act(batch, 0, np.arange(1), None, rng),
        "OpenSpiel": lambda: theirs.step(THEIRS.new_initial_state()),
    }
    seconds = {name: [] for name in moves}
    with limited_to(1):
        for _ in range(16):
            for name, move in moves.items():
                started = time.process_time()
                move()
                seconds[name].append(time.process_time() - started)
    rows = [[name, f"{SIMULATIONS / np.median(own):,.0f}"] for name, own in seconds.items()]
    print_table("The first move, on one thread", ["search", "simulations a second"], rows)


def against_mcts(name, games=200):
    batch, rng = GAME.batch(world_seeds(games, FRESH_SEED)), np.random.default_rng(FRESH_SEED)
    player, bot, seats = find_player(name, GAME, 0), mcts(1000, 1), np.arange(games) % 2
    states = [THEIRS.new_initial_state() for _ in seats]
    while len(running := np.flatnonzero(~batch.over)):
        side = batch.steps[running[0]] % 2
        player.act(batch, side, running[seats[running] == side], None, rng)
        for game in running:
            if seats[game] != side:
                batch.actions[game, side] = bot.step(states[game])
            states[game].apply_action(int(batch.actions[game, side, 0]))
        batch.step()
    return np.mean([(1 + state.returns()[s]) / 2 for state, s in zip(states, seats, strict=True)])


def against_four_ply(name):
    player = sparring.load(name, greedy=True)
    found = sparring.match("connect_four", player, "bot:four_ply", games=400, seed=FRESH_SEED)
    return found["score"]


def runs_of(options, learner):
    settings = {"learner.name": learner, "run.steps": STEPS[learner]}
    return train_all(options, "connect_four", {learner: settings}, judged=False)[learner]


def strength(options, learner="alphazero"):
    runs = runs_of(options, learner)
    rows = {
        "alone, against `bot:four_ply`": each(against_four_ply(f"{run}@last") for run in runs),
        "with 200 simulations, against OpenSpiel's 1,000": each(
            against_mcts(f"{run}@last+search:200") for run in runs
        ),
        **{key: each([cost(run)[key] for run in runs], 0) for key in cost(runs[0])},
    }
    print_table(learner, ["figure", "each seed"], rows.items())


def ppo(options):
    strength(options, "ppo")


def entry(options, games=20):
    found = []
    for run in runs_of(options, "alphazero"):
        with tempfile.TemporaryDirectory() as folder:
            file = sparring.export(f"{run}@last", Path(folder, "player.py"), format="python")
            file.write_text(file.read_text() + AGENT.read_text())
            printed = subprocess.check_output([os.environ["PEERS"], "-c", KAGGLE, file, str(games)])
        found.append(json.loads(printed.splitlines()[-1]))
    scores, seconds = zip(*found, strict=True)
    rows = [["score against negamax", each(scores)], ["overtime used, of 60 s", each(seconds, 1)]]
    print_table(f"ConnectX, {games} games", ["figure", "each seed"], rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (speed, strength, ppo, entry)}
    options = arguments(__doc__, parts)
    for name in options.parts:
        parts[name](options)
