"""`match`: some games between named players."""

from collections.abc import Iterable, Mapping
from contextlib import closing
from typing import Any

from sparring.api.naming import GameLike, PlayerLike, game_name, player_name
from sparring.api.opening import mask_rules_in, whole_number
from sparring.api.seating import game_for, seat_players
from sparring.engine.places import score_of
from sparring.engine.stakes import Stakes
from sparring.judging.intervals import payoff_interval, score_interval, total_of
from sparring.judging.settings import MAX_GAMES
from sparring.players.base import RandomPlayer
from sparring.rollout.match import Arena, against_the_rest
from sparring.store.code import takes_trust
from sparring.training.machine import tuned

MATCH_KEY = 200
PROBE_GAMES = 32


@takes_trust
def match(
    game: GameLike,
    *players: PlayerLike,
    games: int = 1000,
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    trust_code: bool = False,
) -> dict[str, Any]:
    """One player for each side. The results are from the first player's view."""
    games, seed = whole_number("games", games, 1, MAX_GAMES), whole_number("seed", seed, 0, 2**63)
    names = [player_name(player) for player in players]
    rules, options = mask_rules_in(settings)
    played = game_for(game_name(game), names, options, trust_code)
    sides = played.spec.side_names
    with tuned(0), closing(played):
        seated = seat_players(played, names, rules)
        arena, stakes = Arena(played), Stakes(played.spec)
        scores, payoffs, _, _, places = arena.match(seated, games, seed, MATCH_KEY)
        stakes.add(scores, against_the_rest(payoffs))
        if len(sides) > 1 and not stakes.was_decided:  # These players may always draw.
            few, random = min(games, PROBE_GAMES), RandomPlayer()
            probe = arena.versus(random, random, arena.seats_of(0), few, seed, MATCH_KEY)
            stakes.add(probe.scores, probe.payoffs)

    def by_side(figures: Iterable[Any]) -> dict[str, Any]:
        return dict(zip(sides, figures, strict=True))

    result: dict[str, Any] = {"games": games, "payoffs": by_side(payoffs.mean(0).tolist())}
    if len(sides) > 1:
        result["seats_rotate"] = played.spec.symmetric
        result["payoff_intervals"] = by_side(map(payoff_interval, payoffs.T))
    if stakes.has_winners:
        assert places is not None
        is_first, is_sole = places == places.min(1, keepdims=True), places == 1
        counts = {"wins": is_sole, "draws": is_first & ~is_sole, "losses": ~is_first}
        result |= {name: int(flags[:, 0].sum()) for name, flags in counts.items()}
        result |= {"score": float(scores.mean()), "interval": score_interval(scores)}
        result["places"] = by_side(places.mean(0).tolist())
        if len(sides) > 2:
            result["place_intervals"] = by_side(
                [len(sides) - (len(sides) - 1) * end for end in score_interval(own)[::-1]]
                for own in (score_of(places, side) for side in range(len(sides)))
            )
            result["win_rates"] = by_side(is_sole.mean(0).tolist())
    elif len(sides) > 1:
        totals = total_of(payoffs)
        result |= {"total": float(totals.mean()), "total_interval": payoff_interval(totals)}
    return result
