"""Faults that train without an error and learn the wrong thing, through the PettingZoo adapter.

Each section is one kind, for every learner that it applies to.
"""

import shutil
from copy import deepcopy

import numpy as np
import pytest
from environments import Needle
from helpers import QUICK, experiences, make_trainer, payoff, player_of, same_tree, train
from pytest import approx

import sparring
from sparring.configuration.sources import open_setup
from sparring.configuration.tables import parse_pairs
from sparring.engine.batch import world_seeds
from sparring.games import load_game
from sparring.players.base import RandomPlayer
from sparring.players.loaded import LoadedPlayer
from sparring.rollout.match import Arena
from sparring.spec.errors import GameError, UserError

pytestmark = pytest.mark.usefixtures("one_process")

OWN = {
    "ppo": {"batch_size": 256, "epochs": 4, "minibatches": 2, "critic": "trunk"},
    "maddpg": {"batch_size": 64, "update_every": 16, "warmup_steps": 64},
    "qmix": {"batch_size": 16, "update_every": 16, "warmup_steps": 64, "memory": "none"},
}
FAMILY = {"ddpg": "maddpg", "vdn": "qmix", "iql": "qmix"}
every_family = pytest.mark.parametrize("learner", OWN)


def outside(name, **options):
    return load_game(f"environments:{name}", **options)


def camp_for(game, learner, **own):
    own = {**OWN[FAMILY.get(learner, learner)], "learning_rate": 0.005, **own}
    return make_trainer(game, learner, worlds=32, **own)


def figures(trainer, side=0):
    return list(trainer.report().values())[side]


@pytest.mark.parametrize("learner", [*OWN, *FAMILY])
def test_unequal_agents_and_a_side_of_one_learn(learner):
    trainer = train(camp_for(outside("Unequal"), learner, gamma=0), 3072)
    assert [[a.name for a in side.agents] for side in trainer.game.sides] == [
        ["small", "large"],
        ["loner"],
    ]
    players = [player_of(trainer, side, greedy=True) for side in (0, 1)]
    assert Arena(trainer.game).match(players, 20, 1).payoffs[:, 0] == approx(1 - 1 / 2)


@pytest.mark.parametrize("learner", ["ppo", "maddpg"])
def test_actions_fill_uneven_bounds_and_never_leave_them(learner):
    trainer = camp_for(outside("Bounded"), learner)  # It raises at an action outside its box.
    aims = np.concatenate([step.actions[:, 0] for step in experiences(trainer, 64)])
    assert aims.min(0).tolist() == [0, -3] and aims.max(0).tolist() == [1, 5]
    assert payoff(trainer, games=200) > 0.8  # The corners give 1 on average, and chance gives 0.


@pytest.mark.parametrize("direction", [1, 2, 3, 4])
def test_a_continuous_action_and_its_discrete_twin_move_the_same_way(direction):
    def velocity(action, continuous):
        env = sparring.pettingzoo_env("simple_spread", continuous_actions=continuous)
        env.reset(seed=3)
        return env.step(dict.fromkeys(env.agents, action))[0]["agent_0"][:2]

    wanted = [(-0.5, 0), (0.5, 0), (0, -0.5), (0, 0.5)][direction - 1]
    assert velocity(direction, False) == approx(wanted, abs=1e-3)
    assert velocity(np.eye(5, dtype=np.float32)[direction], True) == approx(wanted, abs=1e-3)


@every_family
@pytest.mark.parametrize(("ends", "value"), [(False, 10), (True, 1)])
def test_a_time_limit_does_not_cut_the_value_short_but_an_ending_does(learner, ends, value):
    own = (
        {"batch_size": 128, "epochs": 12} if learner == "ppo" else {"tau": 0.5, "update_every": 16}
    )
    own |= {"normalise_rewards": False} if learner == "maddpg" else {}
    trainer = train(
        camp_for(outside("Steady", ends=ends), learner, gamma=0.9, **own), 1536 if ends else 4096
    )
    trainer.report()
    assert figures(train(trainer, 256))["learner"]["value"] == approx(value, rel=0.06)


def test_the_bootstrap_has_the_last_observation_and_stored_ones_outlast_a_reused_array():
    steps = experiences(camp_for(outside("Steady", counts=True), "maddpg"), 5)
    assert [step.before.observations[0, 0, 0] for step in steps] == [0, 1, 2, 3, 0]
    assert [step.after.observations[0, 0, 0] for step in steps] == [1, 2, 3, 4, 1]
    assert [step.truncated[0, 0] for step in steps] == [0, 0, 0, 1, 0]
    assert not any(step.terminated.any() for step in steps)


@every_family
def test_agents_that_come_and_go_learn_and_one_that_never_comes_has_no_loss(learner):
    game = outside("ComingAndGoing", assume={"sides": {"team": ["early", "never", "late"]}})
    own = {"reward": "mean", "share_weights": False} if learner == "qmix" else {}
    trainer = camp_for(game, learner, gamma=0.5, **own)
    flat = trainer.learners[0].policy.network.flat
    unborn = flat[1].clone()
    train(trainer, 3072)
    assert flat.isfinite().all() and (flat[1] == unborn).all()
    assert payoff(trainer, games=20) == approx(4 / 3)


@pytest.mark.parametrize("learner", ["ppo", "qmix"])
def test_the_losers_last_decision_gets_what_arrives_on_the_winners_move(learner):
    trainer = train(camp_for(outside("Duel"), learner), 4096)
    first, second = (
        LoadedPlayer(trainer.game.spec, {s: player_of(trainer, s, True)}, 0) for s in (0, 1)
    )
    seen = {"observation": 3, "action_mask": np.ones(3)}
    assert first.act({"player_1": seen}) == {"player_1": 0}
    assert [second.act({"player_2": {**seen, "observation": d}})["player_2"] for d in (1, 2)] == [
        1,
        2,
    ]


@every_family
@pytest.mark.parametrize("where", ["observation", "info"])
def test_two_legal_actions_of_1400_are_all_that_is_ever_played(learner, where):
    trainer = train(
        camp_for(outside("Needle", where=where), learner), 1024
    )  # It raises at another.
    assert trainer.learners[0].policy.network.flat.isfinite().all()
    assert payoff(trainer, games=20) == 1


def test_an_empty_mask_is_ignored_while_an_agent_waits_and_named_when_it_must_act():
    scores = Arena(outside("Duel")).match([RandomPlayer()] * 2, 300, 0).scores
    assert scores.mean() == approx(0.5 - 2 / 9 / 2, abs=0.04)
    with pytest.raises(GameError, match="solo must act at step 0, but its mask leaves no legal"):
        outside("Needle", empty=True)


@pytest.mark.parametrize("where", ["observation", "info"])
def test_acting_without_the_mask_is_an_error(where):
    trainer = camp_for(outside("Needle", where=where), "ppo")
    player, env = LoadedPlayer(trainer.game.spec, {0: player_of(trainer)}, 0), Needle(where)
    observations, infos = env.reset(seed=0)
    assert player.act(observations, infos)["solo"] in Needle.LEGAL
    if where == "observation":
        del observations["solo"]["action_mask"]
    with pytest.raises(UserError, match="solo needs an action_mask"):
        player.act(observations)


@pytest.mark.parametrize(
    "own", [{"memory": "gru"}, {"memory": "lstm", "network": "units"}], ids=str
)
def test_the_first_ratio_is_one(own):
    """players/test_modules.py has the case with dropout."""
    found = figures(train(camp_for(outside("Duel"), "ppo", unroll=4, clip=0.02, **own), 1024))
    assert found["learner"]["first_ratio_error"] < 1e-4 < found["learner"]["clipped_share"]


def test_each_copy_and_each_episode_has_its_own_seed():
    game = outside("Faulty")

    def cues(seed):
        batch, seen = game.batch(world_seeds(8, seed)), []
        for _ in range(32):
            seen.append(batch.observations[:, 0].max(1))
            batch.step()
            batch.restart()
        return np.array(seen).T

    first = cues(0)
    assert len(np.unique(first, axis=0)) == 8 and (first[:, :16] != first[:, 16:]).any(1).all()
    assert (first == cues(0)).all() and (first != cues(1)).any(1).all()


@every_family
def test_a_snapshot_does_not_change_as_training_goes_on(learner):
    trainer = train(camp_for(outside("Tiny"), learner), 256)
    frozen = trainer.frozen(0)
    kept = deepcopy(frozen.arrays(0))
    later = train(trainer, 512).frozen(0).arrays(0)
    assert same_tree(frozen.arrays(0), kept)
    assert all((later[key] != kept[key]).any() for key in ("observation.mean", "output.bias"))


@every_family
def test_resuming_in_a_league_carries_everything_on(learner):
    """training/test_resume.py does this with files, exploiters and kills."""

    def trainer():
        league = {"league.name": "pfsp"}
        return camp_for(outside("Unequal"), learner, settings=league)

    one, other = trainer(), trainer()
    one.league.pool = [["random"], ["random"]]
    state = deepcopy(train(one, 320).state_dict())
    for resumed in (one, other):  # Both lose their open episodes, and must then go on alike.
        resumed.load_state_dict(deepcopy(state))
    assert same_tree(other.state_dict(), state) and other.learners[0].version > 0
    assert (
        other.league.state_dict()["standings"]["recent"]
        == one.league.state_dict()["standings"]["recent"]
        != [{}, {}]
    )
    assert same_tree(train(one, 640).state_dict(), train(other, 640).state_dict())


def run_of(name, out, learner="ppo", **settings):
    own = {**QUICK, "run.snapshots": 1, "learner.batch_size": 128, "judge.games": 16, **settings}
    game = f"environments:{name}"
    return sparring.train(game, learner=learner, out=out, steps=512, settings=own, quiet=True)


def test_nobody_is_rated_for_what_both_sides_earn(tmp_path):
    own = {"game.relation": "paid", "game.assume.zero_sum": False}
    run = run_of("Pair", tmp_path / "run", **own)
    assert run.verdict["best_by"] == "payoff"
    for side in run.verdict["sides"].values():
        assert side["best"]["payoff"] > 12 and "score" not in side["best"]
        assert ["rating" in player for player in side["players"]] == [False] * 3


def test_a_teams_figures_are_per_agent_and_say_so_in_a_folder_of_any_name(tmp_path):
    run = run_of("Team", tmp_path / "my runs" / "第一次")
    copied = shutil.copytree(run.path, tmp_path / "副本 2")
    shutil.rmtree(run.path)
    resumed = sparring.resume(copied, steps=128, quiet=True)
    assert resumed.verdict["sides"]["team"]["best"]["payoff"] == 1
    assert '"return": 1.0' in (copied / "metrics.jsonl").read_text().splitlines()[0]
    page = sparring.report(copied).read_text(encoding="utf-8")
    assert "Return per agent" in page and "副本 2" in page
    assert set(sparring.load(copied).act({2: np.ones(1)})) == {2}


@pytest.mark.parametrize(
    ("pair", "value"),
    [
        ("learner.learning_rate=5e-4", 0.0005),
        ("run.steps=1_000_000", 10**6),
        ("run.steps=1e6", 10**6),
        ("learner.share_weights=True", True),
        ("learner.share_weights=true", True),
        (r"league.opponents=C:\new\runs\1", [r"C:\new\runs\1"]),
    ],
)
def test_a_setting_is_what_the_user_meant(pair, value, tmp_path):
    (file := tmp_path / "my.toml").write_bytes('\ufeff[game]\r\nname = "rps"\r\n'.encode())
    (section, key), config = (
        pair.partition("=")[0].split("."),
        open_setup(file, parse_pairs([pair])).config,
    )
    found = getattr(getattr(config, section), key)
    assert found == value and type(found) is type(value)


def test_a_misspelt_setting_is_an_error():
    with pytest.raises(UserError, match=r"Did you mean game\.assume\.zero_sum"):
        outside("Tiny", assume={"zerosum": True})


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("nan", "At step 3, solo's observation field place is nan"),
        ("shape", r"At step 3, solo's observation field place has the shape \(3,\), not \(2,\)"),
        ("reward", "At step 4, solo's reward term reward is inf"),
    ],
)
def test_a_bad_number_names_the_agent_the_field_and_the_step(fault, message):
    with pytest.raises(GameError, match=message):
        outside("Faulty", fault=fault)
