"""The sentences of a verdict: why a player is the best, and what is wrong with it."""

from collections.abc import Container, Mapping, Sequence
from typing import Any

import numpy as np

from sparring.judging.entrants import Entrant, Entrants
from sparring.judging.intervals import is_ahead
from sparring.judging.selection import Choice
from sparring.judging.tournament import Tournament

EXACT = "Of all snapshots and their mixtures, it loses least to an exact best response."


def why(choice: Choice, tournament: Tournament, goals: Sequence[Entrant]) -> str:
    measure = "score" if tournament.stakes.best_by == "outcome" else "payoff"
    if tournament.solo:
        merit = "mean payoff"
    elif goals:
        merit = f"worst-case {measure} against {', '.join(one.name for one in goals)}"
    else:
        merit = f"worst-case {measure} against strong opponents"
    if not (tied := len({one.name for one in choice.tied})):
        return f"In the round that chose, it clearly had the highest {merit}."
    among = "" if len(tournament.entrants.runs) == 1 else " of the leading run"
    kept = "the latest snapshot" if choice.best.kind == "snapshot" else "a mixture"
    return (
        f"It is not clearly ahead: {tied + 1} of {choice.candidates} candidates were tied for the "
        f"highest {merit}, and it is {kept}{among} among them."
    )


def outdone(best: Mapping[str, Any], last: Mapping[str, Any], measure: str, solo: bool) -> str:
    """Where the results that are shown, which come from other games, favour the last snapshot."""
    if last[measure] <= best[measure]:
        return ""
    interval = last["interval" if measure == "score" else "payoff_interval"]
    noise = ", though within the noise" if interval and interval[0] <= best[measure] else ""
    games = "fresh games" if solo else "fresh games against all the finalists"
    return f" In {games}, the last snapshot's mean {measure} is higher{noise}."


def untrained(entrants: Entrants, best: Entrant) -> list[str]:
    if (share := best.snapshots.get(0, 0.0)) < 0.5:
        return []
    start = _starting_point(entrants, best)
    is_it = (
        f"is {start}" if best.kind == "snapshot" else f"plays as {start} in {share:.0%} of games"
    )
    return [f"The best player {is_it}. No trained snapshot did better."]


def shortfalls(
    entrants: Entrants,
    best: Entrant,
    merits: Mapping[Entrant, np.ndarray],
    beaten: Container[Entrant],
) -> list[str]:
    """`merits` are those of the best and of its yardsticks, of which the first counts most.

    Those that are `beaten` were clearly behind when the best was chosen, against harder opponents.
    """
    names = {
        one: one.name if one.kind == "script" else _starting_point(entrants, one)
        for one in merits
        if one != best
    }
    if better := [name for one, name in names.items() if is_ahead(merits[one], merits[best])]:
        return [f"The best player did worse than {' and '.join(better)}."]
    one, name = next(iter(names.items()))
    if one in beaten or is_ahead(merits[best], merits[one]):
        return []
    games = len(merits[best])
    return [f"The best player was not clearly better than {name}, in {games:,} games."]


def economies(left_out: int, horizon: int | None) -> list[str]:
    """What the judge did to stay within its budget."""
    steps = [f"left out {left_out:,} snapshot{'s' * (left_out > 1)}"] if left_out else []
    steps += [f"cut short any game that took over {horizon:,} steps"] if horizon else []
    advice = "A higher judge.share allows more, and a number for judge.games lifts all limits."
    return [f"To fit its budget, the judge {' and '.join(steps)}. {advice}"] if steps else []


def undeclared(entrants: Entrants) -> list[str]:
    """A game that hides nothing, and does not say so, misses its strongest learner."""
    if entrants.temperature == 1 or entrants.game.perfect_information:
        return []
    return [
        "In random games, each player saw the whole world. If that is so, write "
        "Game(..., perfect_information=True), and it can be searched and trained by AlphaZero."
    ]


def _starting_point(entrants: Entrants, one: Entrant) -> str:
    warm = one.run in entrants.warm_starts
    return "the player that its run started from" if warm else "the untrained network"
