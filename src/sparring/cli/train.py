"""`sparring train`."""

from typing import Annotated

import typer

import sparring
from sparring.cli import options, words
from sparring.configuration.tables import parse_pairs, parse_values


def train(
    game: options.Game,
    learner: options.Learner = None,
    out: Annotated[
        str | None, typer.Option(metavar="DIR", help="A new folder for the run.")
    ] = None,
    seed: Annotated[int | None, typer.Option(metavar="N", help="The run's seed.")] = None,
    steps: Annotated[int | None, options.count_option("The budget, in game steps.")] = None,
    minutes: Annotated[float | None, typer.Option(metavar="M", help="The budget, in time.")] = None,
    seeds: Annotated[
        int | None, options.count_option("Train this many seeds, and compare.")
    ] = None,
    sweep: Annotated[
        list[str] | None, typer.Option(metavar="KEY=A,B,C", help="Train each value, and compare.")
    ] = None,
    pairs: options.Set = None,
    trust_code: options.TrustCode = False,
    start_from: Annotated[
        str | None,
        typer.Option("--from", metavar="PLAYER", help="Start from its weights, or a clone of it."),
    ] = None,
) -> None:
    """Train, judge the snapshots, and write a report."""
    words.train_and_tell(
        lambda: sparring.train(
            game,
            learner=learner,
            out=out,
            seed=seed,
            steps=steps,
            minutes=minutes,
            seeds=seeds,
            start_from=start_from,
            sweep=parse_pairs(sweep or [], parse_values),
            **options.common(pairs, trust_code),
        )
    )
