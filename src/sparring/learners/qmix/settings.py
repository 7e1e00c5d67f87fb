"""The settings of qmix, vdn and iql."""

from collections.abc import Callable
from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeInt, model_validator

from sparring.learners.settings import NetworkSettings
from sparring.nn.policy_spec import Widths
from sparring.spec.game import GameSpec
from sparring.spec.layout import layout_of
from sparring.spec.schedule import (
    Schedule,
    ScheduledAmount,
    ScheduledCount,
    ScheduledShare,
    falling,
)
from sparring.store.importer import split_reference


class QmixSettings(NetworkSettings):
    name: Literal["qmix", "vdn", "iql"] = "qmix"
    """The learner. vdn sums the agents' values instead of mixing them, and iql does neither."""
    hidden: Widths = Field(default=[64])
    """The widths of the layers before the memory, which is as wide as the last."""
    share_weights: bool = True
    """The agents of a side use one network, and are told which of them they are."""
    learning_rate: ScheduledAmount = falling(2e-3, 2e-4)
    """Adam's learning rate."""
    max_gradient_norm: ScheduledAmount = 10.0
    """Each network's gradient is scaled down to this length. 0 turns that off."""
    gamma: ScheduledShare = 0.99
    """The discount for each step or, in a game of turns, for each round of the side's turns."""
    memory: Literal["none", "gru", "lstm"] = "gru"
    """A recurrent cell after the hidden layers: none, gru or lstm."""
    last_action: bool = True
    """An agent's previous action is part of its input."""
    mixer: str = ""
    """qmix: file.py:name of your own mixer, in place of the paper's."""
    mixer_width: Annotated[int, Field(ge=1, le=1024)] = 32
    """qmix: the width of the mixer's hidden layer."""
    hypernetwork_width: Annotated[int, Field(ge=0, le=1024)] = 64
    """qmix: the hidden layer of the networks that give the mixer's weights. 0 is none."""
    reward: Literal["shared", "mean"] = "shared"
    """shared needs one reward for the side's present agents. mean accepts any, and averages."""
    epsilon: ScheduledShare = Schedule(over="progress", points=[(0, 1), (0.1, 0.05), (1, 0.02)])
    """The probability that an agent takes a random legal action."""
    td_lambda: ScheduledShare = 0.6
    """How far targets rely on real rewards (1) rather than on the next step's value (0)."""
    normalise_values: bool = False
    """The networks give values in units of the returns' running mean and deviation."""
    bound_values: bool = False
    """In targets, values are cut off at the extreme rewards so far, over 1 - gamma."""
    double_q: bool = True
    """The live network picks the next action, and the target network values it."""
    batch_size: ScheduledCount = 32.0
    """Whole episodes in one update."""
    update_every: ScheduledCount = 256.0
    """Game steps between updates."""
    warmup_steps: NonNegativeInt = 4096
    """Game steps before the first update."""
    replay_size: Annotated[int, Field(ge=2, le=10_000_000)] = 50_000
    """Steps that the replay buffer keeps, as whole episodes."""
    tau: ScheduledShare = 0.02
    """How far a target network moves towards the live one."""
    target_every: ScheduledCount = 1.0
    """Updates between moves of the target networks."""

    @model_validator(mode="after")
    def _mixer_is_code_for_qmix(self) -> Self:
        if self.mixer and not split_reference(self.mixer):
            raise ValueError("mixer names your own, as file.py:name; for vdn or iql, set name")
        if self.mixer and self.name != "qmix":
            raise ValueError(f"mixer replaces that of qmix, and {self.name} would ignore it")
        return self

    def objection(self, spec: GameSpec) -> str | None:
        for slot in layout_of(spec).slots:
            if not slot.discrete:
                return (
                    f"it needs discrete actions, and the head {slot.name} is continuous. Use ppo "
                    "or maddpg, or game.continuous_actions=false if the game has that option."
                )
        if self.replay_size <= spec.max_steps:
            return f"replay_size must be more than an episode's {spec.max_steps} steps."
        return None

    def reward_objection(self, uneven: Callable[[], list[str]]) -> str | None:
        if self.reward == "shared" and (terms := uneven()):
            return (
                f"it needs one reward for the side, and each agent earns its own "
                f"{', '.join(terms)}. Set learner.reward=mean to learn their mean, or use ppo."
            )
        return None
