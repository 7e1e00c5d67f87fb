"""`--from`: a new run starts from another's snapshot."""

from sparring.learners.base import Learner
from sparring.players.lookup import one_step_of, run_of, trained_sides
from sparring.players.snapshot import load_policy
from sparring.spec.errors import UserError
from sparring.spec.game import GameSpec


def warm_start(player: str, spec: GameSpec, learner: Learner) -> None:
    """A side that the player's run did not train keeps its fresh weights."""
    folder, which = run_of(player)
    for side in set(learner.task.sides) & set(trained_sides(folder)[1]):
        policy = load_policy(folder.snapshot(one_step_of(folder, which, side)), spec, side)
        if difference := learner.policy.difference_from(policy):
            raise UserError(f"This run cannot start from {player}: {difference}")
        learner.start_from(policy, side)
