"""Which rows of a replay buffer make a batch: uniform, by priority, by episode, or both."""

import numba
import numpy as np

PRIORITY_FLOOR = 1e-4


class Sampler:
    """Draws a row with probability proportional to priority^alpha / its episode's length.

    Either factor can be off. Priorities follow Schaul et al. (2016): a row's priority is its last
    TD error, and a new row gets the highest so far. Dividing by the length gives every episode the
    same share. An episode that is still going counts as if it ran to the time limit.
    """

    def __init__(self, capacity: int, worlds: int, alpha: float, episode_limit: int | None) -> None:
        """Without `episode_limit`, the lengths of episodes do not matter."""
        self._alpha, self._limit = alpha, episode_limit
        self._uniform = not alpha and episode_limit is None
        rows = 0 if self._uniform else capacity
        self._tree = np.zeros(2 << max(rows - 1, 1).bit_length())
        self._priority, self._share = np.ones(rows), np.ones(rows)
        self._highest = np.ones(())
        # An episode's rows are chained by serial number, which tells when one was overwritten.
        self._previous = np.full(rows, -1)
        self._newest, self._length = np.full(worlds, -1), np.zeros(worlds, np.int64)

    def add(self, written: int, worlds: np.ndarray, over: np.ndarray) -> None:
        """The buffer now has `written` rows, the last of them one from each of `worlds`."""
        if self._uniform:
            return
        serials = np.arange(written - len(worlds), written)
        places = serials % len(self._priority)
        self._priority[places] = self._highest
        if self._limit is not None:
            self._share[places] = 1 / self._limit
            self._previous[places], self._newest[worlds] = self._newest[worlds], serials
            self._length[worlds] += 1
            places = np.concatenate([places, *self._close_episodes(over, written)])
        self._refresh(places)

    def draw(
        self, count: int, filled: int, beta: float, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Rows, and importance weights of at most 1 that undo the priorities to the power beta."""
        if self._uniform:
            return rng.integers(filled, size=count), np.ones(count, np.float32)
        places = _find(self._tree, (np.arange(count) + rng.random(count)) / count * self._tree[1])
        weights = self._priority[places] ** -beta
        return places, (weights / weights.max()).astype(np.float32)

    def prioritise(self, places: np.ndarray, errors: np.ndarray) -> None:
        if self._alpha:
            self._priority[places] = (errors + PRIORITY_FLOOR) ** self._alpha
            self._highest[...] = max(self._highest, self._priority[places].max())
            self._refresh(places)

    def arrays(self) -> dict[str, np.ndarray]:
        names = ("tree", "priority", "share", "highest", "previous", "newest", "length")
        return {name: getattr(self, f"_{name}") for name in names}

    def _close_episodes(self, over: np.ndarray, written: int) -> list[np.ndarray]:
        capacity, changed = len(self._share), []
        serials, lengths = self._newest[over], self._length[over]
        while (kept := serials >= max(written - capacity, 0)).any():
            places, lengths = serials[kept] % capacity, lengths[kept]
            self._share[places] = 1 / lengths
            serials = self._previous[places]
            changed.append(places)
        self._newest[over], self._length[over] = -1, 0
        return changed

    def _refresh(self, places: np.ndarray) -> None:
        _assign(self._tree, places, self._priority[places] * self._share[places])


@numba.njit(cache=True)
def _assign(tree: np.ndarray, places: np.ndarray, weights: np.ndarray) -> None:
    """Sets leaves of a sum tree, whose node i is the sum of nodes 2i and 2i + 1."""
    for i in range(len(places)):
        node = len(tree) // 2 + places[i]
        tree[node] = weights[i]
        while node > 1:
            node //= 2
            tree[node] = tree[2 * node] + tree[2 * node + 1]


@numba.njit(cache=True)
def _find(tree: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """The leaf in which each position along the running sum falls. It is never an empty one."""
    leaves = len(tree) // 2
    places = np.empty(len(positions), np.int64)
    for i in range(len(positions)):
        node, rest = 1, positions[i]
        while node < leaves:
            node *= 2
            if rest >= tree[node] and tree[node + 1] > 0:
                rest -= tree[node]
                node += 1
        places[i] = node - leaves
    return places
