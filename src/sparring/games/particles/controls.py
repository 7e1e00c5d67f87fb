"""mpe2's `move` head: stay, left, right, down, up, as one choice or as five strengths."""

from sparring.games import Continuous, Discrete, Game, Record
from sparring.games.particles.physics import simulate, thrust

STAY, LEFT, RIGHT, DOWN, UP = range(5)


def move_head(continuous: bool) -> Continuous | Discrete:
    return Continuous("move", 5, low=0.0, high=1.0) if continuous else Discrete("move", 5)


def read_push(action: Record) -> tuple[float, float]:
    """The push that an action stands for, in [-1, 1] on each axis."""
    return action.move[RIGHT] - action.move[LEFT], action.move[UP] - action.move[DOWN]


def write_push(action: Record, x: float, y: float) -> None:
    """The action for a push. One that is too strong is scaled until its larger component is 1."""
    scale = max(abs(x), abs(y), 1.0)
    action.move[LEFT], action.move[RIGHT] = max(-x, 0.0) / scale, max(x, 0.0) / scale
    action.move[DOWN], action.move[UP] = max(-y, 0.0) / scale, max(y, 0.0) / scale


def _read_choice(action: Record) -> tuple[float, float]:
    x = 1.0 if action.move == RIGHT else -1.0 if action.move == LEFT else 0.0
    y = 1.0 if action.move == UP else -1.0 if action.move == DOWN else 0.0
    return x, y


def _write_choice(action: Record, x: float, y: float) -> None:
    if max(abs(x), abs(y)) < 0.5:
        action.move = STAY
    elif abs(x) >= abs(y):
        action.move = RIGHT if x > 0 else LEFT
    else:
        action.move = UP if y > 0 else DOWN


def with_controls(game: Game, continuous: bool) -> Game:
    """Rules are written for the continuous head. This swaps in the discrete one where asked."""
    if continuous:
        return game
    return game.with_rule(read_push, _read_choice).with_rule(write_push, _write_choice)


def move_agents(world: Record) -> None:
    """One step of physics under every agent's `move`."""
    for i in range(len(world.agents)):
        x, y = read_push(world.action[i])
        thrust(world.agents[i], x, y)
    simulate(world)


def full_push(action: Record, x: float, y: float) -> None:
    """Pushes along (x, y) as hard as the controls allow."""
    scale = max(abs(x), abs(y), 1e-12)
    write_push(action, x / scale, y / scale)


def settle_on(action: Record, body: Record, x: float, y: float) -> None:
    """Goes to a point and brakes in time to stop on it."""
    # Left alone, a body coasts for 0.4 s worth of its velocity.
    write_push(action, 5.0 * (x - body.x - 0.4 * body.vx), 5.0 * (y - body.y - 0.4 * body.vy))
