"""A damaged run is mended where it can be. Otherwise it loses nothing, and the advice works."""

import json
import shutil
from pathlib import Path

import pytest
from stored_runs import contents, cut, follow, resume, train

import sparring
from sparring import UserError

SAMPLES = Path(__file__).parents[1] / "samples"


def steps_in(run):
    return [json.loads(line)["step"] for line in (run / "metrics.jsonl").read_text().splitlines()]


def lose(snapshot, damage):
    """With the checkpoint from which it could be made again."""
    damage(snapshot)
    (snapshot.parents[1] / "checkpoints" / f"{snapshot.name}.safetensors").unlink()


def garble(file):
    file.write_bytes(file.read_bytes().replace(b'"step": 32', b"\0" * 10))


@pytest.mark.parametrize(
    ("place", "damage"),
    [
        ("metrics.jsonl", cut),
        ("metrics.jsonl", garble),
        ("metrics.jsonl", Path.unlink),
        ("verdict.json", cut),
        ("snapshots/64", shutil.rmtree),
        ("snapshots/64/guest.safetensors", Path.unlink),
        ("snapshots/48/host.safetensors", cut),
    ],
)
def test_resuming_makes_a_run_whole_again(run, place, damage):
    before = contents(run)
    damage(run / place)
    assert contents(run) != before
    after = contents(resume(run))
    assert {name: after[name] for name in before if not name.startswith(("events", "check"))} == {
        name: content
        for name, content in before.items()
        if not name.startswith(("events", "check"))
    }


def test_a_run_with_cut_metrics_trains_on(run, caplog):
    cut(run / "metrics.jsonl")
    sparring.doctor(run)
    assert "missing part of metrics.jsonl" in caplog.text
    assert steps_in(resume(run, steps=16)) == [16, 32, 48, 64, 80]


def test_cut_metrics_that_no_checkpoint_holds_cost_only_the_cut_line(tmp_path):
    run = shutil.copytree(SAMPLES / "format1" / "qmix", tmp_path / "run")
    cut(run / "metrics.jsonl")
    damaged = (run / "metrics.jsonl").read_bytes()
    assert steps_in(resume(run, steps=256)) == [128, 512]
    assert (run / "metrics.damaged-256.jsonl").read_bytes() == damaged


@pytest.mark.parametrize(
    ("place", "damage"),
    [
        ("snapshots/48", lambda at: lose(at, shutil.rmtree)),
        ("snapshots/48", lambda at: lose(at, lambda _: cut(at / "host.safetensors"))),
        ("checkpoints/64.safetensors", cut),
        ("checkpoints/64.safetensors", Path.unlink),
        ("checkpoints", shutil.rmtree),
    ],
)
def test_what_cannot_be_mended_changes_nothing_and_the_advice_works(run, place, damage):
    damage(run / place)
    before = contents(run)
    with pytest.raises(UserError, match=r"missing|damaged") as error:
        resume(run, steps=16)
    assert contents(run) == before
    again = follow(error.value)
    assert steps_in(again) == [16, 32, 48, 64] and sparring.load(f"{again}@48").sides


def test_a_lost_snapshot_that_the_league_has_done_with_is_named_and_left_out(run, caplog):
    lose(run / "snapshots" / "16", shutil.rmtree)
    for command in (sparring.judge, resume):
        caplog.clear()
        command(run)
        assert "is missing snapshots/16" in caplog.text


@pytest.mark.parametrize("place", ["64", "64/guest.safetensors"])
def test_no_other_player_passes_for_a_lost_one(run, place):
    lost = run / "snapshots" / place
    shutil.rmtree(lost) if lost.is_dir() else lost.unlink()
    with pytest.raises(UserError, match=r"is missing.*sparring resume"):
        sparring.match(run, "random", f"{run}@last", games=2)
    assert sparring.match(run, "random", f"{run}@48", games=2)["games"] == 2


def test_a_lost_copy_of_the_code_is_named_with_its_original(run):
    (run / "code" / "guess.py").unlink()
    with pytest.raises(UserError, match=r"is missing.*copy of .*project.guess\.py"):
        resume(run)
    shutil.copy("guess.py", run / "code")
    resume(run)


def test_a_resume_that_fails_before_its_first_snapshot_keeps_the_verdict(tmp_path):
    own = {"game.fault": "raises", "game.trigger": str(tmp_path / "now"), "league.name": "latest"}
    own |= {"run.snapshots": 1, "game.assume.sides": {"solo": ["solo"]}}
    run = train("environments:Faulty", tmp_path / "run", own)
    verdict = (run / "verdict.json").read_bytes()
    (tmp_path / "now").touch()
    with pytest.raises(UserError, match="simulator is gone"):
        resume(run, steps=64)
    assert (run / "verdict.json").read_bytes() == verdict


def test_a_study_with_a_damaged_run_is_extended_whole_or_not_at_all(run):
    first, second = (shutil.copytree(run, Path("study", name)) for name in "ab")
    cut(second / "checkpoints" / "64.safetensors")
    with pytest.raises(UserError, match="is damaged"):
        resume("study", steps=16)
    assert steps_in(first)[-1] == 64


def test_a_stored_run_with_its_records_and_its_opponent_is_mended_and_resumes(tmp_path):
    """The sample is never made again."""
    sample = SAMPLES / "format1-self-contained"
    run = shutil.copytree(sample, tmp_path / "run")
    (run / "config.toml").unlink()
    cut(run / "metrics.jsonl")
    assert steps_in(resume(run, steps=128)) == [64, 128, 256]
    line = json.loads((run / "metrics.jsonl").read_text().splitlines()[-1])
    assert [*line["sides"]["first"]["opponents"]] == ["players/rival-8d7025e5@64"]
