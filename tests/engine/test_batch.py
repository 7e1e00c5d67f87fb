import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import toys
from pytest import approx
from scipy import stats

from sparring.engine import threads
from sparring.engine.batch import Batch, world_seeds
from sparring.games import (
    Agent,
    Discrete,
    Field,
    Group,
    Term,
    integer,
    load_game,
    normal,
    record,
    uniform,
)
from sparring.spec.errors import GameError


def course(batch, steps=60):
    """Observations under actions that depend only on what each world shows."""
    seen = []
    for _ in range(steps):
        batch.actions[:] = np.abs(np.sin(40 * batch.observations[:, :, :5]))
        batch.step()
        seen.append(batch.observations.copy())
        batch.restart()
    return np.array(seen)


def interpreted(game, worlds=1):
    return Batch(game, world_seeds(worlds, 0), interpreted=True)


def test_a_worlds_course_depends_on_its_seed_alone(monkeypatch):
    game, seeds = load_game("simple_tag", continuous_actions=True), world_seeds(40, 5)
    with threads.limited_to(1):
        together = course(Batch(game, seeds))
    monkeypatch.setattr(threads, "SECONDS_PER_THREAD", 1e-12)
    assert np.array_equal(course(Batch(game, seeds)), together)
    assert np.array_equal(course(Batch(game, seeds[7:9])), together[:, 7:9])
    assert np.array_equal(course(Batch(game, seeds[:2], interpreted=True)), together[:, :2])
    assert len(np.unique(together[0, :, 0, 2])) == 40
    assert not np.array_equal(together[0], together[25])


def test_the_same_rules_run_with_numba_turned_off():
    code = (
        "import sparring; e = sparring.pettingzoo_env('simple_tag'); e.reset(seed=4);"
        "print([e.step(dict.fromkeys(e.agents, 2))[0]['agent_0'].tolist() for _ in range(9)])"
    )
    outputs = [
        subprocess.check_output(
            [sys.executable, "-c", code], env={**os.environ, "NUMBA_DISABLE_JIT": off}
        )
        for off in "01"
    ]
    assert outputs[0] == outputs[1] and len(outputs[0]) > 1000


def test_the_last_real_observation_stays_until_the_restart():
    batch = interpreted(toys.counter(max_steps=2))
    for _ in range(3):  # The third finds the world over, and leaves it.
        batch.step()
    assert (batch.observations[0, 0, 0], batch.truncated[0], batch.terminated[0]) == (
        2,
        True,
        False,
    )
    batch.restart()
    assert (batch.observations[0, 0, 0], batch.over[0]) == (0, False)


def test_an_ending_on_the_last_step_is_not_a_truncation():
    batch = interpreted(toys.steady(max_steps=1, ends=True))
    batch.step()
    assert batch.terminated[0] and not batch.truncated[0]


def test_the_payoff_is_the_mean_unshaped_return_and_a_shared_term_counts_once():
    def step(world):
        world.reward[0].own, world.reward[0].hint, world.shared[0].team = 3.0, 100.0, 1.0
        world.alive[1] = False

    terms = [Term("own", 2.0), Term("hint", shaping=True), Term("team", 10.0, shared=True)]
    batch = interpreted(
        toys.toy(toys.agent("a"), toys.agent("b"), step=step, terms=terms, max_steps=5)
    )
    batch.step()
    batch.step()
    assert batch.terms[0].tolist() == [[3, 100, 1], [0, 0, 1]]
    assert batch.payoffs[0, 0] == 2 * (2 * 3 / 2 + 10)
    assert batch.acts[0].tolist() == [True, False] and batch.observations[0, :, 0].tolist() == [
        1,
        0,
    ]


def test_each_agent_gets_its_own_fields_in_its_own_order():
    def observe(world, me, view):
        view.x = 9
        for i in range(2):
            view.units[i].health, view.units[i].at[1] = i + 1, 10 * (i + 1)

    def units(count):
        return Group("units", count, [Field("health"), Field("at", 2)])

    agents = (
        toys.agent("a", sees=[Field("x"), units(2)]),
        toys.agent("b", sees=[units(1), Field("x")]),
    )
    batch = interpreted(toys.toy(*agents, step=toys.nothing, observe=observe))
    assert batch.observations[0].tolist() == [[9, 1, 0, 10, 2, 0, 20], [1, 0, 10, 9, 0, 0, 0]]
    assert batch.states(0)[0].tolist() == [9, 1, 0, 10, 2, 0, 20, 1, 0, 10, 9]


def test_random_numbers_have_their_distributions():
    def observe(world, me, view):
        view.x[0], view.x[1], view.x[2] = uniform(world, 2, 5), normal(world), integer(world, 3)

    game = toys.toy(toys.agent(sees=[Field("x", 3)]), step=toys.nothing, observe=observe)
    flat, bell, die = Batch(game, np.arange(20_000)).observations[:, 0].T
    assert stats.kstest(flat, "uniform", (2, 3)).pvalue > 0.01
    assert stats.kstest(bell, "norm").pvalue > 0.01
    assert np.bincount(die.astype(int)) / 20_000 == approx([1 / 3] * 3, abs=0.015)
    assert abs(np.corrcoef(flat[1:], flat[:-1])[0, 1]) < 0.03


def test_a_number_that_is_not_finite_names_the_agent_the_field_and_the_step():
    def observe(world, me, view):
        view.speed[1] = np.nan if me == 1 and world.steps == 2 else 0

    sees = [Field("x"), Field("speed", 2)]
    game = toys.toy(
        *(toys.agent(n, sees=sees) for n in "ab"), step=toys.nothing, observe=observe, max_steps=9
    )
    batch = Batch(game, world_seeds(3, 0))
    batch.step()
    with pytest.raises(GameError, match="At step 2, b's observation field speed is nan"):
        batch.step()


@pytest.mark.parametrize("acts", [False, True])
def test_an_empty_mask_matters_only_for_an_agent_that_must_act(acts):
    def step(world):
        world.acts[0] = acts

    def legal(world, me, mask):
        mask.move[:] = world.steps == 0

    batch = interpreted(
        toys.toy(toys.agent("ann", Discrete("move", 2)), step=step, legal=legal, max_steps=3)
    )
    if acts:
        with pytest.raises(GameError, match="ann must act at step 1, but its mask leaves no legal"):
            batch.step()
    else:
        batch.step()
        assert batch.steps[0] == 1


def test_a_legal_button_needs_a_legal_target():
    def legal(world, me, mask):
        mask.target[toys.THROW] = False

    with pytest.raises(GameError, match="hero must act at step 0"):
        interpreted(replace(toys.buttons(), legal=legal))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: record(size=float), "cannot be named size"),
        (lambda: record(x=str), "x is declared as"),
        (lambda: toys.toy(toys.agent(), step=toys.nothing, world={"steps": int}), "already has"),
        (
            lambda: toys.toy(toys.agent(), toys.agent(), step=toys.nothing),
            "Two agents are named solo",
        ),
        (
            lambda: toys.toy(Agent("a", [Field("x")], []), step=toys.nothing),
            "needs an observation and",
        ),
        (lambda: replace(toys.unequal(), symmetric=True), "symmetric game has several sides"),
        (lambda: toys.toy(toys.agent(), step=3), "step must be a plain function"),
    ],
)
def test_a_bad_description_is_refused(make, message):
    with pytest.raises(GameError, match=message):
        make()
