"""`list` and `config`: what there is, and how it is set."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from sparring.api.naming import GameLike, game_name
from sparring.configuration.printing import to_toml
from sparring.configuration.recipes import tuned_for
from sparring.configuration.sources import open_game, open_setup
from sparring.engine.contract import Game
from sparring.games.registry import BUILT_IN, load_game
from sparring.learners.registry import LEARNERS
from sparring.store.code import takes_trust


@takes_trust
def config(
    game: GameLike,
    *,
    learner: str | type | None = None,
    settings: Mapping[str, Any] | None = None,
    trust_code: bool = False,
) -> str:
    """Every setting that `train` would use, as commented TOML to edit and train from."""
    given = {**(settings or {}), **({"learner.name": learner} if learner else {})}
    game = game_name(game)
    setup = open_setup(game, given, trust_code=trust_code)
    if setup.config.league.opponents or setup.config.judge.opponents or setup.config.run.start_from:
        from sparring.api.opening import new_setup  # It imports PyTorch.

        setup = new_setup(game, given, trust_code)
    return to_toml(setup.config, setup.game)


def list(
    game: GameLike | None = None,
    *,
    settings: Mapping[str, Any] | None = None,
    trust_code: bool = False,
) -> dict[str, Any]:
    """The games and the learners, or all about one game."""
    if game is not None:
        return _describe(open_game(game_name(game), settings, trust_code=trust_code))
    return {
        "games": {name: load_game(name).about for name in BUILT_IN},
        "learners": {name: kind.about for name, kind in LEARNERS.items()},
    }


def _describe(game: Game) -> dict[str, Any]:
    spec = game.spec
    sides = {
        side.name: {
            "agents": {
                agent.name: {
                    "fields": {part.name: part.size for part in agent.observation},
                    "heads": [asdict(head) for head in agent.action],
                    "shape": agent.shape(),
                }
                for agent in side.agents
            },
            "bots": {name: bot.about for name, bot in game.bots_for(index).items()},
        }
        for index, side in enumerate(spec.sides)
    }
    return {
        "name": game.label,
        "about": game.about,
        "symmetric": spec.symmetric,
        "turn_based": spec.turn_based,
        "max_steps": spec.max_steps,
        "best_by": spec.best_by,
        "sides": sides,
        "options": {
            name: {"value": game.options.get(name), "about": about}
            for name, about in game.option_help.items()
        },
        "terms": {t.name: {k: v for k, v in asdict(t).items() if k != "name"} for t in spec.terms},
        "world": [*game.world],
        "rules": [*game.rules()],
        "recipes": tuned_for(game.name),
    }
