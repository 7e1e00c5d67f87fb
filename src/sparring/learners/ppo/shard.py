"""The worlds whose samples one process learns from."""

import numpy as np

Sums = dict[str, np.ndarray]


class Shard:
    """This one has all of a run's worlds. A Ray worker's has some, and hears of the others in sums.

    Every shard must ask for the same sums in the same order, whatever its samples are.
    """

    is_whole = True

    def __init__(self, worlds: int) -> None:
        self.worlds_of_all = worlds

    def summed(self, own: Sums) -> Sums:
        """Over all shards."""
        return own
