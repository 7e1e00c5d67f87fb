"""The compiled collector, held against the one that returns to Python at each step."""

import numpy as np
import pytest
import toys
from helpers import by_step, experiences, make_trainer, player_of, same_tree, train
from scipy import stats

from sparring.engine.batch import world_seeds
from sparring.games import finish, load_game, uniform
from sparring.players.base import MixturePlayer, RandomPlayer, blank_memory
from sparring.players.lookup import find_player
from sparring.players.policy import NetworkPlayer
from sparring.rollout.collector import LocalCollector
from sparring.rollout.match import Arena
from sparring.rollout.seating import LIVE
from sparring.rollout.seats import Exploration, PolicySeat
from sparring.spec.schedule import Progress

CASES = {
    "time limits": (lambda: load_game("simple_tag", continuous_actions=True), "maddpg", {}),
    "turns": (lambda: load_game("leduc"), "ppo", {"critic": "state"}),
    "two views": (lambda: load_game("skirmish_3m"), "qmix", {"memory": "none"}),
}


def collector_of(game, opponents):
    """Each of its tables always has the same lineup."""
    lineups = [(LIVE, LIVE), *((LIVE, name) for name in opponents)]

    def draw():
        lineups.append(lineups.pop(0))
        return lineups[-1]

    batch, find = game.batch(world_seeds(150, 0)), lambda name, _: opponents[name]
    collector = LocalCollector(batch, draw, find, None, tables=len(lineups))
    collector._seating.offer()
    collector._seating.offer = lambda: None
    return collector


@pytest.mark.parametrize("case", CASES)
def test_a_segment_is_the_same_steps_one_by_one_on_any_number_of_threads(case, monkeypatch):
    make, learner, own = CASES[case]
    monkeypatch.setattr("sparring.engine.threads.SECONDS_PER_THREAD", 1e-9)
    monkeypatch.setattr("sparring.rollout.actor.Actor.is_on_policy", True)
    played = []
    for is_compiled, length in [(True, 20), (False, 1), (False, 5)]:
        monkeypatch.setattr("sparring.engine.contract.Game.steps_at_once", length)
        trainer = make_trainer(make(), learner, worlds=150, **own)
        game, actors = trainer.game, [one.explorer for one in trainer.learners]
        opponents = {"frozen": player_of(trainer, 1), "random": RandomPlayer()}
        opponents |= {
            n: find_player(f"bot:{n}", game, 1) for n in ["default"] * game.spec.symmetric
        }
        collector, steps = collector_of(game, opponents), []
        if not is_compiled:
            collector._compiled_seats = list
        while len(steps) < 60:
            trajectory, notes, _ = collector.collect(actors, 20, Progress())
            assert len(trajectory.over) == length
            own_actions = (
                trajectory.next_actions * ~(trajectory.live | trajectory.terminated)[..., None]
            )
            chosen = [notes[0][name] for name in ("log_prob", "last_actions") if name in notes[0]]
            steps += zip(
                by_step(trajectory._replace(next_actions=own_actions)), *chosen, strict=True
            )
        assert any(step.over.any() and not step.live.all() for step, _ in steps)
        played.append(steps)
    assert same_tree(*played[:2]) and same_tree(*played[1:])


@pytest.mark.parametrize(
    ("game", "learner", "own"),
    [
        (toys.buttons, "ppo", {"batch_size": 256}),
        (toys.unequal, "ppo", {"batch_size": 256, "share_weights": True}),
        (toys.unequal, "maddpg", {"batch_size": 32, "warmup_steps": 64}),
        (toys.recall, "iql", {"memory": "none", "warmup_steps": 64}),
    ],
)
def test_the_kernel_chooses_what_pytorch_does(game, learner, own):
    trainer = train(make_trainer(game(), learner, **own), 1024)
    player, rows = player_of(trainer, greedy=True), np.arange(100)
    batch = trainer.game.batch(world_seeds(100, 1))
    plain, quick = (blank_memory(batch.spec, 0, 100, player.memory_size) for _ in "12")
    seat = PolicySeat(batch, 0, player.policy, Exploration(samples=False), quick)
    for _ in range(3):
        player.act(batch, 0, rows, plain, None)
        wanted = batch.actions.copy()
        seat.act(rows)
        assert batch.actions == pytest.approx(wanted, abs=1e-5)
        assert quick == pytest.approx(plain)
        batch.step()
        batch.restart()


def test_choices_follow_the_softmax_and_numbers_a_gaussian():
    trainer = make_trainer(toys.unequal(), "ppo", worlds=4096, initial_std=0.1, batch_size=10**6)
    weights = trainer.learners[0].policy.network.weights()
    weights["output.weight"].zero_()
    slots = trainer.learners[0].policy.heads.slots
    choice, number = (next(s for s in slots if s.discrete == kind) for kind in (True, False))
    weights["output.bias"][:, choice.output.start] = 1.0
    _, (notes,), _ = trainer.collector.collect([trainer.learners[0].explorer], 8, Progress())
    actions, layout = notes["actions"].reshape(8 * 4096, 2, -1), trainer.collector.batch.layout
    aims = actions[:, layout.has[:, slots.index(number)].argmax(), number.action] / 0.1
    assert stats.kstest(aims.ravel(), "norm").pvalue > 0.01
    assert abs(np.corrcoef(aims[:, 0], aims[:, 1])[0, 1]) < 0.02
    assert abs(np.corrcoef(aims[4096:, 0], aims[:-4096, 0])[0, 1]) < 0.02
    agent = layout.high[:, choice.action.start].argmax()
    counts = np.bincount(actions[:, agent, choice.action.start].astype(int))
    odds = np.r_[np.e, np.ones(len(counts) - 1)]
    assert stats.chisquare(counts, counts.sum() * odds / odds.sum()).pvalue > 0.01


def test_a_mixture_keeps_its_shares_in_a_compiled_match():
    game = load_game("rps")
    trainer = make_trainer(game, "ppo")
    always = [trainer.frozen(0) for _ in range(2)]
    for move, policy in enumerate(always):
        policy.network.weights()["output.bias"][0, move] = 100
    rock, paper = map(NetworkPlayer, always)
    results = Arena(game).match([MixturePlayer([rock, paper], [0.8, 0.2]), rock], 20_000, 0)
    assert results.scores.mean() == pytest.approx(0.8 * 0.5 + 0.2, abs=0.005)


def test_the_leagues_shares_hold_where_episodes_end_at_different_times():
    def step(world):
        if uniform(world, 0, 1) < 0.2:
            finish(world, 0)

    game = toys.toy(toys.agent(), rivals=[toys.agent("rival")], step=step, max_steps=12)
    settings = {"league.name": "pool", "league.live_share": 0.8}
    trainer = make_trainer(
        game, "ppo", worlds=128, settings=settings, batch_size=128, epochs=1, minibatches=1
    )
    trainer.league.pool = [["random"], ["random"]]
    live = [step.live.all(1).mean() for step in experiences(trainer, 500)]
    assert np.mean(live) == pytest.approx(0.8, abs=0.07)
