import numpy as np
import pytest

from sparring.engine.batch import Batch, world_seeds
from sparring.games import DRAW, load_game

BLUE, RED = 0, 1
CORNERS = (-0.6, -0.6), (0.6, -0.6)


@pytest.fixture
def duel(staged):
    """The first blue and the first red, with their teammates out of the way."""

    def duel(blue, red, away, **options):
        batch, world = staged("team_tag", [blue, CORNERS[0], red, CORNERS[1]], **options)
        world.away[:] = away[0], 1.0, away[1], 1.0
        return batch, world

    return duel


def test_whoever_left_home_later_tags_and_sends_the_other_home(duel, earned):
    batch, world = duel((0.4, 0.5), (0.53, 0.5), away=(3, 4))
    batch.step()
    assert earned(batch, "tag") == [1, 1, -1, -1]
    assert earned(batch, "own_tag") == [1, 0, -1, 0]
    assert (world.agents[2].x, world.agents[2].y, world.away[2]) == (1.0, 0.5, 0.0)
    assert (world.points.tolist(), world.payoff.tolist(), world.winner) == ([10, 0], [1, -1], BLUE)
    assert batch.alive.all()


@pytest.mark.parametrize(("red_x", "away"), [(0.55, (3, 4)), (0.53, (4, 4))])
def test_a_tag_needs_a_touch_and_an_edge(duel, red_x, away):
    batch, world = duel((0.4, 0.5), (red_x, 0.5), away)
    batch.step()
    assert (world.points.tolist(), world.winner) == ([0, 0], DRAW)


def test_reaching_home_turns_the_tables(duel):
    batch, world = duel((0.7, 0.5), (0.79, 0.5), away=(3, 30))
    world.agents[2].vx = 0.2
    batch.step()
    assert world.points.tolist() == [0, 10]


def test_agents_that_cross_between_two_steps_touch(duel):
    batch, world = duel((-0.05, 0.5), (0.05, 0.62), away=(3, 4))
    world.agents[0].vx, world.agents[2].vx = (
        1.0,
        -1.0,
    )  # 0.156 apart before and after; 0.12 between.
    batch.step()
    assert world.points.tolist() == [10, 0]


def test_a_step_on_the_hill_is_a_tenth_of_a_tag(duel):
    batch, world = duel((-0.31, 0.0), (0.29, 0.0), away=(3, 4))
    batch.step()
    assert (world.points.tolist(), world.winner) == ([0, 1], RED)
    assert world.payoff == pytest.approx([-0.1, 0.1])


def test_red_sees_the_field_with_its_home_on_the_left_and_the_nearest_first(duel):
    batch, _ = duel((0.1, 0.5), (0.5, 0.4), away=(3, 9))
    batch.step()
    own = [0, 0, -0.5, 0.4, 0.5]
    teammate = [-0.1, -1.0, 0, 0, 0.1, -1]
    opponents = [0.4, 0.1, 0, 0, 0.2, -1, 1.1, -1.0, 0, 0, 0.1, -1]
    assert batch.observations[0, 2] == pytest.approx(own + teammate + opponents)


@pytest.mark.parametrize(("continuous", "right"), [(True, (1, 0)), (False, 2)])
def test_right_is_towards_the_other_sides_home(duel, continuous, right):
    batch, world = duel((-0.5, 0.5), (0.5, 0.5), away=(3, 4), continuous_actions=continuous)
    batch.actions[:] = right
    batch.step()
    assert world.agents["vx"] == pytest.approx([0.4, 0.4, -0.4, -0.4])


def test_a_mirrored_start_gives_the_mirrored_game():
    game, rows = load_game("team_tag"), np.arange(50)
    batch, mirrored = (Batch(game, world_seeds(len(rows), 0)) for _ in range(2))
    swapped = [2, 3, 0, 1]
    for field in ("agents", "away"):
        mirrored.worlds[field] = batch.worlds[field][:, swapped]
    mirrored.worlds["agents"]["x"] *= -1
    bots = game.bots_for(0)
    while not batch.over.all():
        for side, name in enumerate(("relay", "chase")):
            batch.run_bot(bots[name], side, rows)
            mirrored.run_bot(bots[name], 1 - side, rows)
        batch.step()
        mirrored.step()
        np.testing.assert_array_equal(mirrored.observations, batch.observations[:, swapped])
        np.testing.assert_array_equal(mirrored.terms, batch.terms[:, swapped])
    assert batch.worlds["points"].min() > 0


def test_equal_scripts_score_a_half_and_seldom_draw(play):
    winner = play("team_tag", "relay", "relay", games=2000).winner
    assert (winner == BLUE).mean() == pytest.approx(0.5, abs=0.04)
    assert (winner == DRAW).mean() < 0.02


@pytest.mark.parametrize(
    ("better", "worse", "share"),
    [
        ("rush", None, 0.99),
        ("rush", "camp", 0.99),
        ("relay", "rush", 0.8),
        ("relay", "chase", 0.95),
    ],
)
def test_the_better_bot_wins(play, better, worse, share):
    assert (play("team_tag", better, worse, games=500).winner == BLUE).mean() > share
