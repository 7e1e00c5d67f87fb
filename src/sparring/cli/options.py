"""The arguments that several commands take."""

import json
from collections.abc import Callable
from typing import Annotated, Any

import typer

from sparring.configuration.tables import parse_pairs
from sparring.spec.text import printable


def _whole_number(text: str) -> int:
    """Counts may be written as 1000000, 1_000_000 or 1e6."""
    try:
        if float(text).is_integer():
            return int(float(text))
    except ValueError:
        pass
    raise typer.BadParameter(f"{text!r} is not a whole number.")


def count_option(about: str) -> Any:
    return typer.Option(parser=_whole_number, metavar="N", help=about)


GAME_HELP = "A built-in name, a settings file, a run folder, file.py:make or module:make."
Game = Annotated[str, typer.Argument(metavar="GAME", help=GAME_HELP)]
Players = Annotated[
    list[str],
    typer.Argument(
        metavar="PLAYER...", help="For each side: random, bot:NAME, file.py:Name, DIR or DIR@STEP."
    ),
]
Runs = Annotated[list[str], typer.Argument(metavar="DIR...", help="Runs, or folders of runs.")]
Learner = Annotated[
    str | None, typer.Option(metavar="NAME", help="One from `sparring list`, or file.py:Name.")
]
Set = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change a setting. Repeatable."),
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
TrustCode = Annotated[
    bool, typer.Option("--trust-code", help="Execute the code of a run that you did not train.")
]


def common(pairs: list[str] | None, trust_code: bool) -> dict[str, Any]:
    """`--set` and `--trust-code`, as the keywords of a call."""
    return {"settings": parse_pairs(pairs or []), "trust_code": trust_code}


def show(result: dict[str, Any], as_json: bool, in_words: Callable[[dict[str, Any]], str]) -> None:
    say(json.dumps(result, indent=1) if as_json else in_words(result))


def say(text: object, end: str = "\n") -> None:
    print(printable(str(text)), end=end)
