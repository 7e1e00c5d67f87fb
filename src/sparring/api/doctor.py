"""`doctor`: why a run's training failed, if it did."""

from collections.abc import Mapping
from contextlib import closing
from dataclasses import asdict
from typing import Any

from sparring.api.opening import open_run
from sparring.diagnosis import caveat, diagnose
from sparring.store.code import takes_trust
from sparring.store.folder import RunFolder, StrPath
from sparring.store.metrics import read_metrics


@takes_trust
def doctor(
    run: StrPath, *, settings: Mapping[str, Any] | None = None, trust_code: bool = False
) -> dict[str, Any]:
    """The `findings`, as of the last `step` that the run has reported. It may still be training."""
    folder = RunFolder.existing(run)
    setup, lines = open_run(folder, settings, trust_code=trust_code), read_metrics(folder)
    verdict = folder.read_verdict() if folder.verdict.exists() else None
    with closing(setup.game):
        findings = diagnose(setup.game, setup.config, lines, verdict)
        doubt = caveat(setup.game, setup.config, lines, verdict)
    step = lines[-1]["step"] if lines else 0
    return {"step": step, "caveat": doubt, "findings": [*map(asdict, findings)]}
