import numpy as np
import pytest
import toys
from helpers import make_trainer, payoff, player_of, train
from mpe2 import simple_tag_v4
from pytest import approx

import sparring
from sparring.engine.batch import Batch, world_seeds
from sparring.games import load_game
from sparring.players.base import MixturePlayer, RandomPlayer
from sparring.players.loaded import LoadedPlayer
from sparring.players.lookup import find_player
from sparring.players.policy import NetworkPlayer
from sparring.players.snapshot import load_policy, save_snapshot
from sparring.rollout.match import Arena
from sparring.spec.errors import UserError


def test_a_snapshot_has_one_file_for_each_agent_and_the_critics_apart(tag_run):
    names = sorted(file.stem for file in (tag_run.path / "snapshots" / "12800").iterdir())
    assert names == ["adversary_0", "adversary_1", "adversary_2", "agent_0", "extras"]


def test_a_loaded_player_acts_in_mpe2_as_it_does_here_without_noise(tag_run):
    game = load_game("simple_tag", continuous_actions=True)
    env, batch = simple_tag_v4.parallel_env(continuous_actions=True), Batch(game, world_seeds(1, 0))
    observations, infos = env.reset(seed=0)
    player = sparring.load(tag_run.path)
    for _ in range(5):
        actions = player.act(observations, infos)
        for side, agent in ((0, 1), (1, 3)):
            name = env.agents[agent]
            batch.observations[0, agent, : len(observations[name])] = observations[name]
            inside = find_player(str(tag_run.path), game, side)
            inside.act(batch, side, np.array([0]), np.zeros((1, 3 - 2 * side, 0), np.float32), None)
            assert env.action_space(name).contains(actions[name])
            assert actions[name] == approx(batch.actions[0, agent], abs=1e-6)
            assert np.array_equal(player.act({name: observations[name]})[name], actions[name])
        observations, *_, infos = env.step(actions)


def test_a_frozen_policy_does_not_change_as_training_goes_on(tmp_path):
    trainer = train(make_trainer(toys.unequal(), "ppo", batch_size=256, share_weights=True), 1024)
    frozen, then = player_of(trainer, greedy=True), payoff(trainer)
    save_snapshot(tmp_path / "1", [frozen.policy])
    assert payoff(train(trainer, 4096)) != then
    for player in (
        frozen,
        NetworkPlayer(load_policy(tmp_path / "1", trainer.game.spec, 0), greedy=True),
    ):
        assert Arena(trainer.game).match([player], 400, 1).payoffs.mean() == then


def episode(player, env, seed):
    observations, total = env.reset(seed=seed)[0], 0
    player.reset()
    while env.agents:
        observations, rewards, *_ = env.step(player.act(observations))
        total += sum(rewards.values())
    return total


def test_memory_and_masks_work_through_pettingzoo():
    trainer = train(
        make_trainer(toys.recall(), "ppo", batch_size=1024, memory="gru", unroll=8), 30_000
    )
    player = LoadedPlayer(trainer.game.spec, {0: player_of(trainer, greedy=True)}, 0)
    env = sparring.pettingzoo_env(trainer.game)
    assert [episode(player, env, seed) for seed in range(20)] == [1] * 20
    seen = env.reset()[0]["solo"]
    only_third = {"solo": {"action_mask": [0, 0, 1]}}
    assert player.act({"solo": seen["observation"]}, only_third) == {"solo": 2}
    with pytest.raises(UserError, match="solo needs an action_mask"):
        player.act({"solo": seen["observation"]})
    with pytest.raises(UserError, match="leaves no legal action"):
        player.act({"solo": {**seen, "action_mask": [0, 0, 0]}})


def test_a_stochastic_policy_samples_by_its_seed_unless_greedy():
    trainer = make_trainer(toys.buttons(), "ppo")
    env = sparring.pettingzoo_env(trainer.game)

    def returns(seed, greedy=False):
        player = LoadedPlayer(trainer.game.spec, {0: player_of(trainer, greedy=greedy)}, seed)
        return [episode(player, env, 0) for _ in range(30)]

    assert returns(1) == returns(1) != returns(2)
    assert min(returns(3)) >= 0 and len(set(returns(1, greedy=True))) == 1


def test_random_play_is_uniform_over_the_legal_actions():
    results = Arena(toys.buttons()).match([RandomPlayer()], 30_000, 0)
    # A throw hits one time in three, and a uniform aim is 0.625 from 0.5 on average.
    throw = 0.5 + (1 - 0.625 / 4) / 6
    assert results.payoffs.min() == 0
    assert results.payoffs.mean() == approx((0 + 0.5 + throw) / 3, abs=0.005)


def test_a_mixture_keeps_its_member_for_a_whole_episode():
    game = toys.counter(max_steps=5)
    still = player_of(make_trainer(game, "maddpg"), 1)
    still.policy.network.flat.zero_()
    mixture = MixturePlayer([still, find_player("bot:tenth", game, 1)], [1, 3])
    totals = Arena(game).match([RandomPlayer(), mixture], 4000, 0).payoffs[:, 0].round(6)
    assert set(totals) == {0, 1} and totals.mean() == approx(0.75, abs=0.02)


@pytest.mark.parametrize(
    ("suffix", "message"),
    [("@12000", "The nearest is 12800"), ("@lats", "Did you mean @last?"), ("g", "Did you mean")],
)
def test_an_unknown_player_is_named_with_the_nearest(tag_run, suffix, message):
    with pytest.raises(UserError, match=message):
        sparring.load(f"{tag_run.path}{suffix}")


def test_a_player_that_does_not_fit_is_refused_with_both_shapes(tag_run):
    with pytest.raises(UserError, match=r"(?s)The player: .*sees 16 .*The game: .*sees 18 "):
        sparring.match("simple_tag", tag_run.path, "random", settings={"game.num_obstacles": 3})
    with pytest.raises(UserError, match=r"shape \(14,\), but was given one of shape \(16,\)"):
        sparring.load(tag_run.path).act({"agent_0": np.zeros(16)})
