"""`report`: one HTML page about a run, or one that compares several."""

from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from sparring.api.opening import open_run, run_folders
from sparring.reporting import write_report
from sparring.spec.errors import UserError
from sparring.store.code import takes_trust
from sparring.store.folder import StrPath
from sparring.training.machine import tuned


@takes_trust
def report(
    *runs: StrPath,
    out: StrPath | None = None,
    figures: StrPath | None = None,
    settings: Mapping[str, Any] | None = None,
    trust_code: bool = False,
) -> Path:
    """Writes the page and returns its path.

    Unless `out` names the file, it is report.html in the folder given, or comparison.html beside
    the first of several. The folder `figures` gets figures as PNG and SVG, and tables as CSV.
    """
    folders = run_folders(runs)
    opened = [(folder, open_run(folder, settings, trust_code=trust_code)) for folder in folders]
    first = Path(runs[0])
    path = Path(
        out or (first / "report.html" if len(runs) == 1 else first.parent / "comparison.html")
    )
    if path.is_dir():
        raise UserError(
            f"{path} is a folder. Name the file to write, as in {path / 'report.html'}."
        )
    if figures is not None and Path(figures).is_file():
        raise UserError(f"{figures} is a file. Name a folder for the figures.")
    with tuned(opened[0][1].config.run.threads), closing(opened[0][1].game):
        write_report(opened, path, None if figures is None else Path(figures))
    return path
