"""`train` and `resume`: training, then judging, then the report."""

import json
import os
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from sparring.api.judge import judge_run
from sparring.api.naming import GameLike, PlayerLike, game_name, player_name
from sparring.api.opening import budget_settings, new_setup, whole_number
from sparring.api.progress import Display, JudgingDisplay, announce
from sparring.api.report import report
from sparring.api.resuming import Resumption
from sparring.cluster.connection import (
    require_reachable,
    require_trusted_cluster,
    trust_cluster,
)
from sparring.cluster.hosts import actors_for
from sparring.cluster.remote_runs import complete_all
from sparring.cluster.shards import on_actors
from sparring.configuration.printing import inline
from sparring.configuration.references import references
from sparring.configuration.sources import Setup, run_behind
from sparring.reporting import write_report
from sparring.reporting.live import LiveReport
from sparring.spec.errors import UserError
from sparring.store.code import checked_elsewhere, takes_trust
from sparring.store.folder import RunFolder, StrPath, split_step
from sparring.store.importer import split_reference
from sparring.store.notices import notify
from sparring.store.objects import object_label
from sparring.store.record import latest_record
from sparring.training.budget import Budget
from sparring.training.folders import branch_run, create_run, free_path, restore_config
from sparring.training.machine import tuned
from sparring.training.precompiling import precompiling
from sparring.training.preflight import checked

MAX_RUNS = 1000

Callback = Callable[[dict[str, Any]], Any]


@dataclass(frozen=True)
class Run:
    """A run's folder and its verdict. `snapshots` lists the steps that `PATH@STEP` can name."""

    path: Path
    verdict: dict[str, Any]

    @property
    def snapshots(self) -> list[int]:
        return RunFolder(self.path).snapshot_steps()

    def __fspath__(self) -> str:
        """So a run can be given wherever its folder can."""
        return os.fspath(self.path)


@dataclass(frozen=True)
class Study:
    """The runs of `seeds` or `sweep`. The report in `path` compares them."""

    path: Path
    runs: list[Run]


@takes_trust
def train(
    game: GameLike,
    *,
    learner: str | type | None = None,
    out: StrPath | None = None,
    seed: int | None = None,
    steps: int | None = None,
    minutes: float | None = None,
    seeds: int | None = None,
    sweep: Mapping[str, Sequence[Any]] | None = None,
    start_from: PlayerLike | None = None,
    settings: Mapping[str, Any] | None = None,
    callback: Callback | None = None,
    trust_code: bool = False,
    quiet: bool = False,
) -> Any:
    """Trains, judges and writes the report. Returns a `Run`, or a `Study` for `seeds` or `sweep`.

    `settings` is `--set`: values by dotted key, as in `{"learner.gamma": 0.9}`. `start_from` is
    `--from`. `callback` gets each line of metrics. If it returns False, training stops there, and
    the run is judged.
    """
    game = game_name(game)
    named = {"learner.name": learner, "run.seed": seed}
    named["run.start_from"] = None if start_from is None else player_name(start_from)
    given = {
        **(settings or {}),
        **{key: value for key, value in named.items() if value is not None},
    }
    given |= budget_settings(steps, minutes)
    if "run.steps" in given:
        given.setdefault("run.minutes", 0)
    if callback is not None and not callable(callback):
        raise UserError("callback is a function, which gets each line of metrics.")

    if seeds is None and not sweep:
        setup = new_setup(game, given, trust_code)
        with precompiling(setup.config):
            _require_cluster(game, given, [checked(setup)])
            path = free_path(out, f"{setup.game.label}-{setup.config.learner.label}")
            return _complete(_created(path, setup), quiet, callback=callback)

    setups = _variants(game, given, seeds, sweep or {}, trust_code)
    _require_cluster(game, given, setups.values())
    path = free_path(out, f"{next(iter(setups.values())).game.label}-study")
    # Every folder comes first, so that `resume` can finish a study that was stopped.
    for name, setup in setups.items():
        _created(path / name, setup)
    return _complete_study(path, quiet, False, callback)


@takes_trust
def resume(
    run: StrPath,
    *,
    out: StrPath | None = None,
    steps: int | None = None,
    minutes: float | None = None,
    settings: Mapping[str, Any] | None = None,
    callback: Callback | None = None,
    trust_code: bool = False,
    quiet: bool = False,
) -> Any:
    """Finishes a run's budget, with `steps` or `minutes` added. DIR@STEP branches into `out`.

    The folder of a study finishes each of its runs, and returns a `Study`.
    """
    budget_settings(steps, minutes)
    path, which = split_step(run)
    more: dict[str, Any] = {
        "settings": settings,
        "steps": int(steps or 0),
        "minutes": minutes or 0.0,
    }
    for place in (Path(path), *Path(path).glob("[!.]*/")):
        restore_config(RunFolder(place))
    if not RunFolder(path).exists() and RunFolder.under(Path(path)) and not (which or out):
        return _complete_study(Path(path), quiet, trust_code, callback, **more)

    folder = RunFolder.existing(path)
    if which or out is not None:
        if out is None:
            raise UserError(f"Going on from {run} makes a new run. Name its folder with --out.")
        if not (which.isdecimal() or which in ("", "last")):
            raise UserError(f"{run} is not of the form DIR@STEP.")
        step = int(which) if which.isdecimal() else max(folder.checkpoint_steps(), default=0)
        resumption = Resumption(folder, settings, trust_code, step)
        resumption.require_a_branch(more["steps"], more["minutes"])
        _require_cluster(folder.path, settings or {}, [resumption.setup])
        folder = branch_run(free_path(out), folder, step)
    return _complete(folder, quiet, trust_code, callback=callback, **more)


def _complete(
    folder: RunFolder,
    quiet: bool,
    trust_code: bool = False,
    settings: Mapping[str, Any] | None = None,
    steps: int = 0,
    minutes: float = 0.0,
    study: Path | None = None,
    callback: Callback | None = None,
    usual_threads: int = 0,
) -> Run:
    resumption = Resumption(folder, settings, trust_code)
    setup = resumption.setup
    display = Display(folder, setup, quiet, resume=study or folder.path)
    run = setup.config.run
    with (
        folder.locked(),
        tuned(run.threads or usual_threads),
        closing(setup.game),
        display,
        actors_for(run, [folder]) as cluster,
    ):
        remote = partial(on_actors, cluster) if cluster else None
        training = resumption.training(remote, steps, minutes)
        display.tell_path(training.population.main.obstacle)
        needs_pytorch = any(one.policy.obstacle for one in training.population.main.learners)
        with tuned(run.threads or usual_threads, needs_pytorch):
            training.run(partial(_listen, display, LiveReport(folder, setup), callback))
        del training  # The judge can use the replay buffer's memory.

        display.phase("Judging")
        with JudgingDisplay(quiet) as judging:
            verdict = judge_run(folder, setup, judging.show, cluster)
        display.examine(verdict)
        display.phase("Writing the report")
        write_report([(folder, setup)], folder.report)
    return Run(folder.path, verdict)


def _listen(
    display: Display,
    live: LiveReport,
    callback: Callback | None,
    line: dict[str, Any],
    budget: Budget,
) -> None:
    display.show(line, budget)
    live.update_if_due(budget)
    answer = callback(json.loads(json.dumps(line))) if callback else None
    budget.is_stopped |= isinstance(answer, bool | np.bool_) and not answer


def _complete_study(
    path: Path, quiet: bool, trust_code: bool, callback: Callback | None, **more: Any
) -> Study:
    folders = RunFolder.under(path)
    checked_runs = []
    for folder in folders if more else folders[:1]:  # So that a refusal leaves the runs alike.
        resumption = Resumption(folder, more.get("settings"), trust_code, in_study=True)
        with closing(resumption.setup.game):
            resumption.rehearse(more.get("steps", 0), more.get("minutes", 0.0))
        checked_runs.append(resumption.setup.config.run)
    if (first := checked_runs[0]).ray_address:
        if callback:
            raise UserError("The runs of a study on a cluster cannot call a callback here.")
        for folder in complete_all(folders, first, _complete_on_a_host, more):
            announce(f"Finished {folder.path}", quiet)
        runs = [Run(folder.path, folder.read_verdict()) for folder in folders]
    else:
        each = partial(_complete, quiet=quiet, trust_code=trust_code, study=path, callback=callback)
        runs = [each(folder, **more) for folder in folders]
    _tell_of_uneven_budgets(folders)
    report(path, trust_code=trust_code)
    return Study(path, runs)


def _tell_of_uneven_budgets(folders: Sequence[RunFolder]) -> None:
    """Recipes differ, and an extension that was stopped has reached only some of the runs."""
    records = filter(None, map(latest_record, folders))
    limits = sorted({record.budget["step_limit"] for record in records} - {0})
    if len(limits) > 1:
        notify(
            f"The budgets of these runs range from {limits[0]:,} to {limits[-1]:,} steps. "
            "The report compares them at equal steps, but their verdicts are of all their training."
        )


def _complete_on_a_host(folder: RunFolder, **more: Any) -> None:
    """The cluster has set one core aside for it."""
    with checked_elsewhere():
        _complete(folder, quiet=True, usual_threads=1, **more)


def _created(path: Path, setup: Setup) -> RunFolder:
    folder = create_run(path, setup)
    trust_cluster(folder, setup.config.run.ray_address)
    if objects := _objects_in(setup):
        notify(
            f"{', '.join(objects)} came as Python objects, which a run cannot store. Once this "
            "process ends, the run cannot be resumed or judged again. Its snapshots still play, "
            "unless their networks or features are such objects. To keep all of it, put the code "
            "in a file, and name it as file.py:name."
        )
    return folder


def _objects_in(setup: Setup) -> list[str]:
    return [*dict.fromkeys(filter(None, map(object_label, references(setup.config.to_table()))))]


def _require_cluster(source: StrPath, given: Mapping[str, Any], setups: Collection[Setup]) -> None:
    """Before any folder is made."""
    runs, stored = [setup.config.run for setup in setups], run_behind(source)
    for setup, run in zip(setups, runs, strict=True):
        if (run.actors or run.ray_address) and (objects := _objects_in(setup)):
            raise UserError(f"Ray's processes cannot reach {objects[0]}. Put it in a file.")
    for run in runs:
        if run.actors > run.worlds:
            raise UserError(f"{run.actors} run.actors cannot share {run.worlds} run.worlds.")
    for address in {run.ray_address for run in runs if run.actors or run.ray_address}:
        if stored and "run.ray_address" not in given:
            require_trusted_cluster(stored, address)
        require_reachable(address)


def _variants(
    game: StrPath,
    given: Mapping[str, Any],
    seeds: int | None,
    sweep: Mapping[str, Sequence[Any]],
    trust_code: bool,
) -> dict[str, Setup]:
    """Every run of a study by the name of its folder, each checked before any starts."""
    seeds = whole_number("seeds", 1 if seeds is None else seeds, 1, MAX_RUNS)
    sweep = {"learner.name" if key == "learner" else key: values for key, values in sweep.items()}
    for key, values in sweep.items():
        if isinstance(values, str) or not values or len(set(map(repr, values))) < len(values):
            raise UserError(f"The sweep of {key} needs a list of different values.")
    combinations = [dict(zip(sweep, values, strict=True)) for values in product(*sweep.values())]
    whole_number("The number of runs", len(combinations) * seeds, 1, MAX_RUNS)

    setups: dict[str, Setup] = {}
    for number, varied in enumerate(combinations, start=1):
        chosen = {**given, **varied}
        first = checked(new_setup(game, chosen, trust_code), in_study=True).config.run.seed
        words = [f"{key.removesuffix('.name')}={_word(value)}" for key, value in varied.items()]
        label = re.sub(r"[^\w.,=-]+", "", ",".join(words))[:80]
        if any(name.startswith(f"{label}-seed") for name in setups):
            label += f"-{number}"
        for seed in range(first, first + seeds):
            setup = new_setup(game, {**chosen, "run.seed": seed}, trust_code)
            setups[f"{label}-seed{seed}".lstrip("-")] = setup
    return setups


def _word(value: Any) -> str:
    """For a folder's name. Code goes by its name alone."""
    if callable(value) or hasattr(value, "act"):
        return getattr(value, "__name__", type(value).__name__)
    if isinstance(value, list | tuple):
        return ",".join(map(_word, value))
    reference = split_reference(value)
    return reference[1] if reference else inline(value)
