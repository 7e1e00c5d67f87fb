"""`sparring play`."""

from typing import Annotated

import typer

import sparring
from sparring.cli import options


def play(
    game: options.Game,
    player: Annotated[
        str | None, typer.Argument(metavar="[PLAYER]", help="Whom you meet: bot:NAME, DIR, ...")
    ] = None,
    side: Annotated[
        str | None, typer.Option(metavar="NAME", help="The side that you take.")
    ] = None,
    port: Annotated[int, typer.Option(metavar="N", help="0 is any free one.")] = 0,
    browser: Annotated[bool, typer.Option(help="Open the page.")] = True,
    seed: Annotated[int | None, typer.Option(metavar="N", help="Fixes the starts.")] = None,
    pairs: options.Set = None,
    trust_code: options.TrustCode = False,
) -> None:
    """Play against a snapshot or a bot, in the browser."""
    common = options.common(pairs, trust_code)
    record = sparring.play(game, player, side=side, port=port, browser=browser, seed=seed, **common)
    print("You won {wins}, drew {draws} and lost {losses}.".format(**record))
