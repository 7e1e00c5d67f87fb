"""`sparring export`."""

from typing import Annotated

import typer

import sparring
from sparring.cli import options


def export(
    player: Annotated[str, typer.Argument(metavar="PLAYER", help="DIR, DIR@last or DIR@STEP.")],
    out: Annotated[str, typer.Option(metavar="DIR", help="A new folder for the files.")],
    pairs: options.Set = None,
    trust_code: options.TrustCode = False,
) -> None:
    """Write a player as ONNX, with a program that needs only ONNX Runtime and NumPy."""
    path = sparring.export(player, out, **options.common(pairs, trust_code))
    options.say(f"Exported. {path / 'player.py'} shows how to play it.")
