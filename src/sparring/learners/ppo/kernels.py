"""PPO with one discrete head, tile by tile: a decision, and the whole gradient of a minibatch.

Samples are the rows of [sample, feature] arrays, and row `r` belongs to agent `r % agents`. A
network's first `choices` outputs are logits, and the one after them, if any, is the value. `masks`
has a row for each sample, or else one for each agent.
"""

import math

import numpy as np

from sparring.nn.kernels import tiles
from sparring.nn.kernels.products import inner, lean
from sparring.nn.kernels.tiles import AFTER, TILE

ACTION, LOG_PROB, ADVANTAGE, TARGET, DECIDED, VALUED = range(6)
"""The columns of `facts`."""
OBJECTIVE, ENTROPY, VALUE_LOSS, CLIPPED, MOST_MOVED = range(5)
"""The columns of `figures`."""
MAX_LOG_RATIO = 20.0
_IMPOSSIBLE = np.float32(-1e30)


@lean
def decide(
    first: int,
    last: int,
    network: tuple,
    seen: np.ndarray,
    masks: np.ndarray,
    uniform: np.ndarray,
    room: np.ndarray,
    made: np.ndarray,
) -> None:
    """Fills in `made`, [3, sample]: the action that `uniform` picks, its log-chance, the value.

    It does the tiles in [first, last), counted over all agents.
    """
    weights, owners, layers, identity, choices = network
    agents = len(owners)
    worlds, outputs = len(seen) // agents, room[tiles.outputs_at(layers) :]
    chances = outputs[layers[-1, AFTER] * TILE :]
    for item in range(first, last):
        agent, start = item % agents, item // agents * TILE
        count = min(TILE, worlds - start)
        for s in range(count):
            _gather(seen[(start + s) * agents + agent], identity[agent], room[s:])
        tiles.forward(weights[owners[agent]], layers, room)
        for s in range(count):
            row, own = (start + s) * agents + agent, outputs[s:]
            if layers[-1, AFTER] > choices:
                made[2, row] = own[choices * TILE]
            if choices:
                _normalise(own, masks[row % len(masks)], chances, choices)
                action, below = 0, np.float32(0)
                for choice in range(choices):
                    if chances[choice] > 0 and below <= uniform[agent, start + s]:
                        action = choice
                    below += chances[choice]
                made[0, row], made[1, row] = action, own[action * TILE]


@lean
def gradient(
    first: int,
    last: int,
    network: tuple,
    seen: np.ndarray,
    masks: np.ndarray,
    facts: np.ndarray,
    rows: np.ndarray,
    terms: tuple,
    room: np.ndarray,
    scratch: np.ndarray,
    gradients: np.ndarray,
    figures: np.ndarray,
) -> None:
    """For the parts in [first, last) of `rows`, [agent, sample]. The last of `facts` is padding.

    `gradients` is [agent, part, weight] and `figures` is [agent, part, figure]. In `terms`,
    `shares` is [agent, 2]: one over the number of its decisions, and of its valued moments.
    """
    weights, owners, layers, identity, choices = network
    shares, clip, most, entropy_weight, value_weight = terms
    count, parts = -(-rows.shape[1] // TILE), gradients.shape[1]
    outputs, units, none = room[tiles.outputs_at(layers) :], layers[-1, AFTER], np.int64(0)
    chances = outputs[units * TILE :]
    for item in range(first, last):
        agent, part = item // parts, item % parts
        own, total, sums = weights[owners[agent]], gradients[agent, part], figures[agent, part]
        for tile in range(count * part // parts, count * (part + 1) // parts):
            start = tile * TILE
            samples = min(TILE, rows.shape[1] - start)
            for s in range(samples):
                _gather(seen[min(rows[agent, start + s], len(seen) - 1)], identity[agent], room[s:])
            tiles.forward(own, layers, room)
            tiles.fill(scratch, units * TILE, np.float32(0))
            for s in range(samples):
                row = rows[agent, start + s]
                if units > choices and facts[row, VALUED] > 0:
                    error = outputs[choices * TILE + s] - facts[row, TARGET]
                    sums[VALUE_LOSS] += shares[agent, 1] * error * error
                    scratch[choices * TILE + s] = shares[agent, 1] * value_weight * 2 * error
                if choices > 0 and facts[row, DECIDED] > 0:
                    _normalise(outputs[s:], masks[row % len(masks)], chances, choices)
                    given = (shares[agent, 0], clip, most, entropy_weight)
                    _policy_loss(
                        outputs[s:], chances[:choices], facts[row], given, scratch[s:], sums
                    )
            tiles.backward(own, layers, room, scratch, total, none, none)
        tiles.take_sums(layers, scratch, total)


@inner
def _policy_loss(
    log_chances: np.ndarray,
    chances: np.ndarray,
    fact: np.ndarray,
    given: tuple,
    delta: np.ndarray,
    sums: np.ndarray,
) -> None:
    """A decision's share of -(`losses.clipped_objective` + weight * entropy), and the gradient."""
    share, clip, most, entropy_weight = given
    action, advantage, entropy = int(fact[ACTION]), fact[ADVANTAGE], np.float32(0)
    log_ratio = log_chances[action * TILE] - fact[LOG_PROB]
    ratio = math.exp(min(log_ratio, np.float32(MAX_LOG_RATIO)))
    counted = min(ratio, 1 + clip) if advantage >= 0 else max(min(ratio, most), 1 - clip)
    slope = ratio * advantage if counted == ratio and log_ratio <= MAX_LOG_RATIO else 0.0
    for choice in range(len(chances)):
        entropy -= chances[choice] * log_chances[choice * TILE]
    for choice in range(len(chances)):
        pull = slope + entropy_weight * (log_chances[choice * TILE] + entropy)
        delta[choice * TILE] = share * chances[choice] * pull
    delta[action * TILE] -= share * slope
    sums[OBJECTIVE] += share * counted * advantage
    sums[ENTROPY] += share * entropy
    sums[CLIPPED] += share * (abs(ratio - 1) > clip)
    sums[MOST_MOVED] = max(sums[MOST_MOVED], abs(ratio - 1))


@inner
def _gather(seen: np.ndarray, identity: np.ndarray, sample: np.ndarray) -> None:
    for feature in range(len(seen)):
        sample[np.uint64(feature * TILE)] = seen[feature]
    for feature in range(len(identity)):
        sample[np.uint64((len(seen) + feature) * TILE)] = identity[feature]


@inner
def _normalise(logits: np.ndarray, legal: np.ndarray, chances: np.ndarray, choices: int) -> None:
    """Turns one sample's logits, which lie TILE apart, into log-chances."""
    highest, total = _IMPOSSIBLE, np.float32(0)
    for choice in range(choices):
        chances[choice] = logits[choice * TILE] if legal[choice] else _IMPOSSIBLE
        highest = max(highest, chances[choice])
    for choice in range(choices):
        logits[choice * TILE] = below = chances[choice] - highest
        chances[choice] = math.exp(below)
        total += chances[choice]
    log_total = math.log(total)
    for choice in range(choices):
        logits[choice * TILE] -= log_total
        chances[choice] /= total
