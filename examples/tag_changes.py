"""Changes to simple_tag that the settings can name, without a copy of the game.

sparring train examples/tag_changes.toml
"""

from sparring.games.particles.controls import full_push
from sparring.games.particles.physics import distance
from sparring.games.particles.simple_tag import nearest_enemy


def long_reach(hunter, prey):
    """A rule, in place of `is_caught`: a hunter catches the prey from a little way off."""
    return distance(hunter, prey) < hunter.radius + prey.radius + 0.05


def spread_out(world, me):
    """A hunter's distance to the nearest other hunter, up to a half."""
    if me >= world.hunters:
        return 0.0
    least = 0.5
    for other in range(world.hunters):
        if other != me:
            least = min(least, distance(world.agents[me], world.agents[other]))
    return least


def cut_off(world, me, action):
    """Heads for where the nearest enemy will be in half a second."""
    body, enemy = world.agents[me], nearest_enemy(world, me)
    full_push(action, enemy.x + 0.5 * enemy.vx - body.x, enemy.y + 0.5 * enemy.vy - body.y)
