"""Rules that narrow a learner's mask early in training. See docs/contest-guide.md."""

from typing import Any

from sparring.games import MaskRule
from sparring.games.duel.actions import CENTRE, MOVE, RECALL

HURT, LOW = 0.6, 0.25
HOME, BEHIND_THE_TOWER, LANE_EDGE = -4.0, -1.6, 0.5
SAFE_DISTANCE, PACK_DISTANCE = 1.1, 1.2


def hold_lane(view: Any, choice: Any) -> dict[str, Any]:
    """In good health, walk to the lane, and do not recall or stray from it."""
    hero = view.hero
    healthy = (hero.health > HURT) & ((hero.along > HOME) | (hero.health > 0.95))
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
    """When low and safe, recall."""
    hero = view.hero
    due = (hero.health < LOW) & (hero.along > HOME) & (hero.under_tower == 0)
    return {"button": due & ~_enemy_is_near(view) & (choice.button != RECALL)}


def _enemy_is_near(view: Any) -> Any:
    hero, minions = view.enemy_hero, view.enemy_minions
    near = (minions.present > 0) & (minions.distance < SAFE_DISTANCE)
    return near[:, :1] | ((hero.present > 0) & (hero.distance < SAFE_DISTANCE))


MASK_RULES = tuple(MaskRule(rule.__name__, rule) for rule in (hold_lane, take_pack, recall))
