import gc
import os
import signal

import pytest
import torch
from hypothesis import settings

from sparring.engine.threads import cores, limited_to

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
torch.set_num_threads(1)
gc.set_threshold(50_000)  # Compiling makes millions of objects, and few are garbage.


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """One more than the cores, because tests wait for browsers, Ray and other processes."""
    return min(cores(), 8) + 1


@pytest.fixture(scope="session", autouse=True)
def own_home(tmp_path_factory):
    """Keeps the record of trusted code out of the user's real folders."""
    os.environ["SPARRING_HOME"] = str(tmp_path_factory.mktemp("home"))


@pytest.fixture(scope="session", autouse=True)
def hears_ctrl_c():
    """A shell's background job ignores it, and a test of an endless rule would never end."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def tag_run(tmp_path_factory):
    """A short run of the main job. Tests must not change it."""
    from helpers import QUICK

    import sparring

    out = tmp_path_factory.mktemp("runs") / "tag"
    return sparring.train("simple_tag", out=out, steps=12_800, settings=QUICK, quiet=True)


@pytest.fixture(autouse=True)
def blank_charts(monkeypatch):
    """Drawing takes most of a short run's time. tests/reporting has the real thing."""
    monkeypatch.setattr("sparring.reporting.page.to_svg", lambda chart: "")


@pytest.fixture(autouse=True)
def few_replays(monkeypatch):
    """One game of each named match, and none for the heat map."""
    monkeypatch.setattr("sparring.viewer.replay.EPISODES", 1)
    monkeypatch.setattr("sparring.viewer.replay.MAX_CELLS", 0)


@pytest.fixture(autouse=True)
def brief_checks(monkeypatch, request):
    """The checker plays uncompiled for seconds. Its own tests have the real thing."""
    if request.path.parent.name not in ("engine", "skirmish"):
        monkeypatch.setattr("sparring.engine.checker.MAX_STEPS", 40)


@pytest.fixture
def one_process():
    """However slow the machine, no outside game gets workers."""
    with limited_to(1):
        yield
