"""The monster and the health packs."""

from sparring.games import Record
from sparring.games.duel.combat import hurt
from sparring.games.duel.field import MONSTER_ASIDE, PACK_ASIDE, PACK_AT, SECOND, facing
from sparring.games.duel.orders import mend
from sparring.games.duel.units import MONSTER, THE_MONSTER, body, is_within, place

FIRST_MONSTER, FIRST_PACK, PACK_RETURNS = 31 * SECOND, 59 * SECOND, 75 * SECOND
PACK_REACH, PACK_HEALS = 1_500.0, 0.2


def run_monster(world: Record) -> None:
    """It stands still and strikes every hero who has hit it. Once they have left, it is whole."""
    monster = world.units[THE_MONSTER]
    if monster.health <= 0:
        world.monster_foes = 0
        if world.frame >= world.monster_at:
            place(monster, MONSTER, 0.0, MONSTER_ASIDE)
        return
    world.monster_foes |= monster.hit_by
    if monster.ready_at > world.frame:
        return
    monster.ready_at = world.frame + monster.period
    for side in range(world.side_count):
        unit = body(world, side)
        if unit.health <= 0 or not is_within(unit, monster.x, monster.y, monster.reach):
            world.monster_foes &= ~(1 << side)
        elif world.monster_foes & (1 << side):
            hurt(unit, monster.attack)
    if not world.monster_foes:
        monster.health = monster.full_health


def pack_place(side: int) -> tuple[float, float]:
    return -facing(side) * PACK_AT, PACK_ASIDE


def take_pack(world: Record, owner: int) -> None:
    """Either hero can take the pack behind a side's tower. Two who come at once both gain."""
    if world.heroes[owner].pack_at > world.frame:
        return
    x, y = pack_place(owner)
    for side in range(world.side_count):
        unit = body(world, side)
        if unit.health > 0 and is_within(unit, x, y, PACK_REACH):
            mend(unit, PACK_HEALS)
            world.heroes[owner].pack_at = world.frame + PACK_RETURNS
