"""Chooses each side's best player, by its worst case. docs/judging.md gives the method."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple, Protocol

import numpy as np

from sparring.judging.entrants import Entrant, mixture, spread_out
from sparring.judging.intervals import is_ahead, leans_ahead
from sparring.judging.openness import hides_nothing
from sparring.judging.plan import THREATS, Round
from sparring.judging.tournament import Tournament
from sparring.league.nash import nash_mixture
from sparring.players.base import Player
from sparring.players.policy import Policy

STRONGEST = 2
"""How many of the other side's strongest snapshots join the panel."""
PROBES = 3
"""The most best responses that look for weak points, besides those against the two WAYS."""
WAYS = 2
"""Sampling and greedy. A best response is trained against each."""


class Responder(Protocol):
    """Trains best responses."""

    effort: float
    """What the training cost, in steps of PPO."""

    def affordable(self, least: int, most: int, length: float) -> int:
        """Divides its steps among `least` to `most` responses, and says among how many."""

    def plan_audits(self, count: int, length: float) -> int:
        """The next `count` responses are the audit's. Says the steps of each, which may be 0."""

    def respond(
        self, victim: Player, starts: Mapping[int, Policy | None], bold: bool = True
    ) -> dict[int, Policy]:
        """For each side of `starts`, a response to `victim` on the others. It may begin as that.

        A `bold` one explores and takes long steps. Any other follows the run's own schedules.
        """


class Choice(NamedTuple):
    best: Entrant
    candidates: int
    tied: list[Entrant]
    """The other candidates that are not clearly behind the strongest."""


class Selection:
    """Scripts take no part in choosing, unless they are `goals` or a side has no other opponents.

    So a figure against any other script is one that did not pick the player.
    """

    def __init__(self, tournament: Tournament, goals: Sequence[str]) -> None:
        self._tournament, self._plan = tournament, tournament.plan
        self._entrants = entrants = tournament.entrants
        self.trained = [ladder for ladder in entrants.ladders if entrants.snapshots[ladder]]
        self.goals = {
            ladder: [one for one in entrants.scripts[entrants.rival(ladder)] if one.name in goals]
            for ladder in self.trained
        }
        """For each ladder, the scripts that it was trained to beat and nothing else."""
        self.panels = {ladder: self._panel(ladder) for ladder in self.trained}
        """Whom every snapshot of a ladder meets. In a game of one side, nobody."""
        self.opponents = {ladder: list(panel) for ladder, panel in self.panels.items()}
        """The panel, and the strong players that are found later."""
        self.finalists: list[list[Entrant]] = [[] for _ in entrants.ladders]
        self.responses: dict[Entrant, Entrant] = {}
        """To each player that has been attacked."""
        self._hedges = not hides_nothing(entrants.game)
        """Otherwise one network can play best. A response only learns a line that beats its
        victim, which would make any other snapshot, however weak, look like a safe addition."""

    def _panel(self, ladder: int) -> list[Entrant | None]:
        entrants, rival = self._entrants, self._entrants.rival(ladder)
        if self._tournament.solo:
            return [None]
        milestones = spread_out(entrants.snapshots[rival], self._plan.panel)
        return [*(self.goals[ladder] or milestones or entrants.scripts[rival])]

    def screen(self, later_opponents: int = 0) -> None:
        """Finds the finalists: the strongest, milestones, and the one from before training."""
        entrants, plan = self._entrants, self._plan
        matches = (
            len(entrants.snapshots[ladder]) * (len(self.panels[ladder]) + later_opponents)
            for ladder in self.trained
        )
        self._tournament.open(Round.SCREEN, sum(matches))
        for ladder in self.trained:
            self._tournament.play(
                Round.SCREEN, product(entrants.snapshots[ladder], self.panels[ladder])
            )
        for ladder in self.trained:
            ranked = self._ranked(ladder)
            chosen = set(ranked[: plan.finalists])
            for label in entrants.runs:
                own, alone = entrants.of_run(ladder, label), len(entrants.runs) == 1
                chosen.update(own[:1] + spread_out(own, plan.panel) if alone else own[-1:])
                chosen.update([one for one in ranked if one.run == label][:1])
            in_order = [one for one in entrants.snapshots[ladder] if one in chosen]
            self.finalists[ladder] = in_order + entrants.mixtures[ladder]

    def choose(self, responder: Responder) -> dict[int, Choice]:
        """Screens, and gives each trained ladder's best player, in the way that it should play."""
        entrants, tournament = self._entrants, self._tournament
        sampling = [i for i in self.trained if self._samples(entrants.snapshots[i][-1])]
        attacks = 0
        if sampling and not tournament.solo:
            least, most = WAYS * len(sampling), (PROBES * self._hedges + WAYS) * len(sampling)
            attacks = responder.affordable(least, most, self._plan.length) // len(sampling)
        probes = max(attacks - WAYS, 0)
        self.screen(0 if tournament.solo else STRONGEST + probes)
        strongest = {ladder: self._ranked(ladder)[:STRONGEST] for ladder in self.trained}
        for ladder in self.trained:
            if not (tournament.solo or self.goals[ladder]):
                self._add_opponents(ladder, strongest.get(entrants.rival(ladder), []))
        for ladder, probe in product(sampling, range(min(probes, PROBES - 1))):
            if not self.goals[ladder]:
                safest = self._mixtures(ladder) if probe else entrants.snapshots[ladder]
                self._attack(safest[-1], responder)
        candidates = {ladder: self._candidates(ladder) for ladder in self.trained}
        each = 1 if tournament.solo else THREATS
        tournament.open(Round.CHOOSE, sum(each * (len(c) + 1) for c in candidates.values()))
        return {
            ladder: self._settle(own, responder, attacks * (ladder in sampling))
            for ladder, own in candidates.items()
        }

    def _settle(self, candidates: Sequence[Entrant], responder: Responder, attacks: int) -> Choice:
        """A player may look safe only because nobody has attacked it, so each winner is."""
        choice, ladder = self._pick(candidates), candidates[0].ladder
        while self._hedges and choice.best not in self.responses and self._samples(choice.best):
            spent = sum(one.ladder == ladder for one in self.responses)
            if self.goals[ladder] or spent >= attacks - 1:
                break
            self._attack(choice.best, responder)
            choice = self._pick(candidates)
        if attacks >= WAYS and self._samples(choice.best):
            return choice._replace(best=self._safer_way(choice.best, responder))
        return choice

    def merits(self, stage: Round, one: Entrant, other: Entrant | None) -> np.ndarray:
        """[game, player]: scores or payoffs, whichever the game is played for."""
        results = self._tournament.meet(stage, one, other)
        if self._tournament.stakes.best_by == "payoff":
            return results.payoffs
        return np.c_[results.scores, 1 - results.scores]

    def threats(
        self, stage: Round, one: Entrant, others: Sequence[Entrant | None]
    ) -> list[Entrant | None]:
        """The opponents that earn the most against `one`, to within noise. The worst is first.

        Where payoffs cancel, these are the ones that hurt it the most. Where they do not, an
        opponent that hurts both is not a strong one.
        """
        merits = {other: self.merits(stage, one, other) for other in others}
        most = max((both[:, -1] for both in merits.values()), key=np.mean)
        strong = [o for o in others if not is_ahead(most, merits[o][:, -1], len(others))]
        return sorted(strong, key=lambda other: merits[other][:, 0].mean())

    def worst_case(
        self, stage: Round, one: Entrant, others: Sequence[Entrant | None]
    ) -> np.ndarray:
        """Its merit in each game against the greatest threat among `others`."""
        return self.merits(stage, one, self.threats(stage, one, others)[0])[:, 0]

    def _samples(self, one: Entrant) -> bool:
        return self._entrants.policy(one).policy_spec.stochastic

    def _ranked(self, ladder: int) -> list[Entrant]:
        """The snapshots by their worst case so far. Of equals, the later comes first."""
        merits = {
            one: self.worst_case(Round.SCREEN, one, self.opponents[ladder]).mean()
            for one in reversed(self._entrants.snapshots[ladder])
        }
        return sorted(merits, key=lambda one: -merits[one])

    def _add_opponents(self, ladder: int, others: Sequence[Entrant]) -> None:
        self.opponents[ladder] = list(dict.fromkeys([*self.opponents[ladder], *others]))
        self._tournament.play(Round.SCREEN, product(self._entrants.snapshots[ladder], others))

    def _mixtures(self, ladder: int) -> list[Entrant]:
        """For each run, the mixture of its snapshots whose worst case is the best."""
        found = []
        for own in filter(
            None, (self._entrants.of_run(ladder, run) for run in self._entrants.runs)
        ):
            table = [
                [self.merits(Round.SCREEN, one, o)[:, 0].mean() for o in self.opponents[ladder]]
                for one in own
            ]
            found.append(mixture(own, nash_mixture(np.array(table))))
        return found

    def _attack(self, victim: Entrant, responder: Responder) -> None:
        """Trains a best response, which joins the ladder's opponents."""
        if victim in self.responses:
            return
        entrants, rival = self._entrants, self._entrants.rival(victim.ladder)
        own = entrants.of_run(rival, next(iter(entrants.runs)))
        sides = entrants.attacking_sides(victim)
        starts = {side: entrants.policy(own[-1], side) if own else None for side in sides}
        ways = entrants.add_response(victim, responder.respond(entrants.load(victim), starts))
        gains = [self.merits(Round.SCREEN, victim, one)[:, 1] for one in ways]
        self.responses[victim] = ways[0] if is_ahead(gains[0], gains[1]) else ways[1]
        self.opponents[victim.ladder].append(self.responses[victim])

    def _candidates(self, ladder: int) -> list[Entrant]:
        """From the least to the most preferred, where they are tied.

        That is mixtures and then snapshots by their steps. Alone in a game a player has nobody to
        keep guessing, so it would rather be greedy.
        """
        known = [*self.finalists[ladder], self._ranked(ladder)[0]]
        if self._tournament.solo:
            known += [replace(o, greedy=True) for o in known if o.step and self._samples(o)]
        elif self._hedges:
            known += self._mixtures(ladder)
        return sorted(dict.fromkeys(known), key=lambda o: (o.kind != "mixture", o.step, o.greedy))

    def _worst_cases(self, players: Sequence[Entrant]) -> dict[Entrant, np.ndarray]:
        """On fresh seeds, against the threats that the screening shows and its own response."""
        opponents = self.opponents[players[0].ladder]
        threats = dict.fromkeys(players, opponents)
        if len(opponents) > THREATS:
            self._tournament.play(Round.SCREEN, product(players, opponents))
            threats = {one: self.threats(Round.SCREEN, one, opponents)[:THREATS] for one in players}
            for one in self.responses.keys() & players:
                threats[one] = list(dict.fromkeys([*threats[one], self.responses[one]]))
        self._tournament.play(Round.CHOOSE, [(one, o) for one in players for o in threats[one]])
        return {one: self.worst_case(Round.CHOOSE, one, threats[one]) for one in players}

    def _pick(self, candidates: Sequence[Entrant]) -> Choice:
        worst = self._worst_cases(candidates)
        leader = max(reversed(candidates), key=lambda one: worst[one].mean())
        others = max(len(candidates) - 1, 1)
        tied = [one for one in candidates if not is_ahead(worst[leader], worst[one], others)]
        best = [one for one in tied if one.run == leader.run][-1]
        best = leader if best.kind == "mixture" else best  # Mixtures have no order in time.
        if best.greedy and (sampling := replace(best, greedy=False)) in tied:
            best = sampling if leans_ahead(worst[sampling], worst[best]) else best
        rest = [one for one in tied if one.name != best.name]
        return Choice(best, len({one.name for one in candidates}), rest)

    def _safer_way(self, sampling: Entrant, responder: Responder) -> Entrant:
        """Frozen opponents do not adapt to a predictable player, so they cannot settle this."""
        greedy = replace(sampling, greedy=True)
        for victim in (sampling, greedy):
            self._attack(victim, responder)
        worst = self._worst_cases([sampling, greedy])
        is_unbeaten = self._tournament.stakes.best_by == "outcome" and worst[greedy].min() >= 0.5
        return greedy if is_unbeaten or is_ahead(worst[greedy], worst[sampling]) else sampling
