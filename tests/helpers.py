"""Ways to train quickly, with and without a run folder."""

import subprocess
import sys
from dataclasses import replace
from operator import itemgetter

import numpy as np

from sparring.configuration.recipes import recipe
from sparring.configuration.schema import resolve
from sparring.configuration.tables import merged, nested, read_table
from sparring.players.base import blank_memory
from sparring.players.lookup import find_player
from sparring.players.policy import NetworkPlayer
from sparring.rollout.match import Arena
from sparring.spec.schedule import Progress
from sparring.store.files import read_outline, read_tree, write_tree
from sparring.store.folder import RunFolder
from sparring.training.trainer import Trainer

QUICK = {
    "run.snapshots": 4,
    "run.reports": 6,
    "run.threads": 1,
    "judge.games": 40,
    "judge.test_games": 8,
    "judge.response_share": 0,
    "judge.audit_share": 0,
    "judge.search_share": 0,
    "judge.every": 1_000_000,
}


def make_trainer(game, learner, *, worlds=64, seed=0, settings=None, find=None, **own):
    """Keywords beyond the named ones are the learner's settings."""
    given = {"run.worlds": worlds, "run.seed": seed, "league.name": "latest", **(settings or {})}
    given |= {f"learner.{key}": value for key, value in {"hidden": [32, 32], **own}.items()}
    game = replace(game, name="toy")
    config = resolve(merged(recipe("toy", learner), nested(given)), game)
    return Trainer(game, config, find or (lambda name, side: find_player(name, game, side)))


def train(trainer, steps):
    worlds, done = trainer.config.run.worlds, 0
    while done < steps:
        done += worlds * trainer.step(Progress(done, done / steps), -((done - steps) // worlds))
    return trainer


def player_of(trainer, side=0, greedy=False):
    return NetworkPlayer(trainer.frozen(side), greedy)


def payoff(trainer, *opponents, greedy=True, games=400):
    """The first side's mean payoff, without exploration."""
    others = [find_player(name, trainer.game, 1) for name in opponents]
    results = Arena(trainer.game).match([player_of(trainer, 0, greedy), *others], games, 1)
    return results.payoffs[:, 0].mean()


def by_step(trajectory):
    return [trajectory.map(itemgetter(t)) for t in range(len(trajectory.over))]


def episodes(replay, count, seed=0):
    """Columns shaped [..., sample], and the length of each episode in them."""
    places, lengths = replay.draw(count, np.random.default_rng(seed))
    return replay.gather(places), lengths


def experiences(trainer, steps):
    """Plays and learns, and returns each step as the first learner sees it."""
    shown, learner = [], trainer.learners[0]
    learn = learner.learn

    def spy(trajectory, notes, now):
        shown.extend(by_step(trajectory.map(learner.task.viewpoint.everyone)))
        learn(trajectory, notes, now)

    learner.learn = spy
    train(trainer, steps * trainer.config.run.worlds)
    learner.learn = learn
    return shown


def watch_games(game, players, seeds, watch=lambda _: None, dice=0):
    """One episode for each seed. `watch` sees the worlds at the start and after each step."""
    batch, rng = game.batch(seeds), np.random.default_rng(dice)
    memories = [
        blank_memory(game.spec, s, batch.size, p.memory_size) for s, p in enumerate(players)
    ]
    watch(batch)
    while not batch.over.all():
        for side, player in enumerate(players):
            acting = batch.acts[:, game.spec.members(side)].any(1) & ~batch.over
            if acting.any():
                player.act(batch, side, np.flatnonzero(acting), memories[side], rng)
        batch.step()
        watch(batch)
    return batch


def command(*arguments):
    return [sys.executable, "-m", "sparring", *map(str, arguments)]


def run_command(*arguments, **options):
    return subprocess.run(
        command(*arguments), capture_output=True, text=True, check=False, **options
    )


def set_flags(settings):
    return [part for key, value in settings.items() for part in ("--set", f"{key}={value}")]


def same_tree(one, other):
    if isinstance(one, dict):
        return one.keys() == other.keys() and all(same_tree(one[k], other[k]) for k in one)
    if isinstance(one, list | tuple):
        return len(one) == len(other) and all(map(same_tree, one, other))
    return np.array_equal(one, other)


def rewrite_settings(run, text):
    """As if the run had been trained with this config.toml, and not edited afterwards."""
    folder = RunFolder(run)
    folder.config.write_text(text, encoding="utf-8")
    for file in map(folder.checkpoint, folder.checkpoint_steps()):
        note = read_outline(file)[1]
        note["settings"] = read_table(folder.config)
        write_tree(file, read_tree(file), note)
