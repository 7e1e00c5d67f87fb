import numpy as np
import pytest

DEFENDERS, INTRUDER = 0, 1
SOUTH = [(-0.3, -1.0), (0.3, -1.0)]


@pytest.fixture
def raid(staged):
    """The first defender and the intruder, with all else out of the way."""

    def raid(defender, intruder, **options):
        batch, world = staged("drones", [defender, *SOUTH, intruder], **options)
        world.landmarks["x"], world.landmarks["y"] = (-1.5, -1.0, 1.5), -1.5
        return batch, world

    return raid


@pytest.mark.parametrize(
    ("defender", "intruder", "term", "winner"),
    [
        ((0.0, 0.89), (0.0, 1.0), "capture", DEFENDERS),
        ((0.0, 0.0), (0.0, 0.39), "breach", INTRUDER),
        ((0.0, 0.28), (0.0, 0.39), "capture", DEFENDERS),
        ((0.0, 0.28), (0.0, 0.41), "held_off", DEFENDERS),
    ],
)
def test_each_ending_pays_the_winner_five(raid, earned, defender, intruder, term, winner):
    batch, world = raid(defender, intruder, max_cycles=1)
    batch.step()
    sign = 1 if winner == DEFENDERS else -1
    assert (world.finished, world.winner) == (True, winner)
    assert earned(batch, term) == [sign, sign, sign, -sign]
    assert world.payoff == pytest.approx([5 * sign, -5 * sign])


def test_shaping_follows_progress_and_stays_out_of_the_payoff(raid, earned):
    batch, world = raid((0.0, 0.2), (0.0, 1.0))
    world.agents[0].vy, world.agents[3].vy = 0.5, -1.0
    batch.step()
    assert earned(batch, "advance") == pytest.approx([-0.1, -0.1, -0.1, 0.1])
    assert earned(batch, "close_in") == pytest.approx([0.15, 0.15, 0.15, -0.15])
    assert earned(batch, "block") == pytest.approx([0.05, 0, 0, 0])
    assert not world.finished and not world.payoff.any()


@pytest.mark.parametrize(("height", "seen"), [(1.19, 1), (1.21, 0)])
def test_defenders_share_what_one_senses_and_the_intruder_senses_alone(raid, height, seen):
    batch, _ = raid((0.0, 0.2), (0.0, height))
    batch.step()
    far_defender, intruder = batch.observations[0, 1], batch.observations[0, 3]
    assert far_defender[5:10] == pytest.approx(seen * np.array([0.3, height + 1.0, 0, 0, 1]))
    assert intruder[5:10] == pytest.approx(seen * np.array([0.0, 0.2 - height, 0, 0, 1]))
    assert not intruder[10:20].any()


@pytest.mark.parametrize(("side", "hidden"), [(DEFENDERS, 3), (INTRUDER, 1)])
def test_no_bot_reacts_to_what_it_cannot_sense(raid, side, hidden):
    batch, world = raid((0.0, 0.2), (0.0, 1.3 if side == DEFENDERS else 0.9))
    for bot in batch.game.bots_for(side).values():
        choices = []
        for shift in (0.1, -0.1):
            world.agents[hidden].x += shift
            world.agents[hidden].vy = 20 * shift
            batch.run_bot(bot, side, np.arange(1))
            choices.append(batch.actions.copy())
        np.testing.assert_array_equal(*choices)


def test_an_obstacle_stops_the_intruder(raid):
    batch, world = raid((0.0, 0.0), (0.0, 1.5))
    world.landmarks[0].x, world.landmarks[0].y = 0.0, 1.0
    batch.actions[0, 3] = 0.0, -0.5
    for _ in range(30):
        batch.step()
    assert world.agents[3].y > 1.1


@pytest.mark.parametrize(
    ("defenders", "intruder", "low", "high"),
    [
        ("wall", "feint", 0.5, 0.7),
        ("wall", "dodge", 0.95, 1.0),
        ("wall", "dash", 0.95, 1.0),
        ("intercept", "dash", 0.95, 1.0),
        ("intercept", "feint", 0.0, 0.2),
        (None, "feint", 0.0, 0.02),
    ],
)
def test_how_often_the_defenders_win(play, defenders, intruder, low, high):
    assert (
        low <= (play("drones", defenders, intruder, games=1000).winner == DEFENDERS).mean() <= high
    )


def test_one_defender_alone_rarely_succeeds(play):
    batch = play("drones", "wall", "feint", games=10, interpreted=True, num_defenders=1)
    assert (batch.winner == DEFENDERS).mean() <= 0.2
