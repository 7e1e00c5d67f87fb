"""simple_tag with a new field of the world, which slows the prey and which everyone can see.

sparring train examples/tired_tag.py:make
"""

import math

from sparring.games import Field, load_game


def rest(world):
    world.stamina = 1.0


def tire(world):
    prey = world.agents[world.hunters]
    world.stamina = min(max(world.stamina + 0.05 - 0.1 * math.hypot(prey.vx, prey.vy), 0.0), 1.0)
    prey.max_speed = 0.8 + 0.5 * world.stamina


def see_stamina(world, me, view):
    view.stamina = world.stamina


def make(num_adversaries: int = 3):
    game = load_game("simple_tag", num_adversaries=num_adversaries, continuous_actions=True)
    game = game.with_fields({"stamina": float}, reset=rest, step=tire)
    return game.with_observation(Field("stamina"), see_stamina)
