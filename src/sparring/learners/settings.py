"""The settings that every learner has."""

from collections.abc import Callable
from typing import Annotated

from pydantic import Field

from sparring.core.schedule import ScheduledAmount, ScheduledShare, falling
from sparring.core.settings import Settings
from sparring.core.spec import GameSpec
from sparring.players.blueprint import Activation, Widths

Count = Annotated[int, Field(ge=1, le=1000)]


class LearnerSettings(Settings):
    name: str
    """The learner."""
    hidden: Widths = Field(default=[64, 64])
    """The widths of each network's hidden layers."""
    activation: Activation = "relu"
    """The function between layers: relu, tanh or gelu."""
    share_weights: bool = False
    """The agents of a side use one network, and are told which of them they are."""
    learning_rate: ScheduledAmount = falling(3e-3, 1e-4)
    """Adam's step size."""
    max_gradient_norm: ScheduledAmount = 0.5
    """Each network's gradient is scaled down to this length. 0 turns that off."""
    gamma: ScheduledShare = 0.95
    """The discount for each decision."""
    normalise_observations: bool = True
    """Shift and scale observations by running statistics, which travel with the snapshot."""

    def objection(self, spec: GameSpec) -> str | None:
        """Why this learner cannot train on a game, if it cannot."""
        return None

    def reward_objection(self, uneven: Callable[[], list[str]]) -> str | None:
        """The same for one side. `uneven` finds the weighted terms that its agents do not share."""
        return None
