"""`sparring resume`."""

from typing import Annotated

import typer

import sparring
from sparring.cli import options, words


def resume(
    run: Annotated[str, typer.Argument(metavar="DIR[@STEP]", help="A run, or a kept checkpoint.")],
    out: Annotated[str | None, typer.Option(metavar="DIR", help="Branch into this folder.")] = None,
    steps: Annotated[int | None, options.count_option("Steps to add to the budget.")] = None,
    minutes: Annotated[float | None, typer.Option(metavar="M", help="Time to add.")] = None,
    pairs: options.Set = None,
    trust_code: options.TrustCode = False,
) -> None:
    """Finish a run that was stopped, train it further, or branch from it."""
    common = options.common(pairs, trust_code)
    words.train_and_tell(
        lambda: sparring.resume(run, out=out, steps=steps, minutes=minutes, **common)
    )
