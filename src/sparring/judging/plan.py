"""How large a tournament is: as the settings say, or else a share of what the training cost."""

import math
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from sparring.games.contract import Game
from sparring.games.outside import OutsideGame
from sparring.judging.entrants import Field
from sparring.judging.settings import JudgeSettings
from sparring.rollout.match import FEWEST_GAMES, UNLIMITED, Limits
from sparring.runs.metrics import read_metrics

PANEL = 4
"""Opponents per snapshot in the screening round, whose cost is so linear in the snapshots."""
THREATS = 2
"""Opponents per candidate in the round that chooses."""
ENOUGH_GAMES = 12
"""Rather than play fewer games for each pair, the judge leaves snapshots out."""
SPARE_OUTSIDE, SPARE_COMPILED = 15_000, 1_500_000
"""Steps of play that take a few seconds, and are allowed however short the training was."""
OVERRUN = 8
"""A match is stopped early once its games are this many times longer than expected."""


class Round(IntEnum):
    """Also the key of a round's seeds. Training and `match` use none of these keys."""

    SCREEN = 101
    CHOOSE = 102
    REPORT = 103


_SHARES = {Round.SCREEN: 0.4, Round.CHOOSE: 0.35, Round.REPORT: 0.25}
_MOST_GAMES = {Round.SCREEN: 2000, Round.CHOOSE: 8000, Round.REPORT: 1000}


def affordable_steps(game: Game, trained: float, share: float) -> float:
    """The steps of play that cost a `share` of the `trained` steps, and a few seconds besides.

    An outside game's own rules take most of the time, in training as in play. In a compiled game
    the updates do.
    """
    cheaper, spare = (1, SPARE_OUTSIDE) if isinstance(game, OutsideGame) else (4, SPARE_COMPILED)
    return share * (cheaper * trained + spare)


def fitted_games(steps: float, length: float, most: int) -> int:
    """An even number, so that seats can be swapped."""
    return int(np.clip(2 * int(steps / length / 2), FEWEST_GAMES, most))


@dataclass(frozen=True)
class Plan:
    settings: JudgeSettings
    steps: float
    """For all rounds."""
    length: float
    """Of a game, in training."""
    snapshots: int
    """The most that each run enters for a side, apart from its first."""
    horizon: int | None = None
    """Where games that do not end by themselves are cut short."""

    @property
    def panel(self) -> int:
        return PANEL if self.snapshots >= 2 * PANEL else math.ceil(self.snapshots / 2)

    @property
    def finalists(self) -> int:
        return min(self.settings.finalists, self.snapshots)

    def size(self, stage: Round, matches: int, length: float) -> tuple[int, Limits]:
        """The games for each of a round's matches, where games take `length` steps."""
        if self.settings.games != "auto":
            games = self.settings.games // (4 if stage is Round.SCREEN else 1)
            return games, UNLIMITED
        games = fitted_games(_SHARES[stage] * self.steps / matches, length, _MOST_GAMES[stage])
        fair = max(games * length, _SHARES[stage] * self.steps / matches)
        return games, Limits(OVERRUN * fair, self.horizon)

    def matches(self, field: Field) -> int:
        """About how many the whole tournament has."""
        ladders = [len({one.run for one in own}) for own in field.snapshots]
        entered = [
            min(len(own), runs * (1 + self.snapshots))
            for own, runs in zip(field.snapshots, ladders, strict=True)
        ]
        finalists = [min(count, 1 + self.panel + self.finalists) for count in entered]
        seated = [count + len(own) for count, own in zip(finalists, field.scripts, strict=True)]
        if len(field.game.spec.sides) == 1:
            return 2 * entered[0] + 2 * finalists[0] + 1
        table = seated[0] * seated[-1] // (1 + field.mirrored)
        return sum(entered) * (self.panel + 1) + sum(finalists) * THREATS + table


def game_length(field: Field) -> float:
    """The mean steps of a game in training, or the most that it may take if none ended."""
    lengths = [
        figures["episode_steps"]
        for run in field.runs.values()
        for line in read_metrics(run)
        for figures in line["sides"].values()
        if "episode_steps" in figures
    ]
    return min(float(np.mean(lengths or field.game.max_steps)), field.game.max_steps)


def plan_for(field: Field, settings: JudgeSettings) -> Plan:
    """It depends on the runs' steps and never on time, so that a verdict repeats."""
    game, length = field.game, game_length(field)
    steps = affordable_steps(game, field.steps, settings.share)
    everyone = max(2 * PANEL, settings.finalists, *map(len, field.snapshots))
    if settings.games != "auto":
        return Plan(settings, math.inf, length, everyone)
    for snapshots in range(everyone, 0, -1):
        plan = Plan(settings, steps, length, snapshots)
        if plan.matches(field) * ENOUGH_GAMES * length <= steps:
            return plan
    longest = max(int(2 * steps / (plan.matches(field) * FEWEST_GAMES)), 1)
    if longest < length == game.max_steps:
        return Plan(settings, steps, longest, 1, horizon=longest)
    return plan
