import numpy as np
import pytest
from pytest import approx

from sparring.games import load_game
from sparring.rollout.rewards import RewardWeights
from sparring.spec.schedule import Progress, Schedule, value_at


@pytest.mark.parametrize(
    ("extra", "now", "expected"),
    [
        ({}, Progress(0), 10),
        ({}, Progress(150), 15),
        ({}, Progress(10**9), 20),
        ({"between": "hold"}, Progress(199), 10),
        ({"between": "hold"}, Progress(200), 20),
    ],
)
def test_a_schedule_is_linear_between_points_and_holds_outside(extra, now, expected):
    assert value_at(Schedule(points=[(100, 10), (200, 20)], **extra), now) == expected


def test_a_schedule_over_progress_stays_down_when_a_run_is_extended():
    schedule = Schedule(over="progress", points=[(0, 1), (1, 0)])
    assert [value_at(schedule, Progress(7, p)) for p in (0.25, 1, 3)] == [0.75, 0, 0]


def test_a_reward_weight_can_follow_each_worlds_own_clock():
    given = {"touch": Schedule(over="game_time", points=[(0, 0), (10, 5)]), "boundary": 3.0}
    weights = RewardWeights(load_game("simple_tag").spec, given).at(
        Progress(), np.array([2.0, 40.0])
    )
    assert weights[:, :3] == approx(np.array([[1, 10, 3], [5, 10, 3]]))
