"""Each expected number is worked out from the table of units in docs/skirmish.md."""

import numpy as np
import pytest

from sparring.games import DRAW
from sparring.games.skirmish.units import ATTACK, EAST, NORTH, STOP, WEST

ADJACENT = [(0, 0), (1.6, 0)]


@pytest.mark.parametrize(
    ("attacker", "victim", "shield", "health"),
    [
        ("marine", "zergling", 0, 6),
        ("marine", "marauder", 0, 6 - 1),
        ("marine", "stalker", 6, 0),  # Armour does not protect a shield.
        ("marauder", "marine", 0, 10),
        ("marauder", "marauder", 0, 10 + 10 - 1),
        ("stalker", "zealot", 13, 0),
        ("stalker", "marauder", 0, 13 + 5 - 1),
        ("zealot", "marine", 0, 2 * 8),
        ("zealot", "marauder", 0, 2 * (8 - 1)),
        ("colossus", "marine", 0, 2 * (10 + 5)),
        ("colossus", "marauder", 0, 2 * (10 - 1)),
        ("zergling", "marauder", 0, 5 - 1),
    ],
)
def test_one_blow(battle, attacker, victim, shield, health):
    assert battle({attacker: 1}, {victim: 1}, ADJACENT).play(ATTACK).lost(1) == (shield, health)


def test_what_a_shield_cannot_take_reaches_health_less_armour(battle):
    duel = battle({"stalker": 1}, {"stalker": 1}, ADJACENT)
    duel.units[1].shield, duel.units[1].calm = 5, 0
    assert duel.play(ATTACK).lost(1) == (80, 18 - 5 - 1)


def test_two_marines_fall_together_at_the_eighth_shot(battle):
    # The eighth shot of 6 takes the last of 45. It comes 7 x 0.61 = 4.27 s in: the ninth decision.
    duel = battle({"marine": 1}, {"marine": 1}, [(0, 0), (4, 0)]).play(ATTACK, ATTACK, steps=60)
    assert (duel.world.steps, duel.world.finished, duel.world.winner) == (9, True, DRAW)
    assert not duel.world.alive.any()


def test_a_marauder_beats_a_marine_with_85_health_left(battle):
    # Its fifth shot, at 4 x 1.07 = 4.28 s, kills. By 4.27 s the marine has fired 8 of 6 - 1.
    duel = battle({"marauder": 1}, {"marine": 1}, [(0, 0), (4, 0)]).play(ATTACK, ATTACK, steps=60)
    assert (duel.world.winner, duel.units[0].health) == (0, 125 - 8 * 5)


def test_a_zealot_beats_a_stalker_that_stands_its_ground(battle):
    # 5 blows of 16 take the shield, and 6 of 14 the health: 10 x 0.86 = 8.6 s. By then the stalker
    # has fired 7 shots of 13. They take the shield of 50, then 2 - 1 and three times 13 - 1.
    duel = battle({"zealot": 1}, {"stalker": 1}, [(0, 0), (1.2, 0)]).play(ATTACK, ATTACK, steps=60)
    assert (duel.world.winner, duel.world.steps, duel.lost(0)) == (0, 18, (50, 1 + 3 * 12))


def test_range_is_from_edge_to_edge(battle):
    duel = battle({"marine": 1}, {"marine": 1}, [(0, 0), (6, 0)]).play(ATTACK)
    assert duel.units[0].x == pytest.approx(6 - 5 - 2 * 0.375)


@pytest.mark.parametrize(
    ("chaser", "gap", "hits"),
    [("marine", 5.1, False), ("zealot", 0.2, False), ("zergling", 0.3, True)],
)
def test_a_marine_that_flees_from_out_of_range_is_hit_only_by_the_faster(battle, chaser, gap, hits):
    apart = gap + 0.375 + (0.5 if chaser == "zealot" else 0.375)
    duel = battle({chaser: 1}, {"marine": 1}, [(0, 0), (apart, 0)]).play(ATTACK, WEST, steps=4)
    assert (duel.lost(1)[1] > 0) == hits


def test_the_default_opponent_keeps_its_target_until_that_leaves_its_range(battle):
    fight = battle({"marine": 2}, {"marine": 1}, [(5.5, 0), (0, 4), (0, 0)]).play(
        STOP, STOP, ATTACK
    )

    def order():
        fight.batch.run_bot(fight.batch.game.bots_for(1)["default"], 1, np.array([0]))
        return fight.batch.actions[0, 2, 0]

    assert order() == ATTACK
    fight.units[0].x = 5.9
    assert order() == ATTACK + 1


def test_a_move_goes_as_far_as_speed_allows_and_at_most_2(battle):
    duel = battle({"marine": 1}, {"stalker": 1}, [(-8, 0), (8, 0)]).play(NORTH, EAST)
    assert duel.units[0].y == pytest.approx(3.15 / 2)
    assert duel.units[1].x == pytest.approx(8 - 2)  # For either side, east is the enemy's end.


def test_a_shield_regrows_after_ten_calm_seconds_and_earns_nothing(battle):
    duel = battle({"marine": 1}, {"stalker": 1}, ADJACENT).play(ATTACK)
    paid = duel.earned.copy()
    assert duel.play(steps=19).lost(1) == (6, 0)
    assert duel.play(steps=2).lost(1)[0] == pytest.approx(6 - 2, abs=0.13)
    assert duel.play(steps=10).lost(1) == (0, 0)
    assert duel.play(ATTACK).lost(1) == (6, 0)
    assert np.array_equal(duel.earned, paid)


def test_a_medivac_heals_nine_a_second_and_only_some_can_hit_it(battle):
    places = [(0, 0), (0, 2), (3, 0), (3, 2)]
    fight = battle({"medivac": 1, "marine": 1}, {"marauder": 1, "marine": 1}, places)
    fight.units[1].health = 10
    assert fight.play(ATTACK + 1, steps=2).units[1].health == 19
    assert fight.play(ATTACK + 1, steps=20).units[1].health == 45
    assert fight.batch.masks[0, :, ATTACK:].tolist() == [[0, 1], [1, 1], [0, 1], [1, 1]]


def test_splash_catches_enemies_near_the_target_and_no_friend(battle):
    places = [(0, 0), (4, -1), (4, 0), (4, 1), (4, 3)]
    fight = battle({"colossus": 1, "marine": 1}, {"marine": 3}, places).play(ATTACK)
    assert fight.units["health"][1:].tolist() == [45, 15, 15, 45]


def test_a_perfect_episode_earns_20(battle):
    duel = battle({"marine": 1}, {"zealot": 1}, ADJACENT).play(ATTACK, steps=60)
    assert duel.earned[0] * [1, 10, 200] == pytest.approx(np.array([150, 10, 200]) * 20 / 360)
    assert duel.world.payoff.tolist() == [pytest.approx(20), 0]


def test_shaping_pays_the_one_that_strikes_and_charges_the_one_that_is_hit(battle):
    """A blow leaves 39 of 45. Blue must earn 200 + 55 for a perfect 20, and red 200 + 110."""
    places = [(0, 0), (0, 2), (4, 0)]
    earned = battle({"marine": 2}, {"marine": 1}, places, shaping=True).play(ATTACK).earned
    lost = 45 - (39 * 45) ** 0.5
    assert earned[:, 3:] == pytest.approx(
        np.array([[lost * 20 / 255, 0], [0, 0], [0, lost * 20 / 310]])
    )


def test_the_step_limit_is_a_truncation_and_a_draw(battle):
    duel = battle({"marine": 1}, {"marine": 1}, ADJACENT, step_limit=3).play(ATTACK, steps=9)
    assert (duel.world.truncated, duel.world.finished, duel.world.winner) == (True, False, DRAW)


def test_masks_and_sight(battle):
    places = [(-15.5, 0), (-9.6, 0), (-7, 0), (-6, 0)]
    fight = battle({"marine": 1}, {"marine": 3}, places).play()
    mask, seen = fight.batch.masks[0, 0], fight.batch.observations[0, 0]
    assert (mask[0], mask[STOP], mask[EAST], mask[WEST]) == (False, True, True, False)
    assert mask[ATTACK:].tolist() == [True, False, False]
    enemies = [1, 5.9 / 9, 5.9 / 9, 0, 1] + [0, 8.5 / 9, 8.5 / 9, 0, 1] + [0] * 5
    assert seen[:20] == pytest.approx([1, 1, 1, 0, *enemies, 1])
