"""`play`: a person against a snapshot or a bot, in the browser."""

import secrets
import sys
import webbrowser
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from sparring.api.naming import GameLike, PlayerLike, game_name, player_name
from sparring.api.opening import mask_rules_in, whole_number
from sparring.api.seating import game_for, seat_players
from sparring.players.lookup import scripts
from sparring.spec.errors import UserError
from sparring.store.code import takes_trust
from sparring.training.machine import tuned
from sparring.viewer import wording
from sparring.viewer.server import PlayServer
from sparring.viewer.session import PlaySession


@takes_trust
def play(
    game: GameLike,
    player: PlayerLike | None = None,
    *,
    side: str | None = None,
    port: int = 0,
    browser: bool = True,
    seed: int | None = None,
    settings: Mapping[str, Any] | None = None,
    trust_code: bool = False,
) -> dict[str, int]:
    """Serves the game until Ctrl-C, and returns the person's `wins`, `draws` and `losses`."""
    port = whole_number("port", port, 0, 65_535)
    seed = secrets.randbits(32) if seed is None else whole_number("seed", seed, 0, 2**63)
    named, (rules, options) = (
        [] if player is None else [player_name(player)],
        mask_rules_in(settings),
    )
    played = game_for(game_name(game), named, options, trust_code)
    if played.controls is None or played.draw is None or len(played.spec.sides) == 1:
        raise UserError(
            f"{played.label} cannot be played by hand, which takes an opponent, draw and controls. "
            "connect_four, duel, tron, simple_tag, team_tag and drones have them."
        )
    own = played.controls.side if side is None else played.spec.side_index(side)
    names = [scripts(played, index)[-1] for index in range(len(played.spec.sides))]
    for rival in played.spec.rivals(own):
        names[rival] = next(iter(named), played.controls.opponent or names[rival])
    has_mates = len(played.spec.sides[own].agents) > 1
    if not has_mates:
        names[own] = "random"

    with tuned(1):
        players = seat_players(played, names, rules)
        print("Starting. A game's rules are compiled the first time.", file=sys.stderr)
        session = PlaySession(played, players, own, seed)
        names = [*map(wording.player, names)]
        names[own] = f"you, with {names[own]}" if has_mates else "you"
        with PlayServer(session, names, port) as server, suppress(KeyboardInterrupt):
            print(f"Play at {server.url} and stop with Ctrl-C.", file=sys.stderr, flush=True)
            if browser:
                webbrowser.open(server.url)
            server.serve_forever()
    return session.record
