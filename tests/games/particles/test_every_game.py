"""What holds for all the particle games."""

import numpy as np
import pytest
from pettingzoo.test import parallel_api_test, parallel_seed_test

from sparring.engine.batch import Batch, world_seeds
from sparring.games import Circle, load_game
from sparring.games.adapters.to_pettingzoo import to_pettingzoo
from sparring.games.registry import BUILT_IN

NAMES = [name for name, module in BUILT_IN.items() if module.startswith("particles.")]
OTHER_ACTIONS = [
    (name, {"continuous_actions": name != "team_tag"}) for name in NAMES if name != "drones"
]
SMALLEST = [
    ("simple_spread", {"N": 1}),
    ("simple_world_comm", {"num_adversaries": 1, "num_good": 1, "num_forests": 0}),
    ("drones", {"num_defenders": 1}),
]


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize(
    ("name", "options"), [(name, {}) for name in NAMES] + OTHER_ACTIONS + SMALLEST, ids=str
)
def test_passes_pettingzoos_own_tests(name, options):
    def make():
        return to_pettingzoo(load_game(name, max_cycles=10, **options), interpreted=True)

    parallel_api_test(make(), num_cycles=12)
    parallel_seed_test(make, num_cycles=12)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", NAMES)
def test_compiled_rules_and_bots_play_as_uncompiled_ones_do(play, name):
    game = load_game(name)
    bots = [[*game.bots_for(side)][-1] for side in range(len(game.sides))]
    compiled, plain = (play(name, *bots, games=1, interpreted=flag) for flag in (False, True))
    np.testing.assert_allclose(compiled.observations, plain.observations, atol=1e-5)
    np.testing.assert_allclose(compiled.payoffs, plain.payoffs, atol=1e-5)
    np.testing.assert_array_equal(compiled.winner, plain.winner)


@pytest.mark.parametrize("name", NAMES)
def test_a_frame_shows_each_agent_once_in_its_sides_colour(name):
    game = load_game(name)
    batch = Batch(game, world_seeds(1, 0), interpreted=True)
    batch.step()
    discs = [s for s in game.draw(batch.worlds[0]) if isinstance(s, Circle) and s.agent is not None]
    assert sorted((disc.agent, disc.colour) for disc in discs) == list(enumerate(game.spec.side_of))
