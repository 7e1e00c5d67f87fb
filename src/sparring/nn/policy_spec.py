"""What it takes to rebuild a policy, apart from its weights. Snapshots store this."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from sparring.spec.settings import Settings
from sparring.store.importer import split_reference, with_file

Widths = Annotated[list[Annotated[int, Field(ge=1, le=4096)]], Field(min_length=1, max_length=16)]
Activation = Literal["relu", "tanh", "gelu"]


class Architecture(Settings):
    hidden: Widths
    activation: Activation = "relu"
    body: str = "mlp"
    """mlp, residual, conv, units, or the user's own as file.py:name."""
    memory: Literal["none", "gru", "lstm"] = "none"
    unit_width: Annotated[int, Field(ge=1, le=1024)] = 32
    pooling: Literal["max", "attention"] = "max"
    memory_width: Annotated[int, Field(ge=0, le=4096)] = 0
    channels: Widths = Field(default=[16, 16])

    @property
    def is_module(self) -> bool:
        return self.body not in ("mlp", "residual", "conv")


class PolicySpec(Settings):
    architecture: Architecture
    stochastic: bool = False
    """The outputs are a distribution to sample. Otherwise they are the action, or its scores."""
    ensemble: Annotated[int, Field(ge=1, le=16)] = 1
    """Sub-policies per agent. One is drawn for each episode."""
    observation_filter: float = 0.0
    last_action: bool = False
    """The agent's previous action, encoded, is an input."""
    identities: int = 0
    """Length of a one-hot input that tells apart agents who share their weights."""
    value_output: bool = False
    """The last output is an estimate of the value."""
    other_values: int = 0
    """So many outputs before that are the values of the sides that follow the agent's own."""
    features: str = ""
    """The user's own, as file.py:name."""

    @property
    def code(self) -> list[str]:
        """The user's code that the policy runs."""
        return [name for name in (self.features, self.architecture.body) if split_reference(name)]

    @property
    def takes_a_temperature(self) -> bool:
        """Its last layer gives logits to sample, which are not also a search's priors."""
        return self.stochastic and not (self.architecture.is_module or self.other_values)

    def with_files(self, change: Callable[[Path], Path]) -> "PolicySpec":
        """The same, with the path of each file of code changed."""
        body = {"body": with_file(self.architecture.body, change)}
        changed = {"architecture": self.architecture.model_copy(update=body)}
        return self.model_copy(update={**changed, "features": with_file(self.features, change)})
