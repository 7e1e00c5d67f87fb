"""What a frozen network makes of a decision: its probabilities and its values."""

from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from sparring.players.critic import Critic
from sparring.players.policy import Decision, NetworkPlayer
from sparring.players.snapshot import load_extras
from sparring.spec.errors import UserError
from sparring.spec.game import Discrete, GameSpec

_ONLY = np.zeros(1, int)


class Inspector:
    """Where it takes a `world`, that is a batch of one."""

    def __init__(self, player: NetworkPlayer) -> None:
        self._player, self._policy = player, player.policy
        self._has_lost_track = False

    @cached_property
    def extras(self) -> dict[str, Any]:
        policy, snapshot = self._policy, self._player.snapshot
        return policy.extras if snapshot is None else load_extras(snapshot, policy, required=False)

    @cached_property
    def critic(self) -> Critic | None:
        stored = self.extras.get("critic")
        return Critic(self._policy, stored) if stored else None

    @property
    def has_q_values(self) -> bool:
        return "mixer" in self.extras

    def in_rewards(self, values: Tensor) -> Tensor:
        """Only IQL's Q-values are returns. The others' are shares of one, or inputs of a mixer."""
        if not self.extras.get("independent"):
            return values
        units = self.extras["value_scale"]
        return values / units["scale"].item() + units["mean"].item()

    def reset(self) -> None:
        self._has_lost_track = False
        if critic := vars(self).get("critic"):
            critic.reset()

    def follow(self, world: Any, side: int, decision: Decision) -> None:
        """Moves the critic's own memory on, after a decision that was played."""
        if self.critic is not None and self.critic.has_memory:
            self._has_lost_track = self.critic.sees != "own"
            if not self._has_lost_track:
                self.critic(world, side, _ONLY, decision.outputs)

    def probabilities(self, spec: GameSpec, side: int, decision: Decision) -> dict[int, Any]:
        """By agent. A policy that does not sample has a probability of 1 for its choice."""
        policy, heads, (outputs, masks, unit) = self._policy, self._policy.heads, decision
        is_stochastic, found = policy.policy_spec.stochastic, {}
        choices = {
            slot.name: logits.softmax(1) if is_stochastic else heads.encode(unit)[:, slot.output]
            for slot, logits in heads.legal_logits(outputs, masks, unit)
        }
        means, slots = heads.to_game(unit), {slot.name: slot for slot in heads.slots}
        for place, agent in enumerate(spec.sides[side].agents):
            own: dict[str, Any] = {}
            for head in agent.action:
                if isinstance(head, Discrete):
                    own[head.name] = choices[head.name][place, : head.choices, 0].numpy()
                    continue
                slot = slots[head.name]
                std = (heads.high - heads.low)[place, slot.action, 0] / 2 * is_stochastic
                if is_stochastic:
                    std *= policy.network.extra("log_std")[place, slot.output, 0].exp()
                both = {"mean": means[place, slot.action, 0], "std": std}
                own[head.name] = {name: x[: head.length].numpy() for name, x in both.items()}
            found[spec.members(side).start + place] = own if len(own) > 1 else own[head.name]
        return found

    def values(self, world: Any, side: int, decision: Decision, state: Any) -> dict[int, float]:
        """By agent."""
        if self.has_q_values:
            values = self.in_rewards(self._policy.heads.values(*decision))
        elif self.critic is None:
            raise UserError("This player's snapshot has no critic, so it has no values.")
        else:
            self._show_the_critic(self.critic, world, side, state)
            with torch.no_grad():
                values = self.critic.peek(world, side, _ONLY, decision.outputs)
        return dict(enumerate(values[:, 0].tolist(), start=world.spec.members(side).start))

    def _show_the_critic(self, critic: Critic, world: Any, side: int, state: Any) -> None:
        if self._has_lost_track:
            raise UserError(
                "This player's critic is central and has a memory, which `act` cannot keep."
            )
        if critic.sees == "everyone" and not world.acts.all():
            raise UserError(
                "This player's critic sees all agents, so it needs all their observations."
            )
        if critic.sees == "state":
            if state is None or np.size(state) != (size := world.spec.state_size(side)):
                raise UserError(
                    "This player's critic sees the game's state. Pass state=env.state(SIDE)."
                )
            world.own_states[0, side, :size] = np.ravel(state)
