"""A player as one file of Python or C, against the original."""

import ctypes
import runpy
import shutil
import subprocess
import sys

import boards
import numpy as np
import pytest
import torch
import toys
from helpers import QUICK, make_trainer, watch_games
from pytest import approx

import sparring
from sparring.games import load_game
from sparring.games.adapters.spaces import Columns, spaces_of
from sparring.players.export.calibration import calibrated
from sparring.players.export.files import Member
from sparring.players.export.quantising import quantised
from sparring.players.export.single_file import SingleFile
from sparring.players.policy import NetworkPlayer
from sparring.spec.errors import UserError

CASES = {
    "conv": (lambda: load_game("connect_four"), "ppo", {"network": "conv", "channels": [3, 2]}),
    "heads": (toys.buttons, "ppo", {"network": "residual", "memory": "lstm"}),
    "units": (toys.weakest, "ppo", {"network": "units", "memory": "gru"}),
    "qmix": (toys.sacrifice, "qmix", {"activation": "tanh"}),
    "filter": (toys.unequal, "ddpg", {"observation_filter": 0.5, "activation": "gelu"}),
    "alphazero": (boards.nim, "alphazero", {}),
}
BITS = 6
WRAPPER = """#include "player.h"
static sparring_player p;
void init(int seed, int greedy) { sparring_init(&p, seed); p.greedy = greedy; }
int act(int agent, float *seen, unsigned char *mask, float *action) {
  return sparring_act(&p, agent, seen, mask, action);
}
"""


@pytest.fixture(scope="module", params=CASES)
def case(request):
    """A file with random weights, and each decision in a game of its quantised policies."""
    make, learner, own = CASES[request.param]
    trainer, dice = make_trainer(make(), learner, hidden=[12, 12], **own), np.random.default_rng(0)
    game, policies, decisions = trainer.game, {}, []
    for side in range(len(game.spec.sides)):
        policies[side] = policy = trainer.frozen(side)
        for array in (policy.network.flat, policy.normaliser.mean):
            array += torch.tensor(dice.normal(0, 0.3, array.shape))

    class Noting(NetworkPlayer):
        def act(self, worlds, side, rows, memory, rng):
            super().act(worlds, side, rows, memory, rng)
            for i in np.flatnonzero(worlds.acts[0] & (np.array(game.spec.side_of) == side)):
                seen = (worlds.observations, worlds.masks, worlds.actions)
                decisions.append((i, *(x[0, i].copy() for x in seen)))

    players = [Noting(quantised(policy, BITS), greedy=True) for policy in policies.values()]
    watch_games(game, players, np.array([3]))
    mixtures = {side: [Member(policy, 1.0, False)] for side, policy in policies.items()}
    return game.spec, SingleFile(game.spec, mixtures), decisions


def python_actions(case, folder, **way):
    spec, file, decisions = case
    (path := folder / "player.py").write_text(file.text("python", BITS, ""))
    player = runpy.run_path(str(path))["Player"](**way)
    for agent, seen, mask, _ in decisions:
        spaces, name = spaces_of(spec, agent), spec.agents[agent].name
        action = player.act({name: spaces.observation_from(seen, mask)})[name]
        yield spaces.row_from(action)[Columns(spec, agent).actions]


def test_python_chooses_as_the_quantised_policy_does(case, tmp_path):
    spec, _, decisions = case
    expected = [action[Columns(spec, agent).actions] for agent, *_, action in decisions]
    actual = list(python_actions(case, tmp_path, greedy=True))
    assert np.concatenate(actual) == approx(np.concatenate(expected), abs=1e-3)


@pytest.mark.skipif(not shutil.which("cc") or sys.platform == "win32", reason="It needs cc")
def test_c_gives_the_same_moves_also_when_it_samples(case, tmp_path):
    spec, file, decisions = case
    (tmp_path / "player.h").write_text(file.text("c", BITS, ""))
    (tmp_path / "main.c").write_text(WRAPPER)
    flags = "-std=c99 -Wall -Wextra -pedantic -Werror -shared -fPIC -o player.so main.c -lm"
    subprocess.run(["cc", *flags.split()], cwd=tmp_path, check=True)
    library = ctypes.CDLL(str(tmp_path / "player.so"))
    for greedy in (True, False):
        library.init(7, greedy)
        wanted = python_actions(case, tmp_path, seed=7, greedy=greedy)
        for (agent, seen, mask, _), expected in zip(decisions, wanted, strict=True):
            action, own = np.zeros(len(expected), np.float32), mask[Columns(spec, agent).mask]
            assert library.act(int(agent), seen.ctypes, own.ctypes, action.ctypes) == 0
            assert action == approx(expected, abs=1e-5)


def test_calibrated_weights_keep_the_outputs_closer_than_rounded_ones_and_need_no_rounding():
    game = load_game("connect_four")
    policy, batch = make_trainer(game, "ppo", hidden=[32, 32]).frozen(0), game.batch(np.arange(200))
    dice = np.random.default_rng(1)
    for _ in range(6):
        batch.actions[:] = batch.layout.random_actions(slice(None), batch.masks, dice)
        batch.step()
    seen = torch.tensor(batch.observations[:, :1]).permute(1, 2, 0)
    rounded, careful = quantised(policy, 4), calibrated(game, policy, 4)
    errors = [(x.network([seen]) - policy.network([seen])).norm() for x in (rounded, careful)]
    assert errors[1] < 0.8 * errors[0]
    torch.testing.assert_close(quantised(careful, 4).network.flat, careful.network.flat)


def test_the_file_fits_its_limit_says_what_that_costs_and_needs_no_package(tmp_path, caplog):
    settings = QUICK | {"learner.hidden": [64, 64], "run.worlds": 16, "learner.horizon": 2}
    settings |= {"learner.batch_size": 16, "learner.simulations": 4}
    run = sparring.train(
        "boards:nim", out=tmp_path / "run", steps=512, settings=settings, quiet=True
    )
    last, out = f"{run.path}@last", tmp_path / "entry.py"
    with pytest.raises(UserError, match="Raise --kilobytes"):
        sparring.export(last, out, format="python", kilobytes=5)
    assert sparring.export(last, out, kilobytes=22).stat().st_size <= 22_000
    assert """# The observation of 'a' or 'b' is {"observation": one flat""" in out.read_text()
    with pytest.raises(ValueError, match=r"keys \[.*'observation'.*top of this file"):
        runpy.run_path(str(out))["Player"]().act({"a": [0] * 15})
    assert "differs from the original's at" in caplog.text and "of score" in caplog.text
    with pytest.raises(UserError, match="never overwritten"):
        sparring.export(last, out, format="python")

    seen = {"observation": np.eye(15)[5].tolist(), "action_mask": [1] * 12}
    code = f"import entry; print(entry.Player().evaluate('a', {seen})[1])"
    value = subprocess.check_output([sys.executable, "-S", "-E", "-c", code], cwd=tmp_path)
    assert float(value) == approx(sparring.load(last).values({"a": seen})["a"], abs=0.2)
