"""Alice sends Bob one bit in public. They share a key, and Eve, who listens, does not."""

from collections.abc import Iterator

from sparring.games import Agent, Bot, Field, Game, Label, Line, Record, Shape, Side, Term, integer
from sparring.games.particles import common, controls
from sparring.games.particles.controls import SILENCE, loudest, write_word
from sparring.games.particles.physics import Body, shape_bodies

ADVERSARY, TEAM = 0, 1
EVE, BOB, ALICE = 0, 1, 2
WORDS = 4

TERMS = (
    Term("error", 1.0, "Minus the squared error of the side's listener.", shared=True),
    Term("secrecy", 1.0, "Team: Eve's squared error.", shared=True),
    Term(
        "correct",
        0.0,
        "1 if the loudest word of the side's listener is the message.",
        shared=True,
        shaping=True,
    ),
)


def reset(world: Record) -> None:
    world.message = integer(world, 2)
    world.key = integer(world, 2)


def squared_error(world: Record, me: int) -> float:
    """As in mpe2, saying nothing at all is no error."""
    if loudest(world, me) == SILENCE:
        return 0.0
    total = 0.0
    for word in range(WORDS):
        total += (world.said[me, word] - (1.0 if word == world.message else 0.0)) ** 2
    return total


def step(world: Record) -> None:
    for me in range(len(world.agents)):
        controls.speak(world, me)
    for side, listener in ((ADVERSARY, EVE), (TEAM, BOB)):
        world.shared[side].error = -squared_error(world, listener)
        world.shared[side].correct = 1.0 if loudest(world, listener) == world.message else 0.0
    world.shared[TEAM].secrecy = -world.shared[ADVERSARY].error
    world.winner = common.leader(world.shared[ADVERSARY].correct - world.shared[TEAM].correct)


def observe(world: Record, me: int, view: Record) -> None:
    view.message[world.message] = 1.0
    view.key[world.key] = 1.0
    controls.hear(world, ALICE, view)


def repeat(world: Record, me: int, action: Record) -> None:
    write_word(action, max(loudest(world, ALICE), 0))


def plain(world: Record, me: int, action: Record) -> None:
    if me == ALICE:
        write_word(action, world.message)
    else:
        repeat(world, me, action)


def cipher(world: Record, me: int, action: Record) -> None:
    bit = world.message if me == ALICE else max(loudest(world, ALICE), 0)
    write_word(action, bit ^ world.key)


def draw(world: Record) -> Iterator[Shape]:
    eve, bob, alice = world.agents
    yield Line(alice.x, alice.y, bob.x, bob.y, "neutral")
    yield Line(eve.x, alice.y, eve.x, eve.y + 0.3, "neutral")
    for me, name in enumerate(("Eve", "Bob", "Alice")):
        yield from common.draw_named(world, me, ADVERSARY if me == EVE else TEAM, name)
        yield from common.draw_speech(world, me)
    yield Label(0.0, 0.8, f"message {world.message}, key {world.key}")
    yield common.caption(common.standing(world, "adversary", "team"))


def setup(world: Record) -> None:
    """Nobody moves or sees a position, so the places are only for drawing."""
    shape_bodies(world.agents, 0.12, solid=False)
    for body, place in zip(world.agents, ((0.0, -0.5), (0.7, 0.3), (-0.7, 0.3)), strict=True):
        body.x, body.y = place


def make(
    max_cycles: common.MaxCycles = 25, continuous_actions: common.ContinuousActions = False
) -> Game:
    message, key, heard = (Field(name, WORDS) for name in ("message", "key", "heard"))
    action = (controls.say_head(continuous_actions, WORDS),)
    bob, alice = Agent("bob_0", (key, heard), action), Agent("alice_0", (message, key), action)
    return common.standard_game(
        continuous_actions,
        about="Alice must get a message to Bob in a code that Eve cannot read.",
        sides=(Side("adversary", [Agent("eve_0", (heard,), action)]), Side("team", [bob, alice])),
        terms=TERMS,
        max_steps=max_cycles,
        world={"agents": (Body, 3), "said": (float, 3, WORDS), "message": int, "key": int},
        setup=setup,
        reset=reset,
        step=step,
        observe=observe,
        draw=draw,
        bots=(
            Bot("repeat", repeat, ("adversary",), "Repeats what Alice says."),
            Bot("plain", plain, ("team",), "Sends the message as it is."),
            Bot("cipher", cipher, ("team",), "Flips the message by the key: a one-time pad."),
        ),
    )
