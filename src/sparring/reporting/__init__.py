"""The HTML report: one offline page about a run, or one that compares several."""

from sparring.reporting.page import write_report

__all__ = ["write_report"]
