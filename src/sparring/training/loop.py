"""The one training loop: of a run, of an exploiter, and of the judge's best responses."""

import time
from collections.abc import Callable, Sequence

from numba.core import event

from sparring.spec.schedule import Progress
from sparring.training.budget import Budget

Hook = Callable[[], None]
"""Is called after each segment, once the budget has counted it. It decides whether it is due."""


def train(
    step: Callable[[Progress, int], int], worlds: int, budget: Budget, hooks: Sequence[Hook] = ()
) -> None:
    """Until the budget is spent. `step` is a trainer's, which plays a segment of all `worlds`.

    Time that is spent compiling does not count, or a first run would skip much of its schedules.
    """
    started_at = time.monotonic() - budget.seconds
    with event.install_listener("numba:compiler_lock", compiling := event.TimingListener()):
        while not budget.is_spent:
            budget.steps += worlds * step(budget.now, budget.longest_segment(worlds))
            lost = compiling.duration if compiling.done else 0.0
            budget.seconds = max(time.monotonic() - started_at - lost, budget.seconds)
            for hook in hooks:
                hook()
