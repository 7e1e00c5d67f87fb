"""How each side behaves in training, step by step. The doctor reads these metrics."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sparring.rollout.trajectory import Trajectory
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

    def add(self, trajectory: Trajectory, weights: np.ndarray) -> None:
        """`weights` is [step, world, term]."""
        some, before = (slice(None), slice(WATCHED)), trajectory.before
        live, terms = trajectory.live[some] & before.alive[some], trajectory.terms[some]
        steps, contacts, movement = self._sums[:3]
        change = trajectory.after.observations[some] - before.observations[some]
        moved = np.einsum("swaf->swa", abs(change))
        reward = np.einsum("swat,swt->swa", terms, weights[some])
        steps += live.sum(0)
        contacts += (live & ((terms != 0) @ self._is_payoff)).sum(0)
        movement += (moved * live).sum(0)
        np.maximum(self._largest_reward, (abs(reward) * live).max(0), out=self._largest_reward)
        acted, actions = live & before.acts[some], trajectory.actions[some]
        if self._heads:
            self._add_choices(actions, acted)
        if self._numbers.any():
            self._add_shakes(actions, change, moved, acted, trajectory.over[some])

    def _add_choices(self, actions: np.ndarray, acted: np.ndarray) -> None:
        columns, firsts = zip(*((s.action.start, s.output.start) for s in self._heads), strict=True)
        starts = np.arange(0, self._chosen.size, self._chosen.shape[1])[:, None] + firsts
        places = (actions[..., columns].astype(int) + starts)[acted].ravel()
        self._chosen += np.bincount(places, minlength=self._chosen.size).reshape(self._chosen.shape)

    def _commonest(self, agents: Sequence[int]) -> dict[str, float]:
        chosen, self._chosen[agents] = self._chosen[agents], 0
        shares = {}
        for slot, has_choice in zip(self._heads, self._has_choice[agents].T, strict=True):
            if (counts := chosen[has_choice, slot.output]).any():
                shares[slot.name] = counts.max(1).sum() / counts.sum()
        return shares

    def _add_shakes(
        self,
        actions: np.ndarray,
        change: np.ndarray,
        moved: np.ndarray,
        acted: np.ndarray,
        over: np.ndarray,
    ) -> None:
        def earlier(steps: np.ndarray, kept: np.ndarray) -> np.ndarray:
            """Each step's predecessor. The last is `kept` for the next segment."""
            shifted, kept[...] = np.concatenate([kept[None], steps[:-1]]), steps[-1]
            return shifted

        path, net, pairs, shakes = self._sums[3:]
        counts = np.empty_like(acted)
        for t in range(len(acted)):
            self._age[...] = (self._age + 1) * acted[t]
            counts[t], self._age[over[t]] = self._age > 2, 0
        difference, last_change = (
            actions - earlier(actions, self._action),
            earlier(change, self._change),
        )
        swing = np.sign(difference) * (abs(difference) > self._half_range) * (self._half_range > 0)
        pairs += counts.sum(0)
        shakes += np.einsum(
            "swa,swac->wa", counts, swing * earlier(swing, self._swing) < 0, dtype=float
        )
        path += (counts * (moved + np.einsum("swaf->swa", abs(last_change)))).sum(0)
        net += (counts * np.einsum("swaf->swa", abs(change + last_change))).sum(0)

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

    def state_dict(self, worlds: int = WATCHED) -> dict[str, Any]:
        """The very arrays, for so many of the first worlds."""
        names = ("largest_reward", "age", "action", "swing", "change")
        by_world = {name: getattr(self, f"_{name}")[:worlds] for name in names}
        return {"sums": self._sums[:, :worlds], "chosen": self._chosen, **by_world}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for name, array in self.state_dict().items():
            array[...] = state[name]
