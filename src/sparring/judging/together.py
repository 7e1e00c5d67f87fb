"""The best players with each other: what each side earns, and what it would gain by deviating.

Where nobody wins, or more than two sides play, this says what a score cannot. A side that gains
much by deviating shows that the players are far from an equilibrium.
"""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np

from sparring.judging.entrants import Entrant
from sparring.judging.intervals import mean_interval, payoff_interval, total_of
from sparring.judging.plan import Round
from sparring.judging.tournament import Tournament


def together(
    tournament: Tournament,
    players: Mapping[int, Entrant],
    deviators: Mapping[int, Sequence[Entrant]],
    measure: Literal["score", "payoff"],
) -> dict[str, Any]:
    """Both are by ladder. A side's deviator is chosen on other seeds than measure its gain."""
    entrants, spec = tournament.entrants, tournament.entrants.game.spec
    ladders = [0 if entrants.mirrored else side for side in range(len(spec.sides))]
    payoffs, sides = tournament.together([players[i] for i in ladders]).payoffs, {}
    for side, (name, ladder) in enumerate(zip(spec.side_names, ladders, strict=True)):
        own, field = players[ladder], players[entrants.rival(ladder)]

        def merits(stage: Round, one: Entrant, side: int = side, field: Entrant = field) -> Any:
            """In that seat, unless all seats are alike."""
            results, seats = tournament.meet(stage, one, field), entrants.seats(one)
            every = results.scores if measure == "score" else results.payoffs[:, 0]
            return (
                every
                if entrants.alike or not entrants.many_sided
                else every[seats.index(side) :: len(seats)]
            )

        own_payoffs = total_of(payoffs) / len(ladders) if entrants.alike else payoffs[:, side]
        player = entrants.on_side(own, side).name
        sides[name] = {"player": player, **_estimate("payoff", own_payoffs), "deviation": None}
        able = [
            one for one in deviators.get(ladder, ()) if one != own and side in entrants.seats(one)
        ]
        if able and side in entrants.seats(own):
            best = max(able, key=lambda one: merits(Round.SCREEN, one).mean())
            new, old = merits(Round.REPORT, best), merits(Round.REPORT, own)
            gains = new[: len(old)] - old[: len(new)]
            by = "a trained best response" if best.kind == "response" else best.name
            by += ", played greedily" if best.name == own.name and best.greedy else ""
            by += ", sampling" if best.name == own.name and not best.greedy else ""
            figures = {"gain": float(gains.mean()), "gain_interval": mean_interval(gains)}
            sides[name]["deviation"] = {"by": by, **figures}
    about = {
        "measure": measure,
        "games": len(payoffs),
        "alike": entrants.alike,
    }
    return {**about, "sides": sides, **_estimate("total", total_of(payoffs))}


def _estimate(name: str, payoffs: np.ndarray) -> dict[str, Any]:
    return {name: float(payoffs.mean()), f"{name}_interval": payoff_interval(payoffs)}
