import matplotlib
import numpy as np
import pytest

from sparring.configuration.sources import open_game
from sparring.players.base import RandomPlayer
from sparring.reporting.charts import Chart, Series
from sparring.reporting.svg import outline, to_svg
from sparring.rollout.match import Arena
from sparring.viewer.palette import pen
from sparring.viewer.recording import MAX_FRAMES
from sparring.viewer.replay import Seat, record_match


def chart(values):
    return Chart("loss", [Series("team", pen(0), np.arange(len(values)), values)])


def test_a_long_curve_stays_small_and_keeps_its_spike():
    values = np.random.default_rng(0).normal(size=100_000)
    values[54_321] = 50
    assert {0, 54_321, 99_999} <= set(outline(values))
    assert len(to_svg(chart(values))) < 30_000


def test_ticks_are_text_whatever_the_users_matplotlib_settings():
    with matplotlib.rc_context({"text.usetex": True, "svg.fonttype": "path"}):
        assert ">2k</text>" in to_svg(chart(np.array([0.0, 2000.0])))


@pytest.mark.parametrize("shapes", [10**6, 500])
def test_a_long_episode_is_thinned_evenly_and_keeps_both_ends(shapes):
    arena = Arena(open_game("simple_tag", {"game.max_cycles": 701}))
    episode = record_match(arena, [Seat("random", RandomPlayer())] * 2, 0, shapes)["episodes"][0]
    steps = episode["steps"]
    assert (steps[0], steps[-1]) == (0, 701)
    assert len(set(np.diff(steps[:-1]))) == 1
    assert 10 < len(steps) <= MAX_FRAMES
    assert sum(map(len, episode["frames"])) <= shapes
