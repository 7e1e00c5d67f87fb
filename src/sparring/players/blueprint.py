"""What it takes to rebuild a policy, apart from its weights. Snapshots store this."""

from typing import Annotated, Literal

from pydantic import Field

from sparring.core.settings import Settings

Widths = Annotated[list[Annotated[int, Field(ge=1, le=4096)]], Field(min_length=1, max_length=16)]
Activation = Literal["relu", "tanh", "gelu"]


class Architecture(Settings):
    hidden: Widths
    activation: Activation = "relu"
    body: Literal["mlp", "residual"] = "mlp"
    memory: Literal["none", "gru", "lstm"] = "none"


class Blueprint(Settings):
    architecture: Architecture
    stochastic: bool = False
    """The outputs are a distribution to sample. Otherwise they are the action, or its scores."""
    ensemble: int = 1
    """Sub-policies per agent. One is drawn for each episode."""
    observation_filter: float = 0.0
    last_action: bool = False
    """The agent's previous action, encoded, is an input."""
    identities: int = 0
    """Length of a one-hot input that tells apart agents who share their weights."""
    value_output: bool = False
    """The last output is an estimate of the value."""
