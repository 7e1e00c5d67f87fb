"""Fills the templates and writes the page."""

from collections.abc import Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from sparring.reporting import palette, wording
from sparring.reporting.charts import file_names
from sparring.reporting.comparison_page import comparison_page
from sparring.reporting.figures import save_figures
from sparring.reporting.run_page import run_page
from sparring.reporting.sheets import to_csv
from sparring.reporting.svg import to_svg
from sparring.runs.files import write_text
from sparring.runs.folder import RunFolder
from sparring.training.sources import Setup

PACKAGE = "sparring.reporting"


def write_report(
    runs: Sequence[tuple[RunFolder, Setup]], path: Path, figures: Path | None = None
) -> None:
    """Writes the report of one run, or the comparison of several, as one self-contained file.

    The folder `figures` gets a file for each figure and table.
    """
    if len(runs) == 1:
        template, content = "run.html", run_page(*runs[0])
    else:
        template, content = "comparison.html", comparison_page(runs, path.parent)
    write_text(path, render(template, content))
    if figures is not None:
        save_figures(content, figures)


def render(template: str, content: Mapping[str, Any]) -> str:
    return _environment().get_template(template).render(content)


def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(PACKAGE),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.globals.update(
        asset=_asset, file_names=file_names, palette=palette, estimate=wording.estimate
    )
    environment.filters.update(
        svg=to_svg,
        csv=lambda rows: f"data:text/csv;charset=utf-8,{quote(to_csv(rows), safe=',:')}",
        number=wording.number,
        count=wording.count,
        percent=wording.percent,
        player=wording.player,
        duration=wording.duration,
    )
    return environment


def _asset(name: str) -> Markup:
    return Markup((files(PACKAGE) / "static" / name).read_text(encoding="utf-8"))
