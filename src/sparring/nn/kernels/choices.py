"""Discrete heads, sample by sample: drawing an action, its log-probability and the entropy.

A head that does not count for the first head's choice is skipped, which is most of the work where
there are many. Arrays are [agent, column, sample], in any order in memory.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from sparring.nn.kernels.compiling import compiled
from sparring.spec.layout import Slot

OUTPUT_AT, SIZE, MASK_AT, ROW_SIZE = range(4)


class FusedChoices:
    def __init__(self, slots: Sequence[Slot]) -> None:
        places = [(s.output.start, s.size, s.mask.start, s.size * (s.mask_rows > 1)) for s in slots]
        firsts = range(slots[0].size)
        counts = [
            [s.counts_for is None or first in s.counts_for for first in firsts] for s in slots
        ]
        self.tables = np.array(places), np.array(counts)

    def sample(self, outputs: Tensor, masks: Tensor, rng: np.random.Generator) -> Tensor:
        """A head that does not count takes its first legal choice."""
        draws = rng.random((len(outputs), outputs.shape[2], len(self.tables[0])), np.float32)
        _sample(*self.tables, outputs.numpy(), masks.numpy(), draws)
        return torch.from_numpy(draws).transpose(1, 2)

    def likelihood(self, outputs: Tensor, masks: Tensor, unit: Tensor) -> tuple[Tensor, Tensor]:
        """Each head's log-probability and entropy, or zeros where it does not count."""
        return _Likelihood.apply(self.tables, outputs, masks.numpy(), unit.numpy())


class _Likelihood(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, tables: tuple, outputs: Tensor, *given: np.ndarray) -> Any:
        agents, columns, samples = outputs.shape
        log_p = np.empty((agents, samples, columns), np.float32)
        figures = np.zeros((2, agents, len(tables[0]), samples), np.float32)
        _forward(*tables, outputs.detach().numpy(), *given, log_p, *figures)
        context.kept = (*tables, given[1], log_p, figures[1])
        return torch.from_numpy(figures[0]), torch.from_numpy(figures[1])

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        result = np.zeros_like(context.kept[3])
        _backward(*context.kept, *(g.contiguous().numpy() for g in gradients), result)
        return None, torch.from_numpy(result).transpose(1, 2), None, None


@compiled
def _weights(
    logits: np.ndarray, legal: np.ndarray, place: np.ndarray, first: int, weights: np.ndarray
) -> tuple[np.float32, np.float32]:
    """Fills in exp(logit - top), with 0 for illegal choices. Returns the top and the total."""
    at, mask_at = place[OUTPUT_AT], place[MASK_AT] + first * place[ROW_SIZE]
    top, total = np.float32(-np.inf), np.float32(0)
    for i in range(place[SIZE]):
        if legal[mask_at + i]:
            top = max(top, logits[at + i])
    for i in range(place[SIZE]):
        weights[i] = math.exp(logits[at + i] - top) if legal[mask_at + i] else 0
        total += weights[i]
    return top, total


@compiled
def _sample(
    places: np.ndarray,
    counts: np.ndarray,
    outputs: np.ndarray,
    masks: np.ndarray,
    draws: np.ndarray,
) -> None:
    """Replaces each uniform number of `draws`, [agent, sample, head], with the choice it picks."""
    weights = np.empty(places[:, SIZE].max(), np.float32)
    for agent in range(draws.shape[0]):
        for s in range(draws.shape[1]):
            logits, legal, first = outputs[agent, :, s], masks[agent, :, s], 0
            for head in range(len(places)):
                place, choice = places[head], 0
                if counts[head, first]:
                    total = _weights(logits, legal, place, first, weights)[1]
                    left = draws[agent, s, head] * total
                    for i in range(place[SIZE]):
                        if weights[i] > 0 and left >= 0:
                            choice, left = i, left - weights[i]
                    draws[agent, s, head] = choice if math.isfinite(total) else total
                else:
                    mask_at = place[MASK_AT] + first * place[ROW_SIZE]
                    while choice < place[SIZE] - 1 and not legal[mask_at + choice]:
                        choice += 1
                    draws[agent, s, head] = choice
                first = choice if head == 0 else first


@compiled
def _forward(
    places: np.ndarray,
    counts: np.ndarray,
    outputs: np.ndarray,
    masks: np.ndarray,
    unit: np.ndarray,
    log_p: np.ndarray,
    log_prob: np.ndarray,
    entropy: np.ndarray,
) -> None:
    weights = np.empty(places[:, SIZE].max(), np.float32)
    for agent in range(log_p.shape[0]):
        for s in range(log_p.shape[1]):
            logits, legal = outputs[agent, :, s], masks[agent, :, s]
            first = _choice(unit[agent, 0, s], places[0])
            for head in range(len(places)):
                if not counts[head, first]:
                    continue
                place, at = places[head], places[head, OUTPUT_AT]
                top, total = _weights(logits, legal, place, first, weights)
                shift, spread = top + math.log(total), np.float32(0)
                for i in range(place[SIZE]):
                    log_p[agent, s, at + i] = logits[at + i] - shift if weights[i] else -np.inf
                    if weights[i]:
                        spread -= weights[i] * log_p[agent, s, at + i]
                if total:  # A row of padding has no legal choice.
                    taken = at + _choice(unit[agent, head, s], place)
                    log_prob[agent, head, s] = logits[taken] - shift
                    entropy[agent, head, s] = spread / total


@compiled
def _choice(value: float, place: np.ndarray) -> int:
    return int(value) if 0 <= value < place[SIZE] else 0


@compiled
def _backward(
    places: np.ndarray,
    counts: np.ndarray,
    unit: np.ndarray,
    log_p: np.ndarray,
    entropy: np.ndarray,
    of_log_prob: np.ndarray,
    of_entropy: np.ndarray,
    result: np.ndarray,
) -> None:
    """d log p_a / d z_i = [i = a] - p_i, and d H / d z_i = -p_i (log p_i + H)."""
    for agent in range(log_p.shape[0]):
        for s in range(log_p.shape[1]):
            first = _choice(unit[agent, 0, s], places[0])
            for head in range(len(places)):
                one, other = of_log_prob[agent, head, s], of_entropy[agent, head, s]
                if not counts[head, first] or (one == 0 and other == 0):
                    continue
                at = places[head, OUTPUT_AT]
                for i in range(at, at + places[head, SIZE]):
                    own = log_p[agent, s, i]
                    if own > -np.inf:
                        pull = one + other * (own + entropy[agent, head, s])
                        result[agent, s, i] = -math.exp(own) * pull
                taken = at + _choice(unit[agent, head, s], places[head])
                result[agent, s, taken] += one
