"""Game steps per second, with mpe2 beside simple_tag in the same run."""

import tempfile
import time
from pathlib import Path

from common import print_table
from mpe2 import simple_tag_v4

import sparring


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


def main():
    theirs, ours = mpe2_speed(), sparring.bench("simple_tag")["steps_per_second"]
    rows = [
        ["mpe2's `simple_tag`", f"{theirs:,.0f}"],
        ["`simple_tag`", f"{ours:,.0f} ({ours / theirs:,.0f} times mpe2)"],
    ]
    with tempfile.TemporaryDirectory() as folder:
        games = {
            f"`{name}`": name for name in ("simple_spread", "team_tag", "drones", "skirmish_2s3z")
        }
        games["the game from `new-game`"] = sparring.new_game(Path(folder) / "starter")[1]
        for title, game in games.items():
            rows.append([title, f"{sparring.bench(game)['steps_per_second']:,.0f}"])
    print_table("Game speed", ["game", "steps per second"], rows)


if __name__ == "__main__":
    main()
