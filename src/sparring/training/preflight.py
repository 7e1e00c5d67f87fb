"""Finds what can be found wrong with a run before its folder is made."""

from contextlib import closing

from sparring.core.errors import UserError
from sparring.games.checker import check_game, uneven_terms
from sparring.games.contract import Game
from sparring.games.registry import has_own_code
from sparring.learners.registry import kind_of
from sparring.players.lookup import find_player
from sparring.training.camp import learning_sides, named_opponents
from sparring.training.config import Config
from sparring.training.sources import Setup
from sparring.training.testing import opponents_in_tests


def checked(setup: Setup) -> Setup:
    game, config = setup.game, setup.config
    with closing(game):
        if has_own_code(game):
            check_game(game)
        for side, names in enumerate(named_opponents(game, config.league)):
            for name in names:
                find_player(name, game, side)
        for side in range(len(game.spec.sides)):
            for name in opponents_in_tests(game, config.judge, side):
                find_player(name, game, 1 - side)
        for side in learning_sides(game, config.league):
            _check_learner(game, config, side)
    return setup


def _check_learner(game: Game, config: Config, side: int) -> None:
    name = game.spec.side_names[side]
    settings = config.learner_of(name)

    def uneven() -> list[str]:
        return sorted(term for term in uneven_terms(game, side) if config.reward[term] != 0)

    if reason := settings.reward_objection(uneven):
        raise UserError(f"{settings.name} cannot train the side {name} of {game.name}: {reason}")
    kind_of(settings.name).load().check(game.spec, side, settings)
