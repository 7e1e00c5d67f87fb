"""`--from`: a new run starts from another's snapshot."""

from collections.abc import Mapping

from sparring.core.code import split_reference
from sparring.core.errors import UserError
from sparring.core.spec import GameSpec
from sparring.learners.base import Learner
from sparring.players.lookup import is_script, one_step_of, run_of, trained_sides
from sparring.players.snapshot import load_policy
from sparring.runs.code import IN_A_PLAYER, require_trust
from sparring.training.references import map_files
from sparring.training.tables import Table, read_table

_SHAPING = (
    *("name", "hidden", "activation", "share_weights", "features", "network", "memory"),
    *("unit_width", "pooling", "memory_width", "critic", "last_action", "ensemble"),
    *("observation_filter", "normalise_observations"),
)


def inherited_settings(player: str, trust_code: bool) -> Table:
    """The learner's settings of the player's run that decide what its networks look like."""
    if is_script(player):
        raise UserError(f"A run can start from another run, and {player} is a script.")
    folder = run_of(player)[0]

    def shaping(settings: Mapping) -> Table:
        kept = {key: value for key, value in settings.items() if key in _SHAPING}
        for reference in filter(split_reference, kept.values()):
            require_trust(folder, [reference], trust_code, IN_A_PLAYER)
        sides = {side: shaping(own) for side, own in settings.get("sides", {}).items()}
        return kept | ({"sides": sides} if sides else {})

    learner = shaping(read_table(folder.config).get("learner", {}))
    return map_files({"learner": learner}, lambda file: folder.path / file)


def inherit(player: str, spec: GameSpec, learner: Learner) -> None:
    """A side that the player's run did not train keeps its fresh weights."""
    folder, which = run_of(player)
    for side in set(learner.task.sides) & set(trained_sides(folder)[1]):
        policy = load_policy(folder.snapshot(one_step_of(folder, which, side)), spec, side)
        if difference := learner.policy.difference_from(policy):
            raise UserError(f"This run cannot start from {player}: {difference}")
        learner.start_from(policy, side)
