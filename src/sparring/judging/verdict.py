"""From runs to a verdict. docs/judging.md gives the method and the schema."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from sparring.judging import reasons
from sparring.judging.audit import Audit
from sparring.judging.cycles import find_cycles
from sparring.judging.entrants import Entrant, Entrants
from sparring.judging.exact import exact_game
from sparring.judging.exact_players import ExactLadder
from sparring.judging.intervals import is_ahead, per_seed, summary
from sparring.judging.plan import Round, plan_for, plan_without_runs
from sparring.judging.ratings import Pairing, ratings
from sparring.judging.search_ladder import place_on_ladder
from sparring.judging.selection import Choice, Responder, Selection
from sparring.judging.settings import JudgeSettings
from sparring.judging.together import together
from sparring.judging.tournament import Pair, PlayAll, ShowProgress, Tournament
from sparring.judging.upsets import find_upsets, lead_of
from sparring.league.nash import nash_mixture
from sparring.players.search.moves import obstacle_to_search
from sparring.rollout.match import Results


def reach_verdict(
    entrants: Entrants,
    settings: JudgeSettings,
    responder: Responder,
    progress: ShowProgress,
    goals: Sequence[str] = (),
    play_all: PlayAll | None = None,
) -> dict[str, Any]:
    """`goals` are the players that the run was trained to beat, if it met nobody else."""
    exact, plan = exact_game(entrants.game), plan_for(entrants, settings)
    solved = {
        i: ExactLadder(entrants, exact, i)
        for i in entrants.ladders
        if exact and entrants.snapshots[i]
    }
    left_out = entrants.thin_out(plan.snapshots)
    tournament = Tournament(entrants, plan, progress, play_all)
    selection = Selection(tournament, goals)
    audit = Audit(tournament, selection)
    if solved:
        selection.screen()
        choices = {ladder: Choice(one.best, 0, []) for ladder, one in solved.items()}
    else:
        choices = selection.choose(responder)
        audit.train([] if tournament.solo else [c.best for c in choices.values()], responder)
    verdict = _Report(tournament, selection, audit, choices, solved).verdict()
    for ladder, choice in () if obstacle_to_search(entrants.game) else choices.items():
        place = place_on_ladder(tournament, choice.best, verdict["measure"], responder.effort)
        verdict["sides"][entrants.title(ladder)]["search"] = place
    notes = reasons.economies(left_out, tournament.horizon) + reasons.undeclared(entrants)
    return {**verdict, "notes": notes}


def rate_players(
    entrants: Entrants, settings: JudgeSettings, progress: ShowProgress
) -> dict[str, Any]:
    """The verdict where there is no run, so nothing to choose: scripts and Python players only."""
    tournament = Tournament(entrants, plan_without_runs(entrants, settings), progress)
    selection = Selection(tournament, ())
    report = _Report(tournament, selection, Audit(tournament, selection), {}, {})
    return {**report.verdict(), "notes": []}


class _Report:
    """The last round, whose seeds had no part in choosing, and the figures that come from it."""

    def __init__(
        self,
        tournament: Tournament,
        selection: Selection,
        audit: Audit,
        choices: Mapping[int, Choice],
        solved: Mapping[int, ExactLadder],
    ) -> None:
        self.tournament, self.selection, self.entrants = tournament, selection, tournament.entrants
        self.audit = audit
        self.choices, self.solved, entrants = choices, solved, tournament.entrants
        self.finalists = [self._as_chosen(own) for own in selection.finalists]
        self.seated = [self.finalists[i] + entrants.scripts[i] for i in entrants.ladders]
        self.everyone = [
            list(dict.fromkeys(self._as_chosen(entrants.snapshots[i]) + self.seated[i]))
            for i in entrants.ladders
        ]
        pairs: list[Pair] = [*product(self.seated[0], self.seated[-1])]
        if tournament.solo:
            pairs = [(one, None) for one in self.everyone[0]]
        is_halved = entrants.mirrored and not entrants.many_sided
        tournament.open(Round.REPORT, len(pairs) // (1 + is_halved))
        tournament.play(Round.REPORT, pairs)
        self.stakes = deepcopy(tournament.stakes)
        """As they stand now, so that no later match can make the verdict contradict itself."""

    def _as_chosen(self, players: Sequence[Entrant]) -> list[Entrant]:
        """With the best among them. In a one-sided game, all trained players play in its way."""
        if not players:
            return []
        best = self.choices[players[0].ladder].best
        if self.tournament.solo:
            players = [replace(one, greedy=best.greedy and one.step != 0) for one in players]
        by_name = {one.name: one for one in (*players, best)}
        return sorted(by_name.values(), key=lambda o: (o.kind == "mixture", o.run, o.step or 0))

    def verdict(self) -> dict[str, Any]:
        entrants, solo, rated = self.entrants, self.tournament.solo, self._ratings()
        sides = {
            entrants.title(ladder): {
                "best": self._best(ladder),
                "audit": self._audit(ladder),
                "search": None,
                "last": self._last(ladder),
                "nash": self._nash(ladder),
                "players": [
                    {
                        **one.describe(),
                        "finalist": one in self.seated[ladder],
                        **self._payoff(one),
                        **rated.get(one, {}),
                        **self._weakness(one),
                    }
                    for one in self.everyone[ladder]
                ],
            }
            for ladder in entrants.ladders
        }
        played = [r for (stage, _), r in self.tournament.played.items() if stage is Round.REPORT]
        pairing = "symmetric" if entrants.mirrored else "asymmetric"
        return {
            "game": entrants.game.label,
            "kind": "one-sided" if solo else "many-sided" if entrants.many_sided else pairing,
            "best_by": "exploitability" if self.solved else self.stakes.best_by,
            "measure": self.stakes.measure,
            "runs": list(entrants.runs),
            "games": min(len(results.scores) for results in played),
            "horizon": self.tournament.horizon,
            "temperature": entrants.temperature,
            "sides": sides,
            "table": None if solo else self._table(),
            "cycles": self._cycles() if self.stakes.has_winners else [],
            "upsets": self._upsets(rated),
            "exploitability": self._exploitability(sides),
            "together": self._together(),
        }

    def _players(self) -> dict[int, Entrant]:
        """A side that was not trained is taken by the opponent that the other trained against."""
        entrants = self.entrants
        players = {ladder: choice.best for ladder, choice in self.choices.items()}
        for ladder in set(entrants.ladders) - players.keys():
            met = self.selection.goals[entrants.rival(ladder)] or entrants.scripts[ladder]
            players[ladder] = met[-1]
        return players

    def _audit(self, ladder: int) -> dict[str, Any] | None:
        if ladder not in self.choices:
            return None
        best = self.choices[ladder].best
        if ladder in self.solved:
            return {"method": "exact", "gain": self.solved[ladder].weakness[best]}
        return self.audit.figures(best, self._players(), self.stakes)

    def _upsets(self, rated: Mapping[Entrant, Mapping[str, Any]]) -> list[dict[str, Any]]:
        """Each ladder's ratings start from its own `random`, so their games join the two scales."""
        if not rated:
            return []
        entrants = self.entrants
        first = self._meet(entrants.scripts[0][0], entrants.scripts[-1][0]).scores
        offsets = [0.0 if entrants.mirrored else lead_of(first), 0.0]
        scores = {}
        for one, other in product(self.seated[0], self.seated[-1]):
            if one != other:
                own = self._both_ways(one, other).scores
                scores[one, other], scores[other, one] = own, 1 - own
        scale = {one: own["rating"] + offsets[one.ladder] for one, own in rated.items()}
        return [
            upset._asdict() | {key: self._named(getattr(upset, key)) for key in ("winner", "loser")}
            for upset in find_upsets(scores, scale)
        ]

    def _named(self, one: Entrant) -> dict[str, str]:
        return {"side": self.entrants.title(one.ladder), "name": one.name}

    def _together(self) -> dict[str, Any] | None:
        entrants = self.entrants
        is_duel = self.stakes.has_winners and not entrants.many_sided
        if self.tournament.solo or is_duel or not self.choices:
            return None
        players, responses = self._players(), self.audit.responses
        deviators = {
            ladder: self.seated[ladder] + [one for one in responses if one.ladder == ladder]
            for ladder in entrants.ladders
        }
        return together(self.tournament, players, deviators, self.stakes.measure)

    def _opponents(self, ladder: int) -> Sequence[Entrant | None]:
        rival = self.entrants.rival(ladder)
        return (
            [None]
            if self.tournament.solo
            else self.finalists[rival] or self.entrants.scripts[rival]
        )

    def _meet(self, one: Entrant, other: Entrant | None) -> Results:
        return self.tournament.meet(Round.REPORT, one, other)

    def _summary(self, one: Entrant, results: Results) -> dict[str, Any]:
        return summary(results, self.stakes.has_winners, self.tournament.extremes(one.ladder))

    def _table(self) -> dict[str, Any]:
        rows, columns = self.seated[0], self.seated[-1]
        return {
            "rows": [one.name for one in rows],
            "columns": [one.name for one in columns],
            "cells": [[self._cell(one, other) for other in columns] for one in rows],
        }

    def _cell(self, one: Entrant, other: Entrant) -> dict[str, Any]:
        results = self._meet(one, other)
        return {**self._summary(one, results), "other_payoff": float(results.payoffs[:, 1].mean())}

    def _payoff(self, one: Entrant) -> dict[str, Any]:
        """Where the payoff is the measure: alone, or against the panel that every snapshot met."""
        if self.tournament.solo:
            return self._summary(one, self._meet(one, None))
        if self.stakes.measure == "payoff" and not self.choices:
            others = self.seated[self.entrants.rival(one.ladder)]
            return self._summary(one, per_seed([self._meet(one, other) for other in others]))
        if self.stakes.measure != "payoff" or one.ladder not in self.choices:
            return {}
        panel = self.selection.panels[one.ladder]
        return self._summary(
            one, per_seed([self.tournament.meet(Round.SCREEN, one, o) for o in panel])
        )

    def _ratings(self) -> dict[Entrant, dict[str, Any]]:
        """The round that chooses is left out, since its opponents are picked to do harm."""
        if not self.stakes.has_winners:
            return {}
        played = [
            (one, other, results.scores, stage)
            for (stage, (one, other)), results in self.tournament.played.items()
            if other not in (None, one)
            and stage is not Round.CHOOSE
            and "response" not in (one.kind, other.kind)
        ]
        players = dict.fromkeys(one for match in played for one in match[:2])
        index = {one: place for place, one in enumerate(players)}
        pairings = [Pairing(index[a], index[b], scores, seeds) for a, b, scores, seeds in played]
        fitted = ratings(pairings, [index[self.entrants.scripts[one.ladder][0]] for one in index])
        return {
            one: {"rating": rating.elo, "rating_interval": rating.interval}
            for one, rating in zip(index, fitted, strict=True)
        }

    def _weakness(self, one: Entrant) -> dict[str, float]:
        known = self.solved[one.ladder].weakness if one.ladder in self.solved else {}
        return {"weakness": known[one]} if one in known else {}

    def _standing(self, one: Entrant) -> dict[str, Any]:
        against = per_seed([self._meet(one, other) for other in self._opponents(one.ladder)])
        scripts = (
            [] if self.tournament.solo else self.entrants.scripts[self.entrants.rival(one.ladder)]
        )
        return {
            **one.describe(),
            **self._summary(one, against),
            **self._weakness(one),
            "against_scripts": {o.name: self._summary(one, self._meet(one, o)) for o in scripts},
        }

    def _best(self, ladder: int) -> dict[str, Any] | None:
        if ladder not in self.choices:
            return None
        choice, selection = self.choices[ladder], self.selection
        if self.solved:
            why, warnings = reasons.EXACT, reasons.untrained(self.entrants, choice.best)
        else:
            why = reasons.why(choice, self.tournament, selection.goals[ladder])
            warnings = reasons.untrained(self.entrants, choice.best) or self._shortfalls(choice)
        tied = list(dict.fromkeys(one.name.replace("@best", "@mixture") for one in choice.tied))
        standing, last = self._standing(choice.best), self._last(ladder) or {}
        why += reasons.outdone(standing, last, self.stakes.measure, self.tournament.solo)
        return {**standing, "why": why, "tied": tied, "warnings": warnings}

    def _shortfalls(self, choice: Choice) -> list[str]:
        """Whether the best fails to beat its own starting point, or `random`, in its worst case."""
        best = choice.best
        others = self.selection.goals[best.ladder] or self._opponents(best.ladder)
        first = self.entrants.of_run(best.ladder, best.run)[0]
        yardsticks = [first] if first in self.finalists[best.ladder] else []
        worst = {
            one: self.selection.worst_case(Round.REPORT, one, others)
            for one in (best, *yardsticks, self.entrants.scripts[best.ladder][0])
        }
        beaten = [one for one in yardsticks if one not in choice.tied]
        return reasons.shortfalls(self.entrants, best, worst, beaten)

    def _last(self, ladder: int) -> dict[str, Any] | None:
        """The last snapshot of the run that the best player came from."""
        if ladder not in self.choices:
            return None
        name = self.entrants.of_run(ladder, self.choices[ladder].best.run)[-1].name
        return self._standing(next(one for one in self.finalists[ladder] if one.name == name))

    def _both_ways(self, one: Entrant, other: Entrant) -> Results:
        """Among many sides, each takes its turn at being the single seat."""
        if self.entrants.many_sided:
            return per_seed([self._meet(one, other), self._meet(other, one).reversed()])
        return self._meet(one, other)

    def _lead(self, one: Entrant, other: Entrant) -> np.ndarray:
        """In each game, by the measure that says who beats whom."""
        results = self._both_ways(one, other)
        if self.stakes.measure == "score":
            return results.scores - 0.5
        return results.payoffs @ [0.5, -0.5]

    def _nash(self, ladder: int) -> dict[str, Any] | None:
        if ladder not in self.choices or not self.stakes.has_winners or self.entrants.many_sided:
            return None
        # Shares are kept by step, so a snapshot can take part in one way of playing only.
        greedy = self.choices[ladder].best.greedy
        own = [one for one in self.finalists[ladder] if one.kind == "snapshot" or not greedy]
        table = [
            [self._even_merit(a, b) for b in self._opponents(ladder) if b is not None] for a in own
        ]
        shares = {a: float(w) for a, w in zip(own, nash_mixture(np.array(table)), strict=True) if w}
        snapshots: dict[str, float] = {}
        if len(self.entrants.runs) == 1:
            for one, share in shares.items():
                for step, part in one.snapshots.items():
                    snapshots[str(step)] = snapshots.get(str(step), 0.0) + share * part
        return {"players": {one.name: w for one, w in shares.items()}, "snapshots": snapshots}

    def _even_merit(self, one: Entrant, other: Entrant) -> float:
        """A player that meets itself has no lead but by chance."""
        merits = self.selection.merits(Round.REPORT, one, other)
        return float((merits if one == other else merits[:, 0]).mean())

    def _cycles(self) -> list[list[dict[str, str]]]:
        """Among trained players only: scripts that beat each other in a ring are no news."""
        players = [one for finalists in self.finalists for one in finalists]
        leads = {
            (i, j): self._lead(one, other)
            for (i, one), (j, other) in product(enumerate(players), repeat=2)
            if other.ladder == self.entrants.rival(one.ladder) and i != j
        }
        clear = np.zeros((len(players), len(players)))
        for pair, lead in leads.items():
            clear[pair] = lead.mean() * is_ahead(lead, 0.0, len(leads) // 2)
        return [[self._named(players[i]) for i in ring] for ring in find_cycles(clear)]

    def _exploitability(self, sides: Mapping[str, Any]) -> dict[str, float] | None:
        """NashConv / 2, which is the mean of the sides' weaknesses."""
        if len(self.solved) < len(self.entrants.ladders):
            return None
        return {
            which: float(np.mean([entry[which]["weakness"] for entry in sides.values()]))
            for which in ("best", "last")
        }
