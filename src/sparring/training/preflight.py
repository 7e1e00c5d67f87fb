"""Finds what can be found wrong with a run before its folder is made."""

from contextlib import closing
from dataclasses import replace
from itertools import product

import numpy as np
import torch

from sparring.configuration.schema import Config
from sparring.configuration.sources import Setup
from sparring.engine.checker import uneven_terms
from sparring.engine.contract import Game
from sparring.games.registry import has_own_code
from sparring.learners.transfer import usable_device
from sparring.players.lookup import find_player
from sparring.players.mask_rules import narrowed
from sparring.spec.errors import UserError
from sparring.spec.layout import layout_of
from sparring.training.memory import require_memory
from sparring.training.testing import field_of, opponents_in_tests
from sparring.training.trainer import learning_sides, named_opponents, new_learners
from sparring.training.warm_start import weights_to_take


def checked(setup: Setup, is_new: bool = True, in_study: bool = False) -> Setup:
    """A study on a cluster trains on other computers, which check their own device and memory."""
    game, config = setup.game, setup.config
    if is_away := in_study and bool(config.run.ray_address):
        config = replace(config, run=config.run.model_copy(update={"device": "cpu"}))
    with closing(game):
        usable_device(config.run.device)
        if has_own_code(game):
            game.check()
        for side, names in enumerate(named_opponents(game, config.league)):
            for name in names:
                find_player(name, game, side)
        for side in range(len(game.spec.sides)):
            for name in opponents_in_tests(game, config.judge, side):
                field_of(name, game, game.spec.rivals(side), lambda n, s: find_player(n, game, s))
        if not is_away:
            require_memory(game, config)
        for side in learning_sides(game, config.league):
            _check_learner(game, config, side)
        _try_mask_rules(game)
        learners = set(new_learners(game, config, np.random.default_rng(0)).values())
        for learner in learners if is_new and config.run.start_from else ():
            weights_to_take(config.run.start_from, game, learner)
    return setup


def _check_learner(game: Game, config: Config, side: int) -> None:
    name = game.spec.side_names[side]
    settings = config.learner_of(name)

    def uneven() -> list[str]:
        return sorted(term for term in uneven_terms(game, side) if config.reward[term] != 0)

    if reason := settings.reward_objection(uneven):
        raise UserError(f"{settings.name} cannot train the side {name} of {game.name}: {reason}")


def _try_mask_rules(game: Game) -> None:
    spec = game.spec
    masks = torch.tensor(layout_of(spec).full_mask)
    for rule, agent in product(game.mask_rules, range(len(spec.agents))):
        narrowed(rule, spec, agent, torch.zeros(1, spec.observation_width), masks[agent, None])
