import subprocess
import sys
import traceback

import numba
import numpy as np
import pytest
from numba.core import event
from numba.experimental import jitclass
from numba.extending import overload

from sparring.engine.linker import Program
from sparring.games import load_game
from sparring.games.registry import BUILT_IN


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


def ufunc_over(table):
    @numba.vectorize(["float64(int64)"])
    def entry(i):
        return table[i]

    return lambda i: entry(i)


def generalised_ufunc_over(table):
    @numba.guvectorize(["void(int64, float64[:])"], "()->()")
    def entry(i, out):
        out[0] = table[i]

    def rule(i):
        out = np.empty(1)
        entry(i, out)
        return out[0]

    return rule


def class_over(table):
    @jitclass([("i", numba.int64)])
    class Entry:
        def __init__(self, i):
            self.i = i

        @property
        def value(self):
            return table[self.i]

    return lambda i: Entry(i).value


def overload_over(table):
    def entry(i):
        raise NotImplementedError

    @overload(entry)
    def _(i):
        return lambda i: table[i]

    return lambda i: entry(i)


def tuple_over(table):
    @numba.njit("float64(int64)")
    def entry(i):
        return table[i]

    entries = (numba.njit("float64(int64)")(lambda i: 0.0), entry)
    return lambda i: entries[min(i, 1)](i)


@pytest.mark.parametrize(
    "over", [ufunc_over, generalised_ufunc_over, class_over, overload_over, tuple_over]
)
def test_a_helper_of_numbas_own_kinds_follows_edits_and_is_checked(over):
    before, after = (Program(over(np.array([0.0, x])), {}) for x in (3.0, 4.0))
    assert before.compiled("edited")(1) == 3
    assert after.compiled("edited")(1) == 4
    with pytest.raises(IndexError) as error:
        after.compiled("edited")(2)
    assert "table[" in traceback.extract_tb(error.tb)[-1].line


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_built_in_game_can_be_kept_on_disk(name):
    game = load_game(name)
    for rule in (game.reset, game.step, game.observe, *(bot.rule for bot in game.bots)):
        assert Program(rule, game.replaced).cacheable


RECURSIVE = """
from sparring.engine.linker import Program

def leaves(depth):
    return 1 if depth == 0 else leaves(depth - 1) + leaves(depth - 1)

def entry(x):
    return x + leaves(4)

print(Program(entry, {}).compiled(None)(1))
"""


def test_a_recursive_rule_works_in_a_second_process(tmp_path):
    (file := tmp_path / "rules.py").write_text(RECURSIVE)
    for _ in range(2):
        assert subprocess.check_output([sys.executable, file], text=True) == "17\n"
