"""The rules of tron, played uncompiled from positions that are set by hand."""

import numpy as np
from pytest import approx

import sparring
from sparring.engine.batch import Batch
from sparring.engine.places import places_of
from sparring.games import load_game
from sparring.games.tron import LEFT, RIGHT, STRAIGHT
from sparring.learners.mirrors import Reflection

NORTH, EAST, SOUTH, WEST = range(4)


def position(*cycles):
    batch = Batch(load_game("tron"), np.arange(1), interpreted=True)
    world = batch.worlds[0]
    world.cells[1:-1, 1:-1] = 0
    for me, (x, y, heading) in enumerate(cycles):
        world.cycles[me], world.cells[x, y] = (x, y, heading), me + 1
    return batch


def play(batch, *moves):
    for turns in moves:
        batch.actions[0, :, 0] = turns
        batch.step()


def test_places_follow_the_order_of_crashes_and_a_head_on_crash_is_a_tie():
    batch = position((2, 8, WEST), (5, 5, EAST), (7, 5, WEST), (9, 9, NORTH))
    play(batch, STRAIGHT)
    assert batch.alive[0].tolist() == [True, False, False, True] and not batch.over[0]
    play(batch, STRAIGHT)
    assert batch.over[0] and places_of(batch.winner, batch.standings).tolist() == [[2, 3.5, 3.5, 1]]
    assert batch.payoffs[0] == approx([1 / 3, -2 / 3, -2 / 3, 1])


def test_its_mirror_is_a_true_symmetry():
    cycles = [(3, 4, EAST), (6, 6, SOUTH), (12, 3, NORTH), (9, 12, WEST)]
    batch, mirrored = position(*cycles), position(*((16 - x, y, -h % 4) for x, y, h in cycles))
    moves = np.array([[LEFT, RIGHT, STRAIGHT, LEFT], [STRAIGHT, STRAIGHT, RIGHT, LEFT]])
    play(batch, *moves)
    play(mirrored, *(2 - moves))
    reflection, seen = (
        Reflection(batch.spec, batch.spec.mirrors[0]),
        [a.observation for a in batch.spec.agents],
    )
    assert batch.observations[0, 0, 121:242].any()
    assert np.array_equal(reflection.views(batch.observations, seen), mirrored.observations)


def test_the_flood_fill_beats_a_field_that_only_looks_one_cell_ahead():
    result = sparring.match("tron", "bot:fill", *["bot:wander"] * 3, games=400)
    assert result["win_rates"]["blue"] > 0.55
