"""The kernels' machine code on disk follows edits and the compiler's target."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import make_trainer, train

import sparring
from sparring.games import load_game
from sparring.learners.maddpg import kernels as maddpg
from sparring.learners.ppo import kernels as ppo
from sparring.learners.qmix import kernels as qmix
from sparring.nn.kernels import acting
from sparring.training.precompiling import train_a_toy

# The package is stood in for, because its __init__ imports PyTorch, which takes seconds.
PROGRAM = """
import sys, types
fused = sys.modules["sparring.nn.kernels"] = types.ModuleType("fused")
fused.__path__ = [sys.argv[1]]
from sparring.nn.kernels.probe import width
from sparring.nn.kernels.vectors import WIDTH
print(WIDTH, width(), len(width.stats.cache_hits))
"""
PROBE = """
from sparring.nn.kernels.compiling import lean
from sparring.nn.kernels.vectors import BLOCK, WIDTH

@lean
def width():
    return WIDTH + BLOCK
"""


def test_a_kernel_follows_its_target_and_the_files_that_it_uses(tmp_path):
    fused = tmp_path / "fused"
    source = Path(sparring.__file__).parent / "nn" / "kernels"
    shutil.copytree(source, fused, ignore=shutil.ignore_patterns("__pycache__"))
    (fused / "probe.py").write_text(PROBE)

    def run(**variables):
        command = [sys.executable, "-c", PROGRAM, str(fused)]
        environment = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path / "cache"), **variables}
        return list(map(int, subprocess.check_output(command, env=environment).split()))

    width, compiled, _ = run()
    assert compiled == width * 3 // 2
    assert run(NUMBA_CPU_NAME="generic") == [16, 24, 0]
    assert run() == [width, compiled, 1]
    vectors = fused / "vectors.py"
    vectors.write_text(vectors.read_text().replace("BLOCK = WIDTH // 2", "BLOCK = 100"))
    assert run() == [width, width + 100, 0]


@pytest.mark.parametrize(
    ("name", "kernel", "own"),
    [
        ("ppo", ppo.gradient, {"batch_size": 64}),
        ("maddpg", maddpg.updates, {"warmup_steps": 0}),
        ("qmix", qmix.backward, {"warmup_steps": 0, "memory": "none", "reward": "mean"}),
    ],
)
def test_the_toy_compiles_the_very_kernels_that_another_game_needs(name, kernel, own):
    train_a_toy(name, "relu")
    compiled = [list(one.signatures) for one in (kernel, acting.decide)]
    (learner,) = train(make_trainer(load_game("simple_spread"), name, **own), 2048).learners
    assert learner.version and all(compiled)
    assert [one.signatures for one in (kernel, acting.decide)] == compiled
