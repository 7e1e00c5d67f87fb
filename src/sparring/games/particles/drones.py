"""Slow drones with short sensors defend a zone against one fast intruder, among obstacles."""

import math
from collections.abc import Iterator
from typing import Annotated

from sparring.games import (
    Agent,
    Bar,
    Bot,
    Circle,
    Field,
    Game,
    Group,
    Label,
    Record,
    Shape,
    Side,
    Term,
    finish,
    uniform,
)
from sparring.games.particles import arena, common, controls
from sparring.games.particles.arena import flat_out, lead, seek, unit
from sparring.games.particles.physics import (
    DAMPING,
    DT,
    Body,
    distance,
    gap_to_nearest,
    length,
    shape_bodies,
    shape_body,
    thrust,
)

DEFENDERS, INTRUDER = 0, 1
EDGE = 1.8
ZONE = 0.4
"""The radius of the zone, which is in the middle."""
CAPTURE = 0.12
SENSOR_RANGE = 1.0
OBSTACLES = 3

# The bots' numbers come from a search in which each side in turn was fitted against the other.
POST = 0.3
"""Defenders wait this far from the middle while they sense nothing."""
WALL_STEP = 0.54
"""The angle between neighbours in the wall, in radians."""
POUNCE = 0.16
HEADINGS = 16
HORIZON = 9
"""The intruder tries each heading this many steps ahead."""
NERVE = 0.03
"""It takes a run that clears every defender by this much."""

TERMS = (
    Term("capture", 5.0, "A capture: 1 to the defenders, -1 to the intruder.", shared=True),
    Term("breach", 5.0, "The zone is reached: -1 and 1.", shared=True),
    Term("held_off", 5.0, "The intruder's time runs out: 1 and -1.", shared=True),
    Term(
        "advance",
        1.0,
        "How much nearer the intruder got to the zone; minus that to defenders.",
        shared=True,
        shaping=True,
    ),
    Term(
        "close_in",
        1.0,
        "How much nearer the nearest defender got; minus that to the intruder.",
        shared=True,
        shaping=True,
    ),
    Term(
        "block",
        1.0,
        "Defender: how much nearer it got to where the intruder would enter.",
        shaping=True,
    ),
    Term("stray", 0.1, "Defender: minus its distance outside the zone.", shaping=True),
)


def defenders(world: Record) -> int:
    """How many there are, which is also the intruder's index."""
    return len(world.agents) - 1


def place(body: Record, radius: float, angle: float) -> None:
    body.x, body.y = radius * math.cos(angle), radius * math.sin(angle)


def reset(world: Record) -> None:
    count = defenders(world)
    turn = uniform(world, 0.0, math.tau)
    for me in range(count):
        place(world.agents[me], uniform(world, 0.6 * ZONE, ZONE), turn + math.tau * me / count)
    place(world.agents[count], uniform(world, 1.5, EDGE), uniform(world, 0.0, math.tau))
    turn = uniform(world, 0.0, math.tau)
    for i in range(OBSTACLES):
        angle = turn + math.tau * (i + uniform(world, 0.0, 0.6)) / OBSTACLES
        place(world.landmarks[i], uniform(world, 0.85, 1.25), angle)


def step(world: Record) -> None:
    for me in range(len(world.agents)):
        x, y = controls.read_force(world.action[me])
        thrust(world.agents[me], x, y)
    arena.advance(world, EDGE, EDGE)
    guide(world)
    ours, theirs = world.shared[DEFENDERS], world.shared[INTRUDER]
    intruder = world.agents[defenders(world)]
    if is_captured(world):
        ours.capture, theirs.capture = 1.0, -1.0
        finish(world, DEFENDERS)
    elif length(intruder.x, intruder.y) < ZONE:
        ours.breach, theirs.breach = -1.0, 1.0
        finish(world, INTRUDER)
    elif world.steps >= world.last_step:
        ours.held_off, theirs.held_off = 1.0, -1.0
        finish(world, DEFENDERS)


def is_captured(world: Record) -> bool:
    least = math.inf
    for me in range(defenders(world)):
        least = min(least, arena.closest_pass(world, me, defenders(world)))
    return least < CAPTURE


def gap_to_entry(defender: Record, intruder: Record) -> float:
    """The distance to the point just outside the zone that faces the intruder."""
    x, y = unit(intruder.x, intruder.y)
    return length(defender.x - (ZONE + CAPTURE) * x, defender.y - (ZONE + CAPTURE) * y)


def guide(world: Record) -> None:
    count = defenders(world)
    was, now = world.before[count], world.agents[count]
    advance = length(was.x, was.y) - length(now.x, now.y)
    closed = gap_to_nearest(was, world.before, 0, count) - gap_to_nearest(
        now, world.agents, 0, count
    )
    world.shared[DEFENDERS].advance, world.shared[INTRUDER].advance = -advance, advance
    world.shared[DEFENDERS].close_in, world.shared[INTRUDER].close_in = closed, -closed
    for me in range(count):
        body = world.agents[me]
        world.reward[me].block = gap_to_entry(world.before[me], was) - gap_to_entry(body, now)
        world.reward[me].stray = -max(length(body.x, body.y) - ZONE, 0.0)


def senses(world: Record, me: int, other: int) -> bool:
    """Defenders know where each other are, and share what any of their sensors picks up."""
    count = defenders(world)
    if me == count:
        return distance(world.agents[me], world.agents[other]) < SENSOR_RANGE
    if other < count:
        return True
    return gap_to_nearest(world.agents[count], world.agents, 0, count) < SENSOR_RANGE


def time_left(world: Record) -> float:
    return 1.0 - world.steps / world.last_step


def observe(world: Record, me: int, view: Record) -> None:
    body, count = world.agents[me], defenders(world)
    common.see_self(world, me, view)
    view.time_left = time_left(world)
    for i in range(OBSTACLES):
        slot = view.obstacles[arena.rank(body, world.landmarks, 0, OBSTACLES, i, -1)]
        common.see_offset(slot, body, world.landmarks[i])
    for i in range(count + 1):
        if i != me and senses(world, me, i):
            if i == count:
                slot = view.intruder[0]
            else:
                slot = view.defenders[arena.rank(body, world.agents, 0, count, i, me)]
            arena.see_mover(slot, body, world.agents[i], 1.0)
            slot.seen = 1.0


def fly(world: Record, me: int, action: Record, force: tuple[float, float]) -> None:
    """Pushes along `force`, bent around any obstacle that lies just ahead."""
    body, (x, y) = world.agents[me], force
    for i in range(OBSTACLES):
        obstacle = world.landmarks[i]
        to_x, to_y = lead(body, obstacle, 0.15)
        if length(to_x, to_y) < obstacle.radius + 0.12:
            to_x, to_y = unit(to_x, to_y)
            inward = max(x * to_x + y * to_y, 0.0)
            x, y = x - inward * to_x, y - inward * to_y
    controls.write_force(action, x, y)


def to_post(world: Record, me: int) -> tuple[float, float]:
    """The push to a defender's place on the evenly spaced ring that best fits where they are."""
    x = y = 0.0
    for i in range(defenders(world)):
        turn, other = math.tau * (me - i) / defenders(world), world.agents[i]
        x += other.x * math.cos(turn) - other.y * math.sin(turn)
        y += other.x * math.sin(turn) + other.y * math.cos(turn)
    x, y = unit(x, y)
    return seek(world.agents[me], POST * x, POST * y, 8.0, 0.3)


def bearing(body: Record, x: float, y: float) -> float:
    """The angle at the middle of the zone from the direction (x, y) round to `body`."""
    return math.atan2(x * body.y - y * body.x, x * body.x + y * body.y)


def to_wall(world: Record, me: int) -> tuple[float, float]:
    """The push to a defender's place on an arc across the intruder's path."""
    body, count = world.agents[me], defenders(world)
    intruder = world.agents[count]
    out = length(intruder.x, intruder.y)
    x, y = intruder.x + 0.56 * out * intruder.vx, intruder.y + 0.56 * out * intruder.vy
    file = 0.0  # Counted from the middle of the wall, in the order that they stand in now.
    for i in range(count):
        if i != me:
            file += 0.5 if bearing(body, x, y) > bearing(world.agents[i], x, y) else -0.5
    angle = math.atan2(y, x) + file * min(WALL_STEP, math.tau / count)
    radius = 0.68 - 0.35 * out  # Deep while the intruder is far, where turning is quick.
    return seek(body, radius * math.cos(angle), radius * math.sin(angle), 124.0, 0.47)


def intercept(world: Record, me: int, action: Record) -> None:
    body, intruder = world.agents[me], world.agents[defenders(world)]
    if senses(world, me, defenders(world)):
        force = flat_out(lead(body, intruder, min(0.6 * distance(body, intruder), 0.4)))
    else:
        force = to_post(world, me)
    fly(world, me, action, force)


def wall(world: Record, me: int, action: Record) -> None:
    body, intruder = world.agents[me], world.agents[defenders(world)]
    x, y = lead(body, intruder, 0.24)
    if not senses(world, me, defenders(world)):
        force = to_post(world, me)
    elif min(length(x, y), distance(body, intruder)) < POUNCE:
        force = flat_out((x, y))
    else:
        force = to_wall(world, me)
    fly(world, me, action, force)


def dash(world: Record, me: int, action: Record) -> None:
    fly(world, me, action, flat_out(seek(world.agents[me], 0.0, 0.0, 1.0, 0.2)))


def weave(world: Record, me: int, swerve: float) -> tuple[float, float]:
    """The push towards the zone, `swerve` to one side, and away from defenders that are near."""
    body = world.agents[me]
    out_x, out_y = unit(body.x, body.y)
    pull = length(body.x + 0.3 * body.vx, body.y + 0.3 * body.vy)
    x, y = -pull * out_x - swerve * out_y, -pull * out_y + swerve * out_x
    for i in range(defenders(world)):
        if senses(world, me, i):
            from_x, from_y = lead(world.agents[i], body, 0.21)
            weight = 0.03 / max(length(from_x, from_y), 0.05) ** 3
            x, y = x + weight * from_x, y + weight * from_y
    return flat_out((x, y))


def dodge(world: Record, me: int, action: Record) -> None:
    fly(world, me, action, weave(world, me, 0.0))


def clearance(world: Record, me: int, push_x: float, push_y: float) -> float:
    """How narrowly a run under one steady push gets past the defenders that `me` senses.

    Each defender is taken to coast. A run that hits an
    obstacle or does not get to the zone in time has a clearance of minus infinity.
    """
    body = world.agents[me]
    x, y, vx, vy = body.x, body.y, body.vx, body.vy
    least, coast, drift = 1.0, 0.0, DT
    for _ in range(min(HORIZON, world.last_step - world.steps)):
        x, y = x + vx * DT, y + vy * DT
        vx = vx * (1 - DAMPING) + push_x * body.accel * DT
        vy = vy * (1 - DAMPING) + push_y * body.accel * DT
        slowed = min(body.max_speed / max(length(vx, vy), 1e-9), 1.0)
        vx, vy = vx * slowed, vy * slowed
        coast, drift = coast + drift, drift * (1 - DAMPING)
        for i in range(OBSTACLES):
            obstacle = world.landmarks[i]
            if length(x - obstacle.x, y - obstacle.y) < obstacle.radius + body.radius:
                return -math.inf
        for i in range(defenders(world)):
            if senses(world, me, i):
                other = world.agents[i]
                gap = length(other.x + coast * other.vx - x, other.y + coast * other.vy - y)
                least = min(least, gap - CAPTURE)
        if length(x, y) < ZONE:
            return least
    return -math.inf


def feint(world: Record, me: int, action: Record) -> None:
    body = world.agents[me]
    best, best_x, best_y = -math.inf, 0.0, 0.0
    for i in range(HEADINGS):
        angle = math.atan2(-body.y, -body.x) + 1.4 * math.pi * ((i + 0.5) / HEADINGS - 0.5)
        x, y = math.cos(angle), math.sin(angle)
        scale = max(abs(x), abs(y))
        room = clearance(world, me, x / scale, y / scale)
        if room > best:
            best, best_x, best_y = room, x / scale, y / scale
    last_chance = world.last_step - world.steps <= HORIZON + 2
    if best > (-math.inf if last_chance else NERVE):
        controls.write_force(action, best_x, best_y)
    else:
        fly(world, me, action, weave(world, me, 0.08 * swing(world)))


def swing(world: Record) -> float:
    """1 or -1, changing every few steps. The layout serves as a die, so the rhythm varies."""
    whim = 0.0
    for i in range(OBSTACLES):
        whim += 100.0 * world.landmarks[i].x
    steps_per_swing = 2.25 + 4.5 * (whim % 1.0)
    return 1.0 if int(world.steps / steps_per_swing + whim % 2.0) % 2 else -1.0


def draw(world: Record) -> Iterator[Shape]:
    count = defenders(world)
    yield from common.draw_square(EDGE)
    yield Circle(0.0, 0.0, ZONE, "goal", filled=False)
    yield Label(0.0, 0.0, "zone")
    for obstacle in world.landmarks:
        yield Circle(obstacle.x, obstacle.y, obstacle.radius, "obstacle")
    for me, body in enumerate(world.agents[:count]):
        yield Circle(body.x, body.y, CAPTURE, DEFENDERS, filled=False)
        yield common.draw_agent(world, me, DEFENDERS)
    name = "intruder" if senses(world, 0, count) else "intruder (unseen)"
    yield from common.draw_named(world, count, INTRUDER, name)
    yield Bar(0.0, -EDGE - 0.1, 2 * EDGE, 0.04, INTRUDER, time_left(world))
    if world.finished:
        yield Label(0.0, EDGE + 0.1, ("defenders win", "intruder wins")[world.winner], world.winner)


def goal(world: Record, side: int) -> str:
    if side == INTRUDER:
        return "You win by reaching the zone in time. Keep out of the defenders' rings."
    return "You win by catching the intruder in a ring, or by keeping it out of the zone."


def reason(world: Record, side: int) -> str:
    if world.winner == INTRUDER:
        return "The intruder reached the zone."
    return "The intruder was caught." if is_captured(world) else "The time is up."


def make(
    num_defenders: Annotated[int, common.how_many("How many defenders.")] = 3,
    max_cycles: common.MaxCycles = 50,
) -> Game:
    def agent(name: str, *others: Group) -> Agent:
        own = (Field("velocity", 2), Field("position", 2), Field("time_left"))
        observation: list[Field | Group] = [*own, *others, common.points("obstacles", OBSTACLES)]
        return Agent(name, observation, (controls.force_head(continuous=True),))

    def setup(world: Record) -> None:
        world.last_step = max_cycles
        for body in world.agents[:num_defenders]:
            shape_body(body, 0.04, solid=True, accel=2.6, max_speed=0.7)
        shape_body(world.agents[num_defenders], 0.04, solid=True, accel=4.0, max_speed=1.2)
        shape_bodies(world.landmarks, 0.13, solid=True)

    defender_sees = (
        arena.movers("intruder", 1, "seen"),
        arena.movers("defenders", num_defenders - 1, "seen"),
    )
    return Game(
        best_by="outcome",
        about="Slow drones defend a zone against a fast intruder, among obstacles.",
        sides=(
            Side(
                "defenders", [agent(f"defender_{i}", *defender_sees) for i in range(num_defenders)]
            ),
            Side(
                "intruder", [agent("intruder_0", arena.movers("defenders", num_defenders, "seen"))]
            ),
        ),
        terms=TERMS,
        max_steps=max_cycles,
        world={
            "agents": (Body, num_defenders + 1),
            "landmarks": (Body, OBSTACLES),
            "before": (Body, num_defenders + 1),
            "last_step": int,
        },
        setup=setup,
        reset=reset,
        step=step,
        observe=observe,
        draw=draw,
        choice_names={"move": ("x", "y")},
        controls=controls.arrow_keys(INTRUDER, steps_per_second=6, goal=goal, reason=reason),
        frame=(-2.0, -2.0, 2.0, 2.0),
        bots=(
            Bot("intercept", intercept, ("defenders",), "Flies at where the intruder will be."),
            Bot("wall", wall, ("defenders",), "Lines up across the intruder's path, and pounces."),
            Bot("dash", dash, ("intruder",), "Flies straight at the zone, around obstacles."),
            Bot("dodge", dodge, ("intruder",), "Heads for the zone and swerves from defenders."),
            Bot("feint", feint, ("intruder",), "Weaves, and dives when it sees a gap."),
        ),
    )
