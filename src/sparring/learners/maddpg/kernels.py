"""MADDPG's updates, tile by tile: from replayed steps to new critics and actors.

`joint` is [when, tile, unit * TILE + sample], for a step and for the one after it. Its units are
everyone's normalised observations, everyone's encoded actions, a zero and a one. A network's
`reads`, [agent, input], names the unit behind each of its inputs. Other arrays are
[agent, ..., sample], with the batches end to end, each in whole tiles.

`bounds` is [fact, agent, column of an action].
"""

import numpy as np

from sparring.engine.threads import Ticket
from sparring.nn.kernels import adam, tiles
from sparring.nn.kernels.compiling import inner, lean
from sparring.nn.kernels.pointers import claim
from sparring.nn.kernels.softmax import ACTION_AT, IS_DISCRETE, OUTPUT_AT, SIZE, log_softmax
from sparring.nn.kernels.tiles import SPAN, TILE
from sparring.nn.kernels.vectors import (
    WIDTH,
    add_to,
    equal,
    exp,
    lane_sum,
    lanes,
    larger,
    load,
    smaller,
    store,
    tanh,
    where,
)

LOW, HIGH, CENTRE, PER_RADIUS = range(4)
TIMER, OBSERVATIONS, ACTIONS, ACTS, LIVE = range(5)
"""`columns` is [when, which of these], and says where in a row of replay each starts."""
CRITIC_RATE, ACTOR_RATE, MAX_NORM, PENALTY = range(4)
"""The numbers of `terms`."""
TAU, MOVES_ACTOR = range(2)
"""The columns of `schedule`, which has a row for each update."""
CRITIC_NORM, ACTOR_NORM = range(2)


@lean
def lay_out(
    ticket: Ticket,
    batch: tuple,
    scale: tuple,
    heads: tuple,
    actor: tuple,
    uniform: np.ndarray,
    rooms: tuple,
    results: tuple,
) -> None:
    """Fills in `joint`, where `actor` makes the learning agents' next moves, and the `facts`.

    Those are the numbers of a row that are `wanted`.
    """
    (rows, places, columns, wanted), (raw, room), (joint, facts) = batch, rooms, results
    (slots, bounds, first_seat, actions_at), (weights, owners, layers, reads) = heads, actor
    outputs, width = room[tiles.outputs_at(layers) :], slots[-1, OUTPUT_AT] + slots[-1, SIZE]
    while True:
        tile = claim(ticket)
        if tile < 0:
            return
        start = tile * TILE
        tiles.turn_in(rows, places[start : start + TILE], np.int64(0), rows.shape[1], raw)
        for index in range(len(wanted)):
            tiles.copy_units(raw[wanted[index] * TILE :], facts[index][start:], np.int64(1))
        for when in range(2):
            _pack(raw, columns[when], scale, heads, joint[when, tile])
        for agent in range(len(owners)):
            seat = first_seat + agent
            _read(joint[1, tile], reads[agent], room)
            tiles.forward(weights[owners[agent]], layers, room, np.int64(TILE))
            own = joint[1, tile][(actions_at + seat * width) * TILE :]
            for head in range(len(slots)):
                slot = slots[head]
                first, column = slot[OUTPUT_AT] * TILE, slot[ACTION_AT]
                legal = int(bounds[HIGH, seat, column]) + 1
                for s in range(0, TILE, WIDTH):
                    live = load(raw, (columns[1, LIVE] + seat) * TILE + s)
                    learns = live * load(raw, (columns[1, ACTS] + seat) * TILE + s)
                    drawn, below = lanes(0), lanes(0)
                    if slot[IS_DISCRETE]:
                        log_softmax(outputs[first + s :], legal)
                        for i in range(legal):
                            drawn = where(below <= load(uniform[agent, head], start + s), i, drawn)
                            below += exp(load(outputs, first + i * TILE + s))
                    for i in range(slot[SIZE]):
                        at = first + i * TILE + s
                        if slot[IS_DISCRETE]:
                            x = equal(drawn, i)
                        else:
                            x = where(
                                bounds[PER_RADIUS, seat, column + i], tanh(load(outputs, at)), 0
                            )
                        store(own, at, where(learns, x, load(own, at)))


@inner
def _pack(
    raw: np.ndarray, columns: np.ndarray, scale: tuple, heads: tuple, tile: np.ndarray
) -> None:
    (mean, spread), (slots, bounds, _, at), width = scale, heads, scale[0].shape[1]
    for agent in range(len(mean)):
        own, acts = tile[agent * width * TILE :], raw[(columns[ACTS] + agent) * TILE :]
        tiles.copy_units(raw[(columns[OBSERVATIONS] + agent * width) * TILE :], own, width)
        tiles.normalise(mean[agent], spread[agent], own, np.int64(TILE))
        for s in range(0, TILE, WIDTH):
            timer = load(raw, (columns[TIMER] + agent) * TILE + s)
            store(own, s, where(timer, timer, load(own, s)))
        actions = raw[(columns[ACTIONS] + agent * bounds.shape[2]) * TILE :]
        for head in range(len(slots)):
            slot = slots[head]
            for i in range(slot[SIZE]):
                column = slot[ACTION_AT] + (0 if slot[IS_DISCRETE] else i)
                low, high = bounds[LOW, agent, column], bounds[HIGH, agent, column]
                for s in range(0, TILE, WIDTH):
                    x = smaller(larger(load(actions, column * TILE + s), low), high)
                    number = (x - bounds[CENTRE, agent, column]) * bounds[PER_RADIUS, agent, column]
                    encoded = equal(x, i) if slot[IS_DISCRETE] else number
                    store(tile, at * TILE + s, encoded * load(acts, s))
                at += 1


@inner
def _read(tile: np.ndarray, reads: np.ndarray, room: np.ndarray) -> None:
    for index in range(len(reads)):
        for s in range(0, TILE, WIDTH):
            store(room, index * TILE + s, load(tile, reads[index] * TILE + s))


@lean
def updates(
    ticket: Ticket,
    networks: tuple,
    heads: tuple,
    joint: np.ndarray,
    samples: tuple,
    schedule: np.ndarray,
    terms: np.ndarray,
    rooms: tuple,
    results: tuple,
) -> None:
    """All the updates of one critic and its actor are a piece, since they read no others.

    `targets` holds the rewards at first. `norms` is [owner, which, update].
    """
    actor, critic, slow_weights, actor_state, critic_state = networks[:5]
    (values, targets, losses, norms), owners = results, critic[1]
    count, nothing = joint.shape[1] // len(schedule), np.float32(0)
    while True:
        owner = claim(ticket)
        if owner < 0:
            return
        actor_steps, own, slow = (
            np.float64(actor_state[3][0]),
            critic[0][owner],
            slow_weights[owner],
        )
        for update in range(len(schedule)):
            first, total = update * count, critic_state[4][owner]
            tiles.fill(total, len(total), nothing)
            for agent in range(len(owners)):
                for tile in range(first, first + count * (owners[agent] == owner)):
                    _fit_critic(
                        critic, slow, joint, samples, agent, tile, rooms, values, targets, total
                    )
            tiles.take_sums(critic[2], rooms[3], total)
            number = np.float64(critic_state[3][0]) + update + 1
            adam.descend(critic_state, owner, number, terms[CRITIC_RATE], terms[MAX_NORM])
            norms[owner, CRITIC_NORM, update] = critic_state[5][owner]

            if schedule[update, MOVES_ACTOR]:
                total, actor_steps = actor_state[4][owner], actor_steps + 1
                tiles.fill(total, len(total), nothing)
                for agent in range(len(owners)):
                    for tile in range(first, first + count * (owners[agent] == owner)):
                        given = (networks, heads, joint[0, tile], samples, agent, tile * TILE)
                        losses[agent, update] += _fit_actor(given, terms[PENALTY], rooms, total)
                tiles.take_sums(actor[2], rooms[1], total)
                adam.descend(actor_state, owner, actor_steps, terms[ACTOR_RATE], terms[MAX_NORM])
                norms[owner, ACTOR_NORM, update] = actor_state[5][owner]
            tau = np.float32(schedule[update, TAU])
            for i in range(len(own) if tau else 0):
                slow[i] += tau * (own[i] - slow[i])


@inner
def _fit_critic(
    critic: tuple,
    slow: np.ndarray,
    joint: np.ndarray,
    samples: tuple,
    agent: int,
    tile: int,
    rooms: tuple,
    values: np.ndarray,
    targets: np.ndarray,
    total: np.ndarray,
) -> None:
    """Adds the gradient of `losses.critic_loss`. `shares` is each sample's weight in the mean."""
    (weights, owners, layers, reads), (shares, discount), (room, scratch) = (
        critic,
        samples[:2],
        rooms[2:4],
    )
    own, output, start = weights[owners[agent]], room[tiles.outputs_at(layers) :], tile * TILE
    count, none = np.int64(TILE), np.int64(0)
    _read(joint[1, tile], reads[agent], room)
    tiles.forward(slow, layers, room, count)
    for s in range(0, TILE, WIDTH):
        add_to(targets[agent], start + s, load(discount[agent], start + s) * load(output, s))
    _read(joint[0, tile], reads[agent], room)
    tiles.forward(own, layers, room, count)
    for s in range(0, TILE, WIDTH):
        store(values[agent], start + s, load(output, s))
        error = load(output, s) - load(targets[agent], start + s)
        store(scratch, s, 2 * load(shares[agent], start + s) * error)
    tiles.backward(own, layers, room, count, scratch, total, none, none)


@inner
def _fit_actor(given: tuple, penalty: float, rooms: tuple, total: np.ndarray) -> float:
    """Adds the gradient of `losses.actor_loss`, and returns the tile's part of that loss."""
    networks, (slots, bounds, first_seat, _), tile, samples, agent, start = given
    (weights, owners, layers, reads), (critics, _, critic_layers, critic_reads) = networks[:2]
    (room, scratch, critic_room, critic_scratch, soft, _), own_at = rooms, networks[5][agent]
    own, judge, shares = weights[owners[agent]], critics[owners[agent]], samples[2][agent][start:]
    outputs, pull = room[tiles.outputs_at(layers) :], critic_scratch[critic_layers[0, SPAN] :]
    value, action = critic_room[tiles.outputs_at(critic_layers) :], critic_room[own_at * TILE :]
    width, seat = slots[-1, OUTPUT_AT] + slots[-1, SIZE], first_seat + agent
    count, none, loss = np.int64(TILE), np.int64(0), lanes(0)

    _read(tile, reads[agent], room)
    tiles.forward(own, layers, room, count)
    _read(tile, critic_reads[agent], critic_room)
    for head in range(len(slots)):  # `Heads.relaxed`. `soft` keeps what its gradient needs.
        slot = slots[head]
        first, column = slot[OUTPUT_AT], slot[ACTION_AT]
        legal = int(bounds[HIGH, seat, column]) + 1 if slot[IS_DISCRETE] else 0
        for s in range(0, TILE, WIDTH):
            best, top = lanes(0), lanes(-np.inf)
            for i in range(first, first + legal):
                x = load(outputs, i * TILE + s) + load(samples[3][agent, i], start + s)
                best, top = where(x > top, i, best), larger(x, top)
                store(soft, i * TILE + s, x)
            log_softmax(soft[first * TILE + s :], legal)
            for i in range(first, first + slot[SIZE]):
                at = i * TILE + s
                if slot[IS_DISCRETE]:
                    store(action, at, equal(best, i))
                    store(soft, at, where(i < first + legal, exp(load(soft, at)), 0))
                else:
                    is_real, x = (
                        bounds[PER_RADIUS, seat, column + i - first],
                        tanh(load(outputs, at)),
                    )
                    store(action, at, where(is_real, x, 0))
                    store(soft, at, where(is_real, 1 - x * x, 0))

    tiles.forward(judge, critic_layers, critic_room, count)
    for s in range(0, TILE, WIDTH):
        store(critic_scratch, s, 0 - load(shares, s))
        loss -= load(shares, s) * load(value, s)
    tiles.backward(
        judge, critic_layers, critic_room, count, critic_scratch, total[:0], own_at, width
    )
    for head in range(len(slots)):
        slot = slots[head]
        first, end = slot[OUTPUT_AT] * TILE, (slot[OUTPUT_AT] + slot[SIZE]) * TILE
        for s in range(0, TILE, WIDTH):
            mean, weight = lanes(0), load(shares, s) * (penalty / width)
            for at in range(first + s, end * slot[IS_DISCRETE], TILE):
                mean += load(soft, at) * load(pull, at)
            for at in range(first + s, end, TILE):
                x = load(outputs, at)
                store(scratch, at, load(soft, at) * (load(pull, at) - mean) + 2 * weight * x)
                loss += weight * x * x
    tiles.backward(own, layers, room, count, scratch, total, none, none)
    return lane_sum(loss)
