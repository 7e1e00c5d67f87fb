"""`sparring watch`."""

import sys
import webbrowser
from typing import Annotated

import typer

import sparring
from sparring.cli import options


def watch(
    game: options.Game,
    players: options.Players,
    out: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="An .html or .gif file. Without it, replay.html opens."),
    ] = None,
    games: Annotated[int | None, options.count_option("How many games.")] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="Fixes the games.")] = 0,
    pairs: options.Set = None,
    trust_code: options.TrustCode = False,
) -> None:
    """Replay some games between named players, as a page or a GIF."""
    common = options.common(pairs, trust_code)
    path = sparring.watch(
        game, *players, out=out or "replay.html", games=games, seed=seed, **common
    )
    options.say(f"Replay: {path}")
    if out is None and sys.stdout.isatty():
        webbrowser.open(path.resolve().as_uri())
