"""Rules that narrow a learner's mask in training. See docs/contest-guide.md."""

from typing import Any

from sparring.games import MaskRule
from sparring.games.duel.actions import CENTRE, HEAL, MOVE, NONE, RECALL

RESTED, HURT, LOW, NEARLY_DOWN = 0.9, 0.6, 0.2, 0.15
HOME, BEHIND_THE_TOWER, LANE_EDGE = -4.05, -1.6, 0.5
SAFE_DISTANCE, MINION_DISTANCE, PACK_DISTANCE = 1.1, 0.9, 1.2


def hold_lane(view: Any, choice: Any) -> dict[str, Any]:
    """In good health, walk to the lane, and do not recall or stray from it."""
    hero = view.hero
    healthy = (hero.health > HURT) & ((hero.along > HOME) | (hero.health >= RESTED))
    late = healthy & (hero.along < BEHIND_THE_TOWER) & ~_enemy_is_near(view)
    up, down = (healthy & (sign * hero.across > LANE_EDGE) for sign in (1, -1))
    ahead_x, ahead_z = choice.move_x > CENTRE, choice.move_z > CENTRE
    return {
        "button": (late & (choice.button != MOVE)) | (healthy & (choice.button == RECALL)),
        "move_x": (late | up) & ~ahead_x,
        "move_z": (late | down) & ~ahead_z,
    }


def take_pack(view: Any, choice: Any) -> dict[str, Any]:
    """When hurt and near the own health pack, walk to it."""
    pack = view.pack
    due = (view.hero.health < HURT) & (pack.present > 0) & (pack.distance < PACK_DISTANCE)
    pace = (CENTRE - 1) / (pack.distance + 1e-6)
    return {
        "button": due & (choice.button != MOVE),
        "move_x": due & (abs(choice.move_x - CENTRE - pack.x * pace) > 2),
        "move_z": due & (abs(choice.move_z - CENTRE - pack.z * pace) > 2),
    }


def recall(view: Any, choice: Any) -> dict[str, Any]:
    """When low, get to safety, recall, and wait at the spring. Not while the game can be ended."""
    hero, button = view.hero, choice.button
    is_a_chance = (view.enemy_respawn > 0) | (view.enemy_tower.health < NEARLY_DOWN)
    low = (hero.health < LOW) & (hero.along > HOME) & ~is_a_chance
    unsafe = low & (hero.recall == 0) & (_enemy_is_near(view) | (hero.under_tower > 0))
    leaving = (low & ~unsafe) | ((hero.recall > 0) & (hero.health < HURT))
    resting = (hero.along <= HOME) & (hero.health < RESTED)
    return {
        "button": (unsafe & (button != MOVE) & (button != HEAL))
        | (leaving & (button != RECALL))
        | (resting & (button > NONE)),
        "move_x": unsafe & (choice.move_x > CENTRE // 2),
        "move_z": unsafe & (choice.move_z > CENTRE // 2),
    }


def _enemy_is_near(view: Any) -> Any:
    hero, minions = view.enemy_hero, view.enemy_minions
    near = (minions.present > 0) & (minions.distance < MINION_DISTANCE)
    return near[:, :1] | ((hero.present > 0) & (hero.distance < SAFE_DISTANCE))


MASK_RULES = tuple(MaskRule(rule.__name__, rule) for rule in (hold_lane, take_pack, recall))
