"""`sparring new-game`."""

from typing import Annotated

import typer

import sparring
from sparring.cli import options


def new_game(
    name: Annotated[str, typer.Argument(metavar="NAME", help="The files' name.")],
    board: Annotated[bool, typer.Option("--board", help="A game of turns on a board.")] = False,
) -> None:
    """Write a small working game, and its settings, for you to change."""
    rules, settings = sparring.new_game(name, board=board)
    options.say(f"Wrote {rules} and {settings}. Next: sparring train {settings}")
