"""A game that trains in a moment, and ways to tamper with its runs."""

import re
import shlex

import sparring

GAME = '''
from environments import Tiny


class Guess(Tiny):
    """The guest wins the prize from the host if both say the same, and pays it if not."""

    possible_agents = ["host", "guest"]

    def reward(self, agent, actions):
        is_guessed = actions["host"] == actions["guest"]
        return self.prize * (1 if is_guessed == (agent == "guest") else -1)


def make(prize: int = 1):
    env = Guess()
    env.prize = prize
    return env
'''
SIDES = {"game.assume": {"sides": {"host": ["host"], "guest": ["guest"]}, "zero_sum": True}}
TINY = {
    "learner.hidden": [4],
    "learner.batch_size": 16,
    "learner.epochs": 1,
    "learner.minibatches": 1,
    "league.name": "pool",
    "league.size": 2,
    "judge.games": 8,
    "judge.finalists": 1,
    "judge.every": 1000,
    "judge.test_games": 0,
    "judge.response_share": 0,
    "judge.audit_share": 0,
    "run.worlds": 4,
    "run.threads": 1,
    "run.snapshots": 4,
    "run.reports": 4,
}


def train(game, out, settings=None, **more):
    given = TINY | (SIDES if str(game).endswith(":make") else {}) | (settings or {})
    return sparring.train(game, out=out, steps=64, settings=given, quiet=True, **more).path


def resume(run, **more):
    return sparring.resume(run, quiet=True, **more).path


def contents(folder):
    files = [file for file in folder.rglob("[!.]*") if file.is_file()]
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in files}


def cut(file, count=20):
    file.write_bytes(file.read_bytes()[:-count])


def edit(file, old, new):
    text, count = re.subn(old, new, file.read_text(), count=1, flags=re.M | re.S)
    assert count
    file.write_text(text)


def follow(error):
    """Does what the last line of a message advises, and returns the run that comes of it."""
    command, source, _, out = shlex.split(str(error).rpartition(": sparring ")[2], posix=False)
    return getattr(sparring, command)(source.strip('"'), out=out, quiet=True).path
