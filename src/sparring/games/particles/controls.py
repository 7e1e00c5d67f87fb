"""The action heads of the particle games.

mpe2's `move` is stay, left, right, down or up, and its `say` is a word: each as one choice, or as
one strength per choice. Our own games `move` by a force of two numbers.
"""

import math
from collections.abc import Set
from dataclasses import replace
from typing import Any

from sparring.engine.linker import Rule
from sparring.games import Continuous, Controls, Discrete, Game, Record, direction
from sparring.games.particles.physics import distance, nearest, simulate, thrust

STAY, LEFT, RIGHT, DOWN, UP = range(5)
MOVE_NAMES = ("stay", "left", "right", "down", "up")
SILENCE = -1


def move_head(continuous: bool) -> Continuous | Discrete:
    return Continuous("move", 5, low=0.0, high=1.0) if continuous else Discrete("move", 5)


def say_head(continuous: bool, words: int) -> Continuous | Discrete:
    return Continuous("say", words, low=0.0, high=1.0) if continuous else Discrete("say", words)


def force_head(continuous: bool) -> Continuous | Discrete:
    return Continuous("move", 2) if continuous else Discrete("move", 5)


def read_push(action: Record) -> tuple[float, float]:
    """The push that an action stands for, in [-1, 1] on each axis."""
    return action.move[RIGHT] - action.move[LEFT], action.move[UP] - action.move[DOWN]


def write_push(action: Record, x: float, y: float) -> None:
    """The action for a push. One that is too strong is scaled until its larger component is 1."""
    scale = max(abs(x), abs(y), 1.0)
    action.move[LEFT], action.move[RIGHT] = max(-x, 0.0) / scale, max(x, 0.0) / scale
    action.move[DOWN], action.move[UP] = max(-y, 0.0) / scale, max(y, 0.0) / scale


def read_force(action: Record) -> tuple[float, float]:
    return action.move[0], action.move[1]


def write_force(action: Record, x: float, y: float) -> None:
    """As `write_push`, for the head of two numbers."""
    scale = max(abs(x), abs(y), 1.0)
    action.move[0], action.move[1] = x / scale, y / scale


def read_word(action: Record, word: int) -> float:
    """How strongly an action says `word`."""
    return action.say[word]


def write_word(action: Record, word: int) -> None:
    action.say[word] = 1.0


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


def _read_chosen_word(action: Record, word: int) -> float:
    return 1.0 if action.say == word else 0.0


def _write_chosen_word(action: Record, word: int) -> None:
    action.say = word


def with_controls(game: Game, continuous: bool) -> Game:
    """Rules are written for the continuous heads. This swaps in the discrete ones where asked."""
    is_force = force_head(continuous=True) in game.spec.agents[0].action
    game = replace(game, choice_names={"move": ("x", "y") if is_force else MOVE_NAMES})
    if continuous:
        return game
    discrete: dict[Rule, Rule] = {
        read_push: _read_choice,
        write_push: _write_choice,
        read_force: _read_choice,
        write_force: _write_choice,
        read_word: _read_chosen_word,
        write_word: _write_chosen_word,
    }
    return replace(game, replaced={**game.replaced, **discrete})


def steer(action: Record, x: float, y: float) -> None:
    """A person's push, for any of the three heads. It is not compiled."""
    writers = {(): _write_choice, (2,): write_force, (5,): write_push}
    writers[action.move.shape](action, x, y)


def arrow_keys(side: int, steps_per_second: float, **words: Any) -> Controls:
    def press(world: Record, me: int, keys: Set[str], mask: Record, action: Record) -> None:
        steer(action, *direction(keys))

    return Controls({"arrows": "push"}, press, steps_per_second, side, **words)


def speak(world: Record, me: int) -> None:
    """Keeps an agent's `say` in `world.said[me]`, where others hear it."""
    for word in range(world.said.shape[1]):
        world.said[me, word] = read_word(world.action[me], word)


def hear(world: Record, speaker: int, view: Record) -> None:
    """Fills in `view.heard` with what `speaker` said last."""
    for word in range(world.said.shape[1]):
        view.heard[word] = world.said[speaker, word]


def loudest(world: Record, speaker: int) -> int:
    """The word that `speaker` said most strongly, or SILENCE."""
    best, strength = SILENCE, 0.0
    for word in range(world.said.shape[1]):
        if world.said[speaker, word] > strength:
            best, strength = word, world.said[speaker, word]
    return best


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


def go_to_landmark(world: Record, me: int, action: Record, landmark: int) -> None:
    settle_on(action, world.agents[me], world.landmarks[landmark].x, world.landmarks[landmark].y)


def go_to_nearest(world: Record, me: int, action: Record) -> None:
    landmark = nearest(world.agents[me], world.landmarks, 0, len(world.landmarks))
    go_to_landmark(world, me, action, landmark)


def go_to_goal(world: Record, me: int, action: Record) -> None:
    go_to_landmark(world, me, action, world.goal)


def cover_landmarks(world: Record, me: int, action: Record) -> None:
    """The last agents take one landmark each. The nearest free pair is matched first."""
    count = len(world.landmarks)
    first = len(world.agents) - count
    busy = taken = 0  # One bit for each agent, and for each landmark.
    agent = landmark = -1
    for _ in range(count):
        least = math.inf
        for i in range(first, first + count):
            for j in range(count):
                gap = distance(world.agents[i], world.landmarks[j])
                if gap < least and not (busy >> i & 1 or taken >> j & 1):
                    least, agent, landmark = gap, i, j
        if agent == me:
            break
        busy, taken = busy | 1 << agent, taken | 1 << landmark
    go_to_landmark(world, me, action, landmark)


def go_where_told(world: Record, me: int, action: Record, speaker: int) -> None:
    """Goes to the landmark whose number `speaker` said, if it said one."""
    word = loudest(world, speaker)
    if 0 <= word < len(world.landmarks):
        go_to_landmark(world, me, action, word)
