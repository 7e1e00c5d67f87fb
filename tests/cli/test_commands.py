import json
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from helpers import QUICK, run_command, set_flags
from pytest import approx

import sparring
from sparring.cli import app, main
from sparring.store.folder import RunFolder
from sparring.store.metrics import read_metrics

BIASED = "game.payoffs=[[0, -1, 2], [1, 0, -1], [-2, 1, 0]]"


@pytest.fixture
def cli(monkeypatch, capsys, tmp_path):
    """Runs a command in this process, and returns its exit code and both outputs."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["sparring", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return run


def test_importing_the_package_does_not_import_pytorch():
    code = (
        "import sys, sparring; sparring.pettingzoo_env; sparring.config('simple_tag');"
        "print('torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


def test_training_does_not_wait_for_what_it_may_never_need():
    late = {"ray", "matplotlib", "scipy.optimize", "gymnasium"}
    code = f"import sys, sparring; sparring.train; print({late} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_every_command_has_a_call_of_the_same_name():
    names = {c.name or c.callback.__name__ for c in app.registered_commands}
    assert len(names) == 14 and all(callable(getattr(sparring, name)) for name in names)


def test_the_version_is_that_of_the_package(cli):
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text("utf-8"))
    assert cli("--version") == (0, f"sparring {project['project']['version']}\n", "")


def test_escape_codes_in_names_do_not_reach_the_terminal(cli, one_process):
    game, name = "stand_in_contests:Vandals", r"a\x1b]0;x\x07\x9b"
    quick = set_flags({**QUICK, "run.snapshots": 1, "judge.games": 8})
    for arguments in (
        ("train", game, "--steps", 64, "--out", "run", *quick),
        ("match", game, "random", "random", "--set", "game.assume.sides.x=[nobody]"),
        ("list", game),
    ):
        shown = "".join(cli(*arguments)[1:])
        assert name in shown and not set(shown) & set("\x1b\x07\x9b")


def test_the_main_job_leaves_a_whole_run_and_prints_plain_lines(tmp_path):
    done = run_command("train", "simple_tag", "--steps", "1.28e4", *set_flags(QUICK), cwd=tmp_path)
    folder = RunFolder(tmp_path / "runs" / "simple_tag-maddpg-1")
    assert "Best hunters: @" in done.stdout and "Best prey: @" in done.stdout
    assert "step 12,800" in done.stderr and "left | hunters: return/agent" in done.stderr
    assert "\x1b" not in done.stderr
    assert folder.snapshot_steps() == [0, 3328, 6400, 9728, 12_800]
    assert "<canvas" in folder.report.read_text(encoding="utf-8")
    assert list(folder.path.glob("events.out.tfevents*"))

    lines = read_metrics(folder)
    hunters = [line["sides"]["hunters"] for line in lines if line["sides"]["hunters"]["episodes"]]
    for figures in hunters:
        assert figures["return"] == approx(sum(figures["terms"].values()))
        assert figures["payoff"] == approx(10 * figures["terms"]["touch"])
    assert set(lines[-1]["sides"]["prey"]["test"]) == {"random", "bot:chase"}


def test_match_prints_one_json_object_and_takes_options_from_its_players(cli, tag_run):
    code, out, _ = cli("match", "simple_tag", tag_run.path, "bot:flee", "--games", 50, "--json")
    result = json.loads(out)
    assert (
        code == 0 and result["wins"] + result["draws"] + result["losses"] == result["games"] == 50
    )
    assert result["interval"][0] < result["score"] == result["wins"] / 50 < result["interval"][1]
    assert result == sparring.match(tag_run.path, tag_run.path, "bot:flee", games=50)
    assert result != sparring.match(tag_run.path, tag_run.path, "bot:flee", games=50, seed=1)


def test_match_on_paper(cli):
    out = cli("match", "rps", "bot:scissors", "bot:rock", "--set", BIASED, "--games", 9)[1]
    assert "won 0, drew 0 and lost 9" in out and "bot:rock: payoff per agent 2.000" in out
    assert set(json.loads(cli("match", "simple_spread", "random", "--json")[1])) == {
        "games",
        "payoffs",
    }


def test_list_config_and_bench(cli):
    learners = json.loads(cli("list", "--json")[1])["learners"]
    assert set(learners) == {"maddpg", "ddpg", "ppo", "qmix", "vdn", "iql", "alphazero"}
    described = cli("list", "simple_tag", "--set", "game.num_good=2")[1]
    assert all(word in described for word in ("agent_1", "bot:flee", "reward.touch", "is_caught"))
    printed = cli("config", "simple_tag", "--learner", "ddpg", "--set", "learner.tau=0.5")[1]
    assert "# How far a target network moves towards the live one.\ntau = 0.5\n" in printed
    assert tomllib.loads(printed)["learner"]["name"] == "ddpg"
    assert json.loads(cli("bench", "rps", "--json")[1])["steps_per_second"] > 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train simple_tog", "Did you mean simple_tag?"),
        ("train simple_tag --set learner.gama=1", "Did you mean learner.gamma?"),
        ("train simple_tag --steps 0", "steps cannot be 0"),
        ("train simple_tag --steps 10 --minutes 1", "not both"),
        ("train simple_tag --seeds 0", "seeds cannot be 0"),
        ("train simple_tag --sweep learner.gamma=0.9,7", "learner.gamma cannot be 7"),
        ("train simple_tag --set judge.opponents=bot:fle", "Did you mean bot:flee?"),
        ("train simple_tag --set league.name=fixed --set league.opponents=radom", "mean random?"),
        ("train rps --set game.name=[rps]", "it should be a name"),
        ("train my.toml", "Cannot read my.toml"),
        ("match simple_tag bot:chace random", "Did you mean bot:chase?"),
        ("match simple_tag bot:flee random", "bot:flee cannot play the side hunters"),
        ("match simple_tag random", "one player for each of its sides (hunters, prey)"),
        ("match rps random random --games 0", "games cannot be 0"),
        ("judge nowhere", "nowhere is not a run folder"),
        ("resume nowhere", "nowhere is not a run folder"),
        ("exploit random", "exploit takes a run"),
        ("doctor nowhere", "nowhere is not a run folder"),
        ("watch rps random random --out a.mp4", "ends in .html or .gif"),
        ("watch rps random random --games 21", "games cannot be 21"),
        ("watch rps random", "one player for each of its sides"),
        ("play rps", "cannot be played by hand"),
        ("play duel bot:level6", "Did you mean bot:level"),
        ("play drones --side intruders", "Did you mean intruder?"),
        ("play drones --port 70000", "port cannot be 70000"),
        ("new-game my-game", "cannot name a Python file"),
    ],
)
def test_a_mistake_exits_with_2_and_one_line_and_writes_nothing(cli, tmp_path, arguments, message):
    code, out, error = cli(*arguments.split())
    assert (code, out) == (2, "") and message in error and error.count("\n") == 1
    assert not list(tmp_path.iterdir())


def test_seeds_and_a_sweep_over_learners_make_one_report_and_one_tournament(cli, tmp_path):
    flags = ["--steps", 8192, "--seeds", 2, "--sweep", "learner=ppo,ddpg", *set_flags(QUICK)]
    assert cli("train", "rps", "--out", "study", *flags)[0] == 0
    configs = {
        f.path.name: tomllib.loads(f.config.read_text())
        for f in RunFolder.under(tmp_path / "study")
    }
    assert {name: (c["learner"]["name"], c["run"]["seed"]) for name, c in configs.items()} == {
        f"learner={learner}-seed{seed}": (learner, seed)
        for learner in ("ddpg", "ppo")
        for seed in (0, 1)
    }
    assert "learner.name" in (tmp_path / "study" / "report.html").read_text(encoding="utf-8")
    players = json.loads(cli("judge", "study", "--json")[1])["sides"]["first"]["players"]
    assert {player["run"] for player in players if player["finalist"]} == {"", *configs}
    assert "learner=ppo-seed1@8192" in cli("judge", "study")[1]


def test_latest_only_play_without_entropy_cycles_and_the_judge_says_so(cli):
    flags = ["--set", BIASED, "--set", "league.name=latest", "--set", "learner.entropy=0"]
    assert "\nCycle: @" in cli("train", "rps", "--out", "run", *flags)[1]
    assert json.loads(cli("exploit", "run@last", "--json")[1])["exploitability"] > 0.1


def test_the_psro_mixture_is_all_but_unexploitable(cli):
    assert cli("train", "rps", "--out", "run", "--set", BIASED, "--set", "league.name=psro")[0] == 0
    assert json.loads(cli("exploit", "run@psro", "--json")[1])["exploitability"] <= 0.02


@pytest.mark.parametrize("league", ["pfsp", "exploiters", "psro"])
@pytest.mark.parametrize("learner", ["maddpg", "ppo", "qmix"])
def test_every_league_gives_every_learner_its_frozen_players(tmp_path, learner, league):
    settings = {**QUICK, "league.name": league, "learner.batch_size": 64, "run.worlds": 64}
    settings["league.table_games"] = 100
    run = sparring.train(
        "rps", learner=learner, out=tmp_path, steps=6400, settings=settings, quiet=True
    )
    lines = read_metrics(RunFolder(run.path))
    met = {name for line in lines for name in line["sides"]["first"].get("opponents", {})}
    assert "@0" in met and ("live" in met) == (league != "psro")
    assert any(name.startswith("exploiter@") for name in met) == (league == "exploiters")


def test_a_fixed_league_trains_only_the_side_that_has_an_opponent(tmp_path):
    settings = {**QUICK, "league.name": "fixed", "league.opponents": "bot:flee"}
    run = sparring.train("simple_tag", out=tmp_path, steps=6400, settings=settings, quiet=True)
    sides = read_metrics(RunFolder(run.path))[-1]["sides"]
    assert list(sides) == ["hunters"] and list(sides["hunters"]["opponents"]) == ["bot:flee"]
    assert run.verdict["sides"]["prey"]["best"] is None
    assert list(sparring.load(run.path).sides) == ["hunters"]
    assert list(sparring.exploit(run.path, steps=256)["sides"]) == ["hunters"]
    with pytest.raises(sparring.UserError, match="did not train the side prey"):
        sparring.match("simple_tag", "random", run.path)
