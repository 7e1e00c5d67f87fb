"""`sparring judge`."""

from typing import Annotated

import typer

import sparring
from sparring.cli import options, words


def judge(
    runs: Annotated[
        list[str],
        typer.Argument(metavar="DIR...", help="Runs, folders of runs, or players as file.py:Name."),
    ],
    game: Annotated[
        str | None,
        typer.Option("--game", metavar="GAME", help="Judge at this game, not the runs' own."),
    ] = None,
    as_json: options.Json = False,
    pairs: options.Set = None,
    trust_code: options.TrustCode = False,
) -> None:
    """Play a tournament among snapshots, rate them and pick the best."""
    verdict = sparring.judge(*runs, game=game, **options.common(pairs, trust_code))
    options.show(
        verdict, as_json, lambda verdict: words.verdict_in_words(verdict, with_ranking=True)
    )
