"""An actor's share of a trainer's worlds, with its own copies of the learners."""

from contextlib import closing
from copy import deepcopy
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

import numpy as np

from sparring.cluster.hosts import Site
from sparring.cluster.segments import Order, Parcel
from sparring.configuration.schema import Config
from sparring.configuration.sources import open_setup
from sparring.engine.batch import world_seeds
from sparring.engine.contract import Game
from sparring.league.settings import LeagueSettings
from sparring.learners.state import fill
from sparring.rollout.seating import Lineup
from sparring.spec.schedule import Progress
from sparring.training.exploiters import unregularised
from sparring.training.roster import Roster
from sparring.training.trainer import Find, new_collector, new_learners

State = dict[str, Any]


class Post(NamedTuple):
    """Which worlds of which trainer."""

    key: tuple[int, ...]
    league: LeagueSettings
    first: int
    last: int


W = TypeVar("W", bound="Worker")


def worker_at(site: Site, post: Post, state: State | None, kind: type[W]) -> W:
    """`state` is where the last segment left off. Only a host that is new to the post reads it."""
    if "setup" not in site.kept:
        site.kept["setup"] = setup = open_setup(site.runs[0].path)
        site.kept["roster"] = Roster(site.closing.enter_context(closing(setup.game)), site.runs[0])
    # One for the main trainer, and one for whichever exploiter is training.
    slot = "exploiter" if post.key else "main"
    if slot not in site.kept or site.kept[slot].post != post:
        setup = site.kept["setup"]
        config = unregularised(setup.config) if post.key else setup.config
        site.kept[slot] = kind(setup.game, config, site.kept["roster"].find, post)
        if state:
            site.kept[slot].load_state_dict(deepcopy(state))  # Ray's arrays are read-only.
    return site.kept[slot]


def play(site: Site, post: Post, state: State | None, order: Order) -> tuple[Parcel, State]:
    worker = worker_at(site, post, state, RolloutWorker)
    return worker.play(order), worker.state_dict()


class Worker:
    def __init__(self, game: Game, config: Config, find: Find, post: Post) -> None:
        self.post, run = post, config.run
        seeds = world_seeds(run.worlds, run.seed, 2, *post.key)[post.first : post.last]
        own = run.model_copy(update={"worlds": len(seeds), "device": "cpu"})
        config = replace(config, league=post.league, run=own)
        self._rng = np.random.default_rng([run.seed, 4, post.first, *post.key])
        self._learners = list(dict.fromkeys(new_learners(game, config, self._rng).values()))
        self._actors, self._lineups = [one.explorer for one in self._learners], list[list[str]]()
        self._collector = new_collector(game, config, seeds, self._draw, find, self._rng)

    def _draw(self) -> Lineup:
        return tuple(self._lineups[self._rng.integers(len(self._lineups))])

    def state_dict(self) -> State:
        return {
            "rng": self._rng.bit_generator.state,
            "rollout": self._collector.state_dict(),
            "learners": [actor.world_arrays() for actor in self._actors],
        }

    def load_state_dict(self, state: State) -> None:
        self._rng.bit_generator.state = state["rng"]
        self._collector.load_state_dict(state["rollout"])
        for actor, saved in zip(self._actors, state["learners"], strict=True):
            fill(actor.world_arrays(), saved)


class RolloutWorker(Worker):
    """It sends what it played to the learners."""

    def play(self, order: Order) -> Parcel:
        for actor, policy in zip(self._actors, order.policies, strict=True):
            fill(actor.policy_arrays(), policy)
        self._lineups, parcels, left = order.lineups, [], order.steps
        self._collector.mask_schedule.counts.clear()
        while left:
            segment = self._collector.collect(self._actors, left, Progress(*order.now))
            parcels.append(Parcel.of(segment, self.post.first))
            left -= len(segment.trajectory.over)
        parcel = Parcel.in_turn(parcels)
        version = parcel.arrays["step.version"] = np.zeros(parcel.arrays["step.live"].shape, int)
        for actor, own in zip(self._actors, order.versions, strict=True):
            version[:, :, actor.viewpoint.agents] = own
        return parcel
