"""The audit: exploiters attack each best player, after all choices are made."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from sparring.engine.stakes import Stakes
from sparring.judging.entrants import Entrant
from sparring.judging.intervals import is_ahead, mean_interval, summary
from sparring.judging.plan import Round
from sparring.judging.selection import Responder, Selection
from sparring.judging.tournament import Tournament

EXPLOITERS = (True, True), (True, False), (False, False)
"""For each: whether it starts from trained weights, and whether it is bold."""


class Audit:
    def __init__(self, tournament: Tournament, selection: Selection) -> None:
        self._tournament, self._selection = tournament, selection
        self._trained: dict[Entrant, list[Entrant]] = {}
        """For each victim, its exploiters, each in both ways of playing."""
        self._steps = 0

    @property
    def responses(self) -> list[Entrant]:
        """Everyone whom the judge has trained."""
        audits = [one for ways in self._trained.values() for one in ways]
        return [*self._selection.responses.values(), *audits]

    def train(self, victims: list[Entrant], responder: Responder) -> None:
        """Two exploiters start as the strongest network known against a victim, and one afresh."""
        entrants, count = self._tournament.entrants, len(victims) * len(EXPLOITERS)
        self._steps = responder.plan_audits(count, self._tournament.plan.length)
        for victim in victims if self._steps else ():
            start = self._start_against(victim)
            sides = entrants.attacking_sides(victim)
            starts = {side: entrants.policy(start, side) if start else None for side in sides}
            player, self._trained[victim] = entrants.load(victim), []
            for warm, bold in EXPLOITERS:
                policies = responder.respond(player, starts if warm else dict.fromkeys(sides), bold)
                self._trained[victim] += entrants.add_response(victim, policies)

    def _start_against(self, victim: Entrant) -> Entrant | None:
        """The other side's last snapshot, unless another network has done clearly better."""
        known = [one for one in self._rivals(victim) if one.kind in ("snapshot", "response")]
        gains = {one: self._merits(Round.SCREEN, one, victim) for one in known}
        last = [one for one in known if one.kind == "snapshot"][-1:]
        ahead = [
            one for one in known if all(is_ahead(gains[one], gains[o], len(known)) for o in last)
        ]
        return max(ahead or last, key=lambda one: gains[one].mean(), default=None)

    def _merits(self, stage: Round, attacker: Entrant, victim: Entrant) -> np.ndarray:
        return self._selection.merits(stage, attacker, victim)[:, 0]

    def _rivals(self, victim: Entrant) -> list[Entrant]:
        entrants = self._tournament.entrants
        rival = entrants.rival(victim.ladder)
        own = [self._selection.responses[victim]] if victim in self._selection.responses else []
        return [*self._selection.finalists[rival], *entrants.scripts[rival], *own]

    def figures(
        self, victim: Entrant, usual: Mapping[int, Entrant], stakes: Stakes
    ) -> dict[str, Any] | None:
        """The attacker is chosen on other seeds than measure it. `usual` plays each ladder."""
        if victim not in self._trained:
            return None
        tournament, rival = self._tournament, self._tournament.entrants.rival(victim.ladder)
        attackers = [*self._trained[victim], *self._rivals(victim)]
        attacker = max(attackers, key=lambda one: self._merits(Round.SCREEN, one, victim).mean())
        results, usually = (
            tournament.meet(Round.REPORT, one, victim) for one in (attacker, usual[rival])
        )
        new, old = (
            x.scores if stakes.measure == "score" else x.payoffs[:, 0] for x in (results, usually)
        )
        if tournament.entrants.alike:  # With itself, every seat has the same expectation.
            shares = [1, len(tournament.entrants.game.spec.sides) - 1]
            payoffs = np.average(usually.payoffs, axis=1, weights=shares)
            old = np.full(len(new), 0.5) if stakes.measure == "score" else payoffs
        gains = new[: len(old)] - old[: len(new)]
        return {
            "method": "trained",
            "steps": self._steps,
            "by": "exploiter" if attacker.kind == "response" else attacker.name,
            **summary(results, stakes.has_winners, tournament.extremes(rival)),
            "gain": float(gains.mean()),
            "gain_interval": mean_interval(gains),
        }
