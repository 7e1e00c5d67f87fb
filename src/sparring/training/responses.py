"""Short best responses, with which the judge looks for a player's weak points."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from sparring.configuration.schema import Config
from sparring.engine.contract import Game
from sparring.judging.tournament import ShowProgress
from sparring.learners.ppo.settings import PpoSettings
from sparring.learners.settings import NetworkSettings
from sparring.players.base import Player
from sparring.players.policy import Policy
from sparring.spec.schedule import Progress, falling, value_at
from sparring.training.budget import Budget
from sparring.training.exploiters import exploiter_trainer, step_from, take_over
from sparring.training.loop import train

SPARE_STEPS, SHORT_GAME = 100_000, 10
"""Steps added to the training's, in a game of up to so many steps. A longer game gets fewer."""
FEWEST_STEPS, FEWEST_GAMES = 2048, 100
"""A response with less than this would say little. Only the `least` may have fewer games."""
UPDATES = 32
RESPONSE_KEY = 1 << 50
BOLD = {
    "learning_rate": falling(3e-3, 5e-4),
    "entropy": falling(0.05, 0.0),
    "epochs": 4.0,
    "sample_reuse": 0.0,
}
"""They shake a policy out of its habits, but undo a skill that took long to learn."""
_DESIGN = NetworkSettings.model_fields.keys() - {"reward_bound", "learning_rate", "sample_reuse"}


class Responses:
    """PPO against one frozen player, with the networks of a run."""

    def __init__(self, game: Game, config: Config, trained: int, progress: ShowProgress) -> None:
        """`trained` is the steps of all the runs that are judged."""
        self._game, self._run, self._trained = game, config, trained
        self.effort = config.learner.step_cost * trained
        self._settings, self._progress = config.judge, progress
        self._steps = self._planned = self._done = self._earlier = 0
        self._audits = False

    def _allowed(self, share: float, length: float) -> float:
        return share * (self.effort + SPARE_STEPS * min(1.0, SHORT_GAME / length))

    def affordable(self, least: int, most: int, length: float) -> int:
        steps = self._allowed(self._settings.response_share, length)
        fitting = int(steps / max(FEWEST_STEPS, FEWEST_GAMES * length))
        self._planned = min(max(fitting, least), most) if steps else 0
        self._steps = max(int(steps / max(self._planned, 1)), FEWEST_STEPS)
        return self._planned

    def plan_audits(self, count: int, length: float) -> int:
        self._planned, self._earlier, self._audits = count, self._done, True
        steps = self._allowed(self._settings.audit_share, length) / max(self._planned, 1)
        self._steps = max(int(steps), FEWEST_STEPS) if steps else 0
        return self._steps

    def respond(
        self, victim: Player, starts: Mapping[int, Policy | None], bold: bool = True
    ) -> dict[int, Policy]:
        config, names = self._config(min(starts), bold), self._game.spec.side_names
        key, sides = RESPONSE_KEY + self._done, [names[side] for side in starts]
        trainer = exploiter_trainer(self._game, config, lambda *_: victim, "victim", sides, key)
        late = take_over(trainer, starts)
        budget = Budget.of(self._steps, 0)

        def show() -> None:
            share = min((self._done - self._earlier + budget.share) / self._planned, 1.0)
            self._progress("auditing" if self._audits else "training best responses", share)

        step = partial(step_from, 0.0 if bold else late, trainer)
        train(step, config.run.worlds, budget, [show])
        self._done += 1
        return {side: trainer.frozen(side) for side in starts}

    def _config(self, side: int, bold: bool) -> Config:
        """The run's own settings, for a short run and with the rewards that it ended on."""
        config, spec, end = self._run, self._game.spec, Progress(self._trained, 1.0)
        own = config.learner_of(spec.side_names[side]).unregularised()
        # Of any other learner it takes only the networks' design, and none of the user's losses.
        kept = PpoSettings.model_fields if isinstance(own, PpoSettings) else _DESIGN
        base = PpoSettings(**{k: getattr(own, k) for k in kept if k != "name" and hasattr(own, k)})
        batch = min(value_at(base.batch_size, end), self._steps / UPDATES)
        short = {"batch_size": float(batch), "mask_rules": {}, "follow_rules": 0.0}
        learner = base.model_copy(update=short | (BOLD if bold else {}))
        worlds = max(min(config.run.worlds, int(batch / 2)), 1)
        run = config.run.model_copy(
            update={"seed": self._settings.seed, "worlds": worlds, "device": "cpu"}
        )
        reward = {t.name: value_at(config.reward.get(t.name, t.weight), end) for t in spec.terms}
        return replace(config, reward=reward, learner=learner, side_learners={}, run=run)
