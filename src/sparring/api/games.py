"""`pettingzoo_env` and `new_game`."""

import keyword
from importlib.resources import files
from pathlib import Path
from typing import Any

from sparring.api.naming import GameLike, game_name
from sparring.configuration.sources import open_game
from sparring.engine.contract import Game
from sparring.games.adapters.from_pettingzoo import EnvironmentGame
from sparring.games.adapters.to_pettingzoo import SimultaneousEnv, TurnBasedEnv, to_pettingzoo
from sparring.spec.errors import UserError
from sparring.store.files import write_text
from sparring.store.folder import StrPath


def pettingzoo_env(
    game: GameLike, /, *, trust_code: bool = False, **options: Any
) -> SimultaneousEnv | TurnBasedEnv:
    """A game as a Parallel environment, or as an AEC one if it is played in turns."""
    if isinstance(game, Game):
        if options:
            raise UserError("A Game is already made, so it takes no options here.")
        return to_pettingzoo(game)
    if "render_mode" in options and options["render_mode"] is None:
        del options["render_mode"]
    opened = open_game(game_name(game), {"game": options}, trust_code=trust_code)
    return opened.start() if isinstance(opened, EnvironmentGame) else to_pettingzoo(opened)


def new_game(name: StrPath, board: bool = False) -> list[Path]:
    """Writes NAME.py, a small working game to change, and NAME.toml, its settings.

    It is a chase in real time or, with `board`, a game of turns.
    """
    stem = Path(str(name).removesuffix(".py"))
    if not stem.name.isidentifier() or keyword.iskeyword(stem.name):
        raise UserError(f"{stem.name!r} cannot name a Python file. Use letters, digits and _.")
    paths = [stem.with_suffix(".py"), stem.with_suffix(".toml")]
    for path in paths:
        if path.exists():
            raise UserError(f"{path} already exists, and is never overwritten.")
    starter = "board_starter" if board else "starter"
    for path in paths:
        template = files("sparring.games").joinpath(f"{starter}{path.suffix}").read_text("utf-8")
        write_text(path, template.replace(f"{starter}.", f"{stem.name}."))
    return paths
