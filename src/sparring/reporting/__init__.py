"""The HTML report: one offline page about a run, or one that compares several."""

from collections.abc import Sequence
from pathlib import Path

from sparring.configuration.sources import Setup
from sparring.store.folder import RunFolder

__all__ = ["write_report"]


def write_report(
    runs: Sequence[tuple[RunFolder, Setup]], path: Path, figures: Path | None = None
) -> None:
    """`page.write_report`, so that training need not wait for Matplotlib to load."""
    from sparring.reporting import page

    page.write_report(runs, path, figures)
