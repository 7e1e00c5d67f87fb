"""Between one agent's flat rows and the Gymnasium spaces that PettingZoo uses."""

import json
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from sparring.games.adapters.codec import Codec
from sparring.games.adapters.describing import describe
from sparring.spec.errors import GameError, UserError
from sparring.spec.game import Discrete, GameSpec
from sparring.spec.layout import layout_of


class Columns:
    """Where one agent's own heads lie in the rows that all agents share, in its own order."""

    def __init__(self, spec: GameSpec, index: int) -> None:
        layout = layout_of(spec)
        self.actions: list[int] = []
        self.outputs: list[int] = []
        self.mask: list[int] = []
        for head in spec.agents[index].action:
            slot = layout.slot(head.name)
            size = head.choices if isinstance(head, Discrete) else head.length
            self.actions += range(
                slot.action.start, slot.action.start + (1 if slot.discrete else size)
            )
            self.outputs += range(slot.output.start, slot.output.start + size)
            if slot.discrete:
                self.mask += (
                    layout.mask_of(np.arange(layout.mask_width), slot)[:, :size].ravel().tolist()
                )


class _SamplesByFlatMask(spaces.Space):
    """`sample` also takes the flat mask of an observation, and then draws a legal action.

    Gymnasium's masks have one array for each head, which cannot say that a head's choices depend
    on the first head's.
    """

    agent: "AgentSpaces"

    def sample(self, mask: Any = None, *others: Any, **named: Any) -> Any:
        if isinstance(mask, np.ndarray) and self.agent.is_flat_mask(mask):
            return self.agent.random_action(mask, self.np_random)
        return super().sample(mask, *others, **named)


class MaskedBox(_SamplesByFlatMask, spaces.Box):
    pass


class MaskedDiscrete(_SamplesByFlatMask, spaces.Discrete):
    pass


class MaskedMultiDiscrete(_SamplesByFlatMask, spaces.MultiDiscrete):
    pass


class MaskedTuple(_SamplesByFlatMask, spaces.Tuple):
    pass


class AgentSpaces:
    """The spaces of one agent, and translation both ways.

    One discrete head is a Discrete, several are a MultiDiscrete (or one Discrete, if the game packs
    them), continuous heads are one Box, and a mix is a Tuple. In a game with masks, an observation
    is a Dict whose `action_mask` has the masks of the agent's discrete heads in a row.
    """

    def __init__(self, spec: GameSpec, index: int) -> None:
        agent, layout = spec.agents[index], layout_of(spec)
        self.name, self._layout, self._index = agent.name, layout, index
        self._size = agent.observation_size
        self._masked = spec.masked
        self._full_mask = layout.full_mask[index]
        self._width = layout.action_width

        columns = Columns(spec, index)
        self._columns, self._mask_columns = columns.actions, columns.mask
        parts: list[spaces.Space] = []
        for head in agent.action:
            slot = layout.slot(head.name)
            if isinstance(head, Discrete):
                parts.append(spaces.Discrete(head.choices))
            else:
                numbers = list(range(slot.action.start, slot.action.start + head.length))
                parts.append(spaces.Box(layout.low[index, numbers], layout.high[index, numbers]))

        self._choices = [head.choices for head in agent.action if isinstance(head, Discrete)]
        masked = spec.masked
        self.action: spaces.Space
        if not self._choices:
            bounds = layout.low[index, self._columns], layout.high[index, self._columns]
            self.action = (MaskedBox if masked else spaces.Box)(*bounds)
        elif len(self._choices) < len(parts):
            self.action = (MaskedTuple if masked else spaces.Tuple)(parts)
        elif len(parts) == 1:
            self.action = parts[0]
        elif spec.packed_actions:
            self.action = (MaskedDiscrete if masked else spaces.Discrete)(math.prod(self._choices))
        else:
            self.action = (MaskedMultiDiscrete if masked else spaces.MultiDiscrete)(self._choices)
        if isinstance(self.action, _SamplesByFlatMask):
            self.action.agent = self

        self.observation: spaces.Space = spaces.Box(-np.inf, np.inf, (self._size,), np.float32)
        if self._masked:
            mask = spaces.Box(0, 1, (len(self._mask_columns),), np.int8)
            self.observation = spaces.Dict(observation=self.observation, action_mask=mask)

    @property
    def description(self) -> dict[str, Any]:
        """These spaces, for a `Codec`."""
        action = describe(self.action, reach=0)
        if isinstance(self.action, spaces.Discrete) and len(self._choices) > 1:
            action = {"kind": "packed", "choices": self._choices}
        about = {"name": self.name, "observation": describe(self.observation), "action": action}
        masked = self._masked and bool(self._mask_columns)
        return {**about, "masked": masked, "mask_size": len(self._mask_columns)}

    def is_flat_mask(self, mask: np.ndarray) -> bool:
        return mask.shape == (len(self._mask_columns),)

    def random_action(self, mask: np.ndarray, rng: np.random.Generator) -> Any:
        full, agent = self._full_mask.copy(), slice(self._index, self._index + 1)
        full[self._mask_columns] = mask
        return self.action_from(self._layout.random_actions(agent, full[None, None], rng)[0, 0])

    def observation_from(self, row: np.ndarray, mask: np.ndarray) -> Any:
        seen = row[: self._size].copy()
        if not self._masked:
            return seen
        return {"observation": seen, "action_mask": mask[self._mask_columns].astype(np.int8)}

    def rows_from(self, observation: Any, info: Mapping[str, Any]) -> tuple[np.ndarray, np.ndarray]:
        """The observation's numbers and the full mask row. The mask may come in either argument."""
        given = info.get("action_mask")
        if isinstance(observation, Mapping):
            given = observation.get("action_mask", given)
            observation = observation.get("observation")
        seen = np.asarray(observation, np.float32)
        if seen.shape != (self._size,):
            raise UserError(
                f"The player's {self.name} takes an observation of shape ({self._size},), "
                f"but was given one of shape {seen.shape}."
            )
        if not np.isfinite(seen).all():
            raise UserError(f"The observation of {self.name} has a number that is not finite.")
        mask = self._full_mask.copy()
        if self._masked:
            if given is None or np.shape(given) != (len(self._mask_columns),):
                raise UserError(
                    f"{self.name} needs an action_mask of {len(self._mask_columns)} entries, "
                    "in its observation or its info."
                )
            mask[self._mask_columns] = given
        return seen, mask

    def action_from(self, row: np.ndarray) -> Any:
        values = row[self._columns]
        if isinstance(self.action, spaces.Discrete):
            return int(np.ravel_multi_index(tuple(values.astype(int)), self._choices, order="F"))
        if isinstance(self.action, spaces.Tuple):
            sizes = [int(np.prod(part.shape or ())) for part in self.action]
            pieces = zip(self.action, np.split(values, np.cumsum(sizes)[:-1]), strict=True)
            return tuple(
                int(v[0]) if isinstance(p, spaces.Discrete) else v.astype(p.dtype)
                for p, v in pieces
            )
        return values.astype(self.action.dtype)

    def row_from(self, action: Any) -> np.ndarray:
        """The action row. Numbers beyond a Box's bounds are left for the game to clip."""
        row = np.zeros(self._width, np.float32)
        try:
            if isinstance(self.action, spaces.Discrete):
                values = np.array(np.unravel_index(action, self._choices, order="F"))
            else:
                values = np.hstack(action)
            row[self._columns] = values.reshape(len(self._columns))
        except (TypeError, ValueError):
            raise UserError(f"{self.name} acts in {self.action}, not with {action!r}.") from None
        return row


class LateMaskError(GameError):
    """An environment shows masks at some steps only."""


class NativeSpaces:
    """The same translation for an agent of an outside environment, whose spaces are its own."""

    def __init__(self, spec: GameSpec, index: int) -> None:
        self.description = json.loads(spec.agents[index].spaces)
        self.full_mask = layout_of(spec).full_mask[index]
        self._codec, self._width = Codec(self.description), layout_of(spec).action_width
        columns = Columns(spec, index)
        self._columns, self._mask_columns = np.array(columns.actions), np.array(columns.mask, int)

    def read(self, observation: Any, info: Any, acts: bool) -> tuple[np.ndarray, np.ndarray]:
        """The observation's numbers and the full mask row. Only one who `acts` needs a mask."""
        mask = self.full_mask
        if self._codec.masked and acts:
            mask = mask.copy()
            mask[self._mask_columns] = self._codec.required_mask(observation, info)
        elif self._codec.masked and (given := self._codec.mask(observation, info)) is not None:
            mask = mask.copy()
            mask[self._mask_columns] = given | ~given.any()
        elif acts and self._codec.mask_size and self._codec.mask(observation, info) is not None:
            raise LateMaskError(
                f"{self._codec.name} was given an action_mask, and had none at the start. "
                "Train with --set game.assume.optional_masks=true."
            )
        return self._codec.numbers(observation), mask

    def exact(self, observation: Any) -> np.ndarray:
        return self._codec.row(observation, np.float64)

    def rows_from(self, observation: Any, info: Mapping[str, Any]) -> tuple[np.ndarray, np.ndarray]:
        try:
            return self.read(observation, info, acts=True)
        except ValueError as error:
            raise UserError(str(error)) from None

    def action_from(self, row: np.ndarray) -> Any:
        return self._codec.action(row[self._columns])

    def row_from(self, action: Any) -> np.ndarray:
        row = np.zeros(self._width, np.float32)
        try:
            row[self._columns] = self._codec.values(action)
        except (KeyError, IndexError, TypeError, ValueError):
            raise UserError(f"{action!r} is not an action of {self._codec.name}.") from None
        return row


def spaces_of(spec: GameSpec, index: int) -> AgentSpaces | NativeSpaces:
    return (NativeSpaces if spec.agents[index].spaces else AgentSpaces)(spec, index)
