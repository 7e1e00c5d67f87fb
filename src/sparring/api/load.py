"""`load`: a trained player for use outside Sparring."""

from pathlib import Path

from sparring.api.naming import PlayerLike, run_name
from sparring.players.loaded import LoadedPlayer
from sparring.players.lookup import (
    SHIPPED,
    is_script,
    is_search,
    run_of,
    trained_player,
    trained_sides,
)
from sparring.spec.errors import UserError
from sparring.store.code import takes_trust


@takes_trust
def load(
    player: PlayerLike,
    seed: int | None = None,
    greedy: bool | None = None,
    *,
    trust_code: bool = False,
) -> LoadedPlayer:
    """DIR, DIR@last or DIR@STEP, for every side that the run trained.

    No code of the run is run, but for the player's own features and network.
    A PPO policy plays as the judge chose: greedily, or sampling its actions from `seed`. True or
    False for `greedy` overrules the judge.
    """
    name = run_name(player)
    if is_search(name):
        raise UserError(
            f"{name} needs the game's own world, which `act` is not given. Use `match`."
        )
    if is_script(name):
        raise UserError(f"load takes a run, and {name} is a script. Use it in `match`.")
    spec, sides = trained_sides(run_of(name)[0])
    players = {side: trained_player(name, spec, side, greedy) for side in sides}
    whole = name if name.startswith(SHIPPED) else str(Path(name).absolute())
    return LoadedPlayer(spec, players, seed, whole, greedy)
