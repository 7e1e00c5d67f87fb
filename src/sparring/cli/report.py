"""`sparring report`."""

from typing import Annotated

import typer

import sparring
from sparring.cli import options


def report(
    runs: options.Runs,
    out: Annotated[str | None, typer.Option(metavar="FILE", help="Where to write it.")] = None,
    pairs: options.Set = None,
    trust_code: options.TrustCode = False,
    figures: Annotated[
        str | None, typer.Option(metavar="DIR", help="Also save PNG, SVG and CSV files there.")
    ] = None,
) -> None:
    """Write a run's HTML report, or one that compares runs."""
    path = sparring.report(*runs, out=out, figures=figures, **options.common(pairs, trust_code))
    options.say(f"Report: {path}")
