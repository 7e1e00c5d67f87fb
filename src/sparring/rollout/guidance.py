"""Mask rules in training: which apply in each episode, and how often they fire."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from sparring.core.schedule import Moment, Schedule, value_at
from sparring.games.batch import Batch
from sparring.games.contract import MaskRule
from sparring.players.mask_rules import apply_rule

Chances = Mapping[str, float | Schedule]


class Guidance:
    """A rule is drawn for a whole episode, because some, such as a recall, need many decisions."""

    def __init__(self, batch: Batch, chances: Sequence[Chances], rng: np.random.Generator) -> None:
        """`chances` has the settings of each side."""
        self._batch, self._rng = batch, rng
        self._rules: Sequence[MaskRule] = batch.game.mask_rules
        self._chances = [[own.get(r.name, r.chance) for r in self._rules] for own in chances]
        self._applies = np.zeros((len(self._rules), batch.size, len(chances)), bool)
        self.free_masks = batch.masks[:, :, : None if self._rules else 0].copy()
        self._fired = np.zeros((len(chances), len(self._rules)), np.int64)
        self._decisions = np.zeros(len(chances), np.int64)

    def draw(self, worlds: np.ndarray, now: Moment) -> None:
        """Where an episode starts in `worlds`, a mask."""
        if self._rules:
            chances = np.array([[value_at(c, now) for c in own] for own in self._chances]).T
            draws = self._rng.random((len(self._rules), worlds.sum(), chances.shape[1]))
            self._applies[:, worlds] = draws < chances[:, None]

    def narrow(self, worlds: np.ndarray, live: np.ndarray) -> None:
        """Changes the batch's own masks, so that a learner acts and trains on the same ones."""
        if not self._rules:
            return
        self.free_masks[worlds] = self._batch.masks[worlds]
        side_of, deciding = (
            list(self._batch.spec.side_of),
            worlds[:, None] & live & self._batch.acts,
        )
        np.add.at(self._decisions, side_of, deciding.sum(0))
        for index, rule in enumerate(self._rules):
            if (seats := deciding & self._applies[index][:, side_of]).any():
                np.add.at(
                    self._fired[:, index], side_of, apply_rule(rule, self._batch, seats).sum(0)
                )

    def report(self, sides: list[int]) -> dict[str, float]:
        """The share of decisions since the last report at which each rule removed a choice."""
        shares = self._fired[sides].sum(0) / max(self._decisions[sides].sum(), 1)
        self._fired[sides], self._decisions[sides] = 0, 0
        return {rule.name: float(share) for rule, share in zip(self._rules, shares, strict=True)}

    def state_dict(self) -> dict[str, Any]:
        counts = {"fired": self._fired, "decisions": self._decisions}
        return {"applies": self._applies, "free_masks": self.free_masks, **counts}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._applies, self._fired = state["applies"], state["fired"]
        self._decisions, self.free_masks = state["decisions"], state["free_masks"]
