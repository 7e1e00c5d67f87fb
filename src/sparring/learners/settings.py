"""The settings that every learner has."""

from collections.abc import Callable, Container
from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, model_validator

from sparring.nn.policy_spec import Activation, Architecture, Widths
from sparring.spec.errors import suggestion
from sparring.spec.game import GameSpec
from sparring.spec.schedule import ScheduledAmount, ScheduledShare, falling
from sparring.spec.settings import Settings
from sparring.store.importer import split_reference
from sparring.store.objects import object_label

Count = Annotated[int, Field(ge=1, le=1000)]


class LearnerSettings(Settings):
    searches: ClassVar[bool] = False

    name: str
    """The learner, or your own as file.py:Name."""
    hidden: Widths = Field(default=[64, 64])
    """The widths of each network's hidden layers."""
    activation: Activation = "relu"
    """The function between layers: relu, tanh or gelu."""
    channels: Widths = Field(default=[16, 16])
    """conv: the channels of each convolution, which come before the hidden layers."""
    share_weights: bool = False
    """The agents of a side use one network, and are told which of them they are."""
    learning_rate: ScheduledAmount = falling(3e-3, 1e-4)
    """The optimiser's learning rate."""
    max_gradient_norm: ScheduledAmount = 0.5
    """Each network's gradient is scaled down to this length. 0 turns that off."""
    gamma: ScheduledShare = 0.95
    """The discount for each step or, in a game of turns, for each round of the side's turns."""
    normalise_observations: bool = True
    """Shift and scale observations by running statistics, which travel with the snapshot."""

    sample_reuse: ScheduledAmount = 0.0
    """Samples consumed for each one produced. If not 0, it replaces epochs or update_every."""
    reward_bound: ScheduledAmount = 0.0
    """A step's weighted reward is cut off at plus and minus this. 0 turns that off."""
    mask_rules: dict[str, ScheduledShare] = Field(default={})
    """For each of the game's mask rules, the probability that it applies in an episode."""

    @property
    def label(self) -> str:
        """The name, without the file that the user's own lies in."""
        return object_label(self.name) or self.name.rpartition(":")[2]

    @property
    def needs_like_agents(self) -> bool:
        """Its networks read observations by name, so one learner can serve only one kind."""
        return False

    @property
    def step_cost(self) -> float:
        """About how many of PPO's steps take as long as one of its own."""
        return 1.0

    def unregularised(self, keep: Container[str] = ()) -> "LearnerSettings":
        """As an exploiter has them. The settings named in `keep` stay as they are."""
        return self

    def objection(self, spec: GameSpec) -> str | None:
        """Why this learner cannot train on a game, if it cannot."""
        return None

    def reward_objection(self, uneven: Callable[[], list[str]]) -> str | None:
        """The same for one side. `uneven` finds the weighted terms that its agents do not share."""
        return None


class NetworkSettings(LearnerSettings):
    """The learners whose network and features can be chosen."""

    network: str = "mlp"
    """mlp; conv, for boards and images; residual; units, over groups of units; or file.py:name."""
    memory: Literal["none", "gru", "lstm"] = "none"
    """A recurrent cell after the hidden layers: none, gru or lstm."""
    unit_width: Annotated[int, Field(ge=1, le=1024)] = 32
    """units: the width of a unit's embedding."""
    pooling: Literal["max", "attention"] = "max"
    """units: how a group's embeddings become one, by max or by attention."""
    memory_width: Annotated[int, Field(ge=0, le=4096)] = 0
    """units: the width of the recurrent cell. 0 is that of the hidden layers."""
    features: str = ""
    """file.py:name of your own features, which the network sees in place of the observation."""

    @model_validator(mode="after")
    def _network_can_be_built(self) -> Self:
        ours = ("mlp", "conv", "residual", "units")
        if self.network not in ours and not split_reference(self.network):
            hint = suggestion(self.network, ours)
            raise ValueError(f"network cannot be {self.network!r}.{hint} Your own is file.py:name")
        if self.network in ours[2:] and len(set(self.hidden)) > 1:
            raise ValueError(f"a {self.network} network needs hidden layers of one width")
        if self.features and not split_reference(self.features):
            raise ValueError("features names your own, as file.py:name")
        return self

    @property
    def architecture(self) -> Architecture:
        same = (
            "hidden",
            "activation",
            "memory",
            "unit_width",
            "pooling",
            "memory_width",
            "channels",
        )
        return Architecture(body=self.network, **{key: getattr(self, key) for key in same})

    @property
    def needs_like_agents(self) -> bool:
        return self.architecture.is_module or self.network == "conv" or bool(self.features)
