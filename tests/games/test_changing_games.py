import numpy as np
import pytest
from pytest import approx

from sparring.engine.batch import Batch, world_seeds
from sparring.games import Field, load_game
from sparring.games.particles import common
from sparring.spec.errors import UserError


def after_steps(game, steps=20, **options):
    batch = Batch(game, world_seeds(6, 0), **{"interpreted": True, **options})
    batch.actions[:] = 2  # Everyone goes right, and off the field.
    for _ in range(steps):
        batch.step()
    return batch


def term(batch, name):
    return batch.terms[:, :, [t.name for t in batch.spec.terms].index(name)]


def test_a_replaced_rule_takes_effect_everywhere_and_can_call_the_old_one():
    def doubled(coordinate):
        return 2 * common.boundary_penalty(coordinate)

    game = load_game("simple_tag")
    changed = after_steps(game.with_rule("boundary_penalty", doubled))
    before = term(after_steps(game), "boundary")
    assert before.min() < -1
    assert term(changed, "boundary") == approx(2 * before)


def test_added_fields_terms_observations_and_bots_compile_together():
    def rest(world):
        world.stamina[:] = 5.0

    def tire(world):
        for me in range(len(world.agents)):
            world.stamina[me] -= me

    def see_stamina(world, me, view):
        view.stamina = world.stamina[me]

    def fresh(world, me):
        """Its stamina."""
        return world.stamina[me]

    def go_up(world, me, action):
        action.move = 4

    game = (
        load_game("simple_tag")
        .with_fields({"stamina": (float, 4)}, reset=rest, step=tire)
        .with_observation(Field("stamina"), see_stamina, side="hunters")
        .with_term("fresh", fresh, weight=0.5)
        .with_bot("up", go_up, "prey")
    )
    batch, plain = after_steps(game, 2, interpreted=False), after_steps(load_game("simple_tag"), 2)
    assert [agent.observation_size for agent in game.spec.agents] == [17, 17, 17, 14]
    assert batch.observations[0, :, 16].tolist() == [5, 3, 1, 0]
    assert term(batch, "fresh")[0].tolist() == [5, 3, 1, -1]
    assert np.array_equal(batch.observations[:, :, :16], plain.observations)
    assert np.array_equal(batch.payoffs, plain.payoffs)
    batch.run_bot(game.bots_for(1)["up"], 1, np.array([0]))
    assert batch.actions[:2, :, 0].tolist() == [[2, 2, 2, 4], [2, 2, 2, 2]]


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("simple_tga", {}, "simple_tga is not a game. Did you mean simple_tag?"),
        ("simple_tag", {"num_obstacle": 1}, "Did you mean game.num_obstacles?"),
        ("simple_tag", {"num_good": 0}, "game.num_good cannot be 0: it should be greater than or"),
        ("simple_tag", {"curriculum": True}, "game.curriculum is not a setting"),
        ("simple_tag", {"rules": {"is_caugt": "math:hypot"}}, "must be a plain function"),
        ("simple_tag", {"rules": {"is_caugt": "toys:nothing"}}, "Did you mean is_caught?"),
        ("nowhere.py:make", {}, "nowhere.py is not a file"),
        ("nowhere:make", {}, "There is no module nowhere"),
        ("toys:folow", {}, "Did you mean follow?"),
        ("toys:agent", {}, "cannot be called name"),
    ],
)
def test_a_mistake_names_itself_and_the_nearest_choice(name, options, message):
    with pytest.raises(UserError) as error:
        load_game(name, **options)
    assert message in str(error.value)
