"""The one training loop: of a run, of an exploiter, and of the judge's best responses."""

import time
from collections.abc import Callable, Sequence

from sparring.spec.schedule import Progress
from sparring.training.budget import Budget

Hook = Callable[[], None]
"""Is called after each step, once the budget has counted it. It decides whether it is due."""


def train(
    step: Callable[[Progress], None], worlds: int, budget: Budget, hooks: Sequence[Hook] = ()
) -> None:
    """Until the budget is spent. Each `step` plays and learns from one step of all `worlds`."""
    started_at = time.monotonic() - budget.seconds
    while not budget.is_spent:
        step(budget.now)
        budget.steps += worlds
        budget.seconds = time.monotonic() - started_at
        for hook in hooks:
            hook()
