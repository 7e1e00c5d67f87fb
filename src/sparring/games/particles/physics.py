"""Discs that push, collide and slow down, with the constants and order of operations of mpe2.

A particle world has two arrays of `Body`: `agents`, which move, and `landmarks`, which do not.
"""

import math

from sparring.games import Record, record, uniform

DT = 0.1
DAMPING = 0.25
CONTACT_FORCE = 100.0
CONTACT_MARGIN = 1e-3
OUT_OF_CONTACT = 30 * CONTACT_MARGIN
"""Across a wider gap the soft contact force is below 1e-14."""

Body = record(
    x=float,
    y=float,
    vx=float,
    vy=float,
    fx=float,
    fy=float,
    radius=float,
    accel=float,
    max_speed=float,
    solid=bool,
)


def shape_body(
    body: Record, radius: float, *, solid: bool, accel: float = 5.0, max_speed: float = math.inf
) -> None:
    """Gives a body its build. Call it from a game's `setup`."""
    body.radius, body.solid, body.accel, body.max_speed = radius, solid, accel, max_speed


def shape_bodies(bodies: Record, radius: float, *, solid: bool) -> None:
    for body in bodies:
        shape_body(body, radius, solid=solid)


def scatter(world: Record, bodies: Record, extent: float) -> None:
    """Puts each body somewhere in the square that reaches `extent` from the centre."""
    for i in range(len(bodies)):
        bodies[i].x = uniform(world, -extent, extent)
        bodies[i].y = uniform(world, -extent, extent)


def length(x: float, y: float) -> float:
    return math.sqrt(x * x + y * y)


def distance(a: Record, b: Record) -> float:
    return length(a.x - b.x, a.y - b.y)


def touching(a: Record, b: Record) -> bool:
    return distance(a, b) < a.radius + b.radius


def nearest(body: Record, others: Record, first: int, last: int) -> int:
    """The index, from `first` up to `last`, of the one of `others` that is nearest to `body`."""
    best = first
    for i in range(first + 1, last):
        if distance(body, others[i]) < distance(body, others[best]):
            best = i
    return best


def gap_to_nearest(body: Record, others: Record, first: int, last: int) -> float:
    return distance(body, others[nearest(body, others, first, last)])


def thrust(body: Record, x: float, y: float) -> None:
    """Sets a body's own force for this step, from a push in [-1, 1] on each axis."""
    body.fx = x * body.accel
    body.fy = y * body.accel


def contact_force(a: Record, b: Record) -> tuple[float, float]:
    """The force of `b` on `a`: a spring that sets in softly as the discs meet."""
    dx, dy = a.x - b.x, a.y - b.y
    reach = a.radius + b.radius + OUT_OF_CONTACT
    squared = dx * dx + dy * dy
    if not (a.solid and b.solid) or squared > reach * reach or squared == 0.0:
        return 0.0, 0.0
    apart = math.sqrt(squared)
    overlap = (a.radius + b.radius - apart) / CONTACT_MARGIN
    softplus = max(overlap, 0.0) + math.log1p(math.exp(-abs(overlap)))
    strength = CONTACT_FORCE * CONTACT_MARGIN * softplus / apart
    return strength * dx, strength * dy


def integrate(body: Record) -> None:
    """The position moves first, by the old velocity."""
    body.x += body.vx * DT
    body.y += body.vy * DT
    body.vx = body.vx * (1 - DAMPING) + body.fx * DT
    body.vy = body.vy * (1 - DAMPING) + body.fy * DT
    speed = length(body.vx, body.vy)
    if speed > body.max_speed:
        body.vx *= body.max_speed / speed
        body.vy *= body.max_speed / speed


def simulate(world: Record) -> None:
    """Adds contacts to each agent's thrust and moves the agents on by one step."""
    for i in range(len(world.agents)):
        agent = world.agents[i]
        for j in range(i + 1, len(world.agents)):
            fx, fy = contact_force(agent, world.agents[j])
            agent.fx += fx
            agent.fy += fy
            world.agents[j].fx -= fx
            world.agents[j].fy -= fy
        for j in range(len(world.landmarks)):
            fx, fy = contact_force(agent, world.landmarks[j])
            agent.fx += fx
            agent.fy += fy
    for i in range(len(world.agents)):
        integrate(world.agents[i])
