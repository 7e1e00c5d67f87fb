"""The loops over worlds that the linker compiles together with a game's rules.

The functions and tables at the top are sockets: `with_globals` plugs a game's own in under their
names. To the compiler the tables are then constants, so it unrolls the loops over them.
"""

import math

import numpy as np

from sparring.engine.chance import integer, seed_world
from sparring.engine.records import DRAW, Record

NO_FAULT = -1

# Positions in a world count 8-byte words; positions in a view count float32 values.
ACTION_AT = np.zeros((0, 0), int)  # [agent, column]
IS_CHOICE = np.zeros(0, bool)  # [column]
LOW = HIGH = np.zeros((0, 0))  # [agent, column]
TERM_AT = np.zeros((0, 0), int)  # [agent, term]
SIDE_OF = np.zeros(0, int)  # [agent]
OBSERVATION_AT = np.zeros((0, 0), int)  # [agent, number]
STATE_AT = np.zeros((0, 0), int)  # [side, number]
FULL_MASK = np.zeros((0, 0), bool)  # [agent, choice]
HEADS = np.zeros((0, 3), int)  # [discrete head, (start in a mask, choices, step between rows)]
VIEW_SIZE = 0
FROM_VIEW = False
OBSERVATION_IN_ORDER = STATE_IN_ORDER = False  # The table says 0, 1, 2..., so a copy will do.


def reset(world: Record) -> None:
    """The game's `reset`."""


def step(world: Record) -> None:
    """The game's `step`."""


def observe(world: Record, me: int, view: Record) -> None:
    """The game's `observe`."""


def legal(world: Record, me: int, mask: Record) -> None:
    """The game's `legal`, if it has one."""


def observe_state(world: Record, side: int, view: Record) -> None:
    """The game's `observe_state`, if it has one."""


def bot(world: Record, me: int, action: Record) -> None:
    """One of the game's bots."""


def bot_from_view(view: Record, mask: Record, dice: Record, action: Record) -> None:
    """One of the bots that are not given the world."""


def advance(
    first: int,
    last: int,
    restart: bool,
    worlds: np.ndarray,
    views: np.ndarray,
    state_views: np.ndarray,
    mask_records: np.ndarray,
    arrays: tuple,
) -> int:
    """Steps the running worlds in [first, last), or restarts those that are over.

    Returns the index of a world with a number that is not finite or a winner that is no side,
    or NO_FAULT.
    """
    (floats, ints, view_numbers, state_numbers, start, payoff_weight, max_steps) = arrays[:7]
    (seeds, episodes, over, actions, terms, observations, states, masks) = arrays[7:]
    agents, fault = len(SIDE_OF), NO_FAULT

    for w in range(max(first, 0), last):
        if over[w] != restart:
            continue
        world, finite = worlds[w], True

        if restart:
            for i in range(len(start)):
                ints[w, i] = start[i]
            seed_world(world, seeds[w], episodes[w])
            episodes[w] += 1
            reset(world)
        else:
            for me in range(agents):
                for i in range(len(IS_CHOICE)):
                    value = min(max(actions[w, me, i], LOW[me, i]), HIGH[me, i])
                    if IS_CHOICE[i]:
                        ints[w, ACTION_AT[me, i]] = int(value)
                    else:
                        floats[w, ACTION_AT[me, i]] = value
                for i in range(TERM_AT.shape[1]):
                    floats[w, TERM_AT[me, i]] = 0.0
            world.steps += 1
            world.clock += 1.0
            step(world)
            world.truncated = world.steps >= max_steps and not world.finished
            for me in range(agents):
                payoff = 0.0
                for i in range(TERM_AT.shape[1]):
                    earned = floats[w, TERM_AT[me, i]]
                    terms[w, me, i] = earned
                    payoff += earned * payoff_weight[me, i]
                world.payoff[SIDE_OF[me]] += payoff
                finite &= math.isfinite(payoff)  # Even at weight 0, a bad term makes it NaN.
        over[w] = world.finished or world.truncated
        if over[w]:
            leader, top = DRAW, -math.inf
            for side in range(len(world.payoff)):
                standing = floats[w, floats.shape[1] - len(world.payoff) + side]
                finite &= math.isfinite(standing)
                if standing >= top:
                    leader, top = side if standing > top else DRAW, standing
            if world.winner == DRAW and len(world.payoff) > 1:
                world.winner = leader

        for me in range(agents):
            for i in range(VIEW_SIZE):
                view_numbers[me, i] = 0.0
            world.acts[me] = world.acts[me] and world.alive[me] and not world.timed_out[me]
        for me in range(agents):
            if world.alive[me]:
                observe(world, me, views[me])
            for i in range(FULL_MASK.shape[1]):
                masks[w, me, i] = FULL_MASK[me, i]
            if world.acts[me] and not world.finished:
                legal(world, me, mask_records[w, me])
        for me in range(agents):
            for i in range(OBSERVATION_AT.shape[1]):
                if OBSERVATION_IN_ORDER:
                    observations[w, me, i] = view_numbers[me, i]
                elif OBSERVATION_AT[me, i] >= 0:
                    observations[w, me, i] = view_numbers[me, OBSERVATION_AT[me, i]]
            for i in range(OBSERVATION_AT.shape[1]):
                finite &= abs(observations[w, me, i]) < np.float32(math.inf)

        for side in range(states.shape[1]):
            for i in range(state_numbers.shape[1]):
                state_numbers[side, i] = 0.0
            observe_state(world, side, state_views[side])
            for i in range(STATE_AT.shape[1]):
                if STATE_IN_ORDER:
                    states[w, side, i] = state_numbers[side, i]
                elif STATE_AT[side, i] >= 0:
                    states[w, side, i] = state_numbers[side, STATE_AT[side, i]]
            for i in range(STATE_AT.shape[1]):
                finite &= abs(states[w, side, i]) < np.float32(math.inf)

        if not (finite and DRAW <= world.winner < len(world.payoff)):
            fault = w
    return fault


def script(
    count: int,
    rows: np.ndarray,
    first_agent: int,
    last_agent: int,
    worlds: np.ndarray,
    views: np.ndarray,
    mask_records: np.ndarray,
    dice: np.ndarray,
    arrays: tuple,
) -> int:
    """Lets a bot choose for some agents in the first `count` worlds of `rows`.

    The bot writes into the world's own action record, which is then put back as it was: the next
    bot must not see this one's choice.
    """
    floats, ints, view_numbers, observations, actions = arrays
    kept = np.empty(len(IS_CHOICE), np.int64)
    for index in range(count):
        w = rows[index]
        world = worlds[w]
        for me in range(first_agent, last_agent):
            if not world.acts[me] or world.finished:
                continue
            for i in range(len(IS_CHOICE)):
                kept[i] = ints[w, ACTION_AT[me, i]]
                ints[w, ACTION_AT[me, i]] = 0
            if FROM_VIEW:
                for i in range(VIEW_SIZE):
                    view_numbers[me, i] = 0.0
                for i in range(OBSERVATION_AT.shape[1]):
                    if OBSERVATION_AT[me, i] >= 0:
                        view_numbers[me, OBSERVATION_AT[me, i]] = observations[w, me, i]
                seed = world.rng[0] | (world.rng[1] >> 1) << 32
                seed_world(dice[0], seed, world.steps * len(SIDE_OF) + me)
                bot_from_view(views[me], mask_records[w, me], dice[0], world.action[me])
            else:
                bot(world, me, world.action[me])
            for i in range(len(IS_CHOICE)):
                if IS_CHOICE[i]:
                    actions[w, me, i] = ints[w, ACTION_AT[me, i]]
                else:
                    actions[w, me, i] = floats[w, ACTION_AT[me, i]]
                ints[w, ACTION_AT[me, i]] = kept[i]
    return NO_FAULT


def playout(
    count: int,
    rows: np.ndarray,
    worlds: np.ndarray,
    views: np.ndarray,
    state_views: np.ndarray,
    mask_records: np.ndarray,
    arrays: tuple,
) -> int:
    """Plays the first `count` worlds of `rows` to the end, with random legal choices.

    All heads are discrete. It returns as `advance` does. Its own `advance` observes nothing.
    """
    over, actions, masks = arrays[9], arrays[10], arrays[14]
    for index in range(count):
        w = rows[index]
        world = worlds[w]
        while not over[w]:
            for me in range(len(SIDE_OF)):
                for head in range(len(HEADS)):
                    start = HEADS[head, 0] + HEADS[head, 2] * int(actions[w, me, 0])
                    size, legal_choices, choice = HEADS[head, 1] * world.acts[me], 0, 0
                    for i in range(size):
                        legal_choices += masks[w, me, start + i]
                    left = integer(world, legal_choices) if legal_choices > 1 else 0
                    for i in range(size if legal_choices else 0):
                        left -= masks[w, me, start + i]
                        choice += left >= 0
                    actions[w, me, head] = choice
            if advance(w, w + 1, False, worlds, views, state_views, mask_records, arrays) >= 0:
                return w
    return NO_FAULT
