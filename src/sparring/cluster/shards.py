"""PPO on actors. Samples stay where they were played, and this process adds up what comes of them.

Sums are taken in the actors' order, so nothing depends on timing.
"""

from collections.abc import Sequence
from typing import Any, cast

from sparring.cluster.collector import RemoteCollector
from sparring.cluster.gradient_worker import Outcome, Records, Round, begin, go_on
from sparring.cluster.hosts import Cluster, Job, LostError
from sparring.cluster.worker import Post
from sparring.cluster.worlds import RemoteWorlds
from sparring.learners.ppo.learner import Ppo
from sparring.learners.ppo.shard import Sums
from sparring.learners.state import fill
from sparring.spec.schedule import Progress
from sparring.training.episode_stats import Ended
from sparring.training.trainer import Collector, Shards, Trainer


def on_actors(cluster: Cluster, trainer: Trainer, key: tuple[int, ...]) -> Collector | Shards:
    """Actors compute the gradients wherever threads would: for PPO's own kernels."""
    in_shards = all(type(one) is Ppo and one.fused for one in trainer.learners)
    return (RemoteShards if in_shards else RemoteCollector)(cluster, trainer, key)


class RemoteShards(RemoteWorlds, Shards):
    def train(self, most: int, now: Progress) -> tuple[int, list[Ended]]:
        learners = cast(list[Ppo], self._trainer.learners)
        arrays, versions = [x.shared_arrays() for x in learners], [x.version for x in learners]
        outcomes = self._play(Round(most, now, self._lineups(now), arrays, versions))
        for learner, learned in zip(learners, outcomes[0].learners, strict=True):
            fill(learner.shared_arrays(), learned["arrays"])
            learner.add_notes(learned["notes"])
            learner.reopen_batch(None)  # One from before it had shards would never be finished.
            learner.version = learned["version"]
        for post, outcome in zip(self._posts, outcomes, strict=True):
            own = self._records(post)
            own.running[...] = outcome.records.running
            fill(own.behaviour or {}, outcome.records.behaviour or {})
        self._keep([outcome.state for outcome in outcomes])
        return outcomes[0].steps, [one for outcome in outcomes for one in outcome.ended]

    def _records(self, post: Post) -> Records:
        behaviour = self._trainer.behaviour.state_dict(post.last) if post.first == 0 else None
        return Records(self._trainer.episodes.running[post.first : post.last], behaviour)

    def _play(self, order: Round) -> list[Outcome]:
        hosts, shared, totals = self._cluster.hosts, self._cluster.share(order), list[Sums]()
        losses = [0] * len(hosts)

        def started(index: int) -> Job:
            host, post, state = hosts[index], self._posts[index], self._states[index]
            is_new, host.last_post = host.last_post != post, post
            given = post, state if is_new else None, shared, self._records(post), totals
            return Job(host, self._needs(state, order.lineups), begin, *given)

        def reply(index: int, job: Job) -> Any:
            while True:
                try:
                    return job.attempt()
                except LostError as error:
                    losses[index], self._lost = losses[index] + 1, self._lost + 1
                    error.tell(losses[index])
                    job = started(index)

        jobs = [started(index) for index in range(len(hosts))]
        while True:
            replies = [reply(index, job) for index, job in enumerate(jobs)]
            if isinstance(replies[0], Outcome):
                return replies
            totals.append(_total(replies))
            jobs = [Job(host, [], go_on, totals[-1]) for host in hosts]


def _total(parts: Sequence[Sums]) -> Sums:
    return {name: sum((part[name] for part in parts[1:]), x) for name, x in parts[0].items()}
