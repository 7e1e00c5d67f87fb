"""Fills the templates and writes the page."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from urllib.parse import quote

from jinja2 import Environment

from sparring.configuration.sources import Setup
from sparring.reporting.charts import file_names
from sparring.reporting.comparison_page import comparison_page
from sparring.reporting.figures import save_figures
from sparring.reporting.run_page import run_page
from sparring.reporting.sheets import to_csv
from sparring.reporting.svg import to_svg
from sparring.store.files import write_text
from sparring.store.folder import RunFolder
from sparring.viewer.templating import environment


def write_report(
    runs: Sequence[tuple[RunFolder, Setup]],
    path: Path,
    figures: Path | None = None,
    is_training: bool = False,
) -> None:
    """Writes the report of one run, or the comparison of several, as one self-contained file.

    The folder `figures` gets a file for each figure and table.
    """
    if len(runs) == 1:
        template, content = "run.html", run_page(*runs[0], is_training)
    else:
        template, content = "comparison.html", comparison_page(runs, path.parent)
    write_text(path, _environment().get_template(template).render(content))
    if figures is not None:
        save_figures(content, figures)


@cache
def _environment() -> Environment:
    """It keeps the compiled templates."""
    made = environment("sparring.reporting")
    made.globals.update(file_names=file_names)
    made.filters.update(
        svg=lambda chart: to_svg(chart),
        csv=lambda rows: f"data:text/csv;charset=utf-8,{quote(to_csv(rows), safe=',:')}",
    )
    return made
