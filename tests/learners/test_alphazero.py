import shutil

import boards
import numpy as np
import pytest
import torch
from helpers import QUICK, make_trainer, player_of, train
from outcomes import assert_same_outcome, stop_at
from pytest import approx

import sparring
from sparring.cli.words import verdict_in_words
from sparring.configuration.sources import open_setup
from sparring.learners.alphazero.losses import lambda_returns
from sparring.players.base import RandomPlayer
from sparring.rollout.match import Arena
from sparring.spec.errors import UserError

SMALL = {"simulations": 8, "batch_size": 128, "replay_size": 2000}
SETTINGS = {f"learner.{key}": value for key, value in {**SMALL, "hidden": [32]}.items()}
SETTINGS |= QUICK | {"run.worlds": 32}


def test_value_targets_mix_the_search_with_the_game():
    # A search, another's move, a search that ends the game, a random move, and the last step.
    reward, value = (np.array(x, float)[:, None, None] for x in ([0, 1, 4, 7, 7], [2, 9, 6, 5, 3]))
    flags = ([0, 0, 1, 0, 0], [1, 0, 1, 1, 1], [1, 1, 1, 0, 1])
    returns = lambda_returns(reward, value, *(np.array(x, bool)[:, None] for x in flags), 0.5, 0.5)
    third = (6 + 4) / 2
    assert returns.ravel() == approx(
        [(2 + 0.5 * (1 + 0.5 * third)) / 2, 1 + third / 2, third, 5, 3]
    )


@pytest.fixture(scope="module")
def nim_run(tmp_path_factory):
    settings = SETTINGS | {"judge.search_share": 0.5, "judge.audit_share": 0.05}
    out = tmp_path_factory.mktemp("runs") / "nim"
    return sparring.train("boards:nim", out=out, steps=16_000, settings=settings, quiet=True)


def test_it_is_the_default_where_nothing_is_hidden_and_turns_are_taken():
    fixed = {"league.name": "fixed", "league.opponents": ["random"]}
    cases = [("boards:nim", {}), ("boards:nim", fixed), ("boards:biased_rps", {}), ("leduc", {})]
    names = [open_setup(*case).config.learner.name for case in cases]
    assert names == ["alphazero", "ppo", "ppo", "ppo"]
    with pytest.raises(UserError, match="perfect_information=True"):
        open_setup("leduc", {"learner.name": "alphazero"})


@pytest.mark.parametrize("left", [14, 13, 11, 8, 6, 4])
def test_the_network_learns_the_moves_and_the_values_of_nim(nim_run, left):
    player = sparring.load(f"{nim_run.path}@last", greedy=True)
    mask = np.r_[1, 1, 1, 0, 1, 1, 1, 0, 1, 0, 1, 1]
    seen = {"a": {"observation": np.eye(15)[left], "action_mask": mask}}
    assert player.values(seen)["a"] == approx(1 if left % 4 else -1, abs=0.25)
    assert left % 4 in (0, player.act(seen)["a"][0] + 1)


def test_the_verdict_places_it_among_the_searches(nim_run):
    place = nim_run.verdict["sides"]["a"]["search"]
    assert place["rungs"][0]["score"] > 0.7 and place["simulations"] >= 64
    assert f"{place['simulations']:,} simulations" in verdict_in_words(nim_run.verdict)


def test_a_guided_search_plays_wherever_a_player_does(nim_run, tmp_path):
    source = shutil.copytree(nim_run.path, tmp_path / "source")
    guided = f"{source}@last+search:8"
    assert sparring.match("boards:nim", guided, "search:8", games=200)["score"] > 0.7
    with pytest.raises(UserError, match="needs the game's rules"):
        sparring.export(guided, tmp_path / "player.py", format="python")

    settings = QUICK | {"league.name": "fixed", "league.opponents": [guided], "run.worlds": 16}
    run = sparring.train(
        "boards:nim", out=tmp_path / "run", steps=256, settings=settings, quiet=True
    )
    shutil.rmtree(source)
    met = sparring.judge(run)["sides"]["a"]["best"]["against_scripts"]
    assert [own["score"] < 0.2 for name, own in met.items() if name.endswith("+search:8")] == [True]


def test_each_side_of_an_asymmetric_game_has_its_own_network():
    trainer = train(make_trainer(boards.two_moves(1.0), "alphazero", **SMALL), 4000)
    assert trainer.frozen(0).policy_spec.other_values == 1
    (learner,) = trainer.learners
    assert learner.report()[1]["value"] > 0.5  # The second only moves where it has won.


@pytest.mark.parametrize("game", [boards.nim(players=3), boards.two_moves(1.0)])
def test_the_kernel_gives_the_gradient_of_the_loss(game):
    (learner,) = train(make_trainer(game, "alphazero", **SMALL), 1500).learners
    places = np.random.default_rng(0).integers(len(learner.replay), size=1100)
    parts, figures = learner.fused.gradient(places, 0.7)
    loss = learner._loss(learner.replay.gather(places), 0.7)
    (gradient,) = torch.autograd.grad(loss.sum(), learner._optimiser.leaf)
    assert gradient.abs().amax(1).min() > 1e-3
    assert parts.sum(1) == approx(gradient.numpy(), abs=1e-5)
    assert figures["search_loss"] + 0.7 * figures["value_loss"] == approx(loss.detach(), rel=1e-5)


def test_it_learns_among_three_sides():
    trainer = train(make_trainer(game := boards.nim(players=3), "alphazero", **SMALL), 8000)
    found = Arena(game).versus(player_of(trainer), RandomPlayer(), range(3), 600, 1)
    assert (found.places[:, 0] == 1).mean() > 0.55


def test_a_stopped_run_ends_as_if_left_alone(tmp_path, monkeypatch):
    def run(name):
        out = tmp_path / name
        return sparring.train("boards:nim", out=out, steps=1600, settings=SETTINGS, quiet=True)

    def stop():
        raise KeyboardInterrupt

    whole = run("whole").path
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        stop_at(patch, [1000], stop)
        run("stopped")
    assert_same_outcome(whole, sparring.resume(tmp_path / "stopped", quiet=True).path)
