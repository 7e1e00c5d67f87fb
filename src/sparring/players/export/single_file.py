"""A player as one file of Python or C. Both read the same tables and the same quantised weights."""

import base64
import math
import textwrap
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Literal

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from sparring.games.adapters.spaces import spaces_of
from sparring.nn.graph import Graph
from sparring.nn.kernels import nodes, unrolling
from sparring.nn.kernels.products import RELU
from sparring.nn.kernels.tiles import TILE
from sparring.players.export.files import Mixture
from sparring.players.export.quantising import as_bits, matrices
from sparring.players.policy import Policy
from sparring.spec.errors import UserError
from sparring.spec.game import Discrete, GameSpec
from sparring.spec.layout import layout_of

Language = Literal["python", "c"]
MOST_BITS, FEWEST_BITS = 16, 4
NOTE_BYTES = 400
"""Room for the note at the top of the file."""
_TEMPLATES = {"python": "single_file.py.txt", "c": "single_file.h.txt"}
_COLUMNS = [
    *(nodes.KIND, nodes.X, nodes.INPUTS, nodes.Y, nodes.OUTPUTS, nodes.OTHER, nodes.WEIGHT_AT),
    *(nodes.BIAS_AT, nodes.MODE, nodes.HEIGHT, nodes.ACROSS, nodes.STRIDE, nodes.CELL_STEP),
    nodes.CHANNEL_STEP,
]
_IN_TILES = [nodes.X, nodes.Y, nodes.OTHER, nodes.CELL_STEP, nodes.CHANNEL_STEP]


@dataclass
class SingleFile:
    """Networks that several agents share, and designs that several networks do, are kept once."""

    spec: GameSpec
    sides: Mapping[int, Mixture]
    _designs: list[dict[str, Any]] = field(default_factory=list)
    _networks: list[tuple[int, bytes]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._agents = [
            self._agent(index, side, place)
            for index, side in enumerate(self.sides)
            for place in range(len(self.spec.sides[side].agents))
        ]

    def bits_within(self, limit: int) -> int:
        """The most for each weight with which both languages fit, so that they play alike."""
        for bits in range(MOST_BITS, FEWEST_BITS - 1, -1):
            size = max(len(self.text(language, bits, "")) for language in ("python", "c"))
            if size + NOTE_BYTES <= limit:
                return bits
        is_mixture = any(len(mixture) > 1 for mixture in self.sides.values())
        other = "export one snapshot of the mixture" if is_mixture else "lower learner.hidden"
        raise UserError(
            f"Even with {FEWEST_BITS} bits for each weight, this player takes "
            f"{math.ceil((size + NOTE_BYTES) / 1000):,} kB. Raise --kilobytes, or {other}."
        )

    def text(self, language: Language, bits: int, note: str) -> str:
        stream = [
            as_bits(np.frombuffer(numbers, np.float32), self._designs[design]["shapes"], bits)
            for design, numbers in self._networks
        ]
        weights = base64.b64encode(np.packbits(np.concatenate(stream)).tobytes()).decode()
        return _template(language).render(
            note=textwrap.fill(note, 96),
            usage=_usage(self.spec, [agent["name"] for agent in self._agents]),
            bits=bits,
            weights=[weights[at : at + 2000] for at in range(0, len(weights), 2000)],
            designs=self._designs,
            networks=[design for design, _ in self._networks],
            agents=self._agents,
            sides=[[(m.share, m.greedy) for m in mixture] for mixture in self.sides.values()],
        )

    def _agent(self, index: int, side: int, place: int) -> dict[str, Any]:
        spec, layout = self.spec, layout_of(self.spec)
        agent, heads, mask_at = spec.members(side).start + place, list[tuple[Any, ...]](), 0
        for head in spec.agents[agent].action:
            slot = layout.slot(head.name)
            if isinstance(head, Discrete):
                heads.append((head.choices, slot.output.start, mask_at, slot.mask_rows, 0.0, 0.0))
                mask_at += slot.mask_rows * head.choices
                continue
            for i in range(head.length):
                bounds = (float(x[agent, slot.action][i]) for x in (layout.low, layout.high))
                heads.append((0, slot.output.start + i, 0, 0, *bounds))
        return {
            "name": spec.agents[agent].name,
            "side": index,
            "place": place,
            "observed": spec.agents[agent].observation_size,
            "heads": heads,
            "spaces": spaces_of(spec, agent).description,
            "networks": [
                [
                    self._network(member.policy, place, variant)
                    for variant in range(member.policy.policy_spec.ensemble)
                ]
                for member in self.sides[side]
            ],
        }

    def _network(self, policy: Policy, place: int, variant: int) -> int:
        """Its numbers are the weights, the inputs' means and scales, and those of the value."""
        critic, normaliser = policy.extras.get("critic"), policy.normaliser
        has_value = bool(critic and policy.policy_spec.value_output)
        value = [critic[f"value_{name}"][place] if critic else 1 for name in ("mean", "scale")]
        weights = policy.network.flat[variant * policy.size + place]
        parts: list[Any] = [
            weights,
            normaliser.mean[place, :, 0],
            normaliser.scale[place, :, 0],
            value,
        ]
        numbers = np.concatenate(parts, dtype=np.float32).tobytes()
        return _place_of(
            (_place_of(_design(policy, has_value), self._designs), numbers), self._networks
        )


def _usage(spec: GameSpec, names: list[str]) -> list[str]:
    """Lines of a comment: what to give each agent. An outside game's get its own observations."""
    alike: dict[str, list[str]] = {}
    for index, agent in enumerate(spec.agents):
        if agent.name in names and not agent.spaces:
            seen = ", ".join(f"{part.name!a} ({part.size})" for part in agent.observation)
            given = f"one flat list of the numbers of {seen}"
            if spec.masked:
                flags = spaces_of(spec, index).description["mask_size"]
                given = f'{{"observation": {given}, "action_mask": {flags} flags, true if legal}}'
            alike.setdefault(given, []).append(ascii(agent.name))
    said = (f"The observation of {' or '.join(own)} is {given}." for given, own in alike.items())
    return [line for sentence in said for line in textwrap.wrap(sentence, 96)]


@cache
def _template(language: Language) -> Template:
    templates = Environment(
        loader=PackageLoader(__package__, "."),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters["python"] = ascii
    return templates.get_template(_TEMPLATES[language])


def _place_of(item: Any, items: list[Any]) -> int:
    if item not in items:
        items.append(item)
    return items.index(item)


def _design(policy: Policy, has_value: bool) -> dict[str, Any]:
    graph, width, own = _graph(policy), policy.normaliser.mean.shape[1], policy.policy_spec
    table, layout, weights = graph.table.copy(), graph.layout, policy.network.flat.shape[1]
    table[:, _IN_TILES] //= TILE
    table[:, nodes.MODE] = table[:, nodes.MODE] == RELU
    heads = layout_of(policy.spec).output_width
    return {
        "nodes": table[:, _COLUMNS].tolist(),
        "shapes": [*matrices(policy), (2 * width + 2, 1)],
        "units": graph.units,
        "weights": weights,
        "width": width,
        "echo": heads * own.last_action,
        "identities": own.identities,
        "memory_at": int(layout[unrolling.MEMORY_AT]) // TILE,
        "moved_at": int(layout[unrolling.MOVED_AT]) // TILE,
        "memory": int(layout[unrolling.MEMORY]),
        "outputs_at": int(layout[unrolling.OUTPUTS_AT]) // TILE,
        "value_at": int(layout[unrolling.OUTPUTS]) - 1 if has_value else -1,
        "log_std_at": weights - heads if own.stochastic else -1,
        "filter": own.observation_filter,
    }


def _graph(policy: Policy) -> Graph:
    graph = None if policy.policy_spec.code else policy.network.as_graph()
    if graph is None:
        raise UserError(
            f"A single file cannot hold a player with {policy.obstacle}. Use --format onnx."
        )
    return graph
