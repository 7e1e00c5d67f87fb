"""A real Ray cluster of two nodes, both on this computer's loopback."""

import ipaddress
import logging
import os
import shutil
import signal
import socket
import sys
from contextlib import contextmanager

import psutil
import pytest
import ray
from helpers import QUICK, rewrite_settings, same_tree
from outcomes import assert_same_outcome, outcome, stop_at
from ray.cluster_utils import Cluster as Nodes

import sparring
from sparring.cluster import hosts
from sparring.cluster.connection import NO_TPU, connected, private
from sparring.spec.errors import SparringError, UserError
from sparring.store.folder import RunFolder
from sparring.store.metrics import read_metrics

NODE = {"num_cpus": 1, "resources": NO_TPU, "include_dashboard": False}
QUICK_TO_MISS_A_NODE = {"health_check_period_ms": 500, "health_check_initial_delay_ms": 1000}


@pytest.fixture(autouse=True)
def contained(monkeypatch):
    monkeypatch.setenv("RAY_AUTH_TOKEN", "only for these tests")
    monkeypatch.setattr("sparring.api.train.write_report", lambda *_: None)
    monkeypatch.setattr("sparring.api.train.report", lambda *_, **__: None)


@contextmanager
def two_nodes():
    with private():
        nodes = Nodes()
        try:
            nodes.add_node(**NODE, _system_config=QUICK_TO_MISS_A_NODE)
            yield nodes, nodes.add_node(**NODE)
        finally:
            ray.shutdown()
            nodes.shutdown()


def assert_private():
    family = psutil.Process().children(recursive=True)
    ends = [
        ipaddress.ip_address(end.ip.removeprefix("::ffff:"))
        for process in family
        for connection in process.net_connections()
        for end in (connection.laddr, connection.raddr)
        if end
    ]
    assert ends
    assert all(end.is_loopback for end in ends)
    assert not any("dashboard.py" in " ".join(process.cmdline()) for process in family)


def test_training_learns_outlives_an_actor_and_a_node_and_resumes(tmp_path, monkeypatch, caplog):
    def whereabouts(site):
        return os.getpid(), ray.get_runtime_context().get_node_id()

    hired, hire = [], hosts.Cluster.hire
    monkeypatch.setattr(hosts.Cluster, "hire", lambda c: hired.append(hire(c)) or hired[-1])

    with two_nodes() as (nodes, second):

        def lose_the_node():
            assert_private()
            places = [hosts.Job(host, [], whereabouts).result()[1] for host in hired]
            assert len(set(places)) == 2
            nodes.remove_node(second)

        def lose_an_actor():
            psutil.Process(hosts.Job(hired[0], [], whereabouts).result()[0]).kill()

        troubles = [lose_the_node, lose_an_actor, lambda: signal.raise_signal(signal.SIGINT)]
        stop_at(monkeypatch, [10_240, 30_720, 61_440], lambda: troubles.pop(0)())
        settings = {**QUICK, "run.actors": 2, "run.ray_address": nodes.address, "run.worlds": 128}
        settings |= {"league.name": "pool", "learner.batch_size": 2048, "judge.finalists": 1}
        options = {"learner": "ppo", "steps": 120_000, "settings": settings, "quiet": True}
        with caplog.at_level(logging.WARNING, "sparring"), pytest.raises(KeyboardInterrupt):
            sparring.train("simple_tag", out=tmp_path / "troubled", **options)
        assert caplog.text.count("An actor was lost") == 2
        troubled = sparring.resume(tmp_path / "troubled", quiet=True)
        alone = sparring.train("simple_tag", out=tmp_path / "alone", **options)

    assert_same_outcome(troubled.path, alone.path)
    last = read_metrics(RunFolder(troubled.path))[-1]["sides"]["hunters"]
    assert last["actors"]["lost"] == 2
    assert len(last["opponents"]) > 2
    before, after = (
        sparring.match("simple_tag", f"{troubled.path}@{step}", "random", games=1000)["payoffs"]
        for step in (0, "last")
    )
    assert after["hunters"] > 2 * before["hunters"]
    assert sparring.judge(troubled.path) == troubled.verdict


OWN_GAME = """
import os, pathlib
from sparring.games import load_game

def make():
    if "ray::" in __import__("psutil").Process().cmdline()[0]:
        mark = pathlib.Path({mark!r})
        if not mark.exists():
            mark.touch()
            os._exit(1)
    return load_game("rps")
"""


def test_a_study_spreads_over_a_private_ray_and_outlives_a_host(tmp_path, caplog):
    game = tmp_path / "own.py"
    game.write_text(OWN_GAME.format(mark=str(tmp_path / "died")))
    settings = {**QUICK, "run.worlds": 32, "learner.batch_size": 256, "judge.finalists": 1}
    options = {"seeds": 2, "steps": 2048, "quiet": True}
    here = sparring.train(f"{game}:make", out=tmp_path / "here", settings=settings, **options)
    with connected("local"), caplog.at_level(logging.WARNING, "sparring"):
        assert_private()
        settings["run.ray_address"] = "local"
        on_gpus = {"out": tmp_path / "gpus", "settings": settings | {"run.device": "cuda"}}
        if not ray.cluster_resources().get("GPU"):
            with pytest.raises(UserError, match="no node of the cluster has a GPU"):
                sparring.train(f"{game}:make", **on_gpus, **options)
        away = sparring.train(f"{game}:make", out=tmp_path / "away", settings=settings, **options)
    assert "An actor was lost" in caplog.text
    for one, other in zip(here.runs, away.runs, strict=True):
        assert same_tree(outcome(one.path), outcome(other.path))
        assert one.verdict == other.verdict
        assert RunFolder(other.path).report.exists()


def test_work_that_keeps_killing_its_actor_is_given_up():
    with pytest.raises(SparringError, match="4 actors in a row were lost at the same work: gone"):
        hosts.LostError("gone").tell(hosts.ATTEMPTS)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"run.actors": 9, "run.worlds": 8}, "9 run.actors cannot share 8 run.worlds"),
        ({"run.ray_address": "head"}, "should be HOST:PORT, auto or local"),
        ({"run.ray_address": "ray://head:10001"}, "should be HOST:PORT, auto or local"),
        ({"run.ray_address": "127.0.0.1:{port}"}, "No Ray cluster answers at 127.0.0.1"),
    ],
)
def test_a_mistake_is_refused_before_a_folder_is_made(settings, message, tmp_path):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        port = deaf.getsockname()[1]
        settings = {k: v.format(port=port) if type(v) is str else v for k, v in settings.items()}
        with pytest.raises(UserError, match=message):
            sparring.train("rps", out=tmp_path / "run", settings=settings)
    assert not (tmp_path / "run").exists()


def test_ray_is_needed_only_for_actors(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    run = sparring.train("rps", out=tmp_path / "run", steps=512, settings=QUICK, quiet=True)
    assert run.verdict["game"] == "rps"
    with pytest.raises(UserError, match=r'need Ray: pip install "\.\[ray\]"'):
        sparring.train("rps", out=tmp_path / "more", settings={"run.actors": 1})


def test_a_strangers_cluster_is_not_joined_unasked(tag_run, tmp_path):
    run = RunFolder(shutil.copytree(tag_run.path, tmp_path / "stranger"))
    with socket.create_server(("127.0.0.1", 0)) as theirs:
        theirs.setblocking(False)
        address = f'ray_address = "127.0.0.1:{theirs.getsockname()[1]}"'
        text = run.config.read_text().replace('ray_address = ""', address)
        rewrite_settings(run.path, text.replace("actors = 0", "actors = 2"))
        for source in (run.path, run.config):
            with pytest.raises(UserError, match=r"Ray cluster at 127.*--trust-code"):
                sparring.train(source, out=tmp_path / "again")
        with pytest.raises(UserError, match="--trust-code"):
            sparring.resume(run.path, steps=100)
        assert sparring.judge(run.path) == tag_run.verdict
        with pytest.raises(BlockingIOError):
            theirs.accept()
