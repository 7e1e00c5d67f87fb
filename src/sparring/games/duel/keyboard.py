"""A person's keys as the six heads of an action. Targets are chosen for them."""

from collections.abc import Set

from sparring.games import Controls, Record, direction
from sparring.games.duel import actions, commentary, drawing
from sparring.games.duel.actions import ATTACK, BUILDING, CENTRE, ENEMY_HERO, FIRST_MINION, MOVE
from sparring.games.duel.field import FRAMES_PER_DECISION, SECOND, from_screen, to_screen
from sparring.games.duel.heroes import DASH, SKILLS

MINIONS = range(FIRST_MINION, BUILDING)
SPELLS = {
    "f": actions.FLASH,
    "h": actions.HEAL,
    "e": actions.SKILL_3,
    "w": actions.SKILL_2,
    "q": actions.SKILL_1,
}
"""The first that is held and ready is cast."""


def press(world: Record, me: int, keys: Set[str], mask: Record, action: Record) -> None:
    x, z = to_screen(me, *from_screen(0, *direction(keys)))  # The picture is blue's.
    heading = CENTRE + round((CENTRE - 1) * x), CENTRE + round((CENTRE - 1) * z)
    action.move_x, action.move_z = heading
    action.skill_x = action.skill_z = CENTRE

    for key, button in SPELLS.items():
        if key in keys and mask.button[button] and (x or z or button != actions.FLASH):
            wanted = () if _is_a_leap(world, me, button) else (ENEMY_HERO, *MINIONS)
            legal = [target for target in wanted if mask.target[button, target]]
            action.button, action.target = button, next(iter(legal), actions.SELF)
            if not legal:
                action.skill_x, action.skill_z = heading
            return
    if legal := [target for target in _victims(world, me, keys) if mask.target[ATTACK, target]]:
        action.button, action.target = ATTACK, legal[0]
    elif "b" in keys and mask.button[actions.RECALL]:
        action.button = actions.RECALL
    elif (x or z) and mask.button[MOVE]:
        action.button = MOVE


def _is_a_leap(world: Record, me: int, button: int) -> bool:
    if actions.SKILL_1 <= button <= actions.SKILL_3:
        return bool(SKILLS[world.heroes[me].kind, button - actions.SKILL_1].form == DASH)
    return button == actions.FLASH


def _victims(world: Record, me: int, keys: Set[str]) -> list[int]:
    choices = world.heroes[me].choices
    weakest = sorted(MINIONS, key=lambda target: world.units[choices[target]].health)
    by_key = {
        "a": [ENEMY_HERO, *MINIONS, BUILDING, actions.MONSTER],
        "s": [*weakest, actions.MONSTER],
        "d": [BUILDING],
    }
    return [target for key, targets in by_key.items() if key in keys for target in targets]


CONTROLS = Controls(
    keys={
        "arrows": "walk",
        "a": "attack the hero, or else what is nearest",
        "s": "attack the weakest minion",
        "d": "attack the tower",
        "q": "first skill",
        "w": "second skill",
        "e": "third skill, from level 4",
        "h": "heal",
        "f": "flash: jump along the arrows that you hold",
        "b": "recall, then stand still",
    },
    rule=press,
    steps_per_second=SECOND / FRAMES_PER_DECISION,
    opponent="shipped:marksman",
    draw=drawing.draw_for,
    goal=commentary.goal,
    status=commentary.status,
    reason=commentary.reason,
    legend=commentary.LEGEND,
)
