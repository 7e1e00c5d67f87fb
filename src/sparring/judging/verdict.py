"""From runs to a verdict. docs/judging.md gives the method and the schema."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from sparring.games.contract import Game
from sparring.judging.cycles import find_cycles
from sparring.judging.entrants import Entrant, Field
from sparring.judging.exact import exact_game
from sparring.judging.exact_players import ExactLadder
from sparring.judging.intervals import score_interval, summary
from sparring.judging.ratings import Pairing, ratings
from sparring.judging.settings import JudgeSettings
from sparring.judging.tournament import PlayAll, Round, Tournament
from sparring.league.nash import margin, nash_mixture
from sparring.rollout.match import Results
from sparring.runs.folder import RunFolder


def reach_verdict(
    game: Game,
    runs: Mapping[str, RunFolder],
    settings: JudgeSettings,
    goals: Sequence[str] = (),
    play_all: PlayAll | None = None,
) -> dict[str, Any]:
    field = Field(game, runs, settings.mask_rules)
    return _Judge(Tournament(field, settings, goals, play_all)).verdict()


class _Judge:
    def __init__(self, tournament: Tournament) -> None:
        self.tournament, self.field = tournament, tournament.field
        field, exact = self.field, exact_game(self.field.game)
        trained = [ladder for ladder in field.ladders if field.snapshots[ladder]]
        self.exact = {ladder: ExactLadder(field, exact, ladder) for ladder in trained if exact}

        self.finalists = [tournament.screen(ladder) for ladder in field.ladders]
        for ladder, solved in self.exact.items():
            if solved.best not in self.finalists[ladder]:
                self.finalists[ladder].append(solved.best)
        self.best = {
            ladder: self.exact[ladder].best
            if self.exact
            else tournament.choose(
                self.finalists[ladder], tournament.goals[ladder] or self._opponents(ladder)
            )
            for ladder in trained
        }
        self.seated = [self.finalists[ladder] + field.scripts[ladder] for ladder in field.ladders]

    def verdict(self) -> dict[str, Any]:
        field, solo = self.field, self.tournament.solo
        self.tournament.expect(Round.REPORT, self.seated[0], self.seated[-1])
        table = None if solo else self._table()
        rated = self._figures()
        sides = {
            field.game.spec.side_names[ladder]: {
                "best": self._best(ladder),
                "last": self._last(ladder),
                "nash": self._nash(ladder),
                "players": [
                    {**one.describe(), "finalist": one in self.seated[ladder], **figures}
                    for one, figures in rated.items()
                    if one.ladder == ladder
                ],
            }
            for ladder in field.ladders
        }
        return {
            "game": field.game.label,
            "kind": "one-sided" if solo else "symmetric" if field.mirrored else "asymmetric",
            "best_by": self._criterion(),
            "runs": list(field.runs),
            "games": self.tournament.settings.games,
            "sides": sides,
            "table": table,
            "cycles": [] if solo else self._cycles(),
            "exploitability": self._exploitability(sides),
        }

    def _opponents(self, ladder: int) -> list[Entrant]:
        rival = self.field.rival(ladder)
        return self.finalists[rival] or self.field.scripts[rival]

    def _criterion(self) -> str:
        if self.exact:
            return "exploitability"
        by_payoff = self.tournament.solo or self.field.game.spec.best_by == "payoff"
        return "payoff" if by_payoff else "outcome"

    def _report(self, one: Entrant, other: Entrant | None) -> Results:
        return self.tournament.meet(Round.REPORT, one, other)

    def _table(self) -> dict[str, Any]:
        rows, columns = self.seated[0], self.seated[-1]
        return {
            "rows": [one.name for one in rows],
            "columns": [one.name for one in columns],
            "cells": [[self._cell(one, other) for other in columns] for one in rows],
        }

    def _cell(self, one: Entrant, other: Entrant) -> dict[str, Any]:
        results = self._report(one, other)
        return {**summary(results), "other_payoff": float(results.payoffs[:, 1].mean())}

    def _figures(self) -> dict[Entrant, dict[str, Any]]:
        """Each player's rating or, in a one-sided game, its payoff."""
        field, tournament = self.field, self.tournament
        everyone = list(
            dict.fromkeys(
                one for i in field.ladders for one in (*field.snapshots[i], *self.seated[i])
            )
        )
        if tournament.solo:
            return {one: summary(self._report(one, None)) for one in everyone}
        index = {one: place for place, one in enumerate(everyone)}
        pairings = [
            Pairing(index[one], index[other], len(results.scores), results.scores.sum())
            for (_, one, other), results in tournament.played.items()
            if other is not None and other != one
        ]
        fitted = ratings(pairings, [index[field.scripts[one.ladder][0]] for one in everyone])
        return {
            one: {"rating": rating.elo, "rating_interval": rating.interval, **self._weakness(one)}
            for one, rating in zip(everyone, fitted, strict=True)
        }

    def _weakness(self, one: Entrant) -> dict[str, float]:
        known = self.exact[one.ladder].weakness if one.ladder in self.exact else {}
        return {"weakness": known[one]} if one in known else {}

    def _standing(self, one: Entrant) -> dict[str, Any]:
        """A finalist's figures on the seeds of the report, which had no part in choosing it."""
        against = self.tournament.against(Round.REPORT, one, self._opponents(one.ladder))
        # Every opponent is met on the same seeds, so the independent unit is a seed.
        per_seed = Results(*(np.mean(part, axis=0) for part in zip(*against, strict=True)))
        scripts = [] if self.tournament.solo else self.field.scripts[self.field.rival(one.ladder)]
        return {
            **one.describe(),
            **summary(per_seed),
            **self._weakness(one),
            "against_scripts": {other.name: summary(self._report(one, other)) for other in scripts},
        }

    def _best(self, ladder: int) -> dict[str, Any] | None:
        if ladder not in self.best:
            return None
        count, rival = len(self.finalists[ladder]), self.field.rival(ladder)
        met = "the finalists" if self.finalists[rival] else "the scripts"
        if goals := self.tournament.goals[ladder]:
            met = f"{', '.join(one.name for one in goals)}, which it trained against"
        measure = "score" if self._criterion() == "outcome" else "payoff"
        if self.exact:
            why = "Of all snapshots and their mixtures, it loses least to an exact best response."
        elif self.tournament.solo:
            why = f"Of {count} finalists, it had the highest mean payoff."
        else:
            why = f"Of {count} finalists, it had the highest mean {measure} against {met}."
        return {**self._standing(self.best[ladder]), "why": why}

    def _last(self, ladder: int) -> dict[str, Any] | None:
        """The last snapshot of the run that the best player came from."""
        if ladder not in self.best:
            return None
        return self._standing(self.field.of_run(ladder, self.best[ladder].run)[-1])

    def _nash(self, ladder: int) -> dict[str, Any] | None:
        if self.tournament.solo or not (own := self.finalists[ladder]):
            return None
        others = self._opponents(ladder)
        table = [[0 if a == b else margin(self._report(a, b).payoffs) for b in others] for a in own]
        shares = {a: float(w) for a, w in zip(own, nash_mixture(np.array(table)), strict=True) if w}
        snapshots: dict[str, float] = {}
        if len(self.field.runs) == 1:
            for one, share in shares.items():
                for step, part in one.snapshots.items():
                    snapshots[str(step)] = snapshots.get(str(step), 0.0) + share * part
        return {"players": {one.name: w for one, w in shares.items()}, "snapshots": snapshots}

    def _cycles(self) -> list[list[dict[str, str]]]:
        """Among trained players only: scripts that beat each other in a ring are no news."""
        players = [one for finalists in self.finalists for one in finalists]
        lead = np.zeros((len(players), len(players)))
        for i, one in enumerate(players):
            for j, other in enumerate(players):
                if other.ladder == self.field.rival(one.ladder) and i != j:
                    lead[i, j] = score_interval(self._report(one, other).scores)[0] - 0.5
        names = self.field.game.spec.side_names
        return [
            [{"side": names[players[i].ladder], "name": players[i].name} for i in ring]
            for ring in find_cycles(lead)
        ]

    def _exploitability(self, sides: Mapping[str, Any]) -> dict[str, float] | None:
        """NashConv / 2, which is the mean of the sides' weaknesses."""
        if len(self.exact) < len(self.field.ladders):
            return None
        entries: Sequence[Any] = list(sides.values())
        return {
            which: float(np.mean([entry[which]["weakness"] for entry in entries]))
            for which in ("best", "last")
        }
