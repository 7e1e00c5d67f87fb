"""Rings of players in which each beats the next."""

from itertools import combinations, permutations

import numpy as np

MOST = 5


def find_cycles(lead: np.ndarray) -> list[list[int]]:
    """The clearest rings of three, or failing those of four, and at most MOST of them.

    `lead[i, j]` is by how much i beats j, and 0 unless that is more than noise.
    Two unlike sides can have no ring of three.
    """
    involved = np.flatnonzero((lead > 0).any(0) & (lead > 0).any(1)).tolist()
    for length in (3, 4):
        rings = [
            [first, *order]
            for first, *rest in combinations(involved, length)
            for order in permutations(rest)
            if lead[first, order[0]] > 0 and lead[order[-1], first] > 0
        ]
        weakest = [lead[ring, np.roll(ring, -1)].min() for ring in rings]
        clear = sorted((-link, ring) for link, ring in zip(weakest, rings, strict=True) if link > 0)
        if clear:
            return [ring for _, ring in clear[:MOST]]
    return []
