"""`--from`: a new run starts from another's snapshot, or from a clone of any player."""

from sparring.configuration.schema import RunSettings
from sparring.engine.contract import Game
from sparring.learners.base import Learner
from sparring.players.lookup import (
    find_player,
    is_script,
    one_step_of,
    run_of,
    sides_for,
    trained_sides,
)
from sparring.players.policy import Policy
from sparring.players.snapshot import load_policy
from sparring.store.notices import notify
from sparring.training.cloning import clone


def warm_start(player: str, game: Game, learner: Learner, run: RunSettings) -> None:
    """A side that the player cannot take keeps its fresh weights."""
    for side, policy in weights_to_take(player, game, learner).items():
        if policy is None:
            notify(f"Cloning the player of {game.spec.side_names[side]} from its games.", side)
            teachers = {able: find_player(player, game, able) for able in _sides(player, game)}
            policy = clone(game, teachers, learner, side, run.clone_steps, run.seed)
        learner.start_from(policy, side)


def weights_to_take(player: str, game: Game, learner: Learner) -> dict[int, Policy | None]:
    """For each of the learner's sides that the player can take. None needs a clone."""
    sides = sorted(set(learner.task.sides) & set(_sides(player, game)))
    if is_script(player):
        for side in sides:
            find_player(player, game, side)
        return dict.fromkeys(sides)
    (folder, which), found = run_of(player), {}
    for side in sides:
        policy = load_policy(folder.snapshot(one_step_of(folder, which, side)), game.spec, side)
        policy = policy.with_other_values(learner.policy.policy_spec.other_values)
        if difference := learner.policy.difference_from(policy):
            notify(f"This run clones the player that it starts from, because {difference}")
        found[side] = None if difference else policy
    return found


def _sides(player: str, game: Game) -> list[int]:
    return sides_for(player, game) if is_script(player) else trained_sides(run_of(player)[0])[1]
