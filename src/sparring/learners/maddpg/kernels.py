"""MADDPG's update, tile by tile: from replayed steps to the gradients of critics and actors.

`joint` is [when, tile, unit * TILE + sample], for a step and for the one after it. Its units are
everyone's normalised observations, everyone's encoded actions, a zero and a one. A network's
`reads`, [agent, input], names the unit behind each of its inputs. Other arrays are
[agent, ..., sample].

`slots` has a row for each head, and `columns` is [fact, agent, column of an action].
"""

import math

import numpy as np

from sparring.nn.kernels import tiles
from sparring.nn.kernels.compiling import inner, lean
from sparring.nn.kernels.products import tanh
from sparring.nn.kernels.tiles import SPAN, TILE

ACTION_AT, OUTPUT_AT, SIZE, IS_DISCRETE = range(4)
LOW, HIGH, CENTRE, PER_RADIUS = range(4)


@lean
def lay_out(
    first: int,
    last: int,
    steps: tuple,
    scale: tuple,
    heads: tuple,
    actor: tuple,
    learning: np.ndarray,
    uniform: np.ndarray,
    room: np.ndarray,
    joint: np.ndarray,
) -> None:
    """Fills in the tiles [first, last). `actor` makes the next moves of the `learning` agents."""
    (slots, columns, first_seat, actions_at), (weights, owners, layers, reads) = heads, actor
    outputs, width = room[tiles.outputs_at(layers) :], uniform.shape[1]
    for tile in range(first, last):
        start = tile * TILE
        for when in range(2):
            _pack(steps[when], scale, slots, columns, start, joint[when, tile])
        for agent in range(len(owners)):
            seat = first_seat + agent
            _read(joint[1, tile], reads[agent], room)
            tiles.forward(weights[owners[agent]], layers, room, np.int64(TILE))
            own = joint[1, tile][(actions_at + seat * width) * TILE :]
            for slot in slots:
                at, column = slot[OUTPUT_AT] * TILE, slot[ACTION_AT]
                for s in range(min(TILE, learning.shape[1] - start)):
                    if not learning[agent, start + s]:
                        continue
                    if slot[IS_DISCRETE]:
                        legal = int(columns[HIGH, seat, column]) + 1
                        _softmax(outputs[at + s :], legal)
                        action, below = 0, np.float32(0)
                        for i in range(legal):
                            if below <= uniform[agent, slot[OUTPUT_AT], start + s]:
                                action = i
                            below += outputs[at + i * TILE + s]
                        for i in range(slot[SIZE]):
                            own[at + i * TILE + s] = i == action
                    else:
                        for i in range(slot[SIZE]):
                            is_real = columns[PER_RADIUS, seat, column + i] > 0
                            own[at + i * TILE + s] = tanh(outputs[at + i * TILE + s]) * is_real


@lean
def critic_gradient(
    first: int,
    last: int,
    critic: tuple,
    slow_weights: np.ndarray,
    joint: np.ndarray,
    shares: np.ndarray,
    discount: np.ndarray,
    room: np.ndarray,
    scratch: np.ndarray,
    gradients: np.ndarray,
    values: np.ndarray,
    targets: np.ndarray,
) -> None:
    """For the parts [first, last) of `gradients`, [agent, part, weight].

    `targets` holds the rewards at first. `shares` is each sample's weight in the mean.
    """
    weights, owners, layers, reads = critic
    count, parts, none = joint.shape[1], gradients.shape[1], np.int64(0)
    output = room[tiles.outputs_at(layers) :]
    for item in range(first, last):
        agent, part = item // parts, item % parts
        own, total = weights[owners[agent]], gradients[agent, part]
        for tile in range(count * part // parts, count * (part + 1) // parts):
            start = tile * TILE
            samples = min(TILE, shares.shape[1] - start)
            _read(joint[1, tile], reads[agent], room)
            tiles.forward(slow_weights[owners[agent]], layers, room, np.int64(TILE))
            for s in range(samples):
                targets[agent, start + s] += discount[agent, start + s] * output[s]
            _read(joint[0, tile], reads[agent], room)
            tiles.forward(own, layers, room, np.int64(TILE))
            tiles.fill(scratch, np.int64(TILE), np.float32(0))
            for s in range(samples):
                values[agent, start + s] = output[s]
                scratch[s] = 2 * shares[agent, start + s] * (output[s] - targets[agent, start + s])
            tiles.backward(own, layers, room, np.int64(TILE), scratch, total, none, none)
        tiles.take_sums(layers, scratch, total)


@lean
def actor_gradient(
    first: int,
    last: int,
    actor: tuple,
    critic: tuple,
    own_at: np.ndarray,
    heads: tuple,
    joint: np.ndarray,
    shares: np.ndarray,
    gumbel: np.ndarray,
    penalty: float,
    rooms: tuple,
    gradients: np.ndarray,
    losses: np.ndarray,
) -> None:
    """The same for `losses.actor_loss`. `own_at` is where a critic reads its agent's action."""
    (weights, owners, layers, reads), (slots, columns, first_seat, _) = actor, heads
    critic_weights, _, critic_layers, critic_reads = critic
    room, scratch, critic_room, critic_scratch, soft = rooms
    count, parts, width, none = joint.shape[1], gradients.shape[1], gumbel.shape[1], np.int64(0)
    outputs, pull = room[tiles.outputs_at(layers) :], critic_scratch[critic_layers[0, SPAN] :]
    value = critic_room[tiles.outputs_at(critic_layers) :]
    for item in range(first, last):
        agent, part = item // parts, item % parts
        own, judge = weights[owners[agent]], critic_weights[owners[agent]]
        total, facts = gradients[agent, part], columns[:, first_seat + agent]
        for tile in range(count * part // parts, count * (part + 1) // parts):
            start = tile * TILE
            share = shares[agent, start : start + TILE]
            _read(joint[0, tile], reads[agent], room)
            tiles.forward(own, layers, room, np.int64(TILE))
            _read(joint[0, tile], critic_reads[agent], critic_room)
            action = critic_room[own_at[agent] * TILE :]
            _relax(outputs, slots, facts, gumbel[agent], start, soft, action)
            tiles.forward(judge, critic_layers, critic_room, np.int64(TILE))
            for s in range(TILE):
                critic_scratch[s] = -share[s] if s < len(share) else 0
            tiles.backward(
                judge,
                critic_layers,
                critic_room,
                np.int64(TILE),
                critic_scratch,
                total[:0],
                own_at[agent],
                width,
            )
            _pull_back(pull, slots, facts, soft, scratch)
            for s in range(len(share)):
                squares = np.float32(0)
                for at in range(s, width * TILE, TILE):
                    squares += outputs[at] * outputs[at]
                    scratch[at] += share[s] * (2 * penalty / width) * outputs[at]
                losses[agent, part] += share[s] * (penalty * squares / width - value[s])
            tiles.backward(own, layers, room, np.int64(TILE), scratch, total, none, none)
        tiles.take_sums(layers, scratch, total)


@inner
def _pack(
    step: tuple, scale: tuple, slots: np.ndarray, columns: np.ndarray, start: int, tile: np.ndarray
) -> None:
    """Units past the last sample keep what they held, which is finite and has no weight."""
    (observations, actions, acts), (mean, spread, clip) = step, scale
    count, at = min(TILE, acts.shape[1] - start), 0
    for agent in range(len(acts)):
        for feature in range(observations.shape[1]):
            centre, factor = mean[agent, feature, 0], spread[agent, feature, 0]
            for s in range(count):
                x = (observations[agent, feature, np.uint64(start + s)] - centre) * factor
                tile[np.uint64(at + s)] = clip if x > clip else -clip if x < -clip else x
            at += TILE
    for agent in range(len(acts)):
        for slot in slots:
            for i in range(slot[SIZE]):
                column = slot[ACTION_AT] + (0 if slot[IS_DISCRETE] else i)
                facts = columns[:, agent, column]
                for s in range(count):
                    x = min(max(actions[agent, column, start + s], facts[LOW]), facts[HIGH])
                    number = (x - facts[CENTRE]) * facts[PER_RADIUS]
                    encoded = np.float32(x == i) if slot[IS_DISCRETE] else number
                    tile[at + s] = encoded * acts[agent, start + s]
                at += TILE


@inner
def _read(tile: np.ndarray, reads: np.ndarray, room: np.ndarray) -> None:
    for index in range(len(reads)):
        source, target = tile[reads[index] * TILE :], room[index * TILE :]
        for s in range(TILE):
            target[s] = source[s]


@inner
def _relax(
    outputs: np.ndarray,
    slots: np.ndarray,
    facts: np.ndarray,
    gumbel: np.ndarray,
    start: int,
    soft: np.ndarray,
    action: np.ndarray,
) -> None:
    """`Heads.relaxed`. `soft` gets the numbers, and the chances behind a choice."""
    for slot in slots:
        first, column = slot[OUTPUT_AT], slot[ACTION_AT]
        if not slot[IS_DISCRETE]:
            for i in range(slot[SIZE]):
                is_real, at = np.float32(facts[PER_RADIUS, column + i] > 0), (first + i) * TILE
                for s in range(at, at + TILE):
                    soft[s] = action[s] = tanh(outputs[s]) * is_real
            continue
        legal = int(facts[HIGH, column]) + 1
        tiles.fill(soft[first * TILE :], slot[SIZE] * TILE, np.float32(0))
        tiles.fill(action[first * TILE :], slot[SIZE] * TILE, np.float32(0))
        for s in range(min(TILE, gumbel.shape[1] - start)):
            for i in range(first, first + legal):
                soft[i * TILE + s] = outputs[i * TILE + s] + gumbel[i, start + s]
            action[(first + _softmax(soft[first * TILE + s :], legal)) * TILE + s] = 1


@inner
def _pull_back(
    pull: np.ndarray, slots: np.ndarray, facts: np.ndarray, soft: np.ndarray, delta: np.ndarray
) -> None:
    """From the gradient of `_relax`'s actions to that of its outputs."""
    for slot in slots:
        at, end = slot[OUTPUT_AT] * TILE, (slot[OUTPUT_AT] + slot[SIZE]) * TILE
        if slot[IS_DISCRETE]:
            for s in range(TILE):
                mean = np.float32(0)
                for i in range(at + s, end, TILE):
                    mean += soft[i] * pull[i]
                for i in range(at + s, end, TILE):
                    delta[i] = soft[i] * (pull[i] - mean)
        else:
            for i in range(at, end):
                is_real = facts[PER_RADIUS, slot[ACTION_AT] + (i - at) // TILE] > 0
                delta[i] = pull[i] * (1 - soft[i] * soft[i]) * is_real


@inner
def _softmax(logits: np.ndarray, count: int) -> int:
    """In place, on one sample's logits, which lie TILE apart. Returns the place of the highest."""
    best, total = 0, np.float32(0)
    for i in range(1, count):
        best = i if logits[i * TILE] > logits[best * TILE] else best
    highest = logits[best * TILE]
    for i in range(count):
        logits[i * TILE] = math.exp(logits[i * TILE] - highest)
        total += logits[i * TILE]
    for i in range(count):
        logits[i * TILE] /= total
    return best
