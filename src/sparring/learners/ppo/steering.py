"""Raises the weight of the entropy for as long as the policy is surer than it should be."""

import math

import numpy as np

from sparring.learners.ppo.actor import Columns
from sparring.spec.layout import ActionLayout

GAIN = 0.5
"""After a batch, the factor's logarithm moves by this times the shortfall."""
MOST_FACTOR = 30.0
SAMPLES = 2048


class EntropySteering:
    """The entropy counts as a share of that of uniform play over the legal choices.

    So one target suits any number of actions. Only discrete heads that always count are measured.
    """

    def __init__(self, layout: ActionLayout) -> None:
        self._layout = layout
        self._heads = [
            (index, slot)
            for index, slot in enumerate(layout.slots)
            if slot.discrete and slot.counts_for is None and slot.mask_rows == 1
        ]
        self.log_factor = np.zeros(1)

    @property
    def factor(self) -> float:
        return math.exp(self.log_factor[0])

    def entropies(self, batch: Columns, members: slice) -> np.ndarray:
        """Summed over some decisions: the policy's, by what it played, and uniform play's."""
        decided = np.flatnonzero(batch["decided"])
        rows = decided[:: len(decided) // SAMPLES | 1]
        log_prob = batch["log_prob"].reshape(batch["decided"].size, -1)[rows]
        masks = self._layout.full_mask[members][rows % batch["decided"].shape[2]]
        if batch["masks"].size:
            masks = batch["masks"].reshape(batch["decided"].size, -1)[rows]
        most = sum(np.log(masks[:, slot.mask].sum(1).clip(1)).sum() for _, slot in self._heads)
        return np.array([-sum(log_prob[:, head].sum() for head, _ in self._heads), most], float)

    def steer(self, share: float, target: float) -> None:
        moved = self.log_factor + GAIN * (target - share)
        self.log_factor[...] = moved.clip(0, math.log(MOST_FACTOR))
