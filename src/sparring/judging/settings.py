"""The judge's settings."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeInt

from sparring.spec.settings import Names, Settings

MAX_GAMES = 10_000_000


class JudgeSettings(Settings):
    games: Annotated[int, Field(ge=8, le=MAX_GAMES)] | Literal["auto"] = "auto"
    """Games for each pair in the final table. auto fits the whole tournament to `share`."""
    share: Annotated[float, Field(gt=0, le=1000)] = 0.6
    """What a tournament with games = auto may cost, as a share of the training."""
    response_share: Annotated[float, Field(ge=0, le=100)] = 0.2
    """The share of the training's cost that best responses to a PPO player take, all together."""
    audit_share: Annotated[float, Field(ge=0, le=100)] = 0.45
    """The share of the training's cost that the exploiters of the audit take. 0 turns it off."""
    search_share: Annotated[float, Field(ge=0, le=100)] = 0.2
    """What the games against search:N may cost, as a share of the training. 0 turns them off."""
    finalists: Annotated[int, Field(ge=1, le=50)] = 4
    """How many of each side's strongest snapshots join the milestones in the final table."""
    seed: NonNegativeInt = 0
    """Fixes the judge's games, which are the same for every pair and every run."""
    every: NonNegativeInt = 0
    """Steps between test games during training. 0 is a twentieth of the budget."""
    opponents: Names = Field(default=[])
    """The players met in test games. None named means random and every bot."""
    test_games: Annotated[int, Field(ge=0, le=MAX_GAMES)] | Literal["auto"] = "auto"
    """Games against each of them. auto is 200, or fewer in a long game. 0 turns test games off."""
    mask_rules: Names = Field(default=[])
    """Mask rules under which trained players play, in test games and in the tournament."""
