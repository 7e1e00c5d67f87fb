"""Long runs: kills at random moments, memory over time, and the judge's cost for many snapshots."""

import os
import random
import signal
import tempfile
import time
from pathlib import Path

from common import arguments, print_table

import sparring
from sparring.store.files import read_tree
from sparring.store.folder import RunFolder

SMALL = {"run.threads": 1, "run.worlds": 32, "judge.test_games": 0, "judge.games": 8}
KILLS = 100


def in_child(work, kill_after=None):
    """Runs `work` in a fork, which saves the imports. Returns its exit status and its usage."""
    if not (child := os.fork()):
        try:
            work()
            os._exit(0)
        finally:
            os._exit(1)
    if kill_after is not None:
        time.sleep(kill_after)
        os.kill(child, signal.SIGKILL)
    return os.wait4(child, 0)[1:]


def train(game, out, steps, **settings):
    return sparring.train(game, out=out, steps=steps, settings=SMALL | settings, quiet=True)


def kills(folder):
    """Checkpoints are written all the time, so that many kills land in the middle of one."""
    own = {"learner.batch_size": 256, "learner.hidden": [16], "run.checkpoint_seconds": 0.02}
    train("kuhn", folder / "warm", 1024, **own)
    run, rng, reached = RunFolder(folder / "killed"), random.Random(0), [0]
    steps, torn = 600_000, 0
    for _ in range(KILLS):

        def work():
            sparring.resume(run.path, quiet=True) if run.exists() else train(
                "kuhn", run.path, steps, **own
            )

        status, _ = in_child(work, rng.uniform(0.05, 0.6))
        assert os.WIFSIGNALED(status), "The run ended, or failed, before it was killed."
        torn += any(run.path.rglob("*.partial"))
        reached.append(max(run.checkpoint_steps(), default=0))
        assert reached[-1] >= reached[-2], "A kill lost a checkpoint."
    verdicts = [sparring.resume(run.path, quiet=True).verdict]
    verdicts.append(train("kuhn", folder / "alone", steps, **own).verdict)
    ends = [
        read_tree(RunFolder(folder / name).checkpoint(steps))["main"]["learners"][0]["arrays"]
        for name in ("killed", "alone")
    ]
    same = (ends[0]["actor"]["weights"] == ends[1]["actor"]["weights"]).all()
    rows = [
        ["kills", KILLS],
        ["of them, in the middle of a write", torn],
        ["step reached by the last kill", f"{reached[-1]:,} of {steps:,}"],
        ["same weights and verdict as a run left alone", same and verdicts[0] == verdicts[1]],
    ]
    print_table("Kills", ["figure", "value"], rows)


def memory(folder):
    rows, own = [], {"learner.replay_size": 20_000, "run.worlds": 128, "judge.finalists": 1}
    for learner, game in (("maddpg", "simple_spread"), ("qmix", "two_step"), ("ppo", "kuhn")):
        given = {"learner.name": learner, **own}
        given.pop("learner.replay_size" * (learner == "ppo"), None)
        in_child(lambda g=game, s=given, n=learner: train(g, folder / f"{n}-warm", 8192, **s))
        peaks = []
        for steps in (40_000, 400_000):
            out = folder / f"{learner}-{steps}"
            status, usage = in_child(lambda g=game, o=out, n=steps, s=given: train(g, o, n, **s))
            assert status == 0
            peaks.append(usage.ru_maxrss / 1024)
        rows.append(
            [learner, game, *(f"{peak:.0f}" for peak in peaks), f"{peaks[1] / peaks[0]:.2f}"]
        )
    print_table(
        "Peak memory in MB", ["learner", "game", "40,000 steps", "400,000 steps", "ratio"], rows
    )


def judging(folder):
    seconds = []
    for count in (20, 200):
        run = train("simple_tag", folder / f"s{count}", 6400, **{"run.snapshots": count})
        started = time.process_time()
        sparring.judge(run.path, settings={"judge.games": 100})
        seconds.append(time.process_time() - started)
    row = [*(f"{spent:.1f}" for spent in seconds), f"{seconds[1] / seconds[0]:.1f}"]
    print_table("Seconds to judge", ["20 snapshots", "200 snapshots", "ratio"], [row])


if __name__ == "__main__":
    every = {part.__name__: part for part in (memory, kills, judging)}
    for part in arguments(__doc__, every).parts:
        with tempfile.TemporaryDirectory() as scratch:
            every[part](Path(scratch))
