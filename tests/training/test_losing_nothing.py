"""Faults in mid-run, limits, `--from`, and the files of earlier releases."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import QUICK, same_tree, watch_games

import sparring
from sparring.api.match import MATCH_KEY
from sparring.configuration.sources import open_game
from sparring.engine.batch import world_seeds
from sparring.games import load_game
from sparring.players import snapshot
from sparring.players.lookup import find_player
from sparring.spec.errors import SparringError, UserError
from sparring.store.files import LARGE_BYTES, read_tree
from sparring.store.folder import RunFolder
from sparring.store.metrics import MetricsLog, read_metrics

SAMPLES = Path(__file__).parents[1] / "samples" / "format1"
SMALL = {**QUICK, "run.snapshots": 2, "run.worlds": 16, "judge.games": 8, "judge.finalists": 1}


@pytest.fixture(autouse=True)
def no_report(monkeypatch):
    monkeypatch.setattr("sparring.api.train.write_report", lambda *_: None)


def run(game, out, steps=1024, **given):
    settings = {**SMALL, **given.pop("settings", {})}
    return sparring.train(game, out=out, steps=steps, settings=settings, quiet=True, **given)


def after_the_third_line(monkeypatch, act):
    write, lines = MetricsLog.write, []

    def written(log, line):
        write(log, line)
        lines.append(line)
        if len(lines) == 3:
            act()

    monkeypatch.setattr(MetricsLog, "write", written)


def test_a_game_that_raises_says_where_and_loses_only_the_last_steps(tmp_path, monkeypatch):
    trigger = tmp_path / "now"
    after_the_third_line(monkeypatch, trigger.touch)
    own = {"game.fault": "raises", "game.trigger": str(trigger), "run.checkpoint_seconds": 0}
    message = (
        r"(?s)simulator is gone.*stopped at step 544\..*checkpoint at step 544: sparring resume"
    )
    with pytest.raises(UserError, match=message):
        run("environments:Faulty", tmp_path / "run", settings=own)
    trigger.unlink()
    sparring.resume(tmp_path / "run", quiet=True)
    steps = [line["step"] for line in read_metrics(RunFolder(tmp_path / "run"))]
    assert steps == [176, 352, 512, 688, 864, 1024]


@pytest.mark.parametrize(("room", "file"), [(0, "metrics.jsonl"), (20_000, "safetensors")])
def test_a_full_disk_is_named_and_the_run_ends_as_if_left_alone(tmp_path, monkeypatch, room, file):
    resource, own = (
        pytest.importorskip("resource"),
        {"learner.batch_size": 64, "run.reports": 24, "learner.hidden": [96, 96]},
    )
    alone, limits = (
        run("rps", tmp_path / "alone", settings=own),
        resource.getrlimit(resource.RLIMIT_FSIZE),
    )
    after_the_third_line(
        monkeypatch, lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    )
    try:
        with pytest.raises(SparringError, match=rf"(?s)Could not write .*{file}.*sparring resume"):
            run("rps", tmp_path / "run", settings=own)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert sparring.resume(tmp_path / "run", quiet=True).verdict == alone.verdict
    assert not list((tmp_path / "run").rglob("*.partial"))


def test_two_processes_cannot_write_one_run(tag_run):
    with RunFolder(tag_run.path).locked(), pytest.raises(UserError, match="Another process"):
        sparring.resume(tag_run.path, quiet=True)


@pytest.mark.parametrize(
    ("game", "own", "size"),
    [
        ("simple_tag", {"learner.replay_size": 10**7}, r"1\d\.\d\d"),
        ("two_step", {"learner.replay_size": 10**7}, r"[12]\.\d\d"),
        ("rps", {"learner.batch_size": 10**7}, r"[12]\.\d\d"),
    ],
)
def test_experience_that_cannot_fit_is_refused_with_its_size(game, own, size, tmp_path):
    with pytest.raises(UserError, match=rf"(?s)allows 0.50 GB.* {size} GB for stored steps"):
        run(game, tmp_path / "run", settings={**own, "run.gigabytes": 0.5})
    assert not (tmp_path / "run").exists()


def test_a_snapshot_past_the_limit_is_refused(tag_run, monkeypatch):
    monkeypatch.setattr(snapshot, "MAX_FILE_BYTES", 1000)
    with pytest.raises(UserError, match="larger than a snapshot's file may be"):
        sparring.load(tag_run.path)


def weights(path, which):
    folder = RunFolder(path)
    files = sorted(folder.snapshot(folder.snapshot_steps()[which]).glob("*.safetensors"))
    return [read_tree(file) for file in files]


@pytest.mark.parametrize("learner", ["ppo", "maddpg", "qmix"])
def test_a_run_starts_from_a_snapshot_of_any_shape_and_goes_on_without_it(learner, tmp_path):
    source = shutil.copytree(SAMPLES / learner, tmp_path / "source")
    game = json.loads((SAMPLES / "expected.json").read_text())[learner]["game"]
    own = {"learner.batch_size": 32, "learner.learning_rate": 0}
    new = run(game, tmp_path / "new", 256, start_from=f"{source}@last", settings=own)
    first, last, inherited = weights(new.path, 0), weights(new.path, -1), weights(source, -1)
    arrays = [key for key, value in inherited[0].items() if isinstance(value, np.ndarray)]
    for one, other, later in zip(first, inherited, last, strict=True):
        assert all(same_tree(one[key], other[key]) for key in arrays)
        assert later["observation.mean"] == pytest.approx(other["observation.mean"], abs=0.01)
    shutil.rmtree(source)
    sparring.resume(new.path, steps=64, settings={"learner.gamma": 0.5}, quiet=True)
    assert RunFolder(new.path).snapshot_steps()[-1] == 320


@pytest.mark.parametrize(
    ("game", "player", "own", "message"),
    [
        ("kuhn", "ppo@last", {}, "does not fit this game"),
        ("leduc", "ppo@7", {}, "has no snapshot at 7"),
    ],
)
def test_a_snapshot_that_cannot_be_started_from_is_refused(game, player, own, message, tmp_path):
    with pytest.raises(UserError, match=message):
        run(game, tmp_path / "run", start_from=SAMPLES / player, settings=own)
    assert not (tmp_path / "run").exists()


def test_a_snapshot_with_other_networks_is_cloned(tmp_path):
    own = {"learner.hidden": [9], "run.clone_steps": 4000}
    run("leduc", tmp_path, start_from=SAMPLES / "ppo@last", settings=own)
    env = sparring.pettingzoo_env("leduc")
    env.reset(seed=0)
    seen = {env.agent_selection: env.last()[0]}
    teacher, clone = (
        sparring.load(name).probabilities(seen) for name in (SAMPLES / "ppo@last", f"{tmp_path}@0")
    )
    assert abs(teacher[env.agent_selection] - clone[env.agent_selection]).max() < 0.15


@pytest.mark.parametrize("learner", ["ppo", "maddpg", "qmix"])
def test_a_run_of_the_first_release_plays_as_it_did_and_resumes(learner, tmp_path):
    """The samples were written by that release, and are never made again."""
    old = shutil.copytree(SAMPLES / learner, tmp_path / "old")
    expected = json.loads((SAMPLES / "expected.json").read_text())[learner]
    game, wanted = load_game(expected["game"]), list(expected["payoffs"].values())
    players = [find_player(f"{old}@last", game, side) for side in range(len(wanted))]
    # The recorded payoffs belong to these worlds, and to these dice for a player that samples.
    played = watch_games(game, players, world_seeds(50, 0, MATCH_KEY), dice=[0, MATCH_KEY, 1])
    assert played.payoffs.mean(0) == pytest.approx(wanted, rel=1e-3)
    payoffs = sparring.match(old, *[f"{old}@last"] * len(wanted), games=50)["payoffs"]
    assert payoffs == pytest.approx(expected["payoffs"], rel=1e-3) or learner == "ppo"
    assert sparring.load(old).sides and "Verdict" in sparring.report(old).read_text("utf-8")

    before = read_metrics(RunFolder(old))
    sparring.resume(old, steps=256, quiet=True)
    after = read_metrics(RunFolder(old))
    updates = [
        next(iter(line["sides"].values()))["learner"]["updates"] for line in (before[-1], after[-1])
    ]
    assert (
        after[: len(before)] == before
        and after[-1]["step"] == 512
        and updates[1] >= 2 * updates[0] > 0
    )


@pytest.mark.parametrize("learner", ["ppo", "maddpg", "qmix"])
def test_a_run_with_compressed_checkpoints_opens_whole_and_resumes(learner, tmp_path):
    """These samples are never made again either."""
    run = RunFolder(shutil.copytree(SAMPLES.with_name("format2") / learner, tmp_path / "old"))
    (state,) = read_tree(run.checkpoint(256))["main"]["learners"]
    weights = state["arrays"]["agents" if learner == "qmix" else "actor"]["weights"]
    game = open_game(run.path)
    snapshot = find_player(f"{run.path}@256", game, 0).policy.network.flat.numpy()
    assert weights.nbytes > LARGE_BYTES and np.array_equal(weights[0], snapshot[0])
    sparring.resume(run.path, steps=256, quiet=True)
    last = next(iter(read_metrics(run)[-1]["sides"].values()))
    assert last["learner"]["updates"] >= 2 * state["version"] > 0
