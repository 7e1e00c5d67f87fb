"""Mask rules in training: which apply in each episode, and how often they fire."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from sparring.engine.batch import Batch
from sparring.engine.contract import Game, MaskRule
from sparring.players.mask_rules import apply_rule
from sparring.spec.schedule import Progress, Schedule, value_at

Chances = Mapping[str, float | Schedule]


class MaskRuleCounts:
    """How often each rule has removed a choice, for each side."""

    def __init__(self, game: Game) -> None:
        self._names = [rule.name for rule in game.mask_rules]
        self.fired = np.zeros((len(game.spec.sides), len(self._names)), np.int64)
        self.decisions = np.zeros(len(game.spec.sides), np.int64)

    def figures(self, sides: list[int]) -> dict[str, Any]:
        """For a line of metrics: the shares of the decisions since the last."""
        shares = self.fired[sides].sum(0) / max(self.decisions[sides].sum(), 1)
        self.fired[sides], self.decisions[sides] = 0, 0
        named = dict(zip(self._names, shares.tolist(), strict=True))
        return {"mask_rules": named} if named else {}

    def clear(self) -> None:
        self.fired[:], self.decisions[:] = 0, 0

    def add(self, counts: Mapping[str, np.ndarray]) -> None:
        self.fired += counts["fired"]
        self.decisions += counts["decisions"]

    def state_dict(self) -> dict[str, np.ndarray]:
        return {"fired": self.fired, "decisions": self.decisions}

    def load_state_dict(self, state: Mapping[str, np.ndarray]) -> None:
        self.fired[...], self.decisions[...] = state["fired"], state["decisions"]


class MaskRuleSchedule:
    """A rule is drawn for a whole episode, because some, such as a recall, need many decisions."""

    def __init__(self, batch: Batch, chances: Sequence[Chances], rng: np.random.Generator) -> None:
        """`chances` has the settings of each side."""
        self._batch, self._rng = batch, rng
        self._rules: Sequence[MaskRule] = batch.game.mask_rules
        self._chances = [[own.get(r.name, r.chance) for r in self._rules] for own in chances]
        self._applies = np.zeros((len(self._rules), batch.size, len(chances)), bool)
        self.free_masks = batch.masks[:, :, : None if self._rules else 0].copy()
        self.counts = MaskRuleCounts(batch.game)

    def draw(self, worlds: np.ndarray, now: Progress) -> None:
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
        np.add.at(self.counts.decisions, side_of, deciding.sum(0))
        for index, rule in enumerate(self._rules):
            if (seats := deciding & self._applies[index][:, side_of]).any():
                fired = apply_rule(rule, self._batch, seats).sum(0)
                np.add.at(self.counts.fired[:, index], side_of, fired)

    def state_dict(self) -> dict[str, Any]:
        counts = self.counts.state_dict()
        return {"applies": self._applies, "free_masks": self.free_masks, **counts}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._applies[...], self.free_masks[...] = state["applies"], state["free_masks"]
        self.counts.load_state_dict(state)
