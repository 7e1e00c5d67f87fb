"""The one evaluator: every contestant's snapshots play Sparring's games on the same fresh seeds."""

from functools import cache

import numpy as np
from common import FRESH_SEED

from sparring.configuration.sources import open_game
from sparring.players.lookup import find_player, trained_player
from sparring.rollout.match import Arena

EPISODES = 1000

LAYERS = {
    "standardise": lambda x, a: ((x - a[0]) * a[1]).clip(-10, 10),
    "linear": lambda x, a: x @ a[:-1] + a[-1],
    "stretch": lambda x, a: x * a[0] + a[1],
    "layer_norm": lambda x, _: (x - x.mean(1)[:, None]) / np.sqrt(x.var(1)[:, None] + 1e-5),
    "relu": lambda x, _: np.maximum(x, 0),
    "tanh": lambda x, _: np.tanh(x),
}


class ArrayPlayer:
    """A peer's snapshot. Its outputs are logits, or strengths between -1 and 1."""

    memory_size = 0

    def __init__(self, file, continuous, greedy):
        self.continuous, self.greedy, self.layers = continuous, greedy, {}
        with np.load(file) as arrays:
            for name, array in arrays.items():
                agent, _, kind = name.split()
                self.layers.setdefault(int(agent), []).append((LAYERS[kind], array))

    def outputs(self, agent, x):
        for layer, array in self.layers[agent]:
            x = layer(x, array)
        return x

    def act(self, worlds, side, rows, memory, rng):
        members = worlds.spec.members(side)
        for agent in range(members.start, members.stop):
            x = self.outputs(agent, worlds.observations[rows, agent])
            if self.continuous:
                worlds.actions[rows, agent] = (x + 1) / 2
            else:
                x = np.where(worlds.masks[rows, agent], x, -np.inf) if worlds.spec.masked else x
                choice = (x if self.greedy else x + rng.gumbel(size=x.shape)).argmax(1)
                worlds.actions[rows, agent, 0] = choice


@cache
def _arena(game):
    if "-v" in game:
        return Arena(open_game("gymnasium:make", {"game.id": game}))
    is_particles = game.startswith("simple_")
    options = {"game.continuous_actions": game == "simple_tag"} if is_particles else {}
    return Arena(open_game(game, options))


def score(game, snapshot):
    """A policy over choices plays both by sampling and greedily, and the better counts."""
    arena, is_tag = _arena(game), game == "simple_tag"

    def play(greedy):
        if snapshot.suffix == ".npz":
            player = ArrayPlayer(snapshot, is_tag, greedy)
        else:
            name = f"{snapshot.parents[1]}@{snapshot.name}"
            player = trained_player(name, arena.game.spec, 0, greedy)
        if game == "connect_four":
            bot = find_player("bot:four_ply", arena.game, 1)
            return float(arena.versus(player, bot, (0, 1), EPISODES, FRESH_SEED).scores.mean())
        if game == "CartPole-v1":  # Gymnasium's own criterion is over 100 episodes.
            return float(arena.match([player], 100, FRESH_SEED).payoffs.mean())
        prey = [find_player("bot:flee", arena.game, 1)] if is_tag else []
        return float(arena.match([player, *prey], EPISODES, FRESH_SEED).payoffs[:, 0].mean())

    if not game.startswith("simple_"):
        return play(True)
    # A touch pays the hunters 10.
    return play(True) / 10 if is_tag else max(play(True), play(False))
