"""Places a player among the players search:N, which any game that hides nothing has."""

import math
from typing import Any

import numpy as np

from sparring.judging.entrants import Entrant
from sparring.judging.plan import Round
from sparring.judging.tournament import Tournament
from sparring.players.base import Player
from sparring.players.search.player import SearchPlayer
from sparring.rollout.match import Arena

RUNGS = [4**power for power in range(1, 9)]
GAMES, FEWEST_GAMES = 200, 40
SPARE_SIMULATIONS = 500_000
SIMULATION_STEPS = 20
"""A simulation of a game with so many steps costs about a quarter of a step of PPO."""


def place_on_ladder(
    tournament: Tournament, best: Entrant, measure: str, trained: float
) -> dict[str, Any] | None:
    """Climbs until a search is ahead, or the judge's share of the `trained` steps is spent.

    A rung's `lead` is over what that search would get in the player's place.
    """
    entrants, settings, length = tournament.entrants, tournament.plan.settings, tournament.length
    game, seats, player = entrants.game, entrants.seats(best), entrants.load(best)
    arena, rungs = Arena(game), list[dict[str, Any]]()
    left = settings.search_share * (4 * trained + SPARE_SIMULATIONS) / len(entrants.ladders)
    left *= min(SIMULATION_STEPS / length, 1)

    def merit(one: Player, field: Player, games: int) -> np.ndarray:
        """[its own, the field's]."""
        results = arena.versus(one, field, seats, games, settings.seed, Round.REPORT)
        score = results.scores.mean()
        return np.array([score, 1 - score]) if measure == "score" else results.payoffs.mean(0)

    for simulations in RUNGS:
        each = simulations * length * (0.5 if game.spec.symmetric else 1.5)
        games = len(seats) * (min(GAMES, int(left / each / 2)) // len(seats))
        if games < FEWEST_GAMES or (rungs and rungs[-1]["lead"] < 0):
            break
        tournament.progress("playing searches", len(rungs) / len(RUNGS))
        search, left = SearchPlayer(game, simulations), left - games * each
        own, usual = (both := merit(player, search, games))[0], both.mean()
        if not (game.spec.symmetric and len(game.spec.sides) > 1):
            usual = merit(search, search, games)[0]
        figures = {measure: float(own), "lead": float(own - usual)}
        rungs.append({"simulations": simulations, "games": games, **figures})
    return {**_level(rungs), "rungs": rungs} if rungs else None


def _level(rungs: list[dict[str, Any]]) -> dict[str, Any]:
    """Where the lead crosses 0, on a logarithmic scale and to one digit."""
    last = rungs[-1]
    if last["lead"] >= 0 or len(rungs) == 1:
        bound = "at least" if last["lead"] >= 0 else "under"
        return {"simulations": last["simulations"], "bound": bound}
    before = rungs[-2]
    share = before["lead"] / (before["lead"] - last["lead"])
    level = before["simulations"] * (last["simulations"] / before["simulations"]) ** share
    return {"simulations": int(round(level, -math.floor(math.log10(level)))), "bound": "about"}
