"""Learners, their worlds and their league: all that takes part in training."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Protocol

import numpy as np

from sparring.configuration.schema import Config
from sparring.engine.batch import world_seeds
from sparring.engine.contract import Game
from sparring.league.leagues import LEAGUES
from sparring.league.settings import LeagueSettings
from sparring.learners.base import Learner, Task
from sparring.learners.registry import kind_of
from sparring.learners.settings import LearnerSettings
from sparring.players.base import Player
from sparring.players.lookup import is_python, is_slow, sides_for
from sparring.players.policy import Policy
from sparring.rollout.actor import Actor
from sparring.rollout.collector import LocalCollector, Segment
from sparring.rollout.mask_rules import programs_of
from sparring.rollout.rewards import RewardWeights
from sparring.rollout.seating import Lineup
from sparring.spec.errors import UserError
from sparring.spec.schedule import Progress
from sparring.training.behaviour_stats import BehaviourStats
from sparring.training.episode_stats import Ended, EpisodeStats, with_earnings

Find = Callable[[str, int], Player]
"""The frozen player of a name, for a side."""


class Worlds(Protocol):
    """A trainer's, here or on Ray."""

    def report(self, sides: list[int]) -> dict[str, Any]: ...

    def state_dict(self) -> dict[str, Any]: ...

    def load_state_dict(self, state: dict[str, Any]) -> None: ...


class Collector(Worlds, Protocol):
    def collect(self, actors: Sequence[Actor], steps: int, now: Progress) -> Segment: ...


class Shards(Worlds):
    """Worlds that are learned from where they are played."""

    @abstractmethod
    def train(self, most: int, now: Progress) -> tuple[int, list[Ended]]:
        """Updates the trainer's learners and statistics. Returns its steps and its episodes."""


CollectorFactory = Callable[["Trainer", tuple[int, ...]], Collector | Shards]
"""Opens the worlds of a trainer with that key in other processes."""


class Trainer:
    def __init__(
        self,
        game: Game,
        config: Config,
        find: Find,
        *key: int,
        remote: CollectorFactory | None = None,
    ) -> None:
        """`key` sets the random numbers of one trainer apart from those of the run's others."""
        self.game, self.config, self.now = game, config, Progress()
        spec, run = game.spec, config.run
        self._rng = np.random.default_rng([run.seed, 1, *key])
        self._weights = RewardWeights(spec, config.reward)

        opponents = named_opponents(game, config.league)
        learning = learning_sides(game, config.league)
        self.mirrored = is_mirrored(game, config)
        self.league = LEAGUES[config.league.name](
            spec, config.league, learning, self.mirrored, self._rng
        )
        self.league.named = opponents
        self.sides = [0] if self.mirrored else learning
        """The sides that have a policy of their own."""
        self.renew_learners()

        seeds = world_seeds(run.worlds, run.seed, 2, *key)
        self.collector: Collector | Shards = (
            remote(self, key)
            if remote
            else new_collector(game, config, seeds, self._draw, find, self._rng)
        )
        self.episodes = EpisodeStats(spec, run.worlds, self.league)
        self.behaviour = BehaviourStats(spec, run.worlds)

    def renew_learners(self) -> None:
        """Starts from fresh weights."""
        self._learner_of = new_learners(self.game, self.config, self._rng)
        self.learners = list(dict.fromkeys(self._learner_of.values()))

    def _draw(self) -> Lineup:
        return self.league.draw(self.now)

    def step(self, now: Progress, most: int = 1) -> int:
        """Every world plays a segment against the league's choice, and the learners learn from it.

        Returns the segment's steps, which are at most `most`.
        """
        self.now = now
        if isinstance(self.collector, Shards):
            steps, ended = self.collector.train(most, now)
        else:
            records = self._weights, self.episodes.running, self.behaviour
            steps, ended = learn_from(self.collector, self.learners, most, now, *records)
        for episodes, _ in ended:
            self.league.record(episodes)
        self.episodes.add(ended)
        return steps

    @property
    def obstacle(self) -> str | None:
        """Why Python must run at every step, if it must."""
        actors = (learner.explorer.obstacle for learner in self.learners)
        rules = "a mask rule that needs PyTorch" if programs_of(self.game) is None else None
        slow = filter(is_slow, self.config.league.opponents)
        guests = ("a Python player" if is_python(name) else "a search" for name in slow)
        return next(filter(None, (self.game.obstacle, rules, *actors, *guests)), None)

    def frozen(self, side: int) -> Policy:
        """A copy of a side's policy as it is now."""
        return self._learner_of[side].frozen(self.league.ladder(side))

    def report(self) -> dict[str, dict[str, Any]]:
        """Each side's metrics since the last report."""
        spec = self.game.spec
        inner = {side: figures for one in self.learners for side, figures in one.report().items()}
        lines = {}
        for side in self.sides:
            played = [*range(len(spec.sides))] if self.mirrored else [side]
            lines[spec.side_names[side]] = {
                **self.episodes.report(side),
                **self.behaviour.report([i for i, own in enumerate(spec.side_of) if own in played]),
                "learner": inner[side],
                **self.collector.report(played),
            }
        return lines

    def state_dict(self) -> dict[str, Any]:
        return {
            "rng": self._rng.bit_generator.state,
            "learners": [learner.state_dict() for learner in self.learners],
            "league": self.league.state_dict(),
            "rollout": self.collector.state_dict(),
            "tally": self.episodes.state_dict(),
            "vitals": self.behaviour.state_dict(),
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._rng.bit_generator.state = state["rng"]
        for learner, saved in zip(self.learners, state["learners"], strict=True):
            learner.load_state_dict(saved)
        self.league.load_state_dict(state["league"])
        self.collector.load_state_dict(state["rollout"])
        self.episodes.load_state_dict(state["tally"])
        self.behaviour.load_state_dict(state["vitals"])


def learn_from(
    collector: Collector,
    learners: Sequence[Learner],
    most: int,
    now: Progress,
    rewards: RewardWeights,
    running: np.ndarray,
    behaviour: BehaviourStats | None,
) -> tuple[int, list[Ended]]:
    """Plays one segment. Returns its steps and its episodes. `running` is `EpisodeStats`'s."""
    steps = min(most, *(learner.steps_wanted(now) for learner in learners))
    segment = collector.collect([learner.explorer for learner in learners], steps, now)
    trajectory = segment.trajectory
    for learner, notes in zip(learners, segment.notes, strict=True):
        learner.learn(trajectory, notes, now)
    weights = rewards.at(now, trajectory.clock.ravel())
    if behaviour:
        behaviour.add(trajectory, weights.reshape(*trajectory.clock.shape, -1))
    return len(trajectory.over), with_earnings(segment, weights, running)


def new_learners(game: Game, config: Config, rng: np.random.Generator) -> dict[int, Learner]:
    """By side."""
    learners = dict[int, Learner]()
    for task, settings in learner_tasks(game, config, rng, learners):
        learner = kind_of(settings.name).load().build(task, settings)
        learners.update(dict.fromkeys(range(task.views) if task.views > 1 else task.sides, learner))
    return learners


def learner_tasks(
    game: Game, config: Config, rng: np.random.Generator, peers: Mapping[int, Learner]
) -> Iterator[tuple[Task, LearnerSettings]]:
    """Sides with the same settings share a learner if it can."""
    spec, mirrored = game.spec, is_mirrored(game, config)
    own, run = [0] if mirrored else learning_sides(game, config.league), config.run
    first, weights = config.learner_of(spec.side_names[own[0]]), RewardWeights(spec, config.reward)
    together = kind_of(first.name).load().takes_several_sides and not first.needs_like_agents
    views = len(spec.sides) if mirrored else 1
    together &= own == [*range(own[0], own[-1] + 1)]
    for sides in [tuple(own)] if together and _are_alike(game, config) else [(s,) for s in own]:
        task = Task(spec, sides, weights, run.worlds, rng, views, peers, run.device)
        yield task, config.learner_of(spec.side_names[sides[0]])


def new_collector(
    game: Game,
    config: Config,
    seeds: np.ndarray,
    draw: Callable[[], Lineup],
    find: Find,
    rng: np.random.Generator,
) -> LocalCollector:
    chances = [config.learner_of(side).mask_rules for side in game.spec.side_names]
    batch = game.for_training(config.league.exploring_starts).batch(seeds)
    return LocalCollector(batch, draw, find, rng, chances, config.league.tables)


def is_mirrored(game: Game, config: Config) -> bool:
    """Whether one policy plays all sides."""
    all_learn = len(learning_sides(game, config.league)) == len(game.spec.sides)
    return game.spec.symmetric and all_learn and _are_alike(game, config)


def _are_alike(game: Game, config: Config) -> bool:
    names = [game.spec.side_names[side] for side in learning_sides(game, config.league)]
    return len({config.learner_of(name).model_dump_json() for name in names}) == 1


def learning_sides(game: Game, league: LeagueSettings) -> list[int]:
    """In the league fixed, a side that no named opponent can take learns too."""
    spec, opponents = game.spec, named_opponents(game, league)
    return [
        side
        for side, name in enumerate(spec.side_names)
        if league.name != "fixed"
        or not opponents[side]
        or (name in (league.sides or [name]) and any(opponents[r] for r in spec.rivals(side)))
    ]


def named_opponents(game: Game, league: LeagueSettings) -> list[list[str]]:
    """Those of the league's `opponents` that take each side."""
    opponents = [
        [name for name in league.opponents if side in sides_for(name, game)]
        if not league.sides or set(league.sides) - {own}
        else []
        for side, own in enumerate(game.spec.side_names)
    ]
    if league.opponents and not any(opponents):
        raise UserError(f"None of league.opponents can play against {', '.join(league.sides)}.")
    return opponents
