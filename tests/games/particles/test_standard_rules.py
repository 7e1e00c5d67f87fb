"""What we add to mpe2's games: win rules, shaping terms and bots."""

import pytest

from sparring.games import DRAW

ON_GOAL, OFF_GOAL = (0.15, 0.0), (0.17, 0.0)


def step_with_goal_in_the_middle(batch, world):
    world.landmarks[world.goal].x = world.landmarks[world.goal].y = 0.0
    batch.step()


@pytest.mark.parametrize(
    ("prey", "winner"), [((0.12, 0.0), 0), ((0.13, 0.0), 1), ((0.0, 1.26), 0), ((0.0, 1.24), 1)]
)
@pytest.mark.parametrize("name", ["simple_tag", "simple_world_comm"])
def test_hunters_win_by_a_touch_or_when_the_prey_strays(staged, name, prey, winner):
    batch, world = staged(name, [(0.001, 0.0), prey], num_adversaries=1, num_good=1)
    batch.step()
    assert world.winner == winner


@pytest.mark.parametrize(
    ("adversary", "member", "winner"),
    [(ON_GOAL, ON_GOAL, 0), (OFF_GOAL, ON_GOAL, 1), (OFF_GOAL, OFF_GOAL, DRAW)],
)
def test_deception_needs_the_team_on_the_goal_and_the_adversary_off_it(
    staged, adversary, member, winner
):
    batch, world = staged("simple_adversary", [adversary, (1.0, 1.0), member])
    step_with_goal_in_the_middle(batch, world)
    assert world.winner == winner


@pytest.mark.parametrize(("adversary", "winner"), [((-0.4, 0.0), 0), ((-0.6, 0.0), 1)])
def test_push_goes_to_whoever_is_nearer_the_goal(staged, adversary, winner):
    batch, world = staged("simple_push", [adversary, (0.5, 0.0)])
    step_with_goal_in_the_middle(batch, world)
    assert world.winner == winner


@pytest.mark.parametrize(("gap", "arrived"), [(0.11, 1.0), (0.12, 0.0)])
def test_arriving_counts_only_on_the_last_step(staged, earned, gap, arrived):
    batch, world = staged("simple_speaker_listener", [(1.0, 1.0), (gap, 0.0)], max_cycles=2)
    step_with_goal_in_the_middle(batch, world)
    assert earned(batch, "arrived") == [0.0, 0.0]
    assert earned(batch, "distance") == pytest.approx([-gap, -gap])
    batch.step()
    assert earned(batch, "arrived") == [arrived, arrived]


def test_silence_does_not_win_at_crypto(play):
    batch = play(
        "simple_crypto", "repeat", None, games=8, interpreted=True, continuous_actions=True
    )
    assert set(batch.winner) == {0, DRAW}


@pytest.mark.parametrize(
    ("name", "side", "better", "worse"),
    [
        ("simple_spread", 0, ["cover"], ["nearest"]),
        ("simple_adversary", 0, ["follow", "direct"], ["nearest", "direct"]),
        ("simple_adversary", 1, ["follow", "cover"], ["follow", "direct"]),
        ("simple_push", 0, ["block", "direct"], [None, "direct"]),
        ("simple_speaker_listener", 0, ["tell"], [None]),
        ("simple_reference", 0, ["tell"], [None]),
        ("simple_crypto", 1, ["repeat", "cipher"], ["repeat", "plain"]),
        ("simple_world_comm", 0, ["chase", "forage"], [None, "forage"]),
        ("simple_world_comm", 1, ["chase", "forage"], ["chase", None]),
    ],
    ids=str,
)
def test_the_better_bot_earns_clearly_more(play, name, side, better, worse):
    high, low = (play(name, *bots, games=200).payoffs[:, side].mean() for bots in (better, worse))
    assert high > low + 3
