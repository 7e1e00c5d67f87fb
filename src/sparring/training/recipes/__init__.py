"""Tuned settings: GAME.FAMILY.toml for a built-in game, laid over default.FAMILY.toml."""

from pathlib import Path

from sparring.games.registry import BUILT_IN
from sparring.learners.registry import kind_of
from sparring.training.tables import Table, merged, read_table

_FOLDER = Path(__file__).parent


def recipe(game: str, learner: str) -> Table:
    family = kind_of(learner).family
    table = read_table(_FOLDER / f"default.{family}.toml")
    if family in tuned_for(game):
        table = merged(table, read_table(_FOLDER / f"{game}.{family}.toml"))
    return merged(table, {"learner": {"name": learner}})


def tuned_for(game: str) -> list[str]:
    """The learners that have a recipe for a game."""
    files = _FOLDER.glob(f"{game}.*.toml") if game in BUILT_IN else ()
    return sorted(file.stem.rpartition(".")[2] for file in files)


def default_learner(game: str) -> str:
    return "maddpg" if "maddpg" in tuned_for(game) else "ppo"
