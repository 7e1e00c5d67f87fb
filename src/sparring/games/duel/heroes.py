"""The three heroes, as data. Times are in frames, and speeds are for each frame."""

from sparring.engine.records import table
from sparring.games import record
from sparring.games.duel.field import SECOND

NAMES = ("marksman", "mage", "warrior")

HEROES = table(
    record(
        health=int,
        attack=int,
        armour=int,
        mana=float,
        reach=float,
        speed=float,
        period=int,
        health_per_level=int,
        attack_per_level=int,
        health_per_item=int,
        attack_per_item=int,
        haste_per_item=float,  # A share of its first rate of attack.
    ),
    [
        (3_400, 175, 180, 440, 8_000, 120, 30, 170, 14, 40, 28, 0.07),
        (3_200, 160, 180, 640, 7_000, 123, 33, 170, 11, 80, 30, 0.02),
        (3_900, 200, 200, 420, 2_500, 133, 27, 260, 16, 180, 24, 0.04),
    ],
)

PROJECTILE, AREA, DASH = range(3)
"""A projectile flies until it meets an enemy. An area is struck after a delay. A dash takes the
hero to the place, and strikes there."""

Skill = record(
    form=int,
    reach=float,
    radius=float,
    mana=float,
    cooldown=int,
    damage=int,
    attack_share=float,  # Of the hero's attack, which is added to the damage.
    speed=float,
    delay=int,
    stun=int,
    slow=int,
    haste=int,
    heroes_only=bool,
)

_SKILLS: dict[str, dict[str, float]] = {
    "roll": {"form": DASH, "reach": 3_000, "mana": 50, "cooldown": 9 * SECOND, "haste": 3 * SECOND},
    "hail": {
        **{"form": AREA, "reach": 9_000, "radius": 2_500, "mana": 60, "cooldown": 8 * SECOND},
        **{"damage": 200, "attack_share": 0.8, "delay": 15, "slow": 2 * SECOND},
    },
    "long shot": {
        **{"form": PROJECTILE, "reach": 16_000, "radius": 1_200, "speed": 450, "heroes_only": True},
        **{"mana": 100, "cooldown": 30 * SECOND, "damage": 450, "attack_share": 1.3, "stun": 45},
    },
    "bolt": {
        **{"form": PROJECTILE, "reach": 11_000, "radius": 1_100, "speed": 500},
        **{"mana": 45, "cooldown": 4 * SECOND, "damage": 260, "attack_share": 1.1},
    },
    "frost": {
        **{"form": AREA, "reach": 9_000, "radius": 2_500, "mana": 70, "cooldown": 9 * SECOND},
        **{"damage": 220, "attack_share": 0.9, "delay": 15, "stun": SECOND},
    },
    "meteor": {
        **{"form": AREA, "reach": 10_000, "radius": 3_500, "mana": 130, "cooldown": 28 * SECOND},
        **{"damage": 600, "attack_share": 2.0, "delay": 27},
    },
    "charge": {
        **{"form": DASH, "reach": 7_000, "radius": 2_200, "mana": 45, "cooldown": 8 * SECOND},
        **{"damage": 140, "attack_share": 0.6, "delay": 1, "slow": 2 * SECOND},
    },
    "whirl": {
        **{"form": AREA, "reach": 1_000, "radius": 3_800, "mana": 40, "cooldown": 6 * SECOND},
        **{"damage": 200, "attack_share": 0.9, "delay": 3},
    },
    "slam": {
        **{"form": AREA, "reach": 4_000, "radius": 3_000, "mana": 90, "cooldown": 28 * SECOND},
        **{"damage": 450, "attack_share": 1.4, "delay": 9, "stun": 36},
    },
}
SKILL_NAMES = tuple(_SKILLS)
SKILLS = table(Skill, list(_SKILLS.values())).reshape(len(NAMES), 3)
"""[hero, skill]."""
THIRD_SKILL_LEVEL = 4

HEAL, FLASH = 3, 4
"""Their places in `ready_at`, after the skills."""
HEAL_COOLDOWN, HEAL_SHARE = 60 * SECOND, 0.15
FLASH_COOLDOWN, FLASH_REACH = 120 * SECOND, 5_000.0
RECALL_FRAMES = 7 * SECOND
HASTE, SLOW = 1.5, 0.6
"""What haste does to the rate of attack, and a slow to the speed."""
