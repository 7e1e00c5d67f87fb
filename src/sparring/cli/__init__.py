"""The `sparring` command. Each module parses one command, calls `sparring`, and prints."""

import io
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from sparring.cli import (
    bench,
    config,
    doctor,
    exploit,
    export,
    judge,
    listing,
    match,
    new_game,
    play,
    report,
    resume,
    train,
    watch,
)
from sparring.spec.errors import SparringError, UserError

app = typer.Typer(
    help="Train agents to compete, and find out how strong they really are.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    train.train,
    resume.resume,
    match.match,
    judge.judge,
    exploit.exploit,
    doctor.doctor,
    report.report,
    watch.watch,
    play.play,
    export.export,
    config.config,
    new_game.new_game,
    bench.bench,
):
    app.command()(command)
app.command("list")(listing.listing)


def _show_version(is_asked: bool) -> None:
    if is_asked:
        print(f"sparring {version('sparring')}")
        raise typer.Exit


@app.callback()
def _before_any_command(
    _: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Print the version."),
    ] = False,
) -> None:
    pass


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # Windows redirects in a legacy code page.
            stream.reconfigure(encoding="utf-8")
    try:
        app(prog_name="sparring")
    except SparringError as error:
        print(error, file=sys.stderr)
        sys.exit(2 if isinstance(error, UserError) else 1)
