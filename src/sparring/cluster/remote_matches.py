"""A tournament's matches on actors. Each has its own seeds, so it does not matter who plays it."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from typing import Any, NamedTuple

from sparring.cluster.hosts import Cluster, Job, Site
from sparring.configuration.sources import open_game
from sparring.judging.entrants import Entrants
from sparring.judging.settings import JudgeSettings
from sparring.judging.tournament import Fixture, PlayAll, Referee
from sparring.rollout.match import Results
from sparring.store.folder import StrPath


class MatchSetup(NamedTuple):
    labels: Sequence[str]
    """Of the cluster's runs."""
    settings: JudgeSettings
    game: StrPath | None = None
    """If none, that of the first run."""
    options: Mapping[str, Any] | None = None


def remote_matches(cluster: Cluster | None, setup: MatchSetup) -> PlayAll | None:
    if cluster is None:
        return None
    needs = [p for r in cluster.runs for p in (r.config, r.code, r.snapshots, r.mixture, r.players)]

    def play_all(fixtures: Sequence[Fixture]) -> dict[Fixture, Results]:
        hosts = cluster.hosts[: len(fixtures)]
        jobs = [
            Job(host, needs, _play, setup, fixtures[index :: len(hosts)])
            for index, host in enumerate(hosts)
        ]
        return {fixture: results for job in jobs for fixture, results in job.result().items()}

    return play_all


def _play(site: Site, setup: MatchSetup, fixtures: Sequence[Fixture]) -> dict[Fixture, Results]:
    if "referee" not in site.kept:
        game = open_game(setup.game or site.runs[0].path, setup.options)
        site.closing.enter_context(closing(game))
        runs = dict(zip(setup.labels, site.runs, strict=True))
        entrants = Entrants(game, runs, setup.settings.mask_rules)
        site.kept["referee"] = Referee(entrants, setup.settings.seed)
    return {fixture: site.kept["referee"].play(fixture) for fixture in fixtures}
