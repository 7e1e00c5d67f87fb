import time

import numpy as np
import pytest
import stand_in_hok
from helpers import make_trainer, player_of, train

from sparring.engine.batch import world_seeds
from sparring.games import load_game
from sparring.players.base import RandomPlayer
from sparring.rollout.match import Arena
from sparring.spec.errors import GameError
from sparring.spec.layout import layout_of


def stand_in(**options):
    return load_game("stand_in_hok:make", **options)


def test_the_heads_and_masks_have_the_published_shapes():
    spec = stand_in().spec
    assert layout_of(spec).mask_width == 172 and spec.observation_width == 453
    counts = {head.name: head.counts_for for head in spec.agents[0].action}
    assert counts == {
        **{"button": None, "move_x": (2,), "move_z": (2,)},
        **{"skill_x": (4,), "skill_z": (4,), "target": (3, 4)},
    }


@pytest.mark.parametrize("attacker", [0, 1])
def test_the_side_whose_crystal_stands_wins_and_earns_the_rewards_total(attacker):
    game, running = stand_in(), len(stand_in_hok.RUNNING)
    batch, earned = game.batch(world_seeds(1, 0)), 0
    while not batch.over[0]:
        batch.actions[0, :, 0] = stand_in_hok.NONE
        batch.actions[0, attacker, [0, 5]] = 3, batch.observations[0, attacker].argmax()
        batch.step()
        earned += batch.terms[0]
    assert (batch.winner[0], batch.steps[0], batch.clock[0]) == (attacker, 3, 9 / 1800)
    assert earned[attacker].tolist() == [3, 1] and earned[1 - attacker].tolist() == [-3, -1]
    assert len(stand_in_hok.RUNNING) == running


def idling(**options):
    batch = stand_in(**options).batch(world_seeds(1, 0))
    batch.actions[0, :, 0] = stand_in_hok.NONE
    return batch


def test_the_frame_limit_is_a_truncation():
    batch = idling()
    while not batch.over[0]:
        batch.step()
    assert (batch.steps[0], batch.truncated[0], batch.terminated[0]) == (8, True, False)


def test_a_game_that_its_core_has_given_up_is_closed_and_truncated(monkeypatch):
    batch, later, running = idling(), time.monotonic() + 31, len(stand_in_hok.RUNNING)
    monkeypatch.setattr(time, "monotonic", lambda: later)
    batch.step()
    assert batch.truncated[0] and len(stand_in_hok.RUNNING) == running - 1


def choices(batch):
    """Blue's, for skill_x and for the target of an attack."""
    return batch.masks[0, 0, 44:60].sum(), batch.masks[0, 0, 100:108].sum()


def test_each_frames_sub_action_mask_decides_which_heads_have_a_choice():
    sweeps, aims = idling(fault="sweeps"), idling(fault="aims", every_head=True)
    assert choices(sweeps) == choices(aims) == (1, 3)
    sweeps.step(), aims.step()
    assert (choices(sweeps), choices(aims)) == ((1, 1), (16, 3))
    with pytest.raises(GameError, match=r"frame 3, button 3 uses skill_x.*every_head_counts"):
        idling(fault="aims").step()


def test_self_play_learns_to_beat_random():
    own = {"batch_size": 256, "gamma": 0.5, "critic": "trunk"}
    trainer = train(make_trainer(stand_in(), "ppo", worlds=32, **own), 4000)
    scores = (
        Arena(trainer.game).match([player_of(trainer, greedy=True), RandomPlayer()], 16, 1).scores
    )
    assert np.mean(scores) > 0.9


@pytest.mark.parametrize(
    ("fault", "message"),
    [("mask", r"legal_action of blue has the shape \(171,\)"), ("step", "as lists of two")],
)
def test_another_interface_is_named(fault, message):
    with pytest.raises(GameError, match=message):
        stand_in(fault=fault).batch(world_seeds(1, 0))
