"""From a run's folder to its training, as it stood. All is checked before anything is written."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from sparring.api.opening import open_stored, with_located_players
from sparring.cluster.connection import require_trusted_cluster, trust_cluster
from sparring.configuration.changes import BUDGET, changes_since
from sparring.configuration.kept_players import is_elsewhere, keep_player
from sparring.configuration.printing import inline
from sparring.configuration.schema import Config
from sparring.configuration.sources import open_setup
from sparring.configuration.tables import flattened, nested
from sparring.configuration.trained_with import origins_of, tell_differences
from sparring.players.lookup import sides_for, split_search
from sparring.spec.errors import UserError
from sparring.store.files import DamagedFileError, read_tree
from sparring.store.folder import RunFolder, split_step
from sparring.store.notices import notify
from sparring.store.record import Record, latest_record, missing_files, read_record
from sparring.training.budget import Budget
from sparring.training.folders import rewrite_config
from sparring.training.memory import require_memory
from sparring.training.preflight import checked
from sparring.training.recovery import Checkpoint, sound_checkpoint, step_to_resume
from sparring.training.run import Training
from sparring.training.trainer import CollectorFactory, named_opponents


class Resumption:
    """A run's settings with `settings` laid over them, and how they differ from a checkpoint's."""

    def __init__(
        self,
        folder: RunFolder,
        settings: Mapping[str, Any] | None,
        trust_code: bool,
        step: int | None = None,
        in_study: bool = False,
    ) -> None:
        """Without a `step`, the checkpoint is the last."""
        self._folder, self._step = folder, step
        self._given = flattened(nested(settings or {}))
        self.setup, trained, self._changes = open_stored(folder, self._record(), trust_code)
        self._before = flattened(trained)
        if "run.ray_address" not in self._given:
            require_trusted_cluster(folder, self.setup.config.run.ray_address)
        if settings:
            self.setup.game.close()
            self.setup = open_setup(folder.path, settings, trust_code=trust_code)
            self._changes = changes_since(trained, self.setup.config, folder, self._given)
        if self._changes:
            checked(with_located_players(self.setup), is_new=False, in_study=in_study)
        if settings:
            trust_cluster(folder, self.setup.config.run.ray_address)

    def rehearse(self, steps: int, minutes: float) -> None:
        """Checks the checkpoint and the budget as `training` will, ahead of other work."""
        step = step_to_resume(self._folder) if self._step is None else self._step
        if step is not None:
            is_branch = self._step is not None
            record = sound_checkpoint(self._folder, step, self.setup.config, is_branch).record
            self._add_to(Budget(**record.budget), steps, minutes)

    def require_a_branch(self, steps: int, minutes: float) -> None:
        """Before the branch has a folder."""
        self.rehearse(steps, minutes)
        if not self._changes:  # They passed where the run was made, which may be another computer.
            checked(with_located_players(self.setup), is_new=False)

    def training(self, remote: CollectorFactory | None, steps: int, minutes: float) -> Training:
        """For the process that holds the run's lock."""
        folder, setup = self._folder, self.setup
        step = step_to_resume(folder)
        require_memory(setup.game, setup.config)  # The run may come from a larger computer.
        checkpoint = None if step is None else sound_checkpoint(folder, step, setup.config)
        if checkpoint:
            self._mend(checkpoint, remote)
        training = Training(setup.game, self._with_kept_opponents(), folder, remote)
        self._require_opponents(training, has_begun=checkpoint is not None)
        if checkpoint:
            training.resume_from(checkpoint)
            self._add_to(training.budget, steps, minutes)
        else:
            training.budget.extend(steps, minutes)
        if self._changes:
            self._adopt_changes(training)
        return training

    def _mend(self, checkpoint: Checkpoint, remote: CollectorFactory | None) -> None:
        folder, setup = self._folder, self.setup
        for step in checkpoint.to_remake:
            then = Training(setup.game, setup.config, folder, remote)
            then.resume_from(replace(checkpoint, state=read_tree(folder.checkpoint(step))))
            then.remake_snapshot()
        if lost := missing_files(folder, checkpoint.frozen).values():
            listed = ", ".join(path.relative_to(folder.path).as_posix() for path in lost)
            notify(f"{folder.path} is missing {listed}, and goes on with what is left.")

    def _record(self) -> Record | None:
        if self._step is None:
            return latest_record(self._folder)
        try:
            return read_record(self._folder, self._step)
        except DamagedFileError:  # `require_a_branch` says so, and what to do.
            return None

    def _add_to(self, budget: Budget, steps: int, minutes: float) -> None:
        run = self.setup.config.run
        if edited := [key for key in BUDGET if key in self._changes]:
            try:
                if run.minutes and "run.steps" in edited:
                    raise UserError("run.steps has no effect unless run.minutes is 0.")
                budget.set_to(run.steps, run.minutes)
            except UserError as error:
                old = ", and ".join(f"{key} was {self._before[key]}" for key in edited)
                where = "" if self._given.keys() >= {*edited} else f" in {self._folder.config}"
                raise UserError(f"{error} Before the change{where}, {old}.") from None
        budget.extend(steps, minutes)

    def _require_opponents(self, training: Training, has_begun: bool) -> None:
        game, config, path = training.game, training.config, self._folder.path
        for side, names in enumerate(named_opponents(game, config.league)):
            tested = [name for name in config.judge.opponents if side in sides_for(name, game)]
            for name in (*names, *(tested if config.judge.test_games else ())):
                if (
                    is_elsewhere(name)
                    and not RunFolder(split_step(split_search(name)[0])[0]).exists()
                ):
                    raise UserError(
                        f"{path} keeps no copy of its opponent {name}, which is gone. "
                        "Put that run back at that path, or link to it from there."
                    )
                training.population.roster.find(name, side)
        for name in filter(is_elsewhere, config.league.opponents if has_begun else ()):
            notify(f"{path} keeps no copy of its opponent {name}, and meets it as it is now.")

    def _with_kept_opponents(self) -> Config:
        """Those of the test games are the only ones that can change."""
        config = self.setup.config
        if "judge.opponents" not in self._changes:
            return config
        tell_differences(self.setup.game, origins_of(config.judge.opponents))
        kept = [keep_player(self._folder, name) for name in config.judge.opponents]
        return replace(config, judge=config.judge.model_copy(update={"opponents": kept}))

    def _adopt_changes(self, training: Training) -> None:
        folder, config, changes = self._folder, training.config, dict(self._changes)
        for key in changes.keys() - self._given.keys():
            old = inline(self._before[key]) if key in self._before else "unset"
            notify(f"{key} changes from {old} to {inline(changes[key])}, as {folder.config} says.")
        if "judge.opponents" in changes:
            changes["judge.opponents"] = config.judge.opponents
        if self._given or config != self.setup.config:  # Otherwise the user's edit stays as it is.
            rewrite_config(folder, replace(self.setup, config=config))
        news = training.population.news
        news["changes"] = news.get("changes", {}) | changes
