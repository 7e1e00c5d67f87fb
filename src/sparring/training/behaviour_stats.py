"""How each side behaves in training, step by step. The doctor reads these figures."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sparring.rollout.experience import Experience
from sparring.spec.game import GameSpec
from sparring.spec.layout import layout_of

WATCHED = 32
"""Only this many worlds are watched, so that watching costs next to nothing."""
_SUMS = ("steps", "contacts", "movement", "path", "net", "pairs", "shakes")


class BehaviourStats:
    def __init__(self, spec: GameSpec, worlds: int) -> None:
        layout, shape = layout_of(spec), (min(worlds, WATCHED), len(spec.agents))
        self._sizes = np.array([agent.observation_size for agent in spec.agents])
        self._is_payoff = np.array([not term.shaping for term in spec.terms])
        self._half_range = ((layout.high - layout.low) / 2).astype(np.float32)
        for slot in layout.slots:
            if slot.discrete:
                self._half_range[:, slot.action] = 0
        self._numbers = np.count_nonzero(self._half_range, axis=1)

        self._sums = np.zeros((len(_SUMS), *shape))
        self._largest_reward = np.zeros(shape)
        self._heads = [slot for slot in layout.slots if slot.discrete]
        self._has_choice = layout.high[:, [slot.action.start for slot in self._heads]] > 0
        self._chosen = np.zeros((shape[1], layout.output_width))
        """How often each agent took each choice."""
        self._age = np.zeros(shape, np.int64)
        """Decisions in a row, in this episode."""
        self._action, self._swing = np.zeros((2, *shape, layout.action_width), np.float32)
        self._change = np.zeros((*shape, spec.observation_width), np.float32)

    def add(self, step: Experience, weights: np.ndarray) -> None:
        some = slice(WATCHED)
        live, terms = step.live[some] & step.before.alive[some], step.terms[some]
        steps, contacts, movement = self._sums[:3]
        change = step.after.observations[some] - step.before.observations[some]
        moved, reward = abs(change).sum(2), np.einsum("wat,wt->wa", terms, weights[some])
        steps += live
        contacts += live & ((terms != 0) @ self._is_payoff)
        movement += moved * live
        np.maximum(self._largest_reward, abs(reward) * live, out=self._largest_reward)
        acted = live & step.before.acts[some]
        if self._heads:
            self._add_choices(step.actions[some], acted)
        if self._numbers.any():
            self._add_shakes(step.actions[some], change, moved, acted)
            self._age[step.over[some]] = 0

    def _add_choices(self, actions: np.ndarray, acted: np.ndarray) -> None:
        columns, firsts = zip(*((s.action.start, s.output.start) for s in self._heads), strict=True)
        choices = actions[acted][:, columns].astype(int) + firsts
        np.add.at(self._chosen, (acted.nonzero()[1][:, None], choices), 1)

    def _commonest(self, agents: Sequence[int]) -> dict[str, float]:
        chosen, self._chosen[agents] = self._chosen[agents], 0
        shares = {}
        for slot, has_choice in zip(self._heads, self._has_choice[agents].T, strict=True):
            if (counts := chosen[has_choice, slot.output]).any():
                shares[slot.name] = counts.max(1).sum() / counts.sum()
        return shares

    def _add_shakes(
        self, actions: np.ndarray, change: np.ndarray, moved: np.ndarray, acted: np.ndarray
    ) -> None:
        path, net, pairs, shakes = self._sums[3:]
        self._age[...] = (self._age + 1) * acted
        difference, counts = actions - self._action, self._age > 2
        swing = np.sign(difference) * (abs(difference) > self._half_range) * (self._half_range > 0)
        pairs += counts
        shakes += counts * (swing * self._swing < 0).sum(2)
        path += counts * (moved + abs(self._change).sum(2))
        net += counts * abs(change + self._change).sum(2)
        self._action[...], self._swing[...], self._change[...] = actions, swing, change

    def report(self, agents: Sequence[int]) -> dict[str, Any]:
        """Means over those agents' steps since the last report."""
        steps, contacts, movement, path, net, pairs, shakes = self._sums[:, :, agents].sum(1)
        largest = float(self._largest_reward[:, agents].max())
        self._sums[:, :, agents], self._largest_reward[:, agents] = 0, 0
        if not steps.any():
            return {}
        figures = {
            "movement": (movement / self._sizes[agents]).sum() / steps.sum(),
            "contacts": contacts.sum() / steps.sum(),
            "largest_reward": largest,
        }
        if commonest := self._commonest(agents):
            figures["commonest"] = commonest
        if numbers := pairs @ self._numbers[agents]:
            figures["shaking"] = shakes.sum() / numbers
            figures["displacement"] = net.sum() / max(path.sum(), 1e-12)
        return figures

    def state_dict(self) -> dict[str, Any]:
        names = ("sums", "largest_reward", "chosen", "age", "action", "swing", "change")
        return {name: getattr(self, f"_{name}") for name in names}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for name, array in self.state_dict().items():
            array[...] = state[name]
