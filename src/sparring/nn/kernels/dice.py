"""Random numbers as a function of a key, so that they need no state and no order of work.

The mixing function is that of SplitMix64 (Steele, Lea and Flood, 2014).
"""

import numpy as np

from sparring.nn.kernels.compiling import inner, lean

_STEP, _FIRST, _SECOND = map(
    np.uint64, (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB)
)


@inner
def mixed(key: int, number: int) -> np.int64:
    """A new key for each number."""
    x = np.uint64(key) + np.uint64(number + 1) * _STEP
    x = (x ^ (x >> np.uint64(30))) * _FIRST
    x = (x ^ (x >> np.uint64(27))) * _SECOND
    return np.int64(x ^ (x >> np.uint64(31)))


@inner
def roll(keys: np.ndarray, number: int, uniform: np.ndarray) -> None:
    """For each key, a number from 0 up to, but not including, 1."""
    for s in range(len(keys)):
        uniform[s] = np.float32(mixed(keys[s], number) & 0xFFFFFF) * np.float32(2.0**-24)


@lean
def shuffle(rows: np.ndarray, key: int) -> None:
    """Each row on its own, by the method of Fisher and Yates."""
    for r in range(len(rows)):
        row, own = rows[r], mixed(key, r)
        for i in range(len(row) - 1, 0, -1):
            other = np.uint64((mixed(own, i) & 0xFFFFFFFF) * (i + 1) >> 32)
            row[i], row[other] = row[other], row[i]
