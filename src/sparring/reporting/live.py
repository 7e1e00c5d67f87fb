"""Keeps a run's report current while it trains."""

import time

from sparring.configuration.sources import Setup
from sparring.spec.errors import SparringError
from sparring.store.folder import RunFolder
from sparring.store.notices import notify
from sparring.training.budget import Budget

PAUSE_SECONDS = 30.0
SHARE = 0.04
"""About the most of a run's time that writing the report may take."""


class LiveReport:
    def __init__(self, folder: RunFolder, setup: Setup) -> None:
        self._folder, self._setup, self._due = folder, setup, time.monotonic() + PAUSE_SECONDS

    def update_if_due(self, budget: Budget) -> None:
        """A report that fails, as when the game's `draw` does, must not end the training."""
        if (started := time.monotonic()) < self._due or budget.seconds_left < PAUSE_SECONDS:
            return
        from sparring.reporting.page import write_report  # Matplotlib is slow to import.

        try:
            write_report([(self._folder, self._setup)], self._folder.report, is_training=True)
        except (SparringError, OSError) as error:
            notify(f"The report cannot be kept current. {error}")
        else:
            notify(f"{self._folder.report} shows the run so far, and is kept current.")
        self._due = time.monotonic() + max((time.monotonic() - started) / SHARE, PAUSE_SECONDS)
