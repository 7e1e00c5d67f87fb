"""Players that tell a replay what their networks made of each step."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from sparring.engine.batch import Batch
from sparring.learners.qmix.values import value_units_of
from sparring.nn.kernels.softmax import IMPOSSIBLE
from sparring.nn.network import to_rows
from sparring.players.base import MixturePlayer, Player, Worlds
from sparring.players.critic import Critic
from sparring.players.mask_rules import RuledPlayer
from sparring.players.policy import Decision, NetworkPlayer
from sparring.players.snapshot import load_extras


class Reading(NamedTuple):
    """Arrays are [row, agent of the side, ...], and NaN where there is nothing to tell."""

    kind: str
    """What the ratings are: probabilities, training probabilities or Q-values."""
    ratings: np.ndarray
    """Of each choice, laid out as the network's outputs are."""
    values: np.ndarray


class Probe:
    """Plays as the player inside it does, and leaves each decision in `decisions`."""

    def __init__(self, player: NetworkPlayer, decisions: list["Probed"]) -> None:
        self._player, self._decisions, self.memory_size = player, decisions, player.memory_size

    def act(
        self,
        worlds: Worlds,
        side: int,
        rows: np.ndarray,
        memory: np.ndarray,
        rng: np.random.Generator,
    ) -> None:
        decision = self._player.decide(worlds, side, rows, memory, rng)
        self._decisions.append(Probed(self, side, rows, decision))

    @property
    def needs_every_step(self) -> bool:
        """Its critic has a memory of its own."""
        return self._critic is not None and self._critic.has_memory

    def read(self, batch: Batch, side: int, rows: np.ndarray, decision: Decision) -> Reading:
        """Once everyone has chosen, since a critic may look at all actions."""
        policy, (outputs, masks, unit) = self._player.policy, decision
        ratings, is_q = torch.full_like(outputs, np.nan), "mixer" in self._extras
        for slot, logits in policy.heads.legal_logits(outputs, masks, unit):
            rated = self._in_rewards(logits) if is_q else logits.softmax(1)
            ratings[:, slot.output] = rated.where(logits > IMPOSSIBLE, np.nan)
        if is_q:
            values = self._in_rewards(policy.heads.values(outputs, masks, unit))
        elif self._critic is not None and self._critic.fits(batch.spec):
            values = self._critic(batch, side, rows, outputs)
        else:
            values = torch.full_like(outputs[:, 0], np.nan)
        chances = "probabilities" if policy.policy_spec.stochastic else "training probabilities"
        return Reading("Q-values" if is_q else chances, to_rows(ratings), to_rows(values))

    def _in_rewards(self, values: Tensor) -> Tensor:
        """Only IQL's values are returns. The others' are shares of one, or inputs of a mixer."""
        mean, scale = value_units_of(self._extras) if self._extras.get("independent") else (0, 1)
        return values / scale + mean

    @cached_property
    def _extras(self) -> dict[str, Any]:
        policy, snapshot = self._player.policy, self._player.snapshot
        return policy.extras if snapshot is None else load_extras(snapshot, policy, required=False)

    @cached_property
    def _critic(self) -> Critic | None:
        stored = self._extras.get("critic")
        return Critic(self._player.policy, stored) if stored else None


class Probed(NamedTuple):
    probe: Probe
    side: int
    rows: np.ndarray
    decision: Decision


def with_probes(player: Player, decisions: list[Probed]) -> Player:
    """The same player, with a probe on each of its networks."""
    match player:
        case NetworkPlayer() if type(player).act is NetworkPlayer.act:
            return Probe(player, decisions)
        case MixturePlayer():
            members = [with_probes(member, decisions) for member in player.members]
            return MixturePlayer(members, player.weights.tolist())
        case RuledPlayer():
            return RuledPlayer(with_probes(player.player, decisions), player.rules)
    return player
