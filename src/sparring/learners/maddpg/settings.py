"""The settings of maddpg and ddpg."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeInt

from sparring.learners.settings import Count, LearnerSettings
from sparring.nn.policy_spec import Architecture
from sparring.spec.game import GameSpec
from sparring.spec.schedule import (
    Schedule,
    ScheduledAmount,
    ScheduledCount,
    ScheduledShare,
    falling,
)
from sparring.spec.settings import Share


class MaddpgSettings(LearnerSettings):
    name: Literal["maddpg", "ddpg"] = "maddpg"
    """The learner. A ddpg critic sees only its own agent's observation and action."""
    network: Literal["mlp", "conv"] = "mlp"
    """mlp, or conv for boards and images."""
    critic: Literal["observations", "state"] = "observations"
    """What a maddpg critic sees beside the actions: everyone's observations, or the state."""
    actor_rate_factor: ScheduledAmount = 1.0
    """The actors' learning rate, as a multiple of the critics'."""
    batch_size: ScheduledCount = 512.0
    """Joint steps in one update."""
    update_every: ScheduledCount = 128.0
    """Game steps between updates."""
    warmup_steps: NonNegativeInt = 4096
    """Game steps before the first update."""
    replay_size: Annotated[int, Field(ge=1, le=10_000_000)] = 100_000
    """Joint steps that the replay buffer keeps."""
    tau: ScheduledShare = 0.02
    """How far a target network moves towards the live one."""
    target_every: ScheduledCount = 1.0
    """Updates between moves of the target networks."""
    noise: ScheduledAmount = falling(0.35, 0.1)
    """Deviation of the noise on continuous actions, whose bounds count as -1 and 1."""
    noise_kind: Literal["gaussian", "ornstein_uhlenbeck"] = "gaussian"
    """gaussian, or ornstein_uhlenbeck for noise that drifts through an episode."""
    noise_reversion: Annotated[float, Field(gt=0, le=1)] = 0.15
    """The share of Ornstein-Uhlenbeck noise that fades at each step."""
    logit_penalty: ScheduledAmount = 1e-3
    """The weight of the actors' squared outputs in their loss, which keeps them from saturating."""
    normalise_rewards: bool = True
    """Divide each agent's rewards by their running deviation."""
    priority_alpha: Share = 0.0
    """Replay steps in proportion to their TD error to this power. 0 is uniform, 0.6 is usual."""
    priority_beta: ScheduledShare = Schedule(over="progress", points=[(0, 0.4), (1, 1)])
    """How fully importance weights undo the bias of prioritised replay."""
    stratify_episodes: bool = False
    """Give each episode the same share of a batch, however long it was."""
    smoothness: ScheduledAmount = 0.0
    """The weight of the squared change between consecutive actions in the actors' loss."""
    observation_filter: Annotated[float, Field(ge=0, lt=1)] = 0.0
    """The share of its last input that an actor's low-pass filter keeps. Snapshots filter too."""
    infer_policies: bool = False
    """Each agent fits models of the others, and uses them in its target for their actors."""
    ensemble: Annotated[int, Field(ge=1, le=16)] = 1
    """Sub-policies per agent. One is drawn for each episode, and learns from that episode."""
    twin_critics: bool = False
    """Two critics per agent, with the lower of their values in the target, as in MATD3."""
    actor_delay: Count = 1
    """Critic updates for each actor update. MATD3 uses 2."""
    target_noise: ScheduledAmount = 0.0
    """Deviation of the noise on continuous actions in the target. MATD3 uses 0.2."""

    @property
    def architecture(self) -> Architecture:
        same = {key: getattr(self, key) for key in ("hidden", "activation", "channels")}
        return Architecture(body=self.network, **same)

    def objection(self, spec: GameSpec) -> str | None:
        if self.network == "conv" and len({agent.observation for agent in spec.agents}) > 1:
            return "its network conv needs all agents to see the same fields. Use mlp, or ppo."
        if spec.turn_based:
            return "its critics need joint actions, and the game is played in turns. Use ppo."
        if self.name == "ddpg" and self.infer_policies:
            return "infer_policies needs a critic that sees everyone. Use maddpg."
        return None
