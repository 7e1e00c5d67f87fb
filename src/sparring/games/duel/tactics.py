"""The moves that the bots are made of. They read a hero's view, so lengths are in 10,000s.

Each returns whether it chose an action.
"""

import math

from sparring.games import Record
from sparring.games.duel import actions, field, heroes
from sparring.games.duel.actions import ATTACK, BUILDING, CENTRE, ENEMY_HERO, FIRST_MINION
from sparring.games.duel.units import CRYSTAL, KINDS, TOWER
from sparring.games.duel.views import SCALE

DECISION = field.FRAMES_PER_DECISION / field.SECOND
"""In seconds."""
SURE_BLOW = 1.0
HOME = -4.1


def move(mask: Record, action: Record, x: float, z: float) -> bool:
    if mask.button[actions.MOVE]:
        action.button = actions.MOVE
        action.move_x, action.move_z = direction(x, z)
    return True


def direction(x: float, z: float) -> tuple[int, int]:
    pace = (CENTRE - 1) / max(abs(x), abs(z), 1e-6)
    return CENTRE + round(x * pace), CENTRE + round(z * pace)


def go_to(view: Record, mask: Record, action: Record, along: float, across: float) -> bool:
    """Walks to a place on the lane, and stands there."""
    x, z = field.to_screen(0, along - view.hero[0].along, across - view.hero[0].across)
    return field.length(x, z) < 0.05 or move(mask, action, x, z)


def fall_back(view: Record, mask: Record, action: Record) -> bool:
    return move(mask, action, view.spring[0].x, view.spring[0].z)


def press(mask: Record, action: Record, button: int, target: int) -> bool:
    if not (mask.button[button] and mask.target[button, target]):
        return False
    action.button, action.target, action.skill_x, action.skill_z = button, target, CENTRE, CENTRE
    return True


def building_of(view: Record) -> Record:
    """The enemy's tower or, once that has fallen, its crystal."""
    return view.enemy_tower[0] if view.enemy_tower[0].present else view.enemy_crystal[0]


def building_reach(view: Record) -> float:
    return KINDS[TOWER if view.enemy_tower[0].present else CRYSTAL].reach * SCALE


def is_guarded(view: Record, unit: Record) -> bool:
    """Whether the hero would stand under the enemy's building to attack `unit`."""
    building, walk = building_of(view), max(unit.distance - view.hero[0].reach, 0.0)
    share = walk / max(unit.distance, 1e-6)
    apart = field.length(building.x - unit.x * share, building.z - unit.z * share)
    return apart < building_reach(view) + 0.03


def cover(view: Record) -> float:
    """The health, in whole minions, that the enemy's building must get through before the hero."""
    building, health = building_of(view), 0.0
    for minion in view.minions:
        if field.length(minion.x - building.x, minion.z - building.z) < building_reach(view):
            health += minion.health
    return 0.0 if building.aims_at_hero else health


def attack_nearest(view: Record, mask: Record, action: Record) -> bool:
    """The nearest of the enemy's things that is in reach."""
    target, least = actions.NO_TARGET, math.inf
    for choice, in_reach, distance in (
        (ENEMY_HERO, view.enemy_hero[0].in_reach, view.enemy_hero[0].distance),
        (FIRST_MINION, view.enemy_minions[0].in_reach, view.enemy_minions[0].distance),
        (BUILDING, building_of(view).in_reach, building_of(view).distance),
    ):
        if in_reach and distance < least:
            target, least = choice, distance
    return press(mask, action, ATTACK, target)


def attack_minion(view: Record, mask: Record, action: Record, blow: float, covered: bool) -> bool:
    """The weakest minion of which a blow takes at least that share."""
    target = actions.NO_TARGET
    for rank in range(len(view.enemy_minions)):
        minion = view.enemy_minions[rank]
        near = minion.present and minion.distance < max(view.hero[0].reach, 0.6) + 0.1
        if near and minion.blow >= blow and (covered or not is_guarded(view, minion)):
            target, blow = FIRST_MINION + rank, minion.blow
    return press(mask, action, ATTACK, target)


def skill_of(view: Record, number: int) -> Record:
    kind = view.hero[0].kind
    return heroes.SKILLS[int(kind[1] + 2 * kind[2]), number]


def cast_at_hero(view: Record, mask: Record, action: Record, leads: bool) -> bool:
    """The strongest skill that reaches. It `leads` the enemy by aiming where that is going."""
    foe = view.enemy_hero[0]
    for number in range(2, -1, -1):
        skill = skill_of(view, number)
        reach = (skill.reach + 0.5 * skill.radius) * SCALE
        if skill.form == heroes.PROJECTILE:
            frames = foe.distance / (skill.speed * SCALE)
            reach = min(reach, 0.9)
        else:
            frames = float(skill.delay)
        if not skill.damage or foe.distance > reach:
            continue
        if press(mask, action, actions.SKILL_1 + number, ENEMY_HERO):
            if leads:
                lead = 0.6 * frames / field.FRAMES_PER_DECISION / (actions.AIM_STEP * SCALE)
                action.skill_x += round(min(max(foe.moved_x * lead, -7.0), 7.0))
                action.skill_z += round(min(max(foe.moved_z * lead, -7.0), 7.0))
            return True
    return False


def hasten(view: Record, mask: Record, action: Record) -> bool:
    """Rolls on the spot, for the faster attacks."""
    return skill_of(view, 0).haste > 0 and press(mask, action, actions.SKILL_1, actions.SELF)


def escape(view: Record, mask: Record, action: Record, button: int) -> bool:
    """Flashes or dashes towards the spring."""
    if not press(mask, action, button, actions.SELF):
        return False
    action.skill_x, action.skill_z = direction(view.spring[0].x, view.spring[0].z)
    return True


def dodge(view: Record, mask: Record, action: Record) -> bool:
    """Steps out of the path of a projectile."""
    for shot in view.projectiles:
        speed = field.length(shot.moved_x, shot.moved_z)
        if speed and shot.x * shot.moved_x + shot.z * shot.moved_z < 0:
            miss = (shot.x * shot.moved_z - shot.z * shot.moved_x) / speed
            if abs(miss) < shot.radius + 0.02:
                sign = -1.0 if miss > 0 else 1.0
                return move(mask, action, sign * shot.moved_z, -sign * shot.moved_x)
    return False


def is_threatened(view: Record) -> bool:
    foe, minion = view.enemy_hero[0], view.enemy_minions[0]
    near = (foe.present and foe.distance < 1.2) or (minion.present and minion.distance < 0.95)
    return bool(near or view.hero[0].under_tower)


def go_home(view: Record, mask: Record, action: Record) -> bool:
    """Walks out of danger, and recalls."""
    if view.hero[0].along < -2.4 or (is_threatened(view) and not view.hero[0].recall):
        return fall_back(view, mask, action)
    return press(mask, action, actions.RECALL, actions.NO_TARGET)


def follow_wave(view: Record, mask: Record, action: Record, gap: float) -> bool:
    """Keeps `gap` behind the foremost minion, or else waits at the own tower."""
    front = -1.2
    for minion in view.minions:
        if minion.present:
            front = max(front, minion.along - gap)
    return go_to(view, mask, action, front, 0.0)


def strength(hero: Record) -> float:
    """What a hero would deal before it fell, up to a factor."""
    return hero.health * (1 + 0.06 * hero.level) * hero.attack
