"""A trained side's Q-values, for observations as a PettingZoo environment gives them."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import torch

from sparring.games.adapters.spaces import spaces_of
from sparring.learners.qmix import plan
from sparring.learners.qmix.mixers import Mixer
from sparring.learners.qmix.settings import QmixSettings
from sparring.nn.network import to_columns, to_rows
from sparring.nn.normaliser import Normaliser
from sparring.players.policy import Policy
from sparring.spec.errors import UserError, unknown
from sparring.spec.layout import layout_of


class QValues(NamedTuple):
    agents: dict[str, np.ndarray]
    """Each agent's value of each choice, head after head. An illegal choice has -inf."""
    actions: dict[str, Any]
    """The actions that `joint` is the value of."""
    joint: float | None
    """The side's value. IQL has none."""


def value_units_of(extras: Mapping[str, Any]) -> tuple[float, float]:
    """The mean and the scale that `normalise_values` took out of a snapshot's values."""
    return extras["value_scale"]["mean"].item(), extras["value_scale"]["scale"].item()


class QFunction:
    """Call it once for each step of an episode, since it has the player's memory."""

    def __init__(
        self, policy: Policy, side: int, settings: QmixSettings, extras: Mapping[str, Any]
    ) -> None:
        spec = policy.spec
        self._policy, self._members, self._settings = policy, spec.members(side), settings
        agents = range(self._members.start, self._members.stop)
        self._spaces = {spec.agents[i].name: spaces_of(spec, i) for i in agents}
        self._mixer = Mixer(settings, policy.size, size := plan.state_size(spec, side, settings), 0)
        self._mixer.flat.copy_(torch.from_numpy(extras["mixer"]))
        self._state_size = spec.state_size(side) if settings.name == "qmix" else 0
        self._state_scale = Normaliser(1, size if self._state_size else 0)
        for name, array in self._state_scale.state_dict().items():
            array[...] = extras["state_scale"][name]
        self._mean, self._scale = value_units_of(extras)
        self.reset()

    def reset(self) -> None:
        """Clears the memory. Call it when an episode starts."""
        self._memory = torch.zeros(self._policy.size, self._policy.memory_size, 1)

    @torch.no_grad()
    def __call__(
        self,
        observations: Mapping[str, Any],
        state: Any = None,
        actions: Mapping[str, Any] | None = None,
    ) -> QValues:
        """Leave the dead out of `observations`: as in training, they then count as 0.

        `state` is the side's global state, which QMIX needs. An agent takes its entry in `actions`,
        or else its best action.
        """
        names = [agent.name for agent in self._policy.spec.agents]
        for given in (observations, {} if actions is None else actions):
            if not isinstance(given, Mapping):
                raise UserError("Q-values take observations and actions as dicts by agent name.")
            for name in given.keys() - names:
                raise unknown(str(name), "an agent of this game", names)
        policy, (seen, masks, acts) = self._policy, self._arrays(observations)
        states = self._scaled(state)
        output = policy.think(to_columns(seen), to_columns(acts), self._memory, 0)
        chosen = to_rows(policy.choose(output.outputs, to_columns(masks), None)).copy()
        layout, places = layout_of(policy.spec), {name: i for i, name in enumerate(self._spaces)}
        present = {name: i for name, i in places.items() if acts[0, i]}
        for name, action in (actions or {}).items():
            if (i := present.get(name)) is not None:
                chosen[0, i] = self._spaces[name].row_from(action)
                if head := layout.illegal_head(self._members.start + i, chosen[0, i], masks[0, i]):
                    raise UserError(f"{action!r} is not a legal {head} for {name}.")

        unit, acting = to_columns(chosen), to_columns(acts)
        taken = policy.heads.values(output.outputs, to_columns(masks), unit).where(acting, 0.0)
        self._memory = policy.remember(output.memory, unit, acting)
        outputs = to_rows(output.outputs)[0]
        if self._settings.name == "iql":
            outputs, joint = outputs / self._scale + self._mean, None
        else:
            joint = self._mixer(taken, states).item() / self._scale + self._mean
        return QValues(
            {name: self._legal(outputs[i], masks[0, i], i) for name, i in present.items()},
            {name: self._spaces[name].action_from(chosen[0, i]) for name, i in present.items()},
            joint,
        )

    def _arrays(self, observations: Mapping[str, Any]) -> tuple[np.ndarray, ...]:
        spec, size = self._policy.spec, self._policy.size
        seen = np.zeros((1, size, spec.observation_width), np.float32)
        masks = layout_of(spec).full_mask[None, self._members].copy()
        for i, (name, spaces) in enumerate(self._spaces.items()):
            if name in observations:
                row, masks[0, i] = spaces.rows_from(observations[name], {})
                seen[0, i, : len(row)] = row
        return seen, masks, np.array([[name in observations for name in self._spaces]])

    def _scaled(self, state: Any) -> torch.Tensor:
        if not self._state_size:
            return torch.zeros(0, 1)
        if state is None or np.size(state) != self._state_size:
            raise UserError(
                f"QMIX needs the side's state of {self._state_size} numbers: env.state(SIDE)."
            )
        spec, whole = self._policy.spec, np.asarray(state, np.float32).reshape(1, -1)
        seen = plan.mixer_state(spec, spec.side_of[self._members.start], self._settings, whole)
        states = torch.tensor(seen)[:, :, None]
        return (self._state_scale(states) if self._settings.normalise_observations else states)[0]

    def _legal(self, outputs: np.ndarray, mask: np.ndarray, place: int) -> np.ndarray:
        layout, agent = layout_of(self._policy.spec), self._members.start + place
        values = []
        for head in self._policy.spec.agents[agent].action:
            slot = layout.slot(head.name)
            legal, real = (layout.mask_of(m, slot).any(0) for m in (mask, layout.full_mask[agent]))
            values.append(np.where(legal, outputs[slot.output], -np.inf)[real])
        return np.concatenate(values)
