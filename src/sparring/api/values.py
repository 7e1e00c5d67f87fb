"""`q_function`: what a player of iql, vdn or qmix expects of each action."""

from sparring.api.naming import PlayerLike, run_name
from sparring.api.opening import open_run
from sparring.learners.qmix.settings import QmixSettings
from sparring.learners.qmix.values import QFunction
from sparring.players.lookup import is_script, one_step_of, run_of, trained_sides
from sparring.players.snapshot import load_extras, load_policy
from sparring.spec.errors import UserError
from sparring.store.code import takes_trust


@takes_trust
def q_function(
    player: PlayerLike, side: str | None = None, *, trust_code: bool = False
) -> QFunction:
    """The Q-values of DIR, DIR@last or DIR@STEP, for `side` or for the first side it trained."""
    name = run_name(player)
    if is_script(name):
        raise UserError(f"q_function takes a run, and {name} is a script.")
    folder, which = run_of(name)
    spec, sides = trained_sides(folder)
    index = sides[0] if side is None else spec.side_index(side)
    snapshot = folder.snapshot(one_step_of(folder, which, index))
    policy = load_policy(snapshot, spec, index)
    trained = spec.side_names[spec.side_of[policy.members.start]]
    settings = open_run(folder, trust_code=trust_code).config.learner_of(trained)
    if not isinstance(settings, QmixSettings):
        raise UserError(
            f"{settings.label} trained the side {trained} of {folder.path}. "
            "Only iql, vdn and qmix have Q-values for each action."
        )
    return QFunction(policy, index, settings, load_extras(snapshot, policy))
