"""A run's settings: every section, checked against the game and resolved."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import Field, NonNegativeInt, create_model

from sparring.configuration.recipes import recipe
from sparring.configuration.tables import Table, merged
from sparring.engine.contract import Game
from sparring.judging.settings import JudgeSettings
from sparring.league.settings import LeagueSettings
from sparring.learners.registry import kind_of
from sparring.learners.settings import LearnerSettings
from sparring.players.search.moves import require_searchable
from sparring.spec.errors import UserError, suggestion, unknown
from sparring.spec.schedule import Schedule, ScheduledWeight
from sparring.spec.settings import Settings, validated
from sparring.spec.synonyms import meant_by

SECTIONS = ("game", "reward", "learner", "league", "judge", "run")


class RunSettings(Settings):
    seed: NonNegativeInt = 0
    """The same seed and budget in steps give the same weights on the same machine."""
    steps: Annotated[int, Field(ge=1, le=10**13)] = 1_000_000
    """The budget, in game steps summed over worlds."""
    minutes: Annotated[float, Field(ge=0)] = 0.0
    """If not 0, the budget is this much training time instead. Compiling does not count."""
    worlds: Annotated[int, Field(ge=1, le=65_536)] = 128
    """Worlds that are played side by side."""
    threads: Annotated[int, Field(ge=0, le=1024)] = 0
    """0 is every core for games and small built-in networks, and one thread for the rest."""
    snapshots: Annotated[int, Field(ge=1, le=10_000)] = 20
    """Snapshots in a budget, at even distances."""
    reports: Annotated[int, Field(ge=1, le=100_000)] = 100
    """Lines of metrics in a budget."""
    checkpoint_seconds: Annotated[float, Field(ge=0)] = 60.0
    """Time between checkpoints, which is the most work that a kill can cost."""
    start_from: str = ""
    """A player to start from: another run's weights, or a clone of any player."""
    clone_steps: Annotated[int, Field(ge=0, le=10**10)] = 0
    """Steps of that player's games from which a clone learns. 0 fits them to what a step costs."""
    gigabytes: Annotated[float, Field(ge=0)] = 0.0
    """The memory that networks, batches and replay may take. 0 is what the computer has free."""
    device: Annotated[str, Field(pattern=r"^[a-z]+(:\d+)?$")] = "cpu"
    """Where the learners update: cpu, cuda or cuda:N. Games always run on the processor."""
    actors: Annotated[int, Field(ge=0, le=10_000)] = 0
    """If not 0, this many Ray actors share the worlds and play while the learners train."""
    ray_address: str = ""
    """The HOST:PORT of a Ray cluster to join, or auto. local starts Ray on this computer."""
    policy_lag: Annotated[int, Field(ge=2, le=2000)] = 16
    """The most steps of each world by which an actor's weights trail the learner's."""


@dataclass(frozen=True)
class Config:
    game: Table
    """The game's name and options."""
    reward: Mapping[str, float | Schedule]
    learner: LearnerSettings
    side_learners: Mapping[str, LearnerSettings]
    """The sides that are set apart from `learner`."""
    league: LeagueSettings
    judge: JudgeSettings
    run: RunSettings

    def learner_of(self, side: str) -> LearnerSettings:
        return self.side_learners.get(side, self.learner)

    def to_table(self) -> Table:
        """Every setting, as TOML holds it. A side set apart lists only what differs."""
        learner = self.learner.model_dump(mode="json")
        sides = {}
        for side, settings in self.side_learners.items():
            own, alike = (
                settings.model_dump(mode="json"),
                type(settings) is type(self.learner) or settings.name == self.learner.name,
            )
            sides[side] = {k: v for k, v in own.items() if not alike or v != learner[k]}
        return {
            "game": dict(self.game),
            "reward": {
                name: weight.model_dump(mode="json") if isinstance(weight, Schedule) else weight
                for name, weight in self.reward.items()
            },
            "learner": {**learner, **({"sides": sides} if sides else {})},
            "league": self.league.model_dump(mode="json"),
            "judge": self.judge.model_dump(mode="json"),
            "run": self.run.model_dump(mode="json"),
        }


def require_sections(table: Table) -> None:
    for name, section in table.items():
        if name not in SECTIONS:
            meant = None if isinstance(section, Mapping) else meant_by(name, _all_keys())
            nearest = [key for key in _all_keys() if key.endswith(f".{name}")]
            nearest = nearest or ([meant] if meant else list(SECTIONS))
            raise UserError(f"{name} is not a section of the settings.{suggestion(name, nearest)}")
        if not isinstance(section, Mapping):
            raise UserError(f"{name} is a section. Did you mean {name}.name or another key in it?")


def resolve(table: Table, game: Game) -> Config:
    """Checks `table`, whose `game` section made `game`, and fills in what it leaves out."""
    spec = game.spec
    terms: dict[str, Any] = {term.name: (ScheduledWeight, term.weight) for term in spec.terms}
    rewards = validated(
        create_model("Reward", __base__=Settings, **terms), table.get("reward", {}), "reward"
    )

    shared = dict(table.get("learner", {}))
    apart = shared.pop("sides", {})
    if not isinstance(apart, Mapping) or not all(isinstance(v, Mapping) for v in apart.values()):
        raise UserError("Set one side apart with learner.sides.SIDE.KEY=VALUE.")
    learner = validated(kind_of(shared["name"]).settings, shared, "learner")
    side_learners = {}
    for side, own in apart.items():
        if side not in spec.side_names:
            raise unknown(side, f"a side of {game.name}", spec.side_names)
        kind = kind_of(own.get("name", learner.name))
        alike = kind.settings is type(learner) or own.get("name", learner.name) == learner.name
        base = shared if alike else recipe(game.name, own["name"], game.kinds).get("learner", {})
        side_learners[side] = validated(kind.settings, merged(base, own), f"learner.sides.{side}")

    default_league = {"name": "latest"} if len(spec.sides) == 1 else {}
    config = Config(
        game={"name": game.name, **game.options},
        reward=dict(rewards),
        learner=learner,
        side_learners=side_learners,
        league=validated(LeagueSettings, {**default_league, **table.get("league", {})}, "league"),
        judge=validated(JudgeSettings, table.get("judge", {}), "judge"),
        run=validated(RunSettings, table.get("run", {}), "run"),
    )
    _require_suitable(config, game)
    return config


def _require_suitable(config: Config, game: Game) -> None:
    spec, league = game.spec, config.league
    rules = [rule.name for rule in game.mask_rules]
    for name in config.judge.mask_rules:
        if name not in rules:
            raise unknown(f"judge.mask_rules: {name}", f"a mask rule of {game.label}", rules)
    for side in spec.sides:
        settings = config.learner_of(side.name)
        for name in settings.mask_rules.keys() - rules:
            raise unknown(f"learner.mask_rules.{name}", f"a mask rule of {game.label}", rules)
        if settings.needs_like_agents and len({a.observation for a in side.agents}) > 1:
            raise UserError(
                f"The agents of {side.name} see different fields, so they cannot have one set of "
                "features or one network over them. Use learner.network=mlp, without features."
            )
        if settings.searches:
            require_searchable(game)
        if reason := settings.objection(spec):
            raise UserError(f"{settings.name} cannot train on {game.name}: {reason}")
    if len(spec.sides) == 1 and league.name != "latest":
        raise UserError(
            f"The league {league.name} picks opponents, and {game.name} has only one side. "
            "Use league.name=latest."
        )
    if len(spec.sides) == 1 and league.opponents:
        raise UserError(f"{game.name} has only one side, so league.opponents has no seat to take.")
    if league.name == "fixed" and not league.opponents:
        raise UserError("The league fixed needs players to meet, as in league.opponents=random.")
    for name in league.sides:
        spec.side_index(name)


def _all_keys() -> list[str]:
    models: dict[str, type[Settings]] = {
        "run": RunSettings,
        "league": LeagueSettings,
        "learner": LearnerSettings,
    }
    return [f"{section}.{key}" for section, model in models.items() for key in model.model_fields]
