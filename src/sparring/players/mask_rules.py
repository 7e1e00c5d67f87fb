"""Applies mask rules: they only remove choices, and never the last one."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from types import SimpleNamespace

import numpy as np
import torch
from torch import Tensor

from sparring.engine.contract import Game, MaskRule
from sparring.engine.faults import own_code
from sparring.nn.view import View
from sparring.players.base import Player, Worlds
from sparring.spec.errors import UserError, unknown
from sparring.spec.game import GameSpec
from sparring.spec.layout import layout_of


def rules_named(game: Game, names: Sequence[str]) -> list[MaskRule]:
    known = {rule.name: rule for rule in game.mask_rules}
    for name in names:
        if name not in known:
            raise unknown(name, f"a mask rule of {game.label}", known)
    return [known[name] for name in names]


def narrowed(rule: MaskRule, spec: GameSpec, agent: int, seen: Tensor, masks: Tensor) -> Tensor:
    """One agent's masks after a rule. `seen` and `masks` are [sample, ...].

    In a sample where the rule would leave some head without a choice, it does nothing.
    """
    slots = {slot.name: slot for slot in layout_of(spec).slots if slot.discrete}
    choice = SimpleNamespace(**{name: torch.arange(s.size)[None] for name, s in slots.items()})
    with own_code(f"in the mask rule {rule.name}"):
        forbidden = rule.rule(View(spec.agents[agent].observation, seen), choice)
    if not isinstance(forbidden, Mapping):
        raise UserError(f"The mask rule {rule.name} must return a dict from heads to tensors.")
    pieces, is_fine = {name: masks[:, s.mask] for name, s in slots.items()}, []
    for name, gone in forbidden.items():
        if name not in slots:
            raise unknown(str(name), f"a discrete head that {rule.name} could narrow", slots)
        slot = slots[name]
        is_flags = isinstance(gone, Tensor) and gone.dtype == torch.bool and gone.ndim == 2
        if not is_flags or gone.shape[1] != slot.size:
            raise UserError(
                f"The mask rule {rule.name} must give truth values of the shape "
                f"[sample, {slot.size}] for {name}, as comparing with choice.{name} does."
            )
        before = pieces[name].unflatten(1, (slot.mask_rows, slot.size))
        after = before & ~gone[:, None]
        pieces[name] = after.flatten(1)
        is_fine.append((after.any(2) | ~before.any(2)) if slot.mask_rows > 1 else after.any(2))
    if not is_fine:
        return masks
    # A row that follows the first head matters only while its choice there is legal.
    first = next(iter(pieces.values()))
    fine = torch.cat([ok | ~first if ok.shape[1] > 1 else ok for ok in is_fine], 1)
    fine = fine.all(1, keepdim=True)
    return (torch.cat(list(pieces.values()), 1) & fine) | (masks & ~fine)


def apply_rule(rule: MaskRule, worlds: Worlds, seats: np.ndarray) -> np.ndarray:
    """Narrows the masks of `seats`, [world, agent]. Returns where that removed a choice."""
    spec, fired = worlds.spec, np.zeros_like(seats)
    for agents in _alike(spec):
        at = np.nonzero(seats & agents)
        if len(at[0]):
            seen, before = (torch.from_numpy(x[at]) for x in (worlds.observations, worlds.masks))
            worlds.masks[at] = after = narrowed(rule, spec, int(at[1][0]), seen, before).numpy()
            fired[at] = (after != before.numpy()).any(1)
    return fired


@lru_cache(maxsize=16)
def _alike(spec: GameSpec) -> np.ndarray:
    """[kind, agent]: the agents that see the same fields, which one call of a rule can serve."""
    views = [agent.observation for agent in spec.agents]
    firsts = np.array([views.index(view) for view in views])
    return np.unique(firsts)[:, None] == firsts


class RuledPlayer:
    """A player whose masks some rules narrow at every decision."""

    def __init__(self, player: Player, rules: Sequence[MaskRule]) -> None:
        self.player, self.rules, self.memory_size = player, rules, player.memory_size

    def act(
        self,
        worlds: Worlds,
        side: int,
        rows: np.ndarray,
        memory: np.ndarray,
        rng: np.random.Generator,
    ) -> None:
        seats = np.zeros_like(worlds.acts)
        seats[rows, worlds.spec.members(side)] = True
        for rule in self.rules:
            apply_rule(rule, worlds, seats & worlds.acts)
        self.player.act(worlds, side, rows, memory, rng)


def under_rules(player: Player, game: Game, names: Sequence[str]) -> Player:
    return RuledPlayer(player, rules_named(game, names)) if names else player
