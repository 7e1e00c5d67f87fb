import pytest

from sparring.engine import threads


@pytest.mark.parametrize(("quota", "cores"), [("250000 100000", 3), ("max 100000", 8)])
def test_a_containers_quota_limits_the_cores(quota, cores, tmp_path, monkeypatch):
    (tmp_path / "cpu.max").write_text(f"{quota}\n")
    monkeypatch.setattr(threads, "CGROUP", tmp_path)
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(8), raising=False)
    assert threads.cores.__wrapped__() == cores
