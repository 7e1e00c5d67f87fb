"""A player's own features: a function from the view to what its network takes in."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor

from sparring.engine.faults import own_code
from sparring.nn.view import View
from sparring.spec.errors import UserError
from sparring.spec.game import Field, Group, Part
from sparring.store.importer import Importer

_TRIAL_SAMPLES = 3


class Features:
    """`reference` names `features(view)`, which returns a dict of tensors.

    One that is [sample] or [sample, number] becomes a field, [sample, unit, number] a group, and
    [sample, channel, row, column] a board.
    """

    def __init__(
        self, reference: str, observation: Sequence[Part], offsets: np.ndarray | None = None
    ) -> None:
        """Any `offsets`, [agent, number], are added back, and the view then has 64 bits."""
        self._offsets = None
        if offsets is not None and offsets.any():
            self._offsets = torch.from_numpy(offsets)[:, :, None]
        self._reference, self._observation = reference, tuple(observation)
        self._width = sum(part.size for part in observation)
        with own_code(f"in the features {reference}"):
            self._function = Importer().load(reference)
        made = self._call(torch.zeros(_TRIAL_SAMPLES, self._width))
        if not isinstance(made, Mapping) or not made:
            raise UserError(f"The features {reference} must return a dict of tensors.")
        self.parts = tuple(self._part(name, value) for name, value in made.items())

    def __call__(self, observations: Tensor) -> Tensor:
        """[agent, feature, sample] from [agent, number, sample]."""
        agents = len(observations)
        if self._offsets is not None:
            observations = observations + self._offsets.to(observations.device)
        made = self._call(observations[:, : self._width].transpose(1, 2).flatten(0, 1))
        rows = torch.cat([made[p.name].reshape(-1, p.size).float() for p in self.parts], dim=1)
        if not torch.compiler.is_compiling() and not rows.sum().isfinite():
            for name, value in made.items():
                if not value.isfinite().all():
                    raise UserError(f"The feature {name} of {self._reference} is not finite.")
        return rows.unflatten(0, (agents, -1)).transpose(1, 2)

    def _call(self, rows: Tensor) -> Mapping[str, Tensor]:
        # A copy, because the game's own arrays must not change.
        with own_code(f"in the features {self._reference}"):
            return self._function(View(self._observation, rows.clone()))

    def _part(self, name: str, value: object) -> Part:
        shape = tuple(value.shape) if isinstance(value, Tensor) else ()
        if not 1 <= len(shape) <= 4 or shape[0] != _TRIAL_SAMPLES:
            raise UserError(
                f"The feature {name} of {self._reference} must be a tensor of the shape [sample], "
                "[sample, number], [sample, unit, number] or [sample, channel, row, column]. "
                f"For {_TRIAL_SAMPLES} samples it is "
                f"{shape or type(value).__name__}."
            )
        if len(shape) == 4:
            return Field(name, shape[1:])
        if len(shape) < 3:
            return Field(name, shape[1] if len(shape) == 2 else None)
        for part in self._observation:
            if isinstance(part, Group) and (part.name, part.size) == (name, shape[1] * shape[2]):
                return part
        return Group(name, shape[1], (Field("numbers", shape[2]),))
