"""From a network's outputs to actions, and the probabilities of those actions.

Three forms of an action appear here, each [agent, column, sample]:

- *game*: a choice is its index, and a number is within the game's bounds.
- *unit*: a choice is its index, and a number is scaled so that its bounds are -1 and 1.
- *encoded*: a choice is one-hot, and a number is as in the unit form. Critics read this.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from sparring.nn.devices import CPU, beside, moved
from sparring.nn.kernels import may_fuse
from sparring.nn.kernels.choices import FusedChoices
from sparring.nn.kernels.softmax import HALF_LOG_TWO_PI, IMPOSSIBLE, WIDEST_LOG_STD
from sparring.spec.game import GameSpec
from sparring.spec.layout import Slot, layout_of


class Likelihood(NamedTuple):
    """Each is [agent, head, sample]."""

    log_prob: Tensor
    entropy: Tensor


class Heads:
    """The action heads of some agents."""

    def __init__(self, spec: GameSpec, agents: Sequence[int]) -> None:
        layout, agents = layout_of(spec), list(agents)
        self.slots = layout.slots
        self.low, self.high = (
            torch.tensor(b[agents])[:, :, None] for b in (layout.low, layout.high)
        )
        self._has = torch.tensor(layout.has[agents])[:, :, None]
        self.is_number = (self.high > self.low).float()
        """1 in the columns of an action that hold a continuous number, and 0 in the rest."""
        self._centre, self._radius = (self.high + self.low) / 2, (self.high - self.low) / 2
        for slot in self.slots:
            if slot.discrete:
                self._centre[:, slot.action], self._radius[:, slot.action] = 0.0, 1.0
                self.is_number[:, slot.action] = 0.0
        self._full_mask = torch.tensor(layout.full_mask[agents])[:, :, None]
        self._game_masks = spec.masked
        self._all_legal = not spec.masked and bool(self._full_mask.all())
        self._counts_for = {
            index: torch.tensor(slot.counts_for)
            for index, slot in enumerate(self.slots)
            if slot.counts_for is not None
        }
        suits_kernels = spec.masked and self._counts_for and all(s.discrete for s in self.slots)
        self._fused = FusedChoices(self.slots) if suits_kernels else None

    def to(self, device: torch.device) -> "Heads":
        """A copy for outputs on a device. For the CPU, itself."""
        if device == CPU:
            return self
        twin = moved(self, device)
        twin._counts_for = {index: firsts.to(device) for index, firsts in self._counts_for.items()}
        return twin

    def to_game(self, unit: Tensor) -> Tensor:
        return torch.addcmul(self._centre, unit, self._radius).clamp_(self.low, self.high)

    def to_unit(self, game: Tensor) -> Tensor:
        return (game.clamp(self.low, self.high) - self._centre) / self._radius.clamp(min=1e-30)

    def encode(self, unit: Tensor) -> Tensor:
        parts = [
            _one_hot(unit[:, slot.action], slot) if slot.discrete else unit[:, slot.action]
            for slot in self.slots
        ]
        return _joined(parts)

    def choose(
        self,
        outputs: Tensor,
        masks: Tensor,
        rng: np.random.Generator | None = None,
        log_std: Tensor | None = None,
    ) -> Tensor:
        """Unit actions. With `rng`, choices are sampled; without, the best legal one is taken.

        With `log_std`, numbers are Gaussian around the outputs. Without, they are tanh of them.
        """
        if self._fused is not None and rng is not None and may_fuse(outputs):
            return self._fused.sample(outputs, masks, rng)
        parts: list[Tensor] = []
        for slot in self.slots:
            if slot.discrete:
                logits = self._logits(slot, outputs, masks, parts[0] if parts else None)
                parts.append(_best(logits) if rng is None else _sample(logits, rng))
                continue
            numbers = outputs[:, slot.output]
            if log_std is None:
                numbers = torch.tanh(numbers)
            elif rng is not None:
                noise = beside(numbers, rng.standard_normal(numbers.shape, np.float32))
                numbers = torch.addcmul(numbers, noise, log_std[:, slot.output].exp())
            parts.append(numbers * self.is_number[:, slot.action])
        return _joined(parts)

    def relaxed(self, outputs: Tensor, masks: Tensor, rng: np.random.Generator | None) -> Tensor:
        """Encoded actions with a gradient: tanh, or straight-through Gumbel-softmax.

        Without `rng`, a discrete head gives its probabilities instead of a sample.
        """
        parts, first = [], None
        for slot in self.slots:
            if not slot.discrete:
                parts.append(torch.tanh(outputs[:, slot.output]) * self.is_number[:, slot.action])
                continue
            logits = self._logits(slot, outputs, masks, first)
            if rng is not None:
                exponential = beside(logits, rng.standard_exponential(logits.shape, np.float32))
                logits = logits - exponential.clamp_(min=1e-20).log_()
            soft, choice = torch.softmax(logits, dim=1), _best(logits.detach())
            parts.append(soft if rng is None else soft + (_one_hot(choice, slot) - soft.detach()))
            first = choice if first is None else first
        return _joined(parts)

    def likelihood(
        self, outputs: Tensor, masks: Tensor, unit: Tensor, log_std: Tensor
    ) -> Likelihood:
        """Each head's log-probability of the unit actions, and its entropy.

        Both mean nothing where the head does not count.
        """
        if self._fused is not None and may_fuse(unit):
            return Likelihood(*self._fused.likelihood(outputs, masks, unit))
        log_probs, entropies = [], []
        for slot in self.slots:
            taken = unit[:, slot.action]
            if slot.discrete:
                log_p = torch.log_softmax(self._logits(slot, outputs, masks, unit[:, :1]), dim=1)
                log_probs.append(log_p.gather(1, taken.long()))
                entropies.append(-(log_p.exp() * log_p).sum(1, keepdim=True))
            else:
                real, spread = self.is_number[:, slot.action], log_std[:, slot.output]
                z = (taken - outputs[:, slot.output]) * torch.exp(-spread)
                height = ((spread + HALF_LOG_TWO_PI) * real).sum(1, keepdim=True)
                log_probs.append(-0.5 * (z.square() * real).sum(1, keepdim=True) - height)
                counted = spread.where(spread < WIDEST_LOG_STD, WIDEST_LOG_STD)
                entropy = ((counted + HALF_LOG_TWO_PI + 0.5) * real).sum(1, keepdim=True)
                entropies.append(entropy.expand_as(log_probs[-1]))
        return Likelihood(_joined(log_probs), _joined(entropies))

    def divergence(
        self, outputs: Tensor, other: Tensor, masks: Tensor, unit: Tensor, log_std: Tensor
    ) -> Tensor:
        """[agent, head, sample]: KL(this policy || another), where the two have the same spread."""
        parts = []
        for slot in self.slots:
            if slot.discrete:
                log_p, log_q = (
                    torch.log_softmax(self._logits(slot, x, masks, unit[:, :1]), dim=1)
                    for x in (outputs, other)
                )
                terms = log_p.exp() * (log_p - log_q)
            else:
                z = (outputs[:, slot.output] - other[:, slot.output]) * torch.exp(
                    -log_std[:, slot.output]
                )
                terms = 0.5 * z.square() * self.is_number[:, slot.action]
            parts.append(terms.sum(1, keepdim=True))
        return _joined(parts)

    def mean_log_prob(
        self, outputs: Tensor, masks: Tensor, unit: Tensor, log_std: Tensor
    ) -> Tensor:
        """[agent, head, sample]: over the legal choices, or over all numbers within the bounds."""
        parts = [torch.zeros_like(outputs[:, :1])] * len(self.slots)
        for index, slot in enumerate(self.slots):
            if not slot.discrete:
                spread = log_std[:, slot.output]
                squares = (outputs[:, slot.output].square() + 1 / 3) * torch.exp(-2 * spread)
                each = (0.5 * squares + spread + HALF_LOG_TWO_PI) * self.is_number[:, slot.action]
                parts[index] = -each.sum(1, keepdim=True)
        for slot, logits in self.legal_logits(outputs, masks, unit):
            legal = logits > IMPOSSIBLE
            total = torch.log_softmax(logits, dim=1).where(legal, 0.0).sum(1, keepdim=True)
            parts[self.slots.index(slot)] = total / legal.sum(1, keepdim=True).clamp(min=1)
        return _joined(parts)

    def values(self, outputs: Tensor, masks: Tensor, unit: Tensor) -> Tensor:
        """[agent, sample]: the value of discrete actions, where the outputs are Q-values.

        The first head gives the value of its choice. Each later one that counts takes off how far
        its choice is below its best, so choosing head by head finds the action of highest value.
        """
        total = outputs[:, self.slots[0].output].gather(1, unit[:, :1].long())[:, 0]
        for index, slot in enumerate(self.slots[1:], start=1):
            best = self._logits(slot, outputs, masks, unit[:, :1]).amax(1)
            chosen = outputs[:, slot.output].gather(1, unit[:, slot.action].long())[:, 0]
            counts = self.counts(unit)[:, index] & (best > IMPOSSIBLE)
            total = total + torch.where(counts, chosen - best, 0.0)
        return total

    def legal_logits(
        self, outputs: Tensor, masks: Tensor, unit: Tensor
    ) -> list[tuple[Slot, Tensor]]:
        """Each discrete head's outputs, IMPOSSIBLE where illegal after the first head's choice."""
        slots = [slot for slot in self.slots if slot.discrete]
        return [(slot, self._logits(slot, outputs, masks, unit[:, :1])) for slot in slots]

    def counts(self, unit: Tensor) -> Tensor:
        """[agent, head, sample]: whether each head had an effect, given the first one's choice."""
        counts = self._has.repeat(1, 1, unit.shape[2])
        for index, firsts in self._counts_for.items():
            counts[:, index] &= torch.isin(unit[:, 0], firsts)
        return counts

    def _logits(self, slot: Slot, outputs: Tensor, masks: Tensor, first: Tensor | None) -> Tensor:
        logits = outputs[:, slot.output]
        if self._all_legal:
            return logits
        legal = (masks if self._game_masks else self._full_mask)[:, slot.mask]
        if slot.mask_rows > 1:
            assert first is not None
            rows = first.long() * slot.size + torch.arange(slot.size, device=first.device)[:, None]
            legal = legal.expand(-1, -1, logits.shape[2]).gather(1, rows)
        return torch.where(legal, logits, IMPOSSIBLE)


def _best(logits: Tensor) -> Tensor:
    return logits.max(1, keepdim=True).indices.float()


def _sample(logits: Tensor, rng: np.random.Generator) -> Tensor:
    """Inverts the distribution function, which cannot land on a choice of probability 0."""
    cumulative = torch.softmax(logits, dim=1).cumsum_(1)
    total = cumulative[:, -1:]
    threshold = beside(total, rng.random(total.shape, np.float32)) * total
    return cumulative.le_(threshold).sum(1, keepdim=True)


def _one_hot(choice: Tensor, slot: Slot) -> Tensor:
    return (
        choice == torch.arange(slot.size, dtype=choice.dtype, device=choice.device)[:, None]
    ).float()


def _joined(parts: list[Tensor]) -> Tensor:
    return parts[0] if len(parts) == 1 else torch.cat(parts, dim=1)
