"""Players that tell a replay what their networks made of each step."""

from typing import NamedTuple

import numpy as np
import torch

from sparring.engine.batch import Batch
from sparring.nn.kernels.softmax import IMPOSSIBLE
from sparring.nn.network import to_rows
from sparring.players.base import MixturePlayer, Player, PlayerBySide, Worlds
from sparring.players.inspector import Inspector
from sparring.players.mask_rules import RuledPlayer
from sparring.players.policy import Decision, NetworkPlayer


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
        self._inspector = Inspector(player)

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
        return self._inspector.critic is not None and self._inspector.critic.has_memory

    def read(self, batch: Batch, side: int, rows: np.ndarray, decision: Decision) -> Reading:
        """Once everyone has chosen, since a critic may look at all actions."""
        policy, (outputs, masks, unit) = self._player.policy, decision
        ratings, is_q = torch.full_like(outputs, np.nan), self._inspector.has_q_values
        for slot, logits in policy.heads.legal_logits(outputs, masks, unit):
            rated = self._inspector.in_rewards(logits) if is_q else logits.softmax(1)
            ratings[:, slot.output] = rated.where(logits > IMPOSSIBLE, np.nan)
        if is_q:
            values = self._inspector.in_rewards(policy.heads.values(outputs, masks, unit))
        elif self._inspector.critic is not None and self._inspector.critic.fits(batch.spec):
            values = self._inspector.critic(batch, side, rows, outputs)
        else:
            values = torch.full_like(outputs[:, 0], np.nan)
        chances = "probabilities" if policy.policy_spec.stochastic else "training probabilities"
        return Reading("Q-values" if is_q else chances, to_rows(ratings), to_rows(values))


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
        case PlayerBySide():
            return PlayerBySide({s: with_probes(p, decisions) for s, p in player.players.items()})
        case RuledPlayer():
            return RuledPlayer(with_probes(player.player, decisions), player.rules)
    return player
