"""Keeps images as bytes among the 32-bit numbers that learners store."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from sparring.nn.convolution import grids_in
from sparring.nn.policy_spec import PolicySpec
from sparring.spec.errors import GameError
from sparring.spec.game import GameSpec, Part


class Packing:
    """A packed row has the numbers that are not pixels, and then four pixels in each word.

    Those words mean nothing as numbers, so they may only be copied.
    """

    def __init__(self, parts: Sequence[Part], width: int) -> None:
        images = [(at, f) for at, f in grids_in(parts) if f.pixels and f.grid and f.grid.is_image]
        self._images, self._full = [place for place, _ in images], width
        self._names = ", ".join(field.name for _, field in images)
        is_plain = np.ones(width, bool)
        for place in self._images:
            is_plain[place] = False
        self._plain = np.flatnonzero(is_plain)
        self.width = len(self._plain) - (len(self._plain) - width) // 4

    @staticmethod
    def of(spec: GameSpec, side: int, policy_spec: PolicySpec) -> "Packing":
        """For a side's observations. Only the network conv knows of images."""
        packs = policy_spec.architecture.body == "conv" and not policy_spec.features
        return Packing(
            spec.sides[side].agents[0].observation if packs else (), spec.observation_width
        )

    def __bool__(self) -> bool:
        return bool(self._images)

    def pack(self, rows: np.ndarray) -> np.ndarray:
        """Along the last axis."""
        if not self:
            return rows
        packed, start = np.zeros((*rows.shape[:-1], self.width), np.float32), 4 * len(self._plain)
        packed[..., : len(self._plain)] = rows[..., self._plain]
        for place in self._images:
            own = packed.view(np.uint8)[..., start : start + place.stop - place.start]
            with np.errstate(invalid="ignore"):
                own[...], start = rows[..., place], start + own.shape[-1]
            if not np.array_equal(own, rows[..., place]):
                raise GameError(f"The pixels of {self._names} must be whole numbers from 0 to 255.")
        return packed

    def unpack(self, packed: Tensor) -> Tensor:
        """[agent, number, sample], which lies in memory sample by sample."""
        if not self:
            return packed
        rows, start = packed.transpose(1, 2).contiguous(), 4 * len(self._plain)
        full = rows.new_empty(*rows.shape[:2], self._full)
        full[..., self._plain] = rows[..., : len(self._plain)]
        for place in self._images:
            end = start + place.stop - place.start
            full[..., place], start = rows.view(torch.uint8)[..., start:end], end
        return full.transpose(1, 2)

    def unpack_rows(self, packed: np.ndarray) -> np.ndarray:
        """The reverse of `pack`."""
        if not self:
            return packed
        columns = torch.tensor(packed).reshape(1, -1, self.width).transpose(1, 2)
        return self.unpack(columns)[0].T.numpy().reshape(*packed.shape[:-1], -1)
