"""The leagues. Each knows players by name only, and differs in how it weights them."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from sparring.engine.places import score_of
from sparring.engine.stakes import Stakes
from sparring.league.nash import fictitious_play, margin, nash_mixture
from sparring.league.settings import LeagueSettings
from sparring.league.standings import Standings
from sparring.rollout.collector import Episodes
from sparring.rollout.match import Results, against_the_rest
from sparring.rollout.seating import LIVE, Lineup
from sparring.spec.game import GameSpec
from sparring.spec.schedule import Progress, value_at

Meet = Callable[[str, str, int], Results]
"""Plays one named player against another, which takes all other sides, for a number of games."""


class Meeting(NamedTuple):
    """How a learner did against one of the players in some episodes."""

    side: int
    rival: int
    """The first side that the opponent took."""
    opponent: str
    score: float


class League:
    """`latest`: the live policies always meet each other."""

    def __init__(
        self,
        spec: GameSpec,
        settings: LeagueSettings,
        learning: Sequence[int],
        mirrored: bool,
        rng: np.random.Generator,
    ) -> None:
        """`learning` are the sides with a learner. If `mirrored`, one policy plays all."""
        self.settings, self.learning, self.mirrored, self._rng = settings, learning, mirrored, rng
        self._sides = len(spec.sides)
        self._rivals = [spec.rivals(side) for side in range(self._sides)]
        self.pool: list[list[str]] = [[] for _ in spec.sides]
        """The frozen players that can take each side."""
        self.named: list[list[str]] = [[] for _ in spec.sides]
        """Those of the settings' `opponents` that can take each side. The caller fills this in."""
        self.standings, self.stakes = Standings(self._sides), Stakes(spec)

    @property
    def _by_payoff(self) -> bool:
        return self.stakes.measure == "payoff"

    def ladder(self, side: int) -> int:
        """The side under which a side's players are kept and rated."""
        return 0 if self.mirrored else side

    def live_share(self, now: Progress) -> float:
        return 1.0

    def opponent_share(self, now: Progress) -> float:
        return value_at(self.settings.opponent_share, now)

    def weights(self, side: int, rival: int) -> np.ndarray:
        """How much the learner of `side` should meet each player in the pool of `rival`."""
        return np.ones(len(self.pool[rival]))

    def draw(self, now: Progress) -> Lineup:
        """One side is sure to be a learner's. Each of the others is drawn on its own."""
        rng, lineup = self._rng, [LIVE] * self._sides
        named = any(self.named) and rng.random() < self.opponent_share(now)
        stay_live = np.zeros(self._sides - 1, bool)
        if not named and (stay_live := rng.random(self._sides - 1) < self.live_share(now)).all():
            return tuple(lineup)
        players = self.named if named else self.pool
        sides = [s for s in self.learning if any(players[rival] for rival in self._rivals[s])]
        side = sides[int(rng.integers(len(sides)))]
        for rival, stays in zip(self._rivals[side], stay_live, strict=True):
            if players[rival] and not stays:
                weights = np.ones(len(players[rival])) if named else self.weights(side, rival)
                cumulative = np.cumsum(weights)
                place = np.searchsorted(cumulative, rng.random() * cumulative[-1], side="right")
                lineup[rival] = players[rival][place]
        return tuple(lineup)

    def add(self, name: str, meet: Meet) -> None:
        """Takes in a frozen copy of the live policies."""
        for pool in self.pool:
            pool.append(name)
            self._trim(pool)

    def add_exploiter(self, name: str, meet: Meet) -> None:
        self.add(name, meet)

    def exploiters_due(self, now: Progress) -> float:
        """How many exploiters should have started by now. Only whole ones count."""
        return 0.0

    @property
    def restarts_learners(self) -> bool:
        """Whether each snapshot is followed by fresh weights."""
        return False

    def mixture(self, side: int) -> dict[str, float]:
        """The shares of the player that the league itself puts forward, if it does."""
        return {}

    def _trim(self, pool: list[str]) -> None:
        del pool[: -self.settings.size]

    def _meetings(self, episodes: Episodes) -> Iterator[Meeting]:
        """For each side that a learner played, one for each player that it met."""
        lineup, places = episodes.lineup, episodes.places
        for side in (side for side, name in enumerate(lineup) if name == LIVE):
            rivals = self._rivals[side]
            for opponent in dict.fromkeys(lineup[rival] for rival in rivals):
                met = [rival for rival in rivals if lineup[rival] == opponent]
                score = 0.5 + 0.5 * float(np.sign(places[:, met] - places[:, side, None]).mean())
                yield Meeting(side, met[0], opponent, score)

    def record(self, episodes: Episodes) -> list[Meeting]:
        if self._sides == 1:
            return []
        self.stakes.add(score_of(episodes.places, 0), against_the_rest(episodes.payoffs))
        meetings = list(self._meetings(episodes))
        for side, _, opponent, score in meetings:
            self.standings.record(self.ladder(side), opponent, len(episodes.rows), score)
            self.standings.record_payoffs(self.ladder(side), opponent, episodes.payoffs[:, side])
        return meetings

    def success(self, ladder: int, opponent: str) -> float:
        """How well the live policy has done against an opponent lately, from 0 to 1."""
        sums = np.array(self.standings.sums(ladder, opponent, self._by_payoff))
        return float(self.standings.success(ladder, sums, self._by_payoff))

    def state_dict(self) -> dict[str, Any]:
        records = {"standings": self.standings.state_dict(), "stakes": self.stakes.state_dict()}
        return {"pool": self.pool, **records}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.pool = state["pool"]
        self.standings.load_state_dict(state["standings"])
        self.stakes.load_state_dict(state["stakes"])


class Pool(League):
    """The live policy, or else any of the newest snapshots."""

    def live_share(self, now: Progress) -> float:
        return value_at(self.settings.live_share, now)


class Fixed(League):
    """Named players only."""

    def opponent_share(self, now: Progress) -> float:
        return 1.0

    def add(self, name: str, meet: Meet) -> None:
        """Snapshots do not join."""


class Pfsp(League):
    """Prioritised fictitious self-play (Vinyals et al. 2019): meet those you do not yet beat."""

    FLOOR = 1e-3
    """Keeps a beaten opponent in view, so that a relapse against it shows."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.exploiters: list[str] = []
        self._sums: dict[tuple[int, bool], np.ndarray] = {}
        """The standings against the pool, for a ladder and a measure."""

    def live_share(self, now: Progress) -> float:
        return value_at(self.settings.pfsp_live_share, now)

    def weights(self, side: int, rival: int) -> np.ndarray:
        """Every side's pool has the same names."""
        ladder = self.ladder(side)
        if (key := (ladder, self._by_payoff)) not in self._sums:
            sums = [self.standings.sums(ladder, name, key[1]) for name in self.pool[rival]]
            self._sums[key] = np.array(sums)
        p = self.standings.success(ladder, self._sums[key], self._by_payoff)
        return self.FLOOR + ((1 - p) ** 2 if self.settings.weighting == "hard" else p * (1 - p))

    def record(self, episodes: Episodes) -> list[Meeting]:
        meetings = super().record(episodes)
        for side, rival, opponent, _ in meetings:
            ladder, pool = self.ladder(side), self.pool[rival]
            for by_payoff in (False, True):
                if (ladder, by_payoff) in self._sums and opponent in pool:
                    sums = self.standings.sums(ladder, opponent, by_payoff)
                    self._sums[ladder, by_payoff][pool.index(opponent)] = sums
        return meetings

    def add_exploiter(self, name: str, meet: Meet) -> None:
        """An exploiter joins like a snapshot, and newer snapshots do not push it out."""
        self.exploiters.append(name)
        self.add(name, meet)

    def _trim(self, pool: list[str]) -> None:
        snapshots = [name for name in pool if name not in self.exploiters]
        kept = {*snapshots[-self.settings.size :], *self.exploiters[-self.settings.size :]}
        pool[:] = [name for name in pool if name in kept]
        self._sums = {}

    def state_dict(self) -> dict[str, Any]:
        return {**super().state_dict(), "exploiters": self.exploiters}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        self.exploiters, self._sums = state["exploiters"], {}


class Exploiters(Pfsp):
    """Fresh learners take turns to attack the main one, and then join its pool."""

    def exploiters_due(self, now: Progress) -> float:
        """At even distances, with none at the budget's start or its end."""
        return now.progress * self.settings.exploiters + 0.5


class Psro(League):
    """Policy-space response oracles (Lanctot et al. 2017): meet the snapshots' Nash mixture.

    Among more than two sides, the table is of one seat against a field of one snapshot. Every side
    then gets the mixture whose worst field is the mildest.
    """

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.table = np.zeros((0, 0))
        """Half the first side's lead in payoff, for each pair of snapshots."""
        self._means = np.zeros((0, 0))
        """The mean of both sides' payoffs."""
        self.mixtures = [np.zeros(0)] * self._sides

    def live_share(self, now: Progress) -> float:
        return 0.0

    def weights(self, side: int, rival: int) -> np.ndarray:
        return self.mixtures[rival]

    def add(self, name: str, meet: Meet) -> None:
        super().add(name, meet)
        self.table, self._means = np.pad(self.table, (0, 1)), np.pad(self._means, (0, 1))
        for index, other in enumerate(self.pool[0]):
            self._fill((-1, index), meet(name, other, self.settings.table_games))
            if self.mirrored and self._sides == 2:
                self._means[index, -1] = self._means[-1, index]
                self.table[index, -1] = 0 if other == name else -self.table[-1, index]
            elif other != name:
                self._fill((index, -1), meet(other, name, self.settings.table_games))
        if self.stakes.has_winners:
            self.mixtures = [nash_mixture(self.table), nash_mixture(-self.table.T)]
        else:
            self.mixtures = fictitious_play(self._means + self.table, self._means - self.table)
        if self._sides > 2:
            self.mixtures = self.mixtures[:1] * self._sides

    @property
    def restarts_learners(self) -> bool:
        return self.settings.restart

    def mixture(self, side: int) -> dict[str, float]:
        shares = zip(self.pool[side], self.mixtures[side], strict=True)
        return {name: float(share) for name, share in shares if share}

    def _fill(self, cell: tuple[int, int], results: Results) -> None:
        self.table[cell], self._means[cell] = margin(results.payoffs), results.payoffs.mean()
        self.stakes.add(results.scores, results.payoffs)

    def _trim(self, pool: list[str]) -> None:
        """Every snapshot stays."""

    def state_dict(self) -> dict[str, Any]:
        tables = {"table": self.table, "means": self._means, "mixtures": self.mixtures}
        return {**super().state_dict(), **tables}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        self.table, self.mixtures = state["table"], state["mixtures"]
        self._means = state["means"]


LEAGUES: dict[str, type[League]] = {
    "latest": League,
    "pool": Pool,
    "fixed": Fixed,
    "pfsp": Pfsp,
    "exploiters": Exploiters,
    "psro": Psro,
}
