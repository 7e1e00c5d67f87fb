"""A game's mirror images, as rearrangements of a learner's arrays."""

from collections.abc import Sequence

import numpy as np

from sparring.spec.game import Field, GameSpec, Mirror, Part
from sparring.spec.layout import layout_of


class Reflection:
    """One mirror. Arrays are [..., agent, number]."""

    def __init__(self, spec: GameSpec, mirror: Mirror) -> None:
        self._mirror, layout = mirror, layout_of(spec)
        orders = {slot.name: np.arange(slot.size) for slot in layout.slots if slot.discrete}
        for name, order in mirror.choices.items():
            orders[name][: len(order)] = order
        slots = [slot for slot in layout.slots if slot.discrete]
        self._choices = [(slot.action.start, orders[slot.name]) for slot in slots]
        self._masks = np.arange(layout.mask_width)
        self._outputs = np.arange(layout.output_width)
        for slot in slots:
            self._outputs[slot.output][orders[slot.name]] = self._outputs[slot.output].copy()
            rows = orders[slots[0].name] if slot.mask_rows > 1 else np.zeros(1, int)
            own = layout.mask_of(self._masks, slot)
            own[np.ix_(rows, orders[slot.name])] = own.copy()

    def views(self, rows: np.ndarray, parts: Sequence[Sequence[Part]]) -> np.ndarray:
        """Observations or states. `parts` are those of each agent."""
        made = np.empty_like(rows)
        for agent, own in enumerate(parts):
            sources, signs = self._arrangement(own, rows.shape[-1])
            made[..., agent, :] = rows[..., agent, :].take(sources, axis=-1)
            if self._mirror.negates:
                made[..., agent, :] *= signs
        return made

    def masks(self, masks: np.ndarray) -> np.ndarray:
        return masks.take(self._masks, axis=-1) if masks.size else masks

    def outputs(self, numbers: np.ndarray) -> np.ndarray:
        """A number for each choice, such as its probability."""
        return numbers.take(self._outputs, axis=-1)

    def actions(self, actions: np.ndarray) -> np.ndarray:
        made = actions.copy()
        for column, order in self._choices:
            made[..., column] = order[actions[..., column].astype(int)]
        return made

    def _arrangement(self, parts: Sequence[Part], width: int) -> tuple[np.ndarray, np.ndarray]:
        sources, signs, start = np.arange(width), np.ones(width, np.float32), 0
        for part in parts:
            place, start = slice(start, start + part.size), start + part.size
            if isinstance(part, Field) and part.name in self._mirror.flips:
                own = sources[place].reshape(part.dimensions)
                sources[place] = np.flip(own, self._mirror.flips[part.name]).ravel()
            if part.name in self._mirror.negates:
                signs[place] = -1
        return sources, signs
