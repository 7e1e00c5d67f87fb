import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import QUICK, make_trainer, train

import sparring
from sparring.games import load_game
from sparring.players.export.files import Member, write_player
from sparring.players.loaded import LoadedPlayer
from sparring.players.mask_rules import under_rules
from sparring.players.policy import NetworkPlayer
from sparring.spec.errors import UserError

pytestmark = pytest.mark.usefixtures("one_process")
EXAMPLE = Path(__file__).parents[2] / "examples" / "duel_contest.py"

REPLAY = """
import json, sys
for name in ("torch", "sparring", "numba", "gymnasium"):
    sys.modules[name] = None  # Importing one of them now fails.
from player import Player

def plain(value):
    return value.tolist()

player, answers = Player(greedy=sys.argv[1] == "greedy", seed=0), []
for episode in json.load(sys.stdin):
    player.reset()
    answers.append([player.act(observations, infos) for observations, infos in episode])
json.dump(answers, sys.stdout, default=plain)
"""


def exported_actions(folder, episodes, how="greedy"):
    """SPARRING_BARE_PYTHON may name an interpreter that has only NumPy and ONNX Runtime."""
    python = os.environ.get("SPARRING_BARE_PYTHON", sys.executable)
    given = json.dumps(episodes, default=lambda value: value.tolist())
    return json.loads(
        subprocess.check_output([python, "-c", REPLAY, how], input=given, cwd=folder, text=True)
    )


def play(env, player, episodes, steps=60):
    """What the player saw, and what it chose."""
    seen, chosen = [], []
    for seed in range(episodes):
        observations, infos = env.reset(seed=seed)
        player.reset()
        seen.append([])
        while env.agents and len(seen[-1]) < steps:
            seen[-1].append(({a: observations[a] for a in env.agents}, infos))
            chosen.append(player.act(*seen[-1][-1]))
            observations, *_, infos = env.step(chosen[-1])
    return seen, chosen


def numbers(value):
    if isinstance(value, dict | list | tuple):
        parts = value.values() if isinstance(value, dict) else value
        return np.concatenate([np.zeros(0), *map(numbers, parts)])
    return np.ravel(value)


CASES = {
    "maddpg": (
        "simple_speaker_listener",
        {"continuous_actions": True},
        {"observation_filter": 0.6},
    ),
    "ddpg": ("environments:Nested", {}, {}),
    "qmix": ("environments:Faulty", {}, {"memory": "gru"}),
    "vdn": ("environments:Tiny", {}, {"memory": "lstm"}),
    "iql": ("environments:Needle", {"where": "info"}, {"memory": "none", "learning_rate": 0.01}),
    "ppo": (
        "duel",
        {"frames": 2400},
        {
            "network": "units",
            "memory": "lstm",
            "critic": "trunk",
            "features": f"{EXAMPLE}:features",
            "batch_size": 256,
        },
    ),
}


@pytest.mark.parametrize("learner", CASES)
def test_an_exported_player_chooses_as_the_loaded_one_does(learner, tmp_path):
    name, options, own = CASES[learner]
    game = load_game(name, **options)
    own = (
        own
        if learner == "ppo"
        else {"warmup_steps": 0, "batch_size": 16, "update_every": 16, "gamma": 0, **own}
    )
    trainer = train(make_trainer(game, learner, worlds=16, **own), 512)
    policy, sides = trainer.frozen(0), range(len(game.sides))
    rules = [rule.name for rule in game.mask_rules]
    mixtures = {side: [Member(policy, 1.0, greedy=False)] for side in sides}
    write_player(tmp_path, game.spec, mixtures, game.mask_rules)

    greedy = under_rules(NetworkPlayer(policy, greedy=True), game, rules)
    player = LoadedPlayer(game.spec, dict.fromkeys(sides, greedy), 0)
    seen, chosen = play(sparring.pettingzoo_env(name, **options), player, 2 if rules else 6, 400)
    assert numbers(exported_actions(tmp_path, seen)) == pytest.approx(numbers(chosen), abs=1e-4)
    assert len(set(numbers(chosen))) > 1
    assert not any(b"site-packages" in file.read_bytes() for file in tmp_path.glob("*.onnx"))


def test_the_command_exports_a_policy_that_samples_by_its_own_chances(tmp_path):
    own = {**QUICK, "run.snapshots": 1, "learner.batch_size": 128, "learner.entropy": 0.5}
    run = sparring.train(
        "environments:Needle", out=tmp_path / "run", steps=1024, settings=own, quiet=True
    )
    folder = sparring.export(f"{run.path}@last", tmp_path / "my player")
    observations, infos = sparring.pettingzoo_env("environments:Needle").reset(seed=0)
    loaded = sparring.load(f"{run.path}@last", seed=0, greedy=False)
    wanted = np.mean([loaded.act(observations)["solo"] == 17 for _ in range(3000)])
    sampled = numbers(exported_actions(folder, [[(observations, infos)] * 2000], "sample"))
    assert set(sampled) == {17, 1399} and abs(wanted - 0.5) > 0.15
    assert (sampled == 17).mean() == pytest.approx(wanted, abs=0.05)
    with pytest.raises(UserError, match="never overwritten"):
        sparring.export(run.path, folder)


def test_a_mixture_and_an_ensemble_draw_one_member_for_each_episode(tmp_path):
    game = load_game("environments:Needle")
    policies = [make_trainer(game, "ddpg", ensemble=2).frozen(0) for _ in "12"]
    for policy, choices in zip(policies, ([17, 1399], [1399, 1399]), strict=True):
        for variant, choice in enumerate(choices):
            policy.network.weights()["output.bias"][variant, choice] = 100
    write_player(tmp_path, game.spec, {0: [*map(Member, policies, (0.6, 0.4), (False, False))]}, [])
    seen = sparring.pettingzoo_env("environments:Needle").reset(seed=0)
    chosen = numbers(exported_actions(tmp_path, [[seen] * 2] * 200)).reshape(200, 2)
    assert (chosen[:, 0] == chosen[:, 1]).all()
    assert (chosen == 17).mean() == pytest.approx(0.6 / 2, abs=0.1)
