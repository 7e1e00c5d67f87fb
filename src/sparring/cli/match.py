"""`sparring match`."""

from typing import Annotated, Any

import typer

import sparring
from sparring.cli import options, words


def match(
    game: options.Game,
    players: options.Players,
    games: Annotated[int, options.count_option("How many games.")] = 1000,
    seed: Annotated[int, typer.Option(metavar="N", help="Fixes the games.")] = 0,
    as_json: options.Json = False,
    pairs: options.Set = None,
    trust_code: options.TrustCode = False,
) -> None:
    """Play some games between named players."""
    result = sparring.match(
        game, *players, games=games, seed=seed, **options.common(pairs, trust_code)
    )
    options.show(result, as_json, lambda result: _in_words(result, players))


def _in_words(result: dict[str, Any], players: list[str]) -> str:
    rotates = result.get("seats_rotate")
    lines = [
        f"{result['games']:,} games{', with each player in each seat in turn' if rotates else ''}."
    ]
    if "score" in result:
        lines[0] += (
            f" {players[0]} won {result['wins']}, drew {result['draws']}"
            f" and lost {result['losses']}:"
            f" score {words.with_interval(result['score'], result['interval'])}."
        )
    for player, (side, payoff) in zip(players, result["payoffs"].items(), strict=True):
        interval = result.get("payoff_intervals", {}).get(side)
        who = player if rotates else f"{player} ({side})"
        lines.append(f"{who}: payoff per agent {words.with_interval(payoff, interval)}")
        if "win_rates" in result:
            place = words.with_interval(result["places"][side], result["place_intervals"][side], 2)
            lines[-1] += f", mean place {place}, sole first in {result['win_rates'][side]:.1%}"
    if "total" in result:
        lines.append(f"Total: {words.with_interval(result['total'], result['total_interval'])}")
    return "\n".join(lines)
