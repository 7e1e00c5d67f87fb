"""`sparring export`."""

from typing import Annotated, Any

import typer

import sparring
from sparring.cli import options


def export(
    player: Annotated[str, typer.Argument(metavar="PLAYER", help="DIR, DIR@last or DIR@STEP.")],
    out: Annotated[str, typer.Option(metavar="PATH", help="A new folder for ONNX, or a new file.")],
    format: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="onnx, python or c. By default, what --out's suffix says."
        ),
    ] = None,
    kilobytes: Annotated[int, typer.Option(help="The most that a file of code may take.")] = 100,
    pairs: options.Set = None,
    trust_code: options.TrustCode = False,
) -> None:
    """Write a player for ONNX Runtime, or as one file of Python or C that needs nothing else."""
    given: dict[str, Any] = {"format": format, "kilobytes": kilobytes}
    path = sparring.export(player, out, **given, **options.common(pairs, trust_code))
    options.say(f"Exported. {path / 'player.py' if path.is_dir() else path} shows how to play it.")
