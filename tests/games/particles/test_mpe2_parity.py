"""The standard games against mpe2, which is their specification."""

import importlib
import inspect
from collections import Counter
from itertools import combinations

import numpy as np
import pytest
from scipy.stats import ks_2samp

from sparring.engine.batch import Batch, world_seeds
from sparring.games import load_game
from sparring.games.adapters.spaces import AgentSpaces
from sparring.games.adapters.to_pettingzoo import to_pettingzoo
from sparring.spec.errors import UserError

OTHER_OPTIONS = {
    "simple_tag": {"num_good": 2, "num_adversaries": 2, "num_obstacles": 3},
    "simple_spread": {"N": 4, "local_ratio": 0.2},
    "simple_adversary": {"N": 3},
    "simple_push": {"max_cycles": 40},
    "simple_speaker_listener": {"max_cycles": 7},
    "simple_reference": {"local_ratio": 0.9},
    "simple_crypto": {"max_cycles": 3},
    "simple_world_comm": {
        "num_good": 3,
        "num_adversaries": 2,
        "num_obstacles": 2,
        "num_food": 3,
        "num_forests": 1,
    },
}
WITH_CONTACTS = {"simple_tag", "simple_spread", "simple_push", "simple_world_comm"}
EPISODES = 4

each_game = pytest.mark.parametrize("name", OTHER_OPTIONS)


def original(name):
    return importlib.import_module(f"mpe2.{name}.{name}")


def copy_start(name, source, world):
    """Puts mpe2's positions and secrets into one of our worlds."""
    agents, index = source.agents, source.landmarks.index
    if name == "simple_crypto":
        world.message, world.key = index(agents[0].goal_a), agents[2].key.argmax()
        return
    for body, entity in zip([*world.agents, *world.landmarks], source.entities, strict=True):
        body.x, body.y = entity.state.p_pos
    if name in ("simple_adversary", "simple_push"):
        world.goal = index(agents[0].goal_a)
    elif name == "simple_speaker_listener":
        world.goal = index(agents[0].goal_b)
    elif name == "simple_reference":
        world.goals[:] = index(agents[1].goal_b), index(agents[0].goal_b)


def contacts(source):
    return sum(
        np.linalg.norm(a.state.p_pos - b.state.p_pos) < a.size + b.size
        for a, b in combinations(source.entities, 2)
        if a.collide and b.collide and a.movable
    )


def mixed_actions(env, episode):
    """Random play, or a bot where that side's bit of `episode` is set: bots bring contacts."""
    batch, spec = env.batch, env.batch.spec
    actions = {agent: env.action_space(agent).sample() for agent in env.agents}
    for i, side in enumerate(spec.side_of):
        if episode >> side & 1:
            batch.run_bot([*batch.game.bots_for(side).values()][-1], side, np.arange(1))
            actions[spec.agents[i].name] = AgentSpaces(spec, i).action_from(batch.actions[0, i])
    return actions


def play_both(name, options, episodes=EPISODES):
    """Plays the same actions in both and compares every step. Counts what happened."""
    theirs = original(name).parallel_env(**options)
    ours = to_pettingzoo(load_game(name, **options), interpreted=True)
    assert ours.possible_agents == theirs.possible_agents
    assert ours.state_space == theirs.state_space
    for i, agent in enumerate(ours.possible_agents):
        assert ours.observation_space(agent) == theirs.observation_space(agent)
        assert ours.action_space(agent) == theirs.action_space(agent)
        ours.action_space(agent).seed(i)

    source, happened = theirs.unwrapped.world, Counter()
    for seed in range(episodes):
        theirs.reset(seed=seed)
        ours.reset(seed=seed)
        copy_start(name, source, ours.batch.worlds[0])
        while theirs.agents:
            actions = mixed_actions(ours, seed)
            got, wanted = ours.step(actions), theirs.step(actions)
            for agent in actions:
                assert abs(got[0][agent] - wanted[0][agent]).max() < 1e-4
            assert got[1] == pytest.approx(dict(wanted[1]), abs=1e-4)
            assert got[2:4] == wanted[2:4]
            assert abs(ours.state() - theirs.state()).max() < 1e-4
            happened.update(contact=contacts(source), termination=any(got[2].values()))
            paid = zip(ours.batch.spec.terms, ours.batch.terms[0].any(axis=0), strict=True)
            happened.update(term.name for term, nonzero in paid if nonzero)
        assert not ours.agents
    assert all(happened[term.name] for term in ours.batch.spec.terms if not term.shaping), happened
    return happened


@each_game
@pytest.mark.parametrize("default", [True, False], ids=["default", "continuous_and_resized"])
def test_every_step_matches(name, default):
    options = {} if default else {**OTHER_OPTIONS[name], "continuous_actions": True}
    happened = play_both(name, options)
    assert bool(happened["contact"]) == (name in WITH_CONTACTS)


@pytest.mark.parametrize("name", ["simple_tag", "simple_spread"])
def test_success_ends_the_episode_at_the_same_step(name):
    happened = play_both(name, {"terminate_on_success": True}, episodes=10)
    assert 0 < happened["termination"] < 10


@each_game
def test_first_observations_have_the_same_distribution(name):
    count = 300
    theirs = original(name).raw_env()
    wanted = []
    for seed in range(count):
        theirs.reset(seed=seed)
        wanted.append(theirs.state())
    got = Batch(load_game(name), world_seeds(count, 0)).states(0)
    assert ks_2samp(got, np.array(wanted), method="asymp").pvalue.min() > 1e-4


@pytest.mark.parametrize("name", ["simple_tag", "simple_world_comm", "simple_spread"])
def test_starts_fill_the_same_squares(name):
    theirs = original(name).raw_env()
    theirs.reset(seed=0)
    wanted = []
    for _ in range(300):
        theirs.reset()
        wanted.append([entity.state.p_pos for entity in theirs.world.entities])
    worlds = Batch(load_game(name), world_seeds(300, 0)).worlds
    bodies = np.concatenate([worlds["agents"], worlds["landmarks"]], axis=1)
    reach = np.maximum(abs(bodies["x"]), abs(bodies["y"])).max(axis=0)
    assert reach == pytest.approx(np.abs(wanted).max(axis=(0, 2)), abs=0.02)


@each_game
def test_an_option_has_the_same_default_or_is_refused(name):
    ours = dict(load_game(name).options)
    for option, parameter in inspect.signature(original(name).raw_env).parameters.items():
        if option in ours:
            assert ours.pop(option) == parameter.default
        else:
            with pytest.raises(UserError, match=option):
                load_game(name, **{option: parameter.default})
    assert ours in ({}, {"full_state": False})
