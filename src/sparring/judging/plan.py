"""How large a tournament is: as the settings say, or else a share of what the training cost."""

import math
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from sparring.engine.contract import Game
from sparring.judging.entrants import Entrants
from sparring.judging.settings import JudgeSettings
from sparring.players.base import RandomPlayer
from sparring.rollout.match import FEWEST_GAMES, UNLIMITED, Arena, Limits
from sparring.store.metrics import read_metrics

PANEL = 4
"""Opponents per snapshot in the screening round, whose cost is so linear in the snapshots."""
THREATS = 2
"""Opponents per candidate in the round that chooses."""
ENOUGH_GAMES = 12
"""Rather than play fewer games for each pair, the judge leaves snapshots out."""
PYTHON_STEPS = 4000
OVERRUN = 4
"""A match is stopped early once it has taken this many times its share of the steps."""
STALLED, SHORTEST_HORIZON = 8, 1000
"""A game has stalled once it is this many times as long as a long one in training."""


class Round(IntEnum):
    """Also the key of a round's seeds. Training and `match` use none of these keys."""

    SCREEN = 101
    CHOOSE = 102
    REPORT = 103


_SHARES = {Round.SCREEN: 0.4, Round.CHOOSE: 0.35, Round.REPORT: 0.25}
_MOST_GAMES = {Round.SCREEN: 2000, Round.CHOOSE: 8000, Round.REPORT: 1000}


def affordable_steps(game: Game, trained: float, share: float) -> float:
    """The steps of play that cost a `share` of the `trained` steps, and a few seconds besides."""
    return share * (game.cost.plays_per_update * trained + game.cost.quick_steps)


def fitted_games(steps: float, length: float, most: int) -> int:
    """An even number, so that seats can be swapped."""
    return int(np.clip(2 * int(steps / length / 2), FEWEST_GAMES, most))


def python_games(length: float) -> int:
    """For a match with a Python player, whose moves may each take as long as thousands of steps."""
    return fitted_games(PYTHON_STEPS, length, 400) if length * 20 < PYTHON_STEPS else 20


def stall_horizon(game: Game, longest: float) -> int | None:
    """Where to cut short a costly game. A greedy player may walk in circles until its limit."""
    horizon = max(math.ceil(STALLED * longest), SHORTEST_HORIZON)
    return None if game.cost.in_bulk or horizon >= game.max_steps else horizon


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

    def matches(self, entrants: Entrants) -> int:
        """About how many the whole tournament has."""
        ladders = [len({one.run for one in own}) for own in entrants.snapshots]
        entered = [
            min(len(own), runs * (1 + self.snapshots))
            for own, runs in zip(entrants.snapshots, ladders, strict=True)
        ]
        finalists = [min(count, 1 + self.panel + self.finalists) for count in entered]
        seated = [count + len(own) for count, own in zip(finalists, entrants.scripts, strict=True)]
        if len(entrants.game.spec.sides) == 1:
            return 2 * entered[0] + 2 * finalists[0] + 1
        table = seated[0] * seated[-1] // (1 + (entrants.mirrored and not entrants.many_sided))
        return sum(entered) * (self.panel + 1) + sum(finalists) * THREATS + table


def game_length(entrants: Entrants) -> float:
    """The mean steps of a game in training, or the most that it may take if none ended."""
    return min(float(np.mean(_lengths(entrants, "episode_steps"))), entrants.game.max_steps)


def _lengths(entrants: Entrants, figure: str) -> list[float]:
    lines = [line for run in entrants.runs.values() for line in read_metrics(run)]
    found = [own[figure] for line in lines for own in line["sides"].values() if figure in own]
    return found or [entrants.game.max_steps]


def plan_for(entrants: Entrants, settings: JudgeSettings) -> Plan:
    """It depends on the runs' steps and never on time, so that a verdict repeats."""
    game, length = entrants.game, game_length(entrants)
    steps = affordable_steps(game, entrants.steps, settings.share)
    everyone = max(2 * PANEL, settings.finalists, *map(len, entrants.snapshots))
    if settings.games != "auto":
        return Plan(settings, math.inf, length, everyone)
    horizon = stall_horizon(game, max(_lengths(entrants, "weighted_episode_steps")))
    for snapshots in range(everyone, 0, -1):
        plan = Plan(settings, steps, length, snapshots, horizon)
        if plan.matches(entrants) * ENOUGH_GAMES * length <= steps:
            return plan
    longest = max(int(steps / (plan.matches(entrants) * FEWEST_GAMES)), 1)
    if 2 * longest < length == game.max_steps:  # Whole games are worth twice the budget.
        return Plan(settings, steps, longest, 1, horizon=longest)
    return plan


def plan_without_runs(entrants: Entrants, settings: JudgeSettings) -> Plan:
    """No training says how long a game is, so a few games at random do."""
    game, games = entrants.game, settings.games
    probe = Arena(game).match([RandomPlayer()] * len(game.spec.sides), FEWEST_GAMES, settings.seed)
    if games == "auto":
        games = max(fitted_games(4 * PYTHON_STEPS, probe.steps / FEWEST_GAMES, 1000), 20)
    fixed = settings.model_copy(update={"games": games})
    return Plan(fixed, math.inf, probe.steps / FEWEST_GAMES, 0)
