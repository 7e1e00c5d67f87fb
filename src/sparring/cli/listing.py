"""`sparring list`."""

from typing import Annotated, Any

import typer

import sparring
from sparring.cli import options
from sparring.configuration.printing import inline


def listing(
    game: Annotated[str | None, typer.Argument(metavar="[GAME]", help=options.GAME_HELP)] = None,
    as_json: options.Json = False,
    pairs: options.Set = None,
    trust_code: options.TrustCode = False,
) -> None:
    """List the games and learners, or a game's sides, bots, options, fields and terms."""
    result = sparring.list(game, **options.common(pairs, trust_code))
    options.show(result, as_json, _catalogue if game is None else _game)


def _catalogue(result: dict[str, Any]) -> str:
    return "\n".join(
        [*_section("Games", result["games"]), *_section("Learners", result["learners"])]
    )


def _game(game: dict[str, Any]) -> str:
    lines = [f"{game['name']}: {game['about']}".rstrip(": ")]
    for name, side in game["sides"].items():
        rows = {
            agent: f"{about['shape']}. Fields: "
            + ", ".join(f"{field} ({size})" for field, size in about["fields"].items())
            for agent, about in side["agents"].items()
        }
        lines += _section(
            f"Side {name}", rows | {f"bot:{b}": text for b, text in side["bots"].items()}
        )
    settings = {
        f"game.{k} = {inline(o['value'])}": o["about"]
        for k, o in game["options"].items()
        if o["value"] is not None
    }
    terms = {f"reward.{k} = {term['weight']:g}": term["about"] for k, term in game["terms"].items()}
    lines += [*_section("Options", settings), *_section("Reward terms", terms)]
    lines.append(f"Fields of the world: {', '.join(game['world'])}")
    lines.append(f"Rules: {', '.join(game['rules'])}")
    return "\n".join(lines)


def _section(title: str, rows: dict[str, str]) -> list[str]:
    width = max(map(len, rows), default=0)
    lines = [f"  {name:{width}}  {text}".rstrip() for name, text in rows.items()]
    return [title, *lines] if lines else []
