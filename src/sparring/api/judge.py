"""`judge`: a tournament among the snapshots of one run or several."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from itertools import chain
from typing import Any

from sparring.api.naming import GameLike, PlayerLike, game_name, player_name
from sparring.api.opening import open_run, run_folders
from sparring.api.progress import JudgingDisplay
from sparring.api.seating import game_and_options
from sparring.cluster.hosts import Cluster, actors_for
from sparring.cluster.remote_matches import MatchSetup, remote_matches
from sparring.configuration.schema import Config, RunSettings
from sparring.configuration.sources import Setup, open_setup
from sparring.configuration.tables import nested, read_table
from sparring.engine.contract import Game
from sparring.games.registry import BUILT_IN, CHANGES
from sparring.judging.entrants import Entrants
from sparring.judging.settings import JudgeSettings
from sparring.judging.tournament import PlayAll, ShowProgress
from sparring.judging.verdict import rate_players, reach_verdict
from sparring.players.lookup import is_script, is_slow, sides_for
from sparring.spec.errors import UserError
from sparring.spec.settings import validated
from sparring.store.code import code_digest, takes_trust
from sparring.store.files import FORMAT, write_json
from sparring.store.folder import RunFolder, labels
from sparring.store.notices import notify
from sparring.training.machine import tuned
from sparring.training.responses import Responses
from sparring.training.trainer import named_opponents

_WHERE = ("run.threads", "run.actors", "run.ray_address")


@takes_trust
def judge(
    *runs: PlayerLike,
    game: GameLike | None = None,
    settings: Mapping[str, Any] | None = None,
    trust_code: bool = False,
    quiet: bool = False,
) -> dict[str, Any]:
    """The verdict. It is also saved, where one run is judged alone at its own game.

    Python players may be named beside the runs or, with a `game`, in their place.
    """
    names, settings = [*map(player_name, runs)], settings or {}
    guests, game = [*filter(is_script, names)], None if game is None else game_name(game)
    for key in settings:
        if key.partition(".")[0] not in ("game", "judge") and key not in _WHERE:
            raise UserError(f"{key} has no effect on judging. Only game and judge settings do.")
    options = {key: value for key, value in settings.items() if key.startswith("game")}
    own = {key: value for key, value in settings.items() if key not in options}
    if guests == names and guests:
        return _without_runs(guests, game, options, own, trust_code, quiet)
    folders = run_folders([name for name in names if name not in guests])
    # A run that was trained on a cluster is judged here, unless this call names actors.
    alone = {"run.actors": 0, "run.ray_address": ""}
    setup = open_run(folders[0], alone | own, trust_code=trust_code)
    run, rules = setup.config.run, setup.config.judge

    with tuned(run.threads), JudgingDisplay(quiet) as display:
        if len(folders) == 1 and game is None and not (options or guests):
            with folders[0].locked(), actors_for(run, folders) as cluster:
                return judge_run(folders[0], setup, display.show, cluster)
        if game is None:
            _require_one_game(folders, trust_code)
        players = [str(folder.path) for folder in folders]
        played, options = game_and_options(game or folders[0].path, players, options, trust_code)
        named = dict(zip(labels(folders) if len(folders) > 1 else [""], folders, strict=True))
        with actors_for(run, folders) as cluster:
            play_all = remote_matches(cluster, MatchSetup(list(named), rules, game, options))
            verdict = _verdict(played, named, setup.config, display.show, (), guests, play_all)
            return {"format": FORMAT, **verdict}


def _without_runs(
    guests: Sequence[str],
    game: str | None,
    options: Mapping[str, Any],
    settings: Mapping[str, Any],
    trust_code: bool,
    quiet: bool,
) -> dict[str, Any]:
    if game is None:
        raise UserError(f"No run says which game {guests[0]} plays. Name it with --game.")
    table = nested(settings)
    rules = validated(JudgeSettings, table.get("judge", {}), "judge")
    run = validated(RunSettings, table.get("run", {}), "run")
    played = game_and_options(game, (), options, trust_code)[0]
    with tuned(run.threads), closing(played), JudgingDisplay(quiet) as display:
        _invite(entrants := Entrants(played, {}), guests)
        return {"format": FORMAT, **rate_players(entrants, rules, display.show)}


def _invite(entrants: Entrants, guests: Iterable[str]) -> None:
    for name in guests:
        for side in sides_for(name, entrants.game):
            entrants.invite(name, side)


def judge_run(
    folder: RunFolder, setup: Setup, progress: ShowProgress, cluster: Cluster | None = None
) -> dict[str, Any]:
    league = setup.config.league
    goals = named_opponents(setup.game, league) if league.name == "fixed" else []
    play_all = remote_matches(cluster, MatchSetup([""], setup.config.judge))
    if goals and len(goals) > 2:  # Actors do not know who stands in for the untrained sides.
        play_all = None
    met = [*setup.config.judge.opponents, *(() if goals else league.opponents)]
    guests = [*filter(is_slow, met)]
    verdict = _verdict(setup.game, {"": folder}, setup.config, progress, goals, guests, play_all)
    write_json(folder.verdict, verdict)
    return {"format": FORMAT, **verdict}


def _verdict(
    game: Game,
    runs: Mapping[str, RunFolder],
    config: Config,
    progress: ShowProgress,
    goals: Sequence[Sequence[str]],
    guests: Sequence[str],
    play_all: PlayAll | None,
) -> dict[str, Any]:
    """`config` is that of the first run. `goals` are, by side, the only opponents that it met."""
    stored = {label: read_table(run.config).get("run", {}) for label, run in runs.items()}
    warm_starts = [label for label, own in stored.items() if own.get("start_from")]
    entrants = Entrants(game, runs, config.judge.mask_rules, warm_starts)
    for side, names in enumerate(goals):
        for name in names:
            try:
                entrants.invite(name, side, stands_in=True)
            except UserError as error:
                notify(f"The run is judged without its opponent {name}. {error}", name)
    _invite(entrants, guests)
    responses = Responses(game, config, entrants.steps, progress)
    return reach_verdict(entrants, config.judge, responses, progress, [*chain(*goals)], play_all)


def _require_one_game(folders: list[RunFolder], trust_code: bool) -> None:
    """Added terms and bots do not make another game. Other rules do."""

    def identity(folder: RunFolder) -> object:
        game = open_setup(folder.path, trust_code=trust_code).game
        options = {key: value for key, value in game.options.items() if key not in CHANGES}
        has_own_rules = game.name not in BUILT_IN or "rules" in game.options
        return (
            game.label,
            options,
            [*game.options.get("rules", ())],
            has_own_rules and code_digest(folder),
        )

    first = identity(folders[0])
    for folder in folders[1:]:
        if identity(folder) != first:
            raise UserError(
                f"{folders[0].path} and {folder.path} were trained on different games or options. "
                "Say which to judge them at with --game."
            )
