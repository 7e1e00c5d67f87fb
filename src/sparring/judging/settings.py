"""The judge's settings."""

from typing import Annotated

from pydantic import Field, NonNegativeInt

from sparring.core.settings import Names, Settings

MAX_GAMES = 10_000_000


class JudgeSettings(Settings):
    games: Annotated[int, Field(ge=8, le=MAX_GAMES)] = 1000
    """Games for each pair in the final table. Choosing the best takes further, other games."""
    finalists: Annotated[int, Field(ge=1, le=50)] = 4
    """How many of each side's strongest snapshots join the milestones in the final table."""
    seed: NonNegativeInt = 0
    """Fixes the judge's games, which are the same for every pair and every run."""
    every: NonNegativeInt = 0
    """Steps between test games during training. 0 is a twentieth of the budget."""
    opponents: Names = Field(default=[])
    """The players met in test games. None named means random and every bot."""
    test_games: Annotated[int, Field(ge=0, le=MAX_GAMES)] = 200
    """Games against each of them. 0 turns test games off."""
    mask_rules: Names = Field(default=[])
    """Mask rules under which trained players play, in test games and in the tournament."""
