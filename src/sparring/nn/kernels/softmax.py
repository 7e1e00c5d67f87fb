"""Action heads on a tile of outputs, as `nn.heads` defines them. Slots are in a `slot_table`."""

import numpy as np

from sparring.nn.kernels.compiling import inner
from sparring.nn.kernels.tiles import TILE
from sparring.nn.kernels.vectors import WIDTH, exp, lanes, larger, load, log, store
from sparring.spec.layout import ActionLayout

ACTION_AT, OUTPUT_AT, SIZE, IS_DISCRETE, MASK_AT, ROW_SIZE = range(6)
IMPOSSIBLE = -1e30
"""A logit whose probability is exactly 0. Unlike minus infinity, it gives no NaN times 0."""
WIDEST_LOG_STD = 0.0
"""A wider Gaussian counts as no more entropy. Its samples are clipped to -1 and 1, so a bonus on
its width would cost nothing, and the width would grow until the policy is noise."""
HALF_LOG_TWO_PI = 0.9189385332046727


def slot_table(layout: ActionLayout) -> np.ndarray:
    starts = [(s.action.start, s.output.start, s.size, s.discrete) for s in layout.slots]
    masks = [(s.mask.start, s.size * (s.mask_rows > 1)) for s in layout.slots]
    return np.hstack([starts, masks], dtype=np.int64)


@inner
def forbid(
    logits: np.ndarray,
    slot: np.ndarray,
    highest: float,
    masks: np.ndarray,
    places: np.ndarray,
    firsts: np.ndarray,
) -> None:
    """Makes choices past `highest` IMPOSSIBLE, and those that the `masks` at `places` forbid.

    A game without masks gives no columns. `firsts` has each sample's choice in the first head.
    """
    for at in range((int(highest) + 1) * TILE, slot[SIZE] * TILE, WIDTH):
        store(logits, at, IMPOSSIBLE)
    for s in range(len(places) if masks.shape[1] else 0):
        start = slot[MASK_AT] + (slot[ROW_SIZE] * int(firsts[s]) if slot[ROW_SIZE] else 0)
        legal = masks[np.uint64(places[s])]
        for i in range(slot[SIZE]):
            own = np.uint64(i * TILE + s)
            logits[own] = logits[own] if legal[np.uint64(start + i)] else np.float32(IMPOSSIBLE)


@inner
def log_softmax(logits: np.ndarray, size: int) -> None:
    """In place, for the vector of samples at the start."""
    top, total = lanes(IMPOSSIBLE), lanes(0)
    for at in range(0, size * TILE, TILE):
        top = larger(load(logits, at), top)
    for at in range(0, size * TILE, TILE):
        below = load(logits, at) - top
        store(logits, at, below)
        total += exp(below)
    shift = log(total)
    for at in range(0, size * TILE, TILE):
        store(logits, at, load(logits, at) - shift)
