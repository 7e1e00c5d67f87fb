import numpy as np
import pytest
import stand_in_hok
from helpers import make_camp, player_of, train

from sparring.core.errors import GameError
from sparring.core.layout import layout_of
from sparring.games import load_game
from sparring.games.batch import world_seeds
from sparring.games.outside import open_batch
from sparring.players.base import RandomPlayer
from sparring.rollout.match import Arena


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
    batch, earned = open_batch(game, world_seeds(1, 0)), 0
    while not batch.over[0]:
        batch.actions[0, :, 0] = stand_in_hok.NONE
        batch.actions[0, attacker, [0, 5]] = 3, batch.observations[0, attacker].argmax()
        batch.step()
        earned += batch.terms[0]
    assert (batch.winner[0], batch.steps[0], batch.clock[0]) == (attacker, 3, 9 / 1800)
    assert earned[attacker].tolist() == [3, 1] and earned[1 - attacker].tolist() == [-3, -1]
    assert len(stand_in_hok.RUNNING) == running - 1


def test_self_play_learns_to_beat_random():
    own = {"batch_size": 256, "gamma": 0.5, "critic": "trunk"}
    camp = train(make_camp(stand_in(), "ppo", worlds=32, **own), 4000)
    scores = Arena(camp.game).match([player_of(camp, greedy=True), RandomPlayer()], 16, 1).scores
    assert np.mean(scores) > 0.9


@pytest.mark.parametrize(
    ("fault", "message"),
    [("mask", r"legal_action of blue has the shape \(171,\)"), ("step", "as lists of two")],
)
def test_another_interface_is_named(fault, message):
    with pytest.raises(GameError, match=message):
        open_batch(stand_in(fault=fault), world_seeds(1, 0))
