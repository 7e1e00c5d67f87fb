"""Fills the templates and writes the page."""

from collections.abc import Sequence
from pathlib import Path

from jinja2 import Environment

from sparring.runs.files import write_text
from sparring.runs.folder import RunFolder
from sparring.training.printing import to_toml
from sparring.training.sources import Setup


def write_report(runs: Sequence[tuple[RunFolder, Setup]], path: Path) -> None:
    page = Environment(autoescape=True).from_string("<!doctype html><pre>{{ text }}</pre>")
    write_text(path, page.render(text="\n".join(to_toml(s.config, s.game) for _, s in runs)))
