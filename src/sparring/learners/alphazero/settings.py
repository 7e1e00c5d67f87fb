"""The settings of alphazero."""

from collections.abc import Container
from typing import Annotated, ClassVar, Literal

from pydantic import Field

from sparring.learners.ppo.settings import PpoSettings
from sparring.learners.settings import Count, LearnerSettings
from sparring.nn.policy_spec import Architecture, Widths
from sparring.spec.game import GameSpec
from sparring.spec.schedule import ScheduledAmount, ScheduledCount, ScheduledShare, falling


class AlphaZeroSettings(LearnerSettings):
    searches: ClassVar[bool] = True

    name: Literal["alphazero"] = "alphazero"
    """The learner."""
    network: Literal["mlp", "conv", "residual"] = "mlp"
    """mlp; conv, for boards; or residual."""
    hidden: Widths = Field(default=[256, 128, 128])
    """The widths of each network's hidden layers."""
    learning_rate: ScheduledAmount = falling(8e-3, 2e-4)
    """SOAP's learning rate."""
    gamma: ScheduledShare = 0.995
    """The discount for each step of the game."""
    simulations: Annotated[int, Field(ge=2, le=10_000)] = 16
    """Of the search for each move in training."""
    epsilon: ScheduledShare = 0.25
    """The probability of a random move in place of the search's, so that games vary."""
    temperature: ScheduledAmount = falling(1.3, 1.0)
    """The search divides the priors' logits by this. Over 1, it keeps the policy from narrowing."""
    td_lambda: ScheduledShare = 0.2
    """How far value targets rely on how the game went on (1) rather than on the search (0)."""
    horizon: Count = 4
    """Steps of every world between rounds of updates. Value targets look no further."""
    batch_size: ScheduledCount = 1024.0
    """Positions in one update."""
    sample_reuse: ScheduledAmount = 3.0
    """Samples consumed for each one produced."""
    replay_size: Annotated[int, Field(ge=1, le=10_000_000)] = 50_000
    """Positions that the replay buffer keeps."""
    value_weight: ScheduledAmount = 0.8
    """The weight of the value loss."""
    mirrors: bool = True
    """If the game declares mirror images, each position is stored in one of them at random too."""

    @property
    def architecture(self) -> Architecture:
        same = {key: getattr(self, key) for key in ("hidden", "activation", "channels")}
        return Architecture(body=self.network, **same)

    @property
    def needs_like_agents(self) -> bool:
        return self.network == "conv"

    @property
    def step_cost(self) -> float:
        return 3 + self.simulations / 3

    def unregularised(self, keep: Container[str] = ()) -> LearnerSettings:
        """A search expects its own kind of opponent, so it is PPO that exploits another."""
        own = {key: getattr(self, key) for key in _DESIGN}
        return PpoSettings(**own, critic="trunk", optimiser="soap", epochs=1, gamma=0.99)

    def objection(self, spec: GameSpec) -> str | None:
        if self.network == "residual" and len(set(self.hidden)) > 1:
            return "a residual network needs hidden layers of one width."
        if self.reward_bound or self.mask_rules:
            return "its search plays the game itself, without reward_bound or mask_rules."
        return None


_DESIGN = ("network", "hidden", "activation", "channels", "share_weights", "normalise_observations")
