"""Game steps per second beside mpe2's, and what the checks on users' rules cost."""

import argparse
import statistics
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import numba
import numpy as np
from common import print_table
from mpe2 import simple_tag_v4

import sparring
from sparring.configuration.sources import open_game
from sparring.engine.batch import Batch, world_seeds
from sparring.engine.threads import limited_to

BUILT_IN = ("simple_spread", "team_tag", "drones", "skirmish_2s3z")


def mpe2_speed(seconds=3.0):
    """As in `sparring bench`, choosing the actions is not timed."""
    env, steps = simple_tag_v4.parallel_env(), 0
    env.reset(seed=0)
    choices = [{name: env.action_space(name).sample() for name in env.agents} for _ in range(100)]
    started = time.perf_counter()
    while time.perf_counter() - started < seconds:
        if not env.agents:
            env.reset()
        env.step(choices[steps % len(choices)])
        steps += 1
    return steps / (time.perf_counter() - started)


def speeds(games):
    theirs, ours = mpe2_speed(), sparring.bench("simple_tag")["steps_per_second"]
    rows = [
        ["mpe2's `simple_tag`", f"{theirs:,.0f}"],
        ["`simple_tag`", f"{ours:,.0f} ({ours / theirs:,.0f} times mpe2)"],
    ]
    for title, game in games.items():
        rows.append([title, f"{sparring.bench(game)['steps_per_second']:,.0f}"])
    print_table("Game speed", ["game", "steps per second"], rows)


def compiled(game, as_users):
    """A batch whose rules count as a user's or as built in, and the seconds to compile it."""
    with (
        tempfile.TemporaryDirectory() as empty,
        patch.object(numba.config, "CACHE_DIR", empty),
        patch.dict("sparring.engine.linker._compiled", clear=True),
        patch("sparring.engine.guards.is_users", return_value=as_users),
    ):
        started = time.process_time()
        return Batch(game, world_seeds(512, 0)), time.process_time() - started


def seconds_per_step(batch, rng):
    spent, steps = 0.0, 0
    while spent < 0.2:
        batch.actions[:] = batch.layout.random_actions(slice(None), batch.masks, rng)
        started = time.process_time()
        batch.step()
        batch.restart()
        spent, steps = spent + time.process_time() - started, steps + batch.size
    return spent / steps


def checks(games, rounds=7):
    """Each game with and without the checks, in turns, by the processor time of one thread."""
    rows, rng = [], np.random.default_rng(0)
    compiled(open_game("rps"), True)  # The compiler's own start is no game's cost.
    for title, name in games.items():
        (bare, bare_seconds), (checked, seconds) = (
            compiled(open_game(name), x) for x in (False, True)
        )
        with limited_to(1):
            times = [[seconds_per_step(b, rng) for b in (bare, checked)] for _ in range(rounds)]
        ratios = [after / before for before, after in times]
        step = f"{statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"
        rows.append([title, step, f"{bare_seconds:.1f}", f"{seconds:.1f}"])
    header = ["game", "time of a step, checked over unchecked", "seconds to compile, unchecked"]
    print_table("The cost of checking rules", [*header, "checked"], rows)


def main():
    parts = {"speeds": speeds, "checks": checks}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=parts, help="Both, if none.")
    chosen = parser.parse_args().part
    with tempfile.TemporaryDirectory() as folder:
        games = {f"`{name}`": name for name in BUILT_IN}
        games["the game from `new-game`"] = sparring.new_game(Path(folder) / "starter")[1]
        for part in [chosen] if chosen else parts:
            parts[part](games)


if __name__ == "__main__":
    main()
