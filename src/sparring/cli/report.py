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
) -> None:
    """Write a run's HTML report, or one that compares runs."""
    print(f"Report: {sparring.report(*runs, out=out, **options.common(pairs, trust_code))}")
