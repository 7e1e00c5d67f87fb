"""The settings of ppo."""

from collections.abc import Container
from typing import Annotated, Literal, Self

from pydantic import Field

from sparring.learners.settings import Count, NetworkSettings
from sparring.spec.errors import suggestion
from sparring.spec.game import GameSpec
from sparring.spec.layout import layout_of
from sparring.spec.schedule import (
    Progress,
    ScheduledAmount,
    ScheduledCount,
    ScheduledShare,
    falling,
    value_at,
)
from sparring.spec.settings import Names

EXPLOITER_ENTROPY = 0.025


class PpoSettings(NetworkSettings):
    name: Literal["ppo"] = "ppo"
    """The learner."""
    unroll: Count = 16
    """Steps through which a recurrent network's gradient flows."""
    critic: Literal["trunk", "observation", "state"] = "observation"
    """trunk: an output of the actor. observation: a network (IPPO). state: central (MAPPO)."""
    optimiser: Literal["adam", "soap"] = "adam"
    """soap preconditions each layer's step. That costs more, and a sample teaches more."""
    batch_size: ScheduledCount = 8192.0
    """Game steps in one update, rounded up to whole steps of all worlds."""
    epochs: ScheduledCount = 2.0
    """Passes over each batch."""
    minibatches: ScheduledCount = 4.0
    """Gradient steps in each pass."""
    gae_lambda: ScheduledShare = 0.9
    """How far advantages rely on real rewards (1) rather than on the critic (0)."""
    clip: ScheduledShare = 0.2
    """A ratio gains nothing from moving further than this from 1."""
    dual_clip: ScheduledAmount = 3.0
    """The largest ratio that counts for a bad action. 0 turns that off."""
    entropy: ScheduledAmount = falling(0.025, 0.002)
    """The weight of the policy's entropy."""
    entropy_target: ScheduledShare = 0.0
    """While the entropy is under this share of uniform play's, its weight rises, up to 30-fold."""
    barrier: ScheduledAmount = 0.0
    """The weight of the legal actions' mean log-probability. It keeps every action in play."""
    magnet: ScheduledAmount = 0.0
    """The weight of the KL divergence from a moving average of the policy. It damps cycles."""
    magnet_rate: ScheduledShare = 0.01
    """How far that copy moves towards the policy after each batch."""
    follow_rules: ScheduledAmount = 0.0
    """The weight of a loss for what mask rules forbid, so that the policy keeps to them unaided."""
    value_weight: ScheduledAmount = 0.5
    """The weight of the value loss, where the critic is part of the actor."""
    ratio: Literal["per_head", "joint"] = "per_head"
    """per_head gives each action head its own ratio; joint has one for the whole action."""
    ignored_heads: Names = Field(default=[])
    """Action heads that are left out of the loss."""
    normalise_advantages: bool = True
    """Give each agent's advantages a mean of 0 and a deviation of 1 in each batch."""
    advantage_floor: Annotated[float, Field(ge=0, le=1)] = 0.0
    """Advantages are divided by at least this share of their largest deviation so far."""
    mirrors: bool = True
    """If the game declares mirror images, every second pass over a batch is over one of them."""
    initial_std: Annotated[float, Field(gt=0, le=10)] = 0.6
    """The first deviation of continuous actions, whose bounds count as -1 and 1."""

    def unregularised(self, keep: Container[str] = ()) -> Self:
        """Self-play's regularisation only holds back a learner whose opponent never changes."""
        first = min(value_at(self.entropy, Progress()), EXPLOITER_ENTROPY)
        plain = {
            "entropy": falling(first, 0.0),
            "entropy_target": 0.0,
            "barrier": 0.0,
            "magnet": 0.0,
            "advantage_floor": 0.0,
        }
        return self.model_copy(update={k: v for k, v in plain.items() if k not in keep})

    def objection(self, spec: GameSpec) -> str | None:
        heads = [slot.name for slot in layout_of(spec).slots]
        for name in self.ignored_heads:
            if name not in heads:
                return f"ignored_heads names {name}, which it lacks.{suggestion(name, heads)}"
        return None
