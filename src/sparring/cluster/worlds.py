"""A trainer's worlds, shared out among actors."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

from sparring.cluster.hosts import Cluster
from sparring.cluster.worker import Post, State
from sparring.rollout.mask_rules import MaskRuleCounts
from sparring.spec.schedule import Progress
from sparring.training.roster import place_of
from sparring.training.trainer import Trainer

LINEUPS_PER_TABLE = 4


class RemoteWorlds:
    def __init__(self, cluster: Cluster, trainer: Trainer, key: tuple[int, ...]) -> None:
        self._cluster, self._trainer, count = cluster, trainer, len(cluster.hosts)
        edges = [trainer.config.run.worlds * i // count for i in range(count + 1)]
        self._posts = [Post(key, trainer.config.league, *share) for share in pairwise(edges)]
        self._states: list[State | None] = [None] * count
        """Each actor's after its last reply, from which another could do its next work."""
        self._rule_counts, self._lost = MaskRuleCounts(trainer.game), 0

    def report(self, sides: list[int]) -> dict[str, Any]:
        return self._rule_counts.figures(sides) | {"actors": {"lost": self._lost}}

    def _lineups(self, now: Progress) -> list[list[str]]:
        league, count = self._trainer.league, LINEUPS_PER_TABLE * self._trainer.config.league.tables
        return [list(league.draw(now)) for _ in range(count)]

    def _needs(self, state: State | None, lineups: Sequence[Sequence[str]]) -> list[Path]:
        """The files of an actor that is in that state, and may draw those lineups."""
        run = self._cluster.runs[0]
        seated = [lineup for _, lineup in state["rollout"]["seating"]["lineups"]] if state else []
        names = {name for lineup in (*lineups, *seated) for name in lineup}
        return [run.config, run.code, *filter(None, (place_of(run, name) for name in names))]

    def _keep(self, states: Sequence[State]) -> None:
        self._states = list(states)
        for state in states:
            self._rule_counts.add(state["rollout"]["guidance"])

    def state_dict(self) -> dict[str, Any]:
        firings = self._rule_counts.state_dict()
        return {"states": self._states, "firings": firings, "lost": self._lost}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._states, self._lost = state["states"], state["lost"]
        self._rule_counts.load_state_dict(state["firings"])
