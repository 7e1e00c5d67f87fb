import base64
import gzip
import json
import shutil
from html.parser import HTMLParser
from types import SimpleNamespace

import pytest
from browsing import PROGRAMS, launched
from helpers import rewrite_settings

import sparring

QUICK = {
    "run.threads": 1,
    "run.worlds": 16,
    "run.snapshots": 2,
    "run.reports": 8,
    "judge.games": 16,
    "judge.test_games": 8,
    "judge.audit_share": 0.01,
}

AWKWARD_GAME = """
from dataclasses import replace

from sparring.games import Label, Side
from sparring.games.tabular import rps

SIDES = ["<script>alert(1)</script>", "=1+1 $\\\\nope$ 獲物"]


def make(drawn: bool = True):
    game = rps.make()
    sides = [
        Side(name, [replace(side.agents[0], name=f"<img src=x onerror=alert({i})>")])
        for i, (name, side) in enumerate(zip(SIDES, game.sides))
    ]

    def draw(world):
        yield from game.draw(world)
        yield Label(0.0, 0.0, "</script><script>alert(2)</script>")

    return replace(game, sides=sides, bots=(), symmetric=False, draw=draw if drawn else None)
"""


@pytest.fixture(scope="module", params=PROGRAMS)
def browser(request):
    with launched(request.param) as browser:
        yield browser


@pytest.fixture
def blank_charts():
    """Charts are drawn here."""


@pytest.fixture
def few_replays():
    """And every game is replayed."""


@pytest.fixture(scope="session")
def train(tmp_path_factory):
    """Trains for a moment, and gives the run's folder."""

    def train(game, name="run", steps=1024, **settings):
        out = tmp_path_factory.mktemp("reports") / name
        settings = QUICK | {key.replace("__", "."): value for key, value in settings.items()}
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("SPARRING_HOME", str(out.parent / "home"))
            return sparring.train(game, out=out, steps=steps, settings=settings, quiet=True).path

    return train


@pytest.fixture(scope="session")
def tag_run(train):
    return train("simple_tag")


@pytest.fixture(scope="session")
def rps_run(train):
    return train("rps")


@pytest.fixture(scope="session")
def awkward_game(tmp_path_factory):
    file = tmp_path_factory.mktemp("game") / "awkward.py"
    file.write_text(AWKWARD_GAME, encoding="utf-8")
    return f"{file}:make"


@pytest.fixture(scope="session")
def awkward_run(train, awkward_game):
    return train(awkward_game)


@pytest.fixture
def copy(tmp_path):
    """A copy of a run, with some text of its settings replaced."""

    def copy(run, name, *edits):
        config = shutil.copytree(run, tmp_path / name) / "config.toml"
        for old, new in edits:
            text = config.read_text(encoding="utf-8")
            before, found, after = text.rpartition(old)
            assert found
            rewrite_settings(config.parent, before + new + after)
        return config.parent

    return copy


class Reader(HTMLParser):
    def __init__(self):
        super().__init__()
        self.words, self.links, self.replay = {}, [], None
        self.section, self.last = "", None

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        self.last = attrs.get("id", tag)
        if tag == "section":
            self.section = attrs["id"]
        if tag == "a" and not attrs["href"].startswith(("#", "data:")):
            self.links.append(attrs["href"])

    def handle_endtag(self, tag):
        self.last = None

    def handle_data(self, data):
        if self.last == "replay-data":
            self.replay = json.loads(data)
            for match in self.replay["matches"]:
                match["episodes"] = json.loads(gzip.decompress(base64.b64decode(match["episodes"])))
        elif self.last not in ("script", "style"):
            self.words.setdefault(self.section, []).extend(data.split())


@pytest.fixture
def read():
    """A page's text by section, its links to other pages, and its replay."""

    def read(path):
        reader = Reader()
        reader.feed(path.read_text(encoding="utf-8"))
        text = {section: " ".join(words) for section, words in reader.words.items()}
        return SimpleNamespace(text=text, links=reader.links, replay=reader.replay)

    return read
