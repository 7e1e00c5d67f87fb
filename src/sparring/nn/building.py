"""From an architecture to a network of the kind that it names."""

from collections.abc import Callable, Mapping, Sequence

from torch import nn

from sparring.engine.faults import own_code
from sparring.nn.convolution import by_channel, grids_in
from sparring.nn.features import Features
from sparring.nn.modules import ModuleNetwork, NetworkShape
from sparring.nn.network import Network
from sparring.nn.normaliser import Normaliser
from sparring.nn.policy_spec import Architecture, PolicySpec
from sparring.nn.units import UnitsNetwork, shared_statistics
from sparring.spec.game import Agent, Discrete, Field, GameSpec, Group, Part
from sparring.spec.layout import layout_of
from sparring.store.importer import Importer


def build_network(
    shape: NetworkShape, owners: Sequence[int], extras: Mapping[str, int] | None = None
) -> Network:
    design = shape.architecture
    if not design.is_module:
        return Network(design, shape.inputs, shape.outputs, owners, extras, shape.convolutions)
    return ModuleNetwork(module_builder(design), shape, owners, extras)


def module_builder(design: Architecture) -> Callable[[NetworkShape], nn.Module]:
    with own_code(f"while loading {design.body}"):
        return UnitsNetwork if design.body == "units" else Importer().load(design.body)


def seen_parts(spec: GameSpec, agent: Agent, features: str) -> tuple[Part, ...]:
    """The observation, or the user's features of it."""
    if features:
        return Features(features, agent.observation).parts
    return padded(agent.observation, spec.observation_width)


def policy_shape(
    spec: GameSpec, agent: Agent, policy_spec: PolicySpec, parts: Sequence[Part]
) -> NetworkShape:
    """The network takes in `parts`, then what `policy_spec` adds."""
    outputs = layout_of(spec).output_width
    echo = Field("last_action", outputs * policy_spec.last_action)
    added = [part for part in (echo, Field("identity", policy_spec.identities)) if part.size]
    return NetworkShape(
        (*parts, *added),
        outputs + policy_spec.other_values + policy_spec.value_output,
        policy_spec.architecture,
        head_places(spec),
        target_places(spec, agent, parts),
    )


def build_normaliser(design: Architecture, agents: int, parts: Sequence[Part]) -> Normaliser:
    width = sum(part.size for part in parts)
    if design.body != "conv":
        shared = shared_statistics(parts) if design.is_module else None
        return Normaliser(agents, width, shared, any_scale=True)
    normaliser = Normaliser(agents, width, by_channel(parts), any_scale=True)
    for place, field in grids_in(parts):
        normaliser.scale[:, place] = 1 / 255 if field.pixels else 1
    return normaliser


def central_parts(
    spec: GameSpec, side: int, design: Architecture, has_state: bool
) -> tuple[Part, ...]:
    """What a central critic sees: the state, or else every agent's padded observation."""
    if has_state:
        return padded(spec.states[side], spec.state_width)
    seen = (padded(agent.observation, spec.observation_width) for agent in spec.agents)
    parts = [part for own in seen for part in own] if design.body == "conv" else []
    return padded(parts, len(spec.agents) * spec.observation_width)


def padded(parts: Sequence[Part], width: int) -> tuple[Part, ...]:
    """The parts, and a field for the zeros that follow them in a row of that width."""
    missing = width - sum(part.size for part in parts)
    return (*parts, Field("padding", missing)) if missing else tuple(parts)


def head_places(spec: GameSpec) -> dict[str, slice]:
    return {slot.name: slot.output for slot in layout_of(spec).slots}


def target_places(spec: GameSpec, agent: Agent, parts: Sequence[Part]) -> dict[str, slice]:
    """Where the choices lie that stand for the units of a group, if `parts` still has the group."""
    counts, kept = (
        {part.name: part.count for part in own if isinstance(part, Group)}
        for own in (agent.observation, parts)
    )
    places = {}
    for head in agent.action:
        start = layout_of(spec).slot(head.name).output.start
        for one in head.points_at if isinstance(head, Discrete) else ():
            count = counts[one] if isinstance(one, str) else one
            if isinstance(one, str) and count and kept.get(one) == count:
                places[one] = slice(start, start + count)
            start += count
    return places
