"""`sparring new-game`."""

from typing import Annotated

import typer

import sparring
from sparring.cli import options


def new_game(name: Annotated[str, typer.Argument(metavar="NAME", help="The files' name.")]) -> None:
    """Write a small working game, and its settings, for you to change."""
    rules, settings = sparring.new_game(name)
    options.say(f"Wrote {rules} and {settings}. Next: sparring train {settings}")
