"""What a replay says of each agent, held against the game and the learner themselves."""

import numpy as np
import pytest
import torch
import toys
from helpers import make_trainer, player_of, train
from PIL import Image
from pytest import approx

import sparring
from sparring.games import load_game
from sparring.players.base import MixturePlayer, RandomPlayer
from sparring.players.lookup import find_player
from sparring.spec.errors import UserError
from sparring.viewer.replay import Booking, Seat, replay_of

pytestmark = pytest.mark.usefixtures("one_process")
OFF_POLICY = {"warmup_steps": 256, "update_every": 64, "batch_size": 64, "tau": 0.2}


def episode(game, *players, shapes=10**6):
    booking = Booking([Seat("", player) for player in players], 1, shapes)
    return replay_of(game, [booking], 0)["matches"][0]["episodes"][0]


def test_views_actions_and_terms_belong_to_their_moment():
    game = toys.counter()
    played = episode(game, RandomPlayer(), find_player("bot:tenth", game, 1))
    own, rival = zip(*played["agents"], strict=True)
    assert [moment["view"] for moment in own] == [[0], [1], [2], [3]]
    assert [moment.get("action") for moment in rival] == [[0], [0.1], [0.2], None]
    assert [moment["earned"] for moment in own] == [[0], [0], [0.1], [0.2]]
    assert [payoffs[0] for payoffs in played["payoffs"]] == [0, 0, 0.1, 0.3]


def test_a_thinned_recording_loses_no_reward():
    played = episode(toys.steady(max_steps=1001), RandomPlayer())
    assert played["steps"][:2] == [0, 4] and played["steps"][-1] == 1001
    assert [moment[0]["earned"][0] for moment in played["agents"]][1:] == [4] * 250 + [1]


@pytest.mark.parametrize(
    ("learner", "own"),
    [
        ("ppo", {"critic": "trunk", "batch_size": 256}),
        ("ppo", {"critic": "state", "batch_size": 256}),
        ("ppo", {"critic": "observation", "memory": "lstm", "unroll": 4, "batch_size": 256}),
        ("maddpg", {**OFF_POLICY, "normalise_rewards": False, "update_every": 24}),
        ("ddpg", {**OFF_POLICY, "normalise_rewards": False, "update_every": 24}),
    ],
)
def test_the_value_of_a_reward_at_every_step_is_its_discounted_sum(learner, own):
    trainer = train(make_trainer(toys.steady(), learner, gamma=0.5, **own), 8000)
    values = [m[0]["value"] for m in episode(trainer.game, player_of(trainer))["agents"][:-1]]
    assert values == approx([1 / (1 - 0.5)] * 4, abs=0.1)


@pytest.mark.parametrize("critic", ["observations", "state"])
def test_a_central_critic_reads_the_others_action_in_units_of_the_reward(critic):
    """The reward is the rival's push, and nothing comes after it."""
    own = {**OFF_POLICY, "gamma": 0.0, "critic": critic, "noise": 1.0}
    trainer = train(make_trainer(toys.counter(), "maddpg", **own), 16_000)
    moments = episode(trainer.game, player_of(trainer), RandomPlayer())["agents"][:-1]
    pushes = [rival["action"][0] for _, rival in moments]
    assert [mine["value"] for mine, _ in moments] == approx(pushes, abs=0.1)


@pytest.mark.parametrize("normalise", [False, True])
def test_q_values_are_in_units_of_the_reward(normalise):
    own = {"epsilon": 1.0, "td_lambda": 0.0, "memory": "none", "normalise_values": normalise}
    trainer = train(make_trainer(load_game("two_step"), "iql", **OFF_POLICY, **own), 40_000)
    first = episode(trainer.game, player_of(trainer))["agents"][0][0]
    assert first["kind"] == "Q-values" and first["value"] == max(first["ratings"])
    assert first["ratings"] == approx([0.99 * 7, 0.99 * 4.5], abs=0.35)


def test_a_central_critic_has_no_value_for_other_opponents():
    def game(rivals):
        others = [toys.agent(f"rival_{i}") for i in range(rivals)]
        return toys.toy(toys.agent(), rivals=others, step=toys.nothing)

    player = player_of(make_trainer(game(1), "maddpg"))
    values = [episode(game(n), player, RandomPlayer())["agents"][0][0]["value"] for n in (1, 2)]
    assert values[0] is not None and values[1] is None


def test_a_mixed_agents_q_values_are_not_scaled_like_its_sides():
    trainer = make_trainer(load_game("two_step"), "vdn", normalise_values=True)
    before = episode(trainer.game, player_of(trainer))["agents"][0]
    trainer.learners[0].value_scale.mean.fill_(100)
    assert episode(trainer.game, player_of(trainer))["agents"][0] == before


def test_probabilities_are_the_policys_own_and_leave_out_what_is_illegal():
    trainer = make_trainer(load_game("leduc"), "ppo")
    players = [player_of(trainer, side) for side in (0, 1)]
    for player in players:
        weights = player.policy.network.weights()
        weights["output.weight"].zero_()
        weights["output.bias"][0, :, 0] = torch.tensor([5.0, 1.0, 3.0]).log()
    first, second = episode(trainer.game, MixturePlayer(players[:1], [1]), players[1])["agents"][0]
    assert first["ratings"] == [None, 0.25, 0.75]  # Nobody folds without a bet to answer.
    assert "action" not in second


def test_each_lineup_of_a_batch_has_its_own_players():
    game = load_game("rps")
    moves = ("rock", "paper", "scissors")
    seats = [Seat(move, find_player(f"bot:{move}", game, 0)) for move in moves]
    bookings = [Booking([one, other], 1, 1000) for one in seats for other in seats]
    payoffs = [m["episodes"][0]["payoffs"][-1][0] for m in replay_of(game, bookings, 0)["matches"]]
    assert payoffs == [0, -1, 1, 1, 0, -1, -1, 1, 0]


def test_a_gif_has_a_frame_for_each_step_and_both_sides_colours(tmp_path):
    path = sparring.watch("simple_tag", "bot:chase", "bot:flee", out=tmp_path / "a.GIF", games=1)
    with Image.open(path) as gif:
        assert gif.n_frames in (25, 26)  # The first step only sets velocities.
        field = np.array(gif.convert("RGB"), int)[60:].reshape(-1, 3)
    for colour in ((0x00, 0x72, 0xB2), (0xD5, 0x5E, 0x00)):
        assert (abs(field - colour).max(1) < 12).sum() > 100


@pytest.mark.parametrize("game", ["environments:Lamp", "environments:Screen"])
def test_an_outside_game_shows_its_own_frames(tmp_path, game):
    path = sparring.watch(game, "random", out=tmp_path / "lamp.gif", games=1)
    with Image.open(path) as gif:
        reds = [gif.seek(i) or gif.convert("RGB").getpixel((200, 200))[0] for i in range(4)]
    assert reds == approx([0, 60, 120, 180], abs=6)


def test_only_replays_pay_for_rendering():
    assert [*sparring.match("environments:Screen", "random", games=2)["payoffs"].values()] == [3]


def test_a_fault_in_rendering_costs_only_the_pictures(tmp_path, caplog, read):
    settings = {"game.broken": True}
    path = sparring.watch("environments:Lamp", "random", out=tmp_path / "a.html", settings=settings)
    played = read(path).replay["matches"][0]["episodes"][0]
    assert played["frames"] == [[]] * 4 and len(played["agents"]) == 4
    assert caplog.text.count("no screen") == 2  # Once: the line of code, and its message.
    with pytest.raises(UserError, match="no picture for a GIF"):
        sparring.watch("environments:Lamp", "random", out=tmp_path / "a.gif", settings=settings)
