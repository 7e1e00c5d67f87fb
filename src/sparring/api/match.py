"""`match`: some games between named players."""

import os
from collections.abc import Mapping
from contextlib import closing
from typing import Any

from sparring.api.opening import mask_rules_in, whole_number
from sparring.api.seating import game_for, seat_players
from sparring.judging.intervals import payoff_interval, score_interval
from sparring.judging.settings import MAX_GAMES
from sparring.players.base import RandomPlayer
from sparring.rollout.match import Arena
from sparring.rollout.stakes import Stakes
from sparring.store.code import takes_trust
from sparring.store.folder import StrPath
from sparring.training.machine import tuned

MATCH_KEY = 200
PROBE_GAMES = 32


@takes_trust
def match(
    game: StrPath,
    *players: StrPath,
    games: int = 1000,
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    trust_code: bool = False,
) -> dict[str, Any]:
    """One player for each side. The figures are from the first player's view."""
    games, seed = whole_number("games", games, 1, MAX_GAMES), whole_number("seed", seed, 0, 2**63)
    names = [os.fspath(player) for player in players]
    rules, options = mask_rules_in(settings)
    played = game_for(game, names, options, trust_code)
    sides = played.spec.side_names
    with tuned(0), closing(played):
        seated = seat_players(played, names, rules)
        arena, stakes = Arena(played), Stakes(played.spec)
        scores, payoffs, *_ = arena.match(seated, games, seed, MATCH_KEY)
        stakes.add(scores, payoffs)
        if len(sides) == 2 and not stakes.was_decided:  # These players may always draw.
            probe = arena.match([RandomPlayer()] * 2, min(games, PROBE_GAMES), seed, MATCH_KEY)
            stakes.add(probe.scores, probe.payoffs)

    result: dict[str, Any] = {
        "games": games,
        "payoffs": dict(zip(sides, payoffs.mean(0).tolist(), strict=True)),
    }
    if len(sides) == 2:
        result["payoff_intervals"] = dict(zip(sides, map(payoff_interval, payoffs.T), strict=True))
    if stakes.has_winners:
        counts = {"wins": 1.0, "draws": 0.5, "losses": 0.0}
        result |= {name: int((scores == score).sum()) for name, score in counts.items()}
        result |= {"score": float(scores.mean()), "interval": score_interval(scores)}
    return result
