"""The ladder of five bots, and two yardsticks. They get a hero's view, and never the world."""

from typing import NamedTuple

from sparring.games import Bot, Record, uniform
from sparring.games.duel import actions, field, heroes, tactics
from sparring.games.duel.actions import ATTACK, BUILDING, ENEMY_HERO, NO_TARGET
from sparring.games.duel.tactics import press
from sparring.games.duel.views import SCALE


class Habits(NamedTuple):
    attention: float = 1.0
    """The probability that it acts at a decision."""
    respects_tower: bool = True
    uses_skills: bool = True
    last_hits: bool = True
    retreats: bool = True
    presses: bool = True
    """It strikes the tower before the minions, and stays while the enemy hero is dead."""
    outplays: bool = True
    """It leads its skills, dodges, chases a weaker enemy, and moves between its attacks."""


def rush(view: Record, mask: Record, dice: Record, action: Record) -> None:
    for button in range(actions.SKILL_3, actions.SKILL_1 - 1, -1):
        if press(mask, action, button, ENEMY_HERO):
            return
    if not tactics.attack_nearest(view, mask, action):
        tactics.move(mask, action, view.enemy_crystal[0].x, view.enemy_crystal[0].z)


def hide(view: Record, mask: Record, dice: Record, action: Record) -> None:
    hero, least, nearest = view.hero[0], 1e9, field.BUSHES[0]
    for x, y in field.BUSHES:
        apart = field.length(x * SCALE - hero.along, y * SCALE - hero.across)
        if apart < least:
            least, nearest = apart, (x, y)
    tactics.go_to(view, mask, action, nearest[0] * SCALE, nearest[1] * SCALE)


def survive(habits: Habits, view: Record, mask: Record, action: Record) -> bool:
    hero, foe, building = view.hero[0], view.enemy_hero[0], tactics.building_of(view)
    if habits.uses_skills and hero.health < 0.5 and press(mask, action, actions.HEAL, NO_TARGET):
        return True
    can_end_it = habits.presses and building.blow * (1 + 8 * hero.health) > 1
    if can_end_it and building.in_reach and press(mask, action, ATTACK, BUILDING):
        return True
    if habits.outplays and tactics.dodge(view, mask, action):
        return True
    if habits.respects_tower and hero.under_tower and tactics.cover(view) < 0.35:
        return tactics.move(mask, action, -building.x, -building.z)
    if not habits.retreats:
        return False
    if hero.along < tactics.HOME and hero.health < 0.9:
        return tactics.go_to(view, mask, action, -field.SPRING_AT * SCALE, 0.0)
    winning = foe.in_reach and tactics.strength(hero) > 1.2 * tactics.strength(foe)
    pack, tower = view.pack[0], view.tower[0]
    if tower.present and tower.aims_at_minion and tower.health < 0.3 and tower.distance < 1.2:
        return False
    if hero.health < 0.55 and pack.present and pack.distance < 1.5 and not winning:
        return tactics.move(mask, action, pack.x, pack.z)
    unopposed = habits.presses and view.enemy_respawn > 0 and hero.health > 0.15
    if hero.health > 0.3 or winning or unopposed:
        return False
    if habits.outplays and foe.present and foe.distance < foe.reach + 0.05:
        dashes = tactics.skill_of(view, 0).form == heroes.DASH
        if dashes and tactics.escape(view, mask, action, actions.SKILL_1):
            return True
        if hero.health < 0.18 and tactics.escape(view, mask, action, actions.FLASH):
            return True
    return tactics.go_home(view, mask, action)


def trade(habits: Habits, view: Record, mask: Record, action: Record) -> bool:
    """Fights the enemy hero, unless that would draw the tower's fire."""
    hero, foe = view.hero[0], view.enemy_hero[0]
    if not foe.present or (habits.respects_tower and tactics.is_guarded(view, foe)):
        return False
    if habits.uses_skills and tactics.cast_at_hero(view, mask, action, habits.outplays):
        return True
    if not habits.outplays:
        fit = not habits.retreats or tactics.strength(hero) > 0.95 * tactics.strength(foe)
        return bool(fit or foe.in_reach) and press(mask, action, ATTACK, ENEMY_HERO)

    # Minions answer a hit on their hero, so count those that would.
    odds = tactics.strength(hero) / tactics.strength(foe)
    for rank in range(len(view.minions)):
        own, other = view.minions[rank], view.enemy_minions[rank]
        odds *= 1 + 0.25 * own.present * (field.length(own.x - foe.x, own.z - foe.z) < 0.8)
        odds /= 1 + 0.25 * other.present * (other.distance < 0.8)
    odds *= 1 + foe.under_tower
    if odds < 0.75 and foe.distance < foe.reach + 0.1 and hero.along > -1.5:
        return tactics.fall_back(view, mask, action)
    if odds < (0.75 if foe.in_reach else 1.0):
        return False
    if foe.in_reach and hero.attack_wait >= tactics.DECISION:
        if tactics.hasten(view, mask, action):
            return True
        if odds > 1.4 and foe.distance > 0.7 * hero.reach and not foe.along > 0.9:
            return tactics.move(mask, action, foe.x, foe.z)
        if foe.reach < hero.reach and foe.distance < 0.8 * hero.reach:
            return tactics.fall_back(view, mask, action)
    return press(mask, action, ATTACK, ENEMY_HERO)


def push(habits: Habits, view: Record, mask: Record, action: Record) -> bool:
    hero, building, minion = view.hero[0], tactics.building_of(view), view.enemy_minions[0]
    covered = not habits.respects_tower or tactics.cover(view) >= 0.5
    if habits.outplays and hero.attack_wait >= tactics.DECISION and hero.mana > 0.45:
        busy = minion.in_reach or (covered and building.in_reach)
        if busy and tactics.hasten(view, mask, action):
            return True
        is_a_wave = view.enemy_minions[2].present and minion.distance < 0.8
        if is_a_wave and press(mask, action, actions.SKILL_2, actions.FIRST_MINION + 1):
            return True
    is_free = habits.presses or not minion.in_reach
    if covered and is_free and building.distance < 1.0 + 0.2 * habits.respects_tower:
        return press(mask, action, ATTACK, BUILDING)
    if habits.last_hits:
        return tactics.attack_minion(view, mask, action, 0.0, covered)
    near = minion.present and minion.distance < max(hero.reach, 0.6) + 0.1
    reachable = near and (covered or not tactics.is_guarded(view, minion))
    return bool(reachable) and press(mask, action, ATTACK, actions.FIRST_MINION)


def _level(number: int, about: str, habits: Habits) -> Bot:
    def play(view: Record, mask: Record, dice: Record, action: Record) -> None:
        if not mask.button[actions.MOVE] or uniform(dice, 0.0, 1.0) >= habits.attention:
            return
        if survive(habits, view, mask, action):
            return
        is_ready = habits.last_hits and view.hero[0].attack_wait < tactics.DECISION
        if is_ready and tactics.attack_minion(view, mask, action, tactics.SURE_BLOW, False):
            return
        if not (trade(habits, view, mask, action) or push(habits, view, mask, action)):
            tactics.follow_wave(view, mask, action, 0.45 if habits.respects_tower else 0.1)

    return Bot(f"level{number}", play, about=about, from_view=True)


_FIFTH = Habits()
_FOURTH = _FIFTH._replace(outplays=False)
_THIRD = _FOURTH._replace(last_hits=False, retreats=False, presses=False)
_SECOND = _THIRD._replace(uses_skills=False)
_FIRST = _SECOND._replace(respects_tower=False, attention=0.5)

BOTS = (
    _level(1, "Follows its minions and attacks what it meets, slowly.", _FIRST),
    _level(2, "Also acts at once, and respects the tower.", _SECOND),
    _level(3, "Also trades with skills, and heals.", _THIRD),
    _level(4, "Also last-hits, presses a lead, takes the pack, retreats and recalls.", _FOURTH),
    _level(5, "Also weighs each fight, leads its skills, dodges, chases and escapes.", _FIFTH),
    Bot("rush", rush, about="Walks down the lane and attacks the nearest thing.", from_view=True),
    Bot("hide", hide, about="Stands in the nearest bush.", from_view=True),
)
