"""Cross-play in three rounds, each on its own seeds: screen, choose, report."""

from collections.abc import Callable, Mapping, Sequence
from enum import IntEnum
from functools import lru_cache

import numpy as np

from sparring.judging.entrants import Entrant, Field
from sparring.judging.settings import JudgeSettings
from sparring.rollout.match import Arena, Results

PANEL = 4
"""Opponents per snapshot in the screening round, whose cost is so linear in the snapshots."""
MILESTONES = 4
PLAYERS_IN_MEMORY = 128


class Round(IntEnum):
    """Also the key of a round's seeds. Training and `match` use none of these keys."""

    SCREEN = 101
    CHOOSE = 102
    REPORT = 103


Fixture = tuple[Round, Entrant, Entrant | None]
PlayAll = Callable[[Sequence[Fixture]], Mapping[Fixture, Results]]
"""Plays many matches at once, somewhere else."""


class Tournament:
    """Scripts take no part in choosing, unless they are `goals` or a side has no other opponents.

    So a figure against any other script is one that did not pick the snapshot.
    """

    def __init__(
        self,
        field: Field,
        settings: JudgeSettings,
        goals: Sequence[str] = (),
        play_all: PlayAll | None = None,
    ) -> None:
        self.field, self.settings, self._play_all = field, settings, play_all
        self.goals = [
            [one for one in field.scripts[field.rival(ladder)] if one.name in goals]
            for ladder in field.ladders
        ]
        """For each ladder, the scripts that it was trained to beat and nothing else."""
        self.solo = len(field.game.spec.sides) == 1
        self.played: dict[Fixture, Results] = {}
        self._ready: dict[Fixture, Results] = {}
        self._arena = Arena(field.game)
        self._load = lru_cache(PLAYERS_IN_MEMORY)(field.load)

    def meet(self, stage: Round, one: Entrant, other: Entrant | None) -> Results:
        """From the view of `one`. Each pair plays once in a round, whoever asks."""
        if other is not None and _fixture(stage, one, other) != (stage, one, other):
            return self.meet(stage, other, one).reversed()
        if (stage, one, other) in self._ready:
            self.played[stage, one, other] = self._ready.pop((stage, one, other))
        if (stage, one, other) not in self.played:
            players = [self._load(entrant) for entrant in (one, other) if entrant is not None]
            games = self.settings.games // (4 if stage is Round.SCREEN else 1)
            results = self._arena.match(players, games, self.settings.seed, stage)
            self.played[stage, one, other] = results
        return self.played[stage, one, other]

    def expect(self, stage: Round, ones: Sequence[Entrant], others: Sequence[Entrant]) -> None:
        """Says which matches `meet` will be asked for, so that they can be played at once."""
        if self._play_all is not None:
            rivals: Sequence[Entrant | None] = [None] if self.solo else others
            wanted = dict.fromkeys(_fixture(stage, one, other) for one in ones for other in rivals)
            self._ready |= self._play_all([one for one in wanted if one not in self.played])

    def against(self, stage: Round, one: Entrant, others: Sequence[Entrant]) -> list[Results]:
        return [self.meet(stage, one, other) for other in ([None] if self.solo else others)]

    def merit(self, stage: Round, one: Entrant, others: Sequence[Entrant]) -> float:
        """The mean score or payoff against `others`, whichever the game picks its best by."""
        by_score = self.field.game.spec.best_by != "payoff" and not self.solo
        results = self.against(stage, one, others)
        return float(np.mean([r.scores if by_score else r.payoffs[:, 0] for r in results]))

    def screen(self, ladder: int) -> list[Entrant]:
        """The finalists: the strongest against a panel, milestones, and each run's last."""
        field, rival = self.field, self.field.rival(ladder)
        panel = (
            self.goals[ladder] or spread_out(field.snapshots[rival], PANEL) or field.scripts[rival]
        )
        self.expect(Round.SCREEN, field.snapshots[ladder], panel)
        merits = {one: self.merit(Round.SCREEN, one, panel) for one in field.snapshots[ladder]}
        ranked = sorted(merits, key=lambda one: merits[one])[::-1]
        chosen = set(ranked[: self.settings.finalists])
        for label in field.runs:
            own = field.of_run(ladder, label)
            chosen.update(spread_out(own, MILESTONES if len(field.runs) == 1 else 1))
            chosen.update([one for one in ranked if one.run == label][:1])
        return [one for one in field.snapshots[ladder] if one in chosen] + field.mixtures[ladder]

    def choose(self, finalists: Sequence[Entrant], opponents: Sequence[Entrant]) -> Entrant:
        """Of equals, the latest."""
        self.expect(Round.CHOOSE, finalists, opponents)
        return max(reversed(finalists), key=lambda one: self.merit(Round.CHOOSE, one, opponents))


def _fixture(stage: Round, one: Entrant, other: Entrant | None) -> Fixture:
    if other is not None and (other.ladder, other.name) < (one.ladder, one.name):
        return stage, other, one
    return stage, one, other


def spread_out(entrants: Sequence[Entrant], count: int) -> list[Entrant]:
    """Up to `count` at even distances, ending with the last."""
    places = {round((len(entrants) - 1) * (i + 1) / count) for i in range(count)}
    return [entrants[place] for place in sorted(places)] if entrants else []
