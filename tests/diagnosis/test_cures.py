"""Real runs that fail. benchmarks/doctor.py has one of each kind."""

import numpy as np
import pytest
import toys
from helpers import make_trainer, train

import sparring
from sparring.games import load_game
from sparring.rollout.actor import Actor
from sparring.spec.schedule import Progress

SMALL = {"run.snapshots": 10, "run.threads": 1, "judge.games": 40, "judge.test_games": 50}


def test_beating_one_script_is_false_progress_and_a_pool_cures_it(tmp_path, capsys):
    ill = {**SMALL, "league.name": "fixed", "league.opponents": "bot:rock"}
    run = sparring.train("rps", out=tmp_path / "ill", steps=200_000, settings=ill).path
    finding = {one["kind"]: one for one in sparring.doctor(run)["findings"]}["false_progress"]
    assert capsys.readouterr().err.partition("Judging")[0].count("(false_progress)") == 1
    assert finding["title"] in (run / "report.html").read_text(encoding="utf-8")

    settings = ill | finding["settings"]
    cured = sparring.train("rps", out=tmp_path / "cured", steps=200_000, settings=settings).path
    assert sparring.doctor(cured)["findings"] == []
    before, after = (sparring.exploit(one)["exploitability"] for one in (f"{run}@last", cured))
    assert before > 0.9 and after < 0.3


def scripted(trainer, choose):
    """Its learner takes `choose(now)` for its actions, and learns nothing."""
    (learner,) = trainer.learners
    own = learner.explorer
    kind = type(
        "Scripted", (Actor,), {"obstacle": "a script", "act": lambda *x: (choose(x[2]), {})}
    )
    learner.explorer = kind(own.policy, own.viewpoint, 4, None, own.exploration)
    learner.learn = lambda *_: None
    return trainer


@pytest.mark.parametrize(
    ("pushes", "shaking"), [((1, -1), 1), ((0.4, -0.4), 0), ((1, 1, -1, -1), 0)]
)
def test_shaking_is_a_swing_of_over_half_the_range_and_straight_back(pushes, shaking):
    trainer = make_trainer(toys.counter(max_steps=20), "ppo", worlds=4)
    scripted(trainer, lambda now: np.full((4, 2, 1), pushes[now.steps % len(pushes)]))
    for step in range(40):
        trainer.step(Progress(step, 0))
    figures = trainer.report()["team"]
    assert figures["shaking"] == shaking
    assert (figures["movement"], figures["displacement"]) == (1, 1)  # It sees the step's number.
    assert figures["largest_reward"] == pytest.approx(pushes[0])


def test_a_terms_deviation_is_that_between_episodes():
    """A return is the sum of three pushes, each with a deviation of 0.1."""
    trainer = train(make_trainer(toys.counter(), "ppo", worlds=512, initial_std=0.1), 3 * 512 * 4)
    deviation = trainer.report()["team"]["term_deviations"]["points"]
    assert deviation == pytest.approx(0.1 * 3**0.5, rel=0.06)


def test_the_commonest_choice_is_counted_over_decisions():
    trainer = make_trainer(load_game("two_step"), "ppo", worlds=4)
    scripted(trainer, lambda _: np.array([[0, 1], [0, 1], [0, 1], [1, 1]])[:, :, None])
    assert train(trainer, 16).report()["team"]["commonest"] == {"move": (3 + 4) / 8}
