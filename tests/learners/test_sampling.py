import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from sparring.learners.replay import Replay
from sparring.learners.sampling import Sampler

RNG = np.random.default_rng(0)


def frequencies(sampler, rows, beta=1.0):
    drawn, weights = sampler.draw(100_000, rows, beta, RNG)
    by_row = np.zeros(rows)
    by_row[drawn] = weights
    return np.bincount(drawn, minlength=rows) / len(drawn), by_row


def play(sampler, lengths, written=0):
    """Episodes of these lengths, one after another in one world."""
    for length in lengths:
        for step in range(length):
            written += 1
            sampler.add(written, np.array([0]), np.array([step == length - 1]))
    return written


def test_rows_are_drawn_by_priority_and_weights_undo_it():
    sampler = Sampler(10, 1, alpha=0.5, episode_limit=None)
    play(sampler, [3])
    sampler.prioritise(np.arange(3), np.array([1.0, 4.0, 25.0]))
    shares, weights = frequencies(sampler, 3)
    assert shares == approx([1 / 8, 2 / 8, 5 / 8], abs=0.002)
    assert weights == approx([1, 1 / 2, 1 / 5], abs=0.001)
    assert frequencies(sampler, 3, beta=0.5)[1] == approx(np.sqrt(weights))


def test_a_new_row_gets_the_highest_priority_so_far():
    sampler = Sampler(10, 1, alpha=1.0, episode_limit=None)
    play(sampler, [2])
    sampler.prioritise(np.arange(2), np.array([1.0, 7.0]))
    play(sampler, [1], written=2)
    assert frequencies(sampler, 3)[0] == approx([1 / 15, 7 / 15, 7 / 15], abs=0.002)


def test_a_long_episode_gets_no_more_of_a_batch_than_a_short_one():
    stratified, uniform = Sampler(100, 1, 0.0, episode_limit=90), Sampler(100, 1, 0.0, None)
    for sampler, expected in ((stratified, 0.5), (uniform, 0.9)):
        play(sampler, [90, 10])
        assert frequencies(sampler, 100)[0][:90].sum() == approx(expected, abs=0.01)


@given(st.lists(st.integers(1, 12), min_size=1, max_size=12))
def test_each_kept_row_counts_by_its_episodes_length_after_the_ring_wraps(lengths):
    sampler = Sampler(8, 1, 0.0, episode_limit=12)
    written = play(sampler, lengths)
    expected = np.zeros(min(written, 8))
    for serial, length in enumerate(np.repeat(lengths, lengths)):
        expected[serial % 8] = 1 / length
    assert frequencies(sampler, len(expected))[0] == approx(expected / expected.sum(), abs=0.002)


def test_the_replay_keeps_the_newest_rows_as_they_were():
    replay, reused = Replay(4, {"pair": (2,), "none": (0,)}), np.zeros((3, 2))
    for step in (1, 2, 3):
        reused[:] = 10 * step + np.arange(3)[:, None]
        replay.add({"pair": reused}, keep=np.array([True, False, True]))
    assert replay.gather(replay.newest(9))["pair"][0].tolist() == [32, 30, 22, 20]
