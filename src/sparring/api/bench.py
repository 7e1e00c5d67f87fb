"""`bench`: how fast a game steps on this computer."""

import time
from collections.abc import Mapping
from typing import Any

import numpy as np

from sparring.api.naming import GameLike, game_name
from sparring.configuration.sources import open_game
from sparring.engine.batch import world_seeds
from sparring.engine.threads import cores
from sparring.players.base import RandomPlayer


def bench(
    game: GameLike,
    *,
    seconds: float = 2.0,
    settings: Mapping[str, Any] | None = None,
    trust_code: bool = False,
) -> dict[str, Any]:
    """Steps per second under random legal play, on every core.

    Observations, rewards and restarts are timed. Compiling and choosing the actions are not.
    """
    rules = open_game(game_name(game), settings, trust_code=trust_code)
    used = cores() if getattr(rules, "spreads", True) else 1
    batch = rules.batch(world_seeds(rules.worlds_at_once * used, 0))
    player, rows, rng = RandomPlayer(), np.arange(batch.size), np.random.default_rng(0)
    times: list[float] = []
    while len(times) < 3 or sum(times[2:]) < seconds:
        if batch.spec.masked or len(times) % 16 == 0:
            for side in range(len(batch.spec.sides)):
                player.act(batch, side, rows, np.zeros(0), rng)
        started = time.perf_counter()
        batch.step()
        batch.restart()
        times.append(time.perf_counter() - started)
    timed = times[2:]  # The first steps tell the batch how many threads pay.
    speed = batch.size * len(timed) / sum(timed)
    return {"steps_per_second": speed, "worlds": batch.size, "cores": used}
