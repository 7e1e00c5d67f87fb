"""The settings of the leagues."""

from typing import Annotated, Literal

from pydantic import Field

from sparring.spec.schedule import ScheduledShare
from sparring.spec.settings import Names, Settings, Share


class LeagueSettings(Settings):
    name: Literal["latest", "pool", "pfsp", "exploiters", "psro", "fixed"] = "pfsp"
    """Whom the learners meet: latest, pool, pfsp, exploiters, psro or fixed."""
    size: Annotated[int, Field(ge=1, le=10_000)] = 10
    """pool, pfsp, exploiters: how many of the newest snapshots stay available as opponents."""
    live_share: ScheduledShare = 0.8
    """pool: the probability that an episode is played against the live policy."""
    pfsp_live_share: ScheduledShare = 0.35
    """pfsp, exploiters: the probability that an episode is played against the live policy."""
    weighting: Literal["hard", "even"] = "hard"
    """pfsp, exploiters: at a success of p, weight by (1 - p)^2 (hard) or p (1 - p) (even)."""
    exploiters: Annotated[int, Field(ge=1, le=1000)] = 3
    """exploiters: how many fresh learners train against the frozen main one in a budget."""
    exploiter_share: Annotated[float, Field(gt=0, le=0.5)] = 0.3
    """exploiters: the share of the budget that they may take, all together."""
    exploiter_target: Share = 0.7
    """exploiters: the success at which one joins the pool before its time is up."""
    table_games: Annotated[int, Field(ge=1, le=1_000_000)] = 400
    """psro: games for each cell of the payoff table."""
    restart: bool = False
    """psro: train each new snapshot from fresh weights rather than from the last one."""
    opponents: Names = Field(default=[])
    """Players to meet. In fixed, a side learns if one of them can take another side."""
    opponent_share: ScheduledShare = 0.25
    """Any league but fixed: the probability that an episode is against one of those opponents."""
    sides: Names = Field(default=[])
    """Only these sides meet those opponents, so in fixed only they learn. None named means all."""
    exploring_starts: Share = 0.5
    """The share of episodes that begin with the game's `exploring_start`, if it has one."""
    tables: Annotated[int, Field(ge=1, le=1024)] = 8
    """Groups of worlds that each meet one opponent at a time. Fewer are faster, and mix less."""
