import numba
from numba.core import event

from sparring.games.linker import Program


def programs(bonus):
    """Two entry points over the same rules, of which only the deepest knows `bonus`."""

    def deepest(x):
        return x + bonus

    def shared(x):
        return 10 * deepest(x)

    def first(x):
        return shared(x) + 1

    def second(x):
        return shared(x) + 2

    return first, second, deepest


def test_programs_compile_a_common_rule_once(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    with event.install_recorder("numba:compile") as recorder:
        results = [Program(entry, {}).compiled("once")(1) for entry in programs(3)[:2]]
    names = [e.data["dispatcher"].__name__ for _, e in recorder.buffer if e.is_start]
    assert results == [41, 42]
    assert sorted(names) == ["deepest", "first", "second", "shared"]


def test_a_rule_is_not_shared_once_anything_under_it_differs():
    def negated(x):
        return -x

    first, second, deepest = programs(3)
    assert Program(first, {}).compiled("apart")(1) == 41
    assert Program(programs(4)[1], {}).compiled("apart")(1) == 52
    assert Program(second, {deepest: negated}).compiled("apart")(1) == -8
    assert Program(second, {}).compiled("apart")(1) == 42
