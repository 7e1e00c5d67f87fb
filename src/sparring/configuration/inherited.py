"""The settings that `--from` takes over from another run."""

from collections.abc import Mapping

from sparring.configuration.references import map_files
from sparring.configuration.tables import Table, read_table
from sparring.players.lookup import is_script, run_of
from sparring.store.code import IN_A_PLAYER, require_trust
from sparring.store.importer import split_reference
from sparring.store.migrations import migrate_network
from sparring.store.objects import has_object, object_label

_SHAPING = (
    *("name", "hidden", "activation", "share_weights", "features", "network", "memory"),
    *("unit_width", "pooling", "memory_width", "critic", "last_action", "ensemble"),
    *("observation_filter", "normalise_observations", "channels"),
)


def inherited_settings(player: str, trust_code: bool) -> Table:
    """The learner's settings of the player's run that decide what its networks look like."""
    if is_script(player):
        return {}
    folder = run_of(player)[0]

    def shaping(settings: Mapping) -> Table:
        kept = {key: value for key, value in settings.items() if key in _SHAPING}
        if object_label(name := kept.get("name", "")) and not has_object(name):
            kept["name"] = "ppo"  # The class is gone, and PPO takes any network that it had.
        for reference in filter(split_reference, kept.values()):
            require_trust(folder, [reference], trust_code, IN_A_PLAYER)
        sides = {side: shaping(own) for side, own in settings.get("sides", {}).items()}
        return kept | ({"sides": sides} if sides else {})

    learner = shaping(read_table(folder.config).get("learner", {}))
    migrate_network(learner)
    return map_files({"learner": learner}, lambda file: folder.path / file)
