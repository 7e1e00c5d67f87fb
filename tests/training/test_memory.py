"""A run that cannot fit is refused with its sizes, before anything large is made."""

import re
import shutil
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

import sparring
from sparring.spec.errors import UserError

pytestmark = pytest.mark.usefixtures("one_process")

ADAM = {"learner.name": "ppo", "learner.optimiser": "adam"}
DEEP = {"learner.hidden": [4096] * 16}
GIGABYTES = 15 * 4096**2 * 4 / 1e9
"""Of one such network's weights."""


def refusal(game, out, settings):
    with pytest.raises(UserError, match="This run needs about") as raised:
        sparring.train(game, out=out / "run", settings=settings, quiet=True)
    assert not (out / "run").exists()
    return str(raised.value)


def size_of(what, message):
    return float(re.search(rf"([\d,.]+) GB for {what}", message)[1].replace(",", ""))


@pytest.fixture
def nothing_is_built(monkeypatch):
    monkeypatch.delattr("sparring.nn.network.Network._lay_out")


@pytest.mark.usefixtures("nothing_is_built")
@pytest.mark.parametrize(
    ("own", "copies"),
    [
        (ADAM, 4 + 3),  # Weights and two moments each, and the magnet.
        ({"learner.name": "maddpg", "learner.twin_critics": True}, 4 + 2 * 4),
        ({"learner.name": "vdn", "learner.replay_size": 20_000}, 4),
        ({**ADAM, "learner.network": "units"}, 2 * (4 + 3)),  # Two layers a block.
    ],
)
def test_networks_are_counted_before_any_is_built(own, copies, tmp_path):
    message = refusal("environments:Tiny", tmp_path, {**DEEP, **own, "run.gigabytes": 1})
    # As much again for a checkpoint.
    assert size_of("networks", message) == pytest.approx(2 * copies * GIGABYTES, rel=0.01)


@pytest.mark.usefixtures("nothing_is_built")
def test_a_pool_counts_its_frozen_players_and_a_gradient_step_its_activations(tmp_path):
    own = {**DEEP, "league.name": "pool", "run.snapshots": 20, "run.gigabytes": 1}
    own |= {"learner.batch_size": 40_000, "learner.minibatches": 1}
    message = refusal("rps", tmp_path, own)
    assert size_of("frozen players", message) > 20 * GIGABYTES
    assert size_of("the activations", message) > 2 * 40_000 * 16 * 4096 * 4 / 1e9


@pytest.mark.usefixtures("nothing_is_built")
@pytest.mark.parametrize("learner", ["ppo", "maddpg", "qmix"])
def test_a_crowd_that_sees_images_is_told_to_shrink_them(learner, tmp_path):
    own = {"learner.name": learner, "game.assume.zero_sum": False}
    own |= {"game.assume.shrink": 1, "run.gigabytes": 0.5}
    own["game.assume.sides.all"] = [f"viewer_{i}" for i in range(12)]
    assert "observations of 120,000 numbers" in refusal("crowds:Gallery", tmp_path, own)


def test_a_run_does_not_resume_on_a_computer_that_is_too_small(monkeypatch, tmp_path):
    run = shutil.copytree(Path(__file__).parents[1] / "samples/format1/qmix", tmp_path / "run")
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=100))
    with pytest.raises(UserError, match="this computer has free"):
        sparring.resume(run, steps=64, quiet=True)
    assert (run / "verdict.json").exists()


@pytest.mark.skipif(not hasattr(psutil, "RLIMIT_AS"), reason="The system has no such limit.")
@pytest.mark.usefixtures("nothing_is_built")
def test_a_limit_on_the_process_counts_as_the_computers(monkeypatch, tmp_path):
    room = psutil.Process().memory_info().vms + 10**8
    monkeypatch.setattr(psutil.Process, "rlimit", lambda *_: (room, room))
    message = refusal("rps", tmp_path, {"learner.hidden": [1024] * 4})
    assert re.search(r"this computer has free 0\.[01]\d GB", message)


def test_an_exploiter_that_would_not_fit_is_refused(tag_run):
    with pytest.raises(sparring.UserError, match=r"run\.gigabytes allows"):
        sparring.exploit(tag_run.path, steps=128, settings={"run.gigabytes": 0.001})
