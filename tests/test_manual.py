"""Runs the commands of the README and the guides, each page in order and on a tiny budget."""

import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import set_flags

from sparring.cli import main
from sparring.store.folder import RunFolder
from sparring.store.metrics import read_metrics
from sparring.training import glossary
from sparring.viewer.server import PlayServer

ROOT = Path(__file__).parents[1]
README = (ROOT / "README.md").read_text(encoding="utf-8")
GUIDES = re.findall(r"\((docs/[\w-]+\.md)\)", README.partition("| Guides |")[2].partition("\n")[0])
TINY = {
    "run.worlds": 16,
    "run.snapshots": 1,
    "run.reports": 1,
    "run.threads": 1,
    "judge.games": 8,
    "judge.finalists": 1,
    "judge.test_games": 0,
    "judge.response_share": 0,
    "judge.audit_share": 0,
    "judge.search_share": 0,
}
SHORTER = {
    "train": ["--steps", "64", *set_flags(TINY)],
    "exploit": ["--steps", "64"],
    "match": ["--games", "8"],
    "judge": ["--set", "judge.games=8"],
    "watch": ["--games", "1"],
    "play": ["--no-browser"],
}
MY_ENV = "from environments import Lever as make\n"

pytestmark = pytest.mark.usefixtures("one_process")


def blocks(page, language=""):
    text = (ROOT / page).read_text(encoding="utf-8")
    return [
        code for kind, code in re.findall(r"```(\w*)\n(.*?)```", text, re.S) if kind == language
    ]


def commands(page):
    lines = [line for block in blocks(page) for line in block.splitlines()]
    return [shlex.split(line, comments=True) for line in lines]


def shortened(words):
    """STEP is a kept checkpoint, and a study has one seed."""
    words = [re.sub(r"(.*)@STEP", _with_a_step, word) for word in words]
    if "--minutes" in words and words[1] == "train":
        del words[words.index("--minutes") : words.index("--minutes") + 2]
    more = SHORTER.get(words[1], [])
    if "--from" in words:
        more = [*more, "--set", "run.clone_steps=64"]
    if "--seeds" in words:
        more = [*more, "--seeds", "1"]
    if words[1] in ("train", "watch") and "duel" in words[2]:
        more = [*more, "--set", "game.frames=60"]
    return [*words, *more]


def _with_a_step(found):
    return f"{found[1]}@{RunFolder(found[1]).checkpoint_steps()[-2]}"


def run_sparring(words, monkeypatch, capsys):
    """Each command has a mark of success in what it prints or leaves."""
    monkeypatch.setattr(sys, "argv", shortened(words))
    with pytest.raises(SystemExit) as stop:
        main()
    out, error = capsys.readouterr()
    assert stop.value.code == 0 and out, (words, error)
    for written in re.findall(r"^(?:Report|Replay): (.*)$", out, re.M):
        assert Path(written).stat().st_size > 10_000
    return out


def check_install(words, tmp_path):
    """Without the dependencies, which these tests already have. It must hold the data files."""
    source = words[-1].replace(".", str(ROOT), 1)
    flags = ["--quiet", "--no-deps", "--no-build-isolation", "--target", tmp_path / "installed"]
    subprocess.run([sys.executable, "-m", *words[:-1], source, *flags], check=True)
    package = ROOT / "src" / "sparring"
    for file in package.rglob("*.*"):
        if file.is_file() and "__pycache__" not in file.parts:
            assert (tmp_path / "installed" / "sparring" / file.relative_to(package)).exists()


def recipe_of(words):
    """The last command that make would run."""
    if shutil.which("make") is None:
        pytest.skip("make is not on PATH")
    quietly = ["--dry-run", "-s", "--no-print-directory"]
    printed = subprocess.check_output([*words, *quietly], cwd=ROOT, text=True)
    program, *rest = shlex.split(printed.splitlines()[-1])
    return [Path(program).name, *rest]


@pytest.mark.parametrize("page", ["README.md", *GUIDES])
def test_every_command_runs(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(PlayServer, "serve_forever", lambda server: server.session.step({"up"}))
    shutil.copytree(ROOT / "examples", "examples")
    Path("my_env.py").write_text(MY_ENV)
    for code in blocks(page, "python"):
        if named := re.match(r"# (\w+\.py)\n", code):
            Path(named[1]).write_text(code)

    assert commands(page)
    for words in commands(page):
        words = recipe_of(words) if words[0] == "make" else words
        if words[0] == "pip":
            check_install(words, tmp_path)
        elif words[0] == "python":
            printed = subprocess.check_output([sys.executable, words[1], "100"], text=True)
            assert printed.startswith("episode 100: return")
        elif words[0] != "pytest":  # That is what runs now.
            run_sparring(words, monkeypatch, capsys)


def test_the_reference_pages_are_what_the_code_generates():
    for name, text in runpy.run_path(str(ROOT / "docs" / "generate.py"))["pages"]().items():
        stored = (ROOT / "docs" / name).read_text(encoding="utf-8")
        assert stored == text, "Run: python docs/generate.py"


def test_every_figure_that_is_logged_is_explained(tag_run):
    logged = [
        side for line in read_metrics(RunFolder(tag_run.path)) for side in line["sides"].values()
    ]
    assert {key for side in logged for key in side} <= glossary.SIDE.keys()
    sources = "".join(f.read_text() for f in (ROOT / "src/sparring/learners").rglob("*.py"))
    calls = re.findall(r"self\.note\((.*?)\)\n", sources, re.S)
    noted = {key for call in calls for key in re.findall(r"(\w+)=", call)}
    assert len(noted) > 15 and noted <= glossary.LEARNER.keys()


def test_links_lead_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            file = page.parent / target if target else page
            assert target.startswith("http") or file.exists(), (page.name, target)
            if anchor:
                titles = re.findall(r"^#+ (.*)", file.read_text("utf-8"), re.M)
                slugs = [re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles]
                assert anchor in slugs, (page.name, target, anchor)
