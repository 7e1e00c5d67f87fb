"""Whether an outside game's episodes follow from their seeds, which intervals take for granted.

Two copies play the same seed with the same actions, and then do so again.
"""

import hashlib
import time
from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from sparring.engine.batch import Batch, world_seeds
from sparring.engine.outside.game import OutsideGame
from sparring.engine.outside.luck import Reach

SEEDS, STEPS, SECONDS = 20, 120, 3.0
"""The comparison stops at whichever of these comes first."""
LONGEST = 1000
"""An episode is played on for up to so many steps, since its luck may come at the end."""

Kind = Literal["repeats", "copies differ", "in step", "never repeats"]


class Seeding(NamedTuple):
    kind: Kind = "repeats"
    """Copies that are in step have the same luck as each other, whatever their seeds."""
    reach: Reach = Reach()
    generators: tuple[str, ...] = ()
    """Those that it drew from, and that Sparring seeds."""

    def notes(self) -> Iterator[str]:
        if self.generators:
            names = ", ".join(self.generators)
            yield f"It draws from {names}, so Sparring seeds that for each episode."
        if self.kind == "copies differ":
            yield "Its copies differ whatever the seed, so each judged game gets a new one."

    @property
    def warning(self) -> str | None:
        cause = (
            "The environment ignores its seed in part: it has a generator that Sparring cannot "
            "reach, or its reset keeps something of the last episode"
        )
        effects = {
            "in step": "Its copies may share their luck, so judged games are played one by one",
            "never repeats": "Runs will not repeat exactly, though their intervals hold",
        }
        cure = (
            "To mend that, draw from np.random.default_rng(seed), made in reset, and start afresh."
        )
        return f"{cause}. {effects[self.kind]}. {cure}" if self.kind in effects else None


def find_seeding(game: OutsideGame) -> Seeding:
    """No copy of `game` may have played more than another."""
    if (narrow := _compare(game, is_wide=False)).kind == "repeats":
        return narrow
    wide = _compare(game, is_wide=True)
    # Each generator within reach costs time at every step.
    return narrow if wide._replace(reach=narrow.reach) == narrow else wide


def _compare(game: OutsideGame, is_wide: bool) -> Seeding:
    game.copies.search(Reach(is_wide))
    seeds, deadline = world_seeds(SEEDS, 1), time.monotonic() + SECONDS
    batch, used, steps = game.batch(seeds[[0, 0]]), set[str](), 0
    twins_agree = repeats = True
    for seed in seeds.tolist():
        first, length = _play(batch, seed, LONGEST, deadline)
        again, _ = _play(batch, seed, length)
        twins_agree &= first[0] == first[1] and again[0] == again[1]
        repeats &= sorted(first) == sorted(again)  # The copies may have changed places.
        used |= game.copies.drawn_from()
        if (steps := steps + length) >= STEPS or time.monotonic() > deadline:
            break
    kinds: list[Kind] = ["never repeats", "in step", "copies differ", "repeats"]
    reach = Reach(is_wide, "random" in used)
    return Seeding(kinds[2 * repeats + twins_agree], reach, tuple(sorted(used)))


def _play(batch: Batch, seed: int, steps: int, deadline: float = np.inf) -> tuple[list[bytes], int]:
    """A digest of each world's episode, and the number of steps."""
    batch.reseed(np.array([seed, seed]))
    digests = [hashlib.blake2b(row.tobytes()) for row in batch.observations]
    rngs = [np.random.default_rng(seed) for _ in digests]
    while not batch.over.all() and batch.steps.max() < steps and time.monotonic() < deadline:
        rows = np.flatnonzero(~batch.over).tolist()
        for row in rows:
            masks = batch.masks[row, None]
            batch.actions[row] = batch.layout.random_actions(slice(None), masks, rngs[row])[0]
        batch.step()
        for row in rows:
            for array in (batch.observations, batch.terms, batch.masks, batch.acts):
                digests[row].update(array[row].tobytes())
    return [digest.digest() for digest in digests], int(batch.steps.max())
