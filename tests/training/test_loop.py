from types import SimpleNamespace

from numba.core import event
from numba.core.compiler_lock import global_compiler_lock

from sparring.training import loop
from sparring.training.budget import Budget


def test_compiling_takes_none_of_a_budget_in_minutes(monkeypatch):
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(loop, "time", SimpleNamespace(monotonic=lambda: clock.now))
    monkeypatch.setattr(event, "timer", lambda: clock.now)

    def step(now, most):
        with global_compiler_lock:
            clock.now += 45 * (now.steps == 0)
        clock.now += 10
        return 1

    loop.train(step, 1, budget := Budget.of(100, 1))
    assert (budget.steps, budget.seconds, clock.now) == (6, 60, 105)
