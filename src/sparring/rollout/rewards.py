"""From a game's named terms to one reward, by the weights in the settings."""

from collections.abc import Mapping

import numpy as np

from sparring.spec.game import GameSpec
from sparring.spec.schedule import Progress, Schedule, values_at


class RewardWeights:
    def __init__(self, spec: GameSpec, given: Mapping[str, float | Schedule]) -> None:
        self._weights = [given.get(term.name, term.weight) for term in spec.terms]

    def at(self, now: Progress, clock: np.ndarray) -> np.ndarray:
        """[sample, term]: the weights at this point of the run, at each sample's game time."""
        weights = np.empty((len(clock), len(self._weights)), np.float32)
        for index, weight in enumerate(self._weights):
            weights[:, index] = values_at(weight, now, clock)
        return weights

    def rewards(self, terms: np.ndarray, clock: np.ndarray, now: Progress) -> np.ndarray:
        """[..., agent], from terms that are [..., agent, term] and a clock without those axes."""
        total = np.zeros(terms.shape[:-1], np.float32)
        for index, weight in enumerate(self._weights):
            total += terms[..., index] * np.float32(values_at(weight, now, clock[..., None]))
        return total
