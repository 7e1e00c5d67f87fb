"""Random numbers for rules. Each world has its own generator, so threads cannot change a game.

The generator is Chris Doty-Humphrey's SFC32. Its 32-bit words are held in 64-bit integers, where
no operation overflows, so compiled and uncompiled rules draw the same numbers.
"""

import math

from sparring.engine.records import Record

WORD = 0xFFFFFFFF
WARM_UP_ROUNDS = 15


def seed_world(world: Record, seed: int, episode: int) -> None:
    """Start the stream that belongs to one episode of one seed."""
    world.rng[0] = seed & WORD
    world.rng[1] = (seed >> 32) & WORD
    world.rng[2] = episode & WORD
    world.rng[3] = 1
    for _ in range(WARM_UP_ROUNDS):
        next_word(world)


def next_word(world: Record) -> int:
    a, b, c, counter = world.rng[0], world.rng[1], world.rng[2], world.rng[3]
    word = (a + b + counter) & WORD
    world.rng[0] = b ^ (b >> 9)
    world.rng[1] = (c + (c << 3)) & WORD
    world.rng[2] = (((c << 21) | (c >> 11)) + word) & WORD
    world.rng[3] = (counter + 1) & WORD
    return word


def uniform(world: Record, low: float, high: float) -> float:
    """A number from `low` up to, but not including, `high`."""
    return low + (high - low) * (next_word(world) / (WORD + 1))


def integer(world: Record, count: int) -> int:
    """One of 0, 1, ..., count - 1."""
    return int(uniform(world, 0.0, count))


def normal(world: Record) -> float:
    """A standard normal number, by the Box-Muller transform."""
    radius = math.sqrt(-2.0 * math.log(1.0 - uniform(world, 0.0, 1.0)))
    return radius * math.cos(uniform(world, 0.0, 2.0 * math.pi))
