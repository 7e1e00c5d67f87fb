"""The loop that plays a segment. It knows no game and no network, only calls and copies.

Threads claim blocks of worlds, and play a block for all the steps while it is in cache. All that
happens in a world depends on that world alone, so the number of threads changes no bit.
"""

import numpy as np

from sparring.engine.threads import Ticket
from sparring.nn.kernels.compiling import inner, lean
from sparring.nn.kernels.pointers import call, claim, copy_bytes

CHOSEN, STEPPED, RESTARTED, PLANNED = range(4)
"""When a copy is made. The third is for the worlds that start anew, the fourth for the others."""
MOMENT, SOURCE, SOURCE_ROW, TARGET, TARGET_ROW, TARGET_STEP, BYTES = range(7)
"""The columns of `copies`: addresses, and strides in bytes."""
STATUS, WORLD, CAUSE = range(3)
"""The numbers of `failure`."""
RULES, MASK, PLAYER = range(1, 4)
"""The causes."""
SIDE, ROLE = range(2)
"""The columns of `seats`. One whose side is -1 is in every world."""
ACTS, PLANS, NARROWS = range(3)
"""The roles: to choose before a step, or after the last, or to apply mask rules before either."""


@lean
def play(
    ticket: Ticket,
    sizes: tuple,
    advance: np.ndarray,
    players: tuple,
    worlds: tuple,
    copies: np.ndarray,
    failure: np.ndarray,
) -> None:
    """`advance` and `calls` are this thread's own, and the players read its `rows`.

    `playing` is [world, side], and names a seat. Without `restarts`, a world that is over stays so.
    `turnover` adds up the sizes of a world's rewards. `needs` is that of the action layout.
    """
    steps, block, restarts, finished_at, acts_at = sizes
    over, ended, flags, masks, needs, terms, weights, turnover = worlds
    players_now, planners, rules = np.int64(ACTS), np.int64(PLANS), np.int64(NARROWS)
    while True:
        first = claim(ticket) * block
        last = min(first + block, len(over))
        if first < 0:
            return
        advance[1], advance[2] = first, last
        for t in range(steps):
            running = 0
            for w in range(first, last):
                ended[w] = over[w]
                running += not over[w]
            if not running:
                break
            if not _ask(players, players_now, ended, first, last, failure):
                return
            _copy(copies, np.int64(CHOSEN), t, ended, first, last)
            advance[3] = False
            if not _call(advance, np.int64(RULES), failure):
                return
            for w in range(first, last if len(turnover) else 0):
                for i in range(0 if ended[w] else len(weights)):
                    turnover[w] += abs(terms[w, i]) * weights[i]
            if restarts:
                for w in range(first, last):
                    ended[w] = flags[w, finished_at]
                _ask(players, rules, ended, first, last, failure)
                for w in range(first, last):  # At a time limit, a critic asks what would come next.
                    ended[w] = flags[w, finished_at] or not over[w]
                if not _ask(players, planners, ended, first, last, failure):
                    return
                for w in range(first, last):
                    ended[w] = over[w]
                _copy(copies, np.int64(STEPPED), t, ended, first, last)
                _copy(copies, np.int64(RESTARTED), t, ended, first, last)
                advance[3] = True
                if not _call(advance, np.int64(RULES), failure):
                    return
                for w in range(first, last):
                    ended[w] = not ended[w]
                _ask(players, rules, ended, first, last, failure)
                for w in range(first, last):
                    ended[w] = not ended[w]
            for w in range(first, last if len(needs) else 0):
                for agent in range(0 if over[w] else masks.shape[1]):
                    if flags[w, acts_at + agent] and _is_stuck(masks[w, agent], needs):
                        failure[WORLD], failure[CAUSE] = w, MASK
                        return
            if restarts:
                if not _ask(players, planners, over, first, last, failure):
                    return
                _copy(copies, np.int64(PLANNED), t, ended, first, last)


@inner
def _call(words: np.ndarray, cause: int, failure: np.ndarray) -> bool:
    """Whether all went well. Otherwise the function has returned a world."""
    failure[WORLD] = call(words, failure)
    failure[CAUSE] = cause * (failure[WORLD] >= 0)
    return failure[WORLD] < 0


@inner
def _ask(
    players: tuple, role: int, skipped: np.ndarray, first: int, last: int, failure: np.ndarray
) -> bool:
    """Calls the seats of one role. Returns whether all went well."""
    calls, seats, playing, rows = players
    for seat in range(len(seats)):
        count = 0
        for w in range(first, last if seats[seat, ROLE] == role else 0):
            rows[count] = w
            side = seats[seat, SIDE]
            count += (side < 0 or playing[w, side] == seat) and not skipped[w]
        calls[seat, 1] = count
        if count and not _call(calls[seat], np.int64(PLAYER), failure):
            return False
    return True


@inner
def _copy(
    copies: np.ndarray, moment: int, t: int, ended: np.ndarray, first: int, last: int
) -> None:
    for index in range(len(copies)):
        own = copies[index]
        if own[MOMENT] != moment:
            continue
        source, target, size = own[SOURCE], own[TARGET] + t * own[TARGET_STEP], own[BYTES]
        if moment < RESTARTED and own[SOURCE_ROW] == size == own[TARGET_ROW]:
            copy_bytes(target + first * size, source + first * size, (last - first) * size)
            continue
        for w in range(first, last):
            if moment < RESTARTED or ended[w] == (moment == RESTARTED):
                copy_bytes(target + w * own[TARGET_ROW], source + w * own[SOURCE_ROW], size)


@inner
def _is_stuck(mask: np.ndarray, needs: np.ndarray) -> bool:
    for need in range(len(needs)):
        first, at, stop = needs[need, 0], needs[need, 1], needs[need, 2]
        if first < 0 or mask[first]:
            while at < stop and not mask[at]:
                at += 1
            if at == stop:
                return True
    return False
