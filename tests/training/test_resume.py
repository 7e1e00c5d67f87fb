"""A run that is stopped and resumed ends exactly as one that is left alone."""

import shutil
import signal
import subprocess
import sys
import time

import pytest
from helpers import QUICK, command, same_tree, set_flags
from outcomes import assert_same_outcome, outcome, stop_at

import sparring
from sparring.spec.errors import DivergedError, UserError
from sparring.store.folder import RunFolder
from sparring.store.metrics import read_metrics

SMALL = {**QUICK, "run.worlds": 32, "learner.hidden": [16, 16], "judge.finalists": 1}
MADDPG = {"learner.batch_size": 64, "learner.warmup_steps": 128, "learner.replay_size": 1500}
RUNS = {
    "every option": (
        "simple_tag",
        {
            **MADDPG,
            "league.name": "pool",
            "league.live_share": 0.3,
            "learner.update_every": 48,
            "learner.priority_alpha": 0.6,
            "learner.stratify_episodes": True,
            "learner.noise_kind": "ornstein_uhlenbeck",
            "learner.ensemble": 2,
            "learner.observation_filter": 0.5,
            "learner.twin_critics": True,
            "learner.infer_policies": True,
            "learner.sides.prey.name": "ppo",
            "learner.sides.prey.batch_size": 512,
        },
    ),
    "exploiters": (
        "leduc",
        {
            "league.name": "exploiters",
            "league.exploiters": 2,
            "league.exploiter_share": 0.5,
            "learner.batch_size": 300,
            "learner.memory": "gru",
            "learner.unroll": 3,
        },
    ),
    "psro": ("rps", {"league.name": "psro", "league.table_games": 400, "learner.batch_size": 200}),
}


@pytest.fixture
def no_report(monkeypatch):
    monkeypatch.setattr("sparring.api.train.write_report", lambda *_: None)


@pytest.mark.parametrize("name", RUNS)
def test_ctrl_c_saves_and_stops_and_the_run_ends_as_if_left_alone(
    name, tmp_path, monkeypatch, no_report
):
    game, own = RUNS[name]
    options = {"steps": 4096, "settings": {**SMALL, **own}, "quiet": True}
    alone = sparring.train(game, out=tmp_path / "alone", **options)

    handler = signal.getsignal(signal.SIGINT)
    stop_at(monkeypatch, [1312, 2592], lambda: signal.raise_signal(signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        sparring.train(game, out=tmp_path / "stopped", **options)
    assert RunFolder(tmp_path / "stopped").checkpoint_steps()[-1] == 1312 + 32
    moved = shutil.move(tmp_path / "stopped", tmp_path / "我的 run@2")
    with pytest.raises(KeyboardInterrupt):
        sparring.resume(moved, quiet=True)
    assert_same_outcome(alone.path, sparring.resume(moved, quiet=True).path)
    assert signal.getsignal(signal.SIGINT) is handler


def test_a_run_that_is_killed_again_and_again_ends_as_if_left_alone(tmp_path):
    settings = {**SMALL, **MADDPG, "run.snapshots": 20, "run.checkpoint_seconds": 0.02}
    settings["league.name"] = "pool"
    alone = sparring.train(
        "simple_tag", out=tmp_path / "alone", steps=9600, settings=settings, quiet=True
    )
    folder = RunFolder(tmp_path / "killed")
    arguments = ["train", "simple_tag", "--out", folder.path, "--steps", 9600, *set_flags(settings)]
    # As the folder appears, twice in training, and while it is judged.
    for snapshots in (0, 4, 11, 21):
        with subprocess.Popen(command(*arguments), stderr=subprocess.DEVNULL) as process:
            while not folder.exists() or len(folder.snapshot_steps()) < snapshots:
                assert process.poll() is None
                time.sleep(0.002)
            process.kill()
        arguments = ["resume", folder.path]
    assert not folder.report.exists()
    assert_same_outcome(alone.path, sparring.resume(folder.path, quiet=True).path)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows sends Ctrl-C to the whole console")
def test_the_command_says_how_to_go_on_after_ctrl_c(tmp_path):
    folder = RunFolder(tmp_path / "run")
    arguments = command("train", "rps", "--out", folder.path, "--minutes", 5)
    restore = lambda: signal.signal(signal.SIGINT, signal.default_int_handler)  # noqa: E731
    with subprocess.Popen(
        arguments, stderr=subprocess.PIPE, text=True, preexec_fn=restore
    ) as process:
        while not folder.checkpoint_steps():
            assert process.poll() is None
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
        assert f'sparring resume "{folder.path}"' in process.stderr.read()
    assert process.returncode == 130 and folder.checkpoint_steps()[-1] > 0


def test_training_from_a_runs_config_repeats_it_on_any_number_of_threads(
    tag_run, tmp_path, no_report
):
    def last(path):
        return [file.read_bytes() for file in sorted(path.glob("snapshots/12800/**/*.*"))]

    options = {"settings": {"run.threads": 0}, "quiet": True}
    again = sparring.train(tag_run.path / "config.toml", out=tmp_path / "again", **options)
    other = sparring.train(tag_run.path, out=tmp_path / "other", seed=1, **options)
    assert len(last(tag_run.path)) == 6 and last(again.path) == last(tag_run.path)
    assert not set(last(other.path)) & set(last(tag_run.path))


def test_resuming_adds_to_the_budget_without_raising_the_rate_again(tag_run, tmp_path, no_report):
    copy = shutil.copytree(tag_run.path, tmp_path / "copy")
    before = read_metrics(RunFolder(copy))
    sparring.resume(copy, steps=2048, quiet=True)
    lines = read_metrics(RunFolder(copy))
    assert lines[: len(before)] == before and lines[-1]["step"] == 12_800 + 2048
    rates = [line["sides"]["prey"]["learner"]["learning_rate"] for line in (before[-1], lines[-1])]
    assert rates[1] <= rates[0]


def test_a_branch_can_change_a_weight_and_leaves_its_source_alone(tag_run, tmp_path, no_report):
    before = outcome(tag_run.path)
    same = sparring.resume(f"{tag_run.path}@6400", out=tmp_path / "same", quiet=True)
    assert_same_outcome(tag_run.path, same.path)
    changed = {"reward.touch": 0.0}
    branch = sparring.resume(
        f"{tag_run.path}@6400", out=tmp_path / "b", settings=changed, quiet=True
    )
    lines = read_metrics(RunFolder(branch.path))
    assert [(line["step"], line["changes"]) for line in lines if "changes" in line] == [
        (8704, changed)
    ]
    before_and_after = [
        hunters for line in lines if (hunters := line["sides"]["hunters"])["episodes"]
    ]
    assert [hunters["terms"]["touch"] > 0 for hunters in before_and_after] == [True, False]
    assert "touch = 0.0" in (branch.path / "config.toml").read_text()
    assert same_tree(outcome(tag_run.path), before)


@pytest.mark.parametrize("key", ["learner.ensemble", "game.num_obstacles", "run.worlds"])
def test_a_change_that_the_stored_state_cannot_follow_is_refused(tag_run, key):
    with pytest.raises(UserError, match=f"{key} cannot change in the middle of a run"):
        sparring.resume(tag_run.path, settings={key: 3})


def test_a_damaged_checkpoint_is_named_and_the_one_before_is_offered(tag_run, tmp_path):
    folder = RunFolder(shutil.copytree(tag_run.path, tmp_path / "copy"))
    *_, earlier, last = folder.checkpoint_steps()
    folder.checkpoint(last).write_bytes(folder.checkpoint(last).read_bytes()[:-100])
    with pytest.raises(UserError, match=rf"(?s){last}.safetensors is damaged.*@{earlier} --out"):
        sparring.resume(folder.path, quiet=True)


@pytest.mark.parametrize("learner", ["maddpg", "ppo"])
def test_a_loss_that_is_not_finite_says_where_and_leaves_a_good_checkpoint(
    learner, tmp_path, no_report
):
    rate = {"points": [[0, 1e-3], [2500, 1e30]], "between": "hold"}
    settings = {**SMALL, "learner.learning_rate": rate, "learner.batch_size": 64}
    settings |= MADDPG if learner == "maddpg" else {}
    out = tmp_path / "run"
    with pytest.raises(
        DivergedError, match=r"at step 2\d\d\d: the .* of adversary_0.*2048.safetensors"
    ):
        sparring.train(
            "simple_tag", learner=learner, out=out, steps=4096, settings=settings, quiet=True
        )
    sparring.resume(out, settings={"learner.learning_rate": 1e-3}, quiet=True)
    assert RunFolder(out).snapshot_steps()[-1] == 4096


def test_an_existing_folder_is_never_overwritten(tag_run):
    before = (tag_run.path / "config.toml").read_bytes()
    with pytest.raises(UserError, match="already exists"):
        sparring.train("rps", out=tag_run.path)
    assert (tag_run.path / "config.toml").read_bytes() == before


@pytest.mark.parametrize("deleted", [slice(None), slice(-1, None)])
def test_a_run_whose_last_checkpoint_was_deleted_is_not_trained_over(tag_run, tmp_path, deleted):
    folder = RunFolder(shutil.copytree(tag_run.path, tmp_path / "copy"))
    for step in folder.checkpoint_steps()[deleted]:
        folder.checkpoint(step).unlink()
    with pytest.raises(UserError, match="its last checkpoint is missing"):
        sparring.resume(folder.path, quiet=True)
    assert len(folder.snapshot_steps()) == 5 and folder.verdict.exists()


def test_a_long_extension_of_a_short_run_spaces_its_snapshots_anew(tmp_path, no_report):
    sparring.train("rps", out=tmp_path, steps=128, settings=SMALL, quiet=True)
    sparring.resume(tmp_path, steps=3968, quiet=True)
    assert RunFolder(tmp_path).snapshot_steps() == [0, 32, 64, 96, 128, 1024, 2048, 3072, 4096]


def test_psro_tests_each_policy_before_it_starts_afresh(tmp_path, no_report):
    settings = {**SMALL, **RUNS["psro"][1], "judge.every": 1024}
    sparring.train("rps", out=tmp_path, steps=4096, settings=settings, quiet=True)
    sides = [line["sides"]["first"] for line in read_metrics(RunFolder(tmp_path))]
    assert [side["learner"]["updates"] for side in sides if "test" in side] == [4] * 4


def test_threads_change_no_weight_where_pytorch_computes_the_loss(tmp_path):
    def weights(threads):
        settings = {**SMALL, "run.snapshots": 1, "run.threads": threads, "learner.batch_size": 2048}
        settings |= {"learner.memory": "gru", "learner.warmup_steps": 0}
        out = tmp_path / str(threads)
        sparring.train("two_step", out=out, steps=1024, settings=settings, quiet=True)
        return [file.read_bytes() for file in sorted(out.rglob("snapshots/1024/**/*.safetensors"))]

    assert weights(1) == weights(2) != []
