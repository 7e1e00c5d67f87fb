"""What our own games share: walls, fast passes, views sorted by distance, and aiming.

Besides `agents` and `landmarks`, an arena has `before`: where each agent was a step ago.
"""

import math

from sparring.games import Field, Group, Record
from sparring.games.particles.physics import distance, length, simulate


def movers(name: str, count: int, *extra: str) -> Group:
    """A group of bodies, each with its offset from the observer and its velocity."""
    return Group(name, count, [Field(field) for field in ("x", "y", "vx", "vy", *extra)])


def advance(world: Record, half_width: float, half_height: float) -> None:
    """One step of physics inside four walls, under the thrusts that are set."""
    for i in range(len(world.agents)):
        world.before[i].x, world.before[i].y = world.agents[i].x, world.agents[i].y
    simulate(world)
    for i in range(len(world.agents)):
        body = world.agents[i]
        if abs(body.x) > half_width:
            body.x, body.vx = math.copysign(half_width, body.x), 0.0
        if abs(body.y) > half_height:
            body.y, body.vy = math.copysign(half_height, body.y), 0.0


def closest_pass(world: Record, a: int, b: int) -> float:
    """The least distance between two agents during the last step, so none can jump another."""
    x, y = world.before[b].x - world.before[a].x, world.before[b].y - world.before[a].y
    dx = world.agents[b].x - world.agents[a].x - x
    dy = world.agents[b].y - world.agents[a].y - y
    when = min(max(-(x * dx + y * dy) / max(dx * dx + dy * dy, 1e-12), 0.0), 1.0)
    return length(x + when * dx, y + when * dy)


def rank(body: Record, others: Record, first: int, last: int, index: int, skip: int) -> int:
    """The place of `others[index]` among `others[first:last]`, nearest first, without `skip`."""
    gap, place = distance(body, others[index]), 0
    for i in range(first, last):
        if i != index and i != skip:
            other_gap = distance(body, others[i])
            if other_gap < gap or (other_gap == gap and i < index):
                place += 1
    return place


def see_mover(slot: Record, me: Record, other: Record, facing: float) -> None:
    """Fills in one of `movers`. A `facing` of -1 mirrors left and right."""
    slot.x, slot.y = facing * (other.x - me.x), other.y - me.y
    slot.vx, slot.vy = facing * other.vx, other.vy


def unit(x: float, y: float) -> tuple[float, float]:
    norm = max(length(x, y), 1e-9)
    return x / norm, y / norm


def lead(body: Record, target: Record, seconds: float) -> tuple[float, float]:
    """Where `target` will be from `body`, if both keep their velocities for `seconds`."""
    x = target.x - body.x + (target.vx - body.vx) * seconds
    y = target.y - body.y + (target.vy - body.vy) * seconds
    return x, y


def seek(body: Record, x: float, y: float, gain: float, braking: float) -> tuple[float, float]:
    """The push towards a point, from where `body` will be in `braking` seconds."""
    return gain * (x - body.x - braking * body.vx), gain * (y - body.y - braking * body.vy)


def flat_out(direction: tuple[float, float]) -> tuple[float, float]:
    """A push so strong that the controls scale it down to their limit."""
    return 100.0 * direction[0], 100.0 * direction[1]
