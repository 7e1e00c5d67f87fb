"""Each check on figures that are just beyond its limit, and just within it."""

from functools import cache, partial

import numpy as np
import pytest

from sparring.configuration.sources import open_setup
from sparring.configuration.tables import nested
from sparring.diagnosis import CHECKS, caveat, diagnose

COUNT = 40
RAMP = np.linspace(0, 1, COUNT)


@cache
def setup_of(game, learner, *pairs):
    return open_setup(game, {"learner.name": learner, **dict(pairs)})


def lines_of(side, figures):
    """A figure is one value for all lines, or an array with one for each."""

    def at(value, i):
        return value[i].tolist() if isinstance(value, np.ndarray) else value

    return [
        {
            "step": 1000 * (i + 1),
            "progress": (i + 1) / COUNT,
            "sides": {side: nested({key: at(value, i) for key, value in figures.items()})},
        }
        for i in range(COUNT)
    ]


def found(setup, figures):
    return diagnose(setup.game, setup.config, lines_of(setup.game.spec.side_names[0], figures))


def step_at(share, before, after):
    return np.where(share > RAMP, before, after)


def in_tests(score):
    met = {"payoff": score, "score": score, "payoff_interval": [0.1, 0.3]}
    return {f"test.random.{key}": value for key, value in met.items()}


TAG, TAG_PPO = ("simple_tag", "maddpg", ("learner.gamma", 0.9)), ("simple_tag", "ppo")
FEW_WORLDS = (*TAG_PPO, ("run.worlds", 2), ("learner.batch_size", 1000))
ZIGZAG = (-1.0) ** (np.arange(COUNT) // 6)
CASES = {
    "no_reward": (TAG, lambda x: {"largest_reward": x * (RAMP == 0), "return": 0}, 0, 1e-9),
    "no_progress": (
        ("simple_spread", "ppo"),
        # One line against ten, whose deviation is 1: three standard errors are 0.315.
        lambda x: (
            {"payoff": step_at(0.5, 0, x), "episodes": 100, "weighted_episode_steps": 1}
            | {"term_deviations.distance": 1}
        ),
        0.31,
        0.32,
    ),
    "idle": (TAG, lambda x: dict.fromkeys(("contacts", "decided"), step_at(0.5, 1, x)), 0.24, 0.26),
    "value_explosion": (TAG, lambda x: {"largest_reward": 2, "learner.value": x}, -61, -59),
    "spikes": (
        FEW_WORLDS,
        lambda x: {"weighted_episode_steps": x, "return": 10 + (-1.0) ** np.arange(COUNT)},
        126,
        124,
    ),
    "jitter": (TAG, lambda x: {"shaking": x, "displacement": 0.5}, 0.16, 0.14),
    "oscillation": (
        TAG,
        lambda x: {"largest_reward": 2, "learner.value": 10 + x * ZIGZAG},
        1.6,
        1.4,
    ),
    "false_progress": (
        (*TAG, ("league.name", "latest")),
        lambda x: {
            "return": 5 * RAMP,
            "term_deviations.touch": 1,
            **in_tests(step_at(0.5, 0.2, x)),
        },
        0.29,
        0.31,
    ),
    "dominant_term": (
        TAG,
        lambda x: {"term_deviations.touch": 1, "term_deviations.stay_close": x},
        3.1,
        2.9,
    ),
    "stale_samples": (TAG_PPO, lambda x: {"learner.sample_reuse": x}, 17, 15),
    "entropy_collapse": (
        ("rps", "ppo"),
        lambda x: {
            "learner.entropy": step_at(x, 1.1, 0.01),
            "commonest.move": step_at(x, 0.4, 0.95),
        },
        0.45,
        0.55,
    ),
    "narrow_self_play": (
        ("rps", "ppo"),
        lambda x: {
            "learner.entropy": step_at(0.2, 1.1, 0.1),
            "test.random.games": 1000,
            **in_tests(step_at(0.5, 0.97, x)),
        },
        0.91,
        0.93,
    ),
}


@pytest.mark.parametrize("kind", [check.__name__ for check in CHECKS])
def test_a_check_speaks_beyond_its_limit_with_settings_that_are_valid(kind):
    (game, learner, *pairs), figures, ill, well = CASES[kind]
    setup = setup_of(game, learner, *pairs)
    assert found(setup, figures(well)) == []
    (finding,) = found(setup, figures(ill))
    assert finding.kind == kind
    advised = open_setup(game, {"learner.name": learner, **dict(pairs), **finding.settings})
    assert (advised.config != setup.config) == bool(finding.settings)


def test_the_advised_weight_makes_a_term_vary_as_much_as_the_rest():
    deviations = {"touch": 3, "close_in": 4, "stay_close": 50}
    (finding,) = found(setup_of(*TAG), {f"term_deviations.{k}": v for k, v in deviations.items()})
    assert finding.flags == "--set reward.stay_close=0.05"  # 0.5 * 5 / 50


@pytest.mark.parametrize(("first", "kinds"), [(0.05, []), (0.15, ["entropy_collapse"])])
def test_one_action_that_beats_random_play_is_no_collapse(first, kinds):
    figures = CASES["entropy_collapse"][1](0.1) | in_tests(0.2) | {"test.random.games": 50}
    del figures["test.random.score"]
    findings = found(setup_of("rps", "ppo"), figures | {"payoff": step_at(0.01, first, 0)})
    assert [one.kind for one in findings] == kinds


@pytest.mark.parametrize(("gain", "kinds"), [(0.26, ["narrow_self_play"]), (0.24, [])])
def test_a_sure_policy_is_narrow_if_the_audit_gains_much(gain, kinds):
    setup = setup_of("rps", "ppo")
    side = setup.game.spec.side_names[0]
    verdict = {"sides": {side: {"audit": {"gain": gain}}}, "measure": "score", "cycles": []}
    lines = lines_of(side, {"learner.entropy": step_at(0.2, 1.1, 0.1)})
    assert [one.kind for one in diagnose(setup.game, setup.config, lines, verdict)] == kinds


def test_a_sure_policy_with_varied_choices_has_not_collapsed():
    figures = {"learner.entropy": step_at(0.1, 1.1, 0.0), "commonest.move": 0.34}
    assert not found(setup_of("rps", "ppo"), figures)


@pytest.mark.parametrize(("payoff", "kinds"), [(RAMP, []), (-RAMP, ["false_progress"])])
def test_in_a_pool_only_a_rise_that_the_payoff_lacks_is_false(payoff, kinds):
    figures = CASES["false_progress"][1](0.2) | {"payoff": payoff}
    assert [one.kind for one in found(setup_of(*TAG), figures)] == kinds


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("payoff", "kinds"), [(RAMP, []), (-RAMP, ["false_progress"])])
def test_without_winners_only_a_rise_that_the_payoff_lacks_is_false(payoff, kinds):
    figures = CASES["false_progress"][1](0.2) | {"payoff": payoff}
    del figures["test.random.score"]
    setup = setup_of(*TAG, ("league.name", "latest"))
    assert [one.kind for one in found(setup, figures)] == kinds


@pytest.mark.parametrize(("rating", "kinds"), [(10, ["no_progress"]), (200, [])])
def test_a_mixture_counts_as_progress_where_a_script_shows_room_for_it(rating, kinds):
    def player(name, kind, step, elo):
        rated = {"rating": elo, "rating_interval": [elo - 30, elo + 30]}
        return {"name": name, "kind": kind, "step": step, **rated}

    first, last = player("@0", "snapshot", 0, 0), player("@9", "snapshot", 9, 0)
    best, bot = player("@mix", "mixture", None, rating), player("bot:chase", "script", None, 300)
    side = {"best": best, "last": last, "nash": None, "players": [first, last, best, bot]}
    setup, verdict = setup_of(*TAG), {"sides": {"hunters": side}, "cycles": []}
    findings = diagnose(setup.game, setup.config, lines_of("hunters", {}), verdict)
    assert [one.kind for one in findings] == kinds


def test_a_term_of_the_payoff_may_dominate():
    assert not found(setup_of(*TAG), {"term_deviations.touch": 9, "term_deviations.stay_close": 1})


def test_advice_for_a_side_that_is_set_apart_names_that_side():
    setup = setup_of(*TAG, ("learner.sides.hunters.name", "ppo"))
    (finding,) = found(setup, {"learner.sample_reuse": 40})
    assert finding.settings == {"learner.sides.hunters.sample_reuse": 2}


def test_figures_from_before_a_change_are_no_evidence():
    setup = setup_of(*TAG)
    lines = lines_of("hunters", {"largest_reward": 1, "learner.value": step_at(0.85, 1e6, 1)})
    assert [one.kind for one in diagnose(setup.game, setup.config, lines)] == ["value_explosion"]
    lines[34]["changes"] = {"learner.tau": 0.01}
    assert diagnose(setup.game, setup.config, lines) == []


def test_too_few_figures_are_no_clean_bill():
    lines = lines_of("hunters", {"movement": 1})
    doubt = partial(caveat, setup_of(*TAG).game, setup_of(*TAG).config)
    assert doubt(lines) == ""
    assert "no metrics of behaviour" in doubt(lines_of("hunters", {}))
    lines[-2]["changes"] = {"learner.tau": 0.01}
    assert "more reports" in doubt(lines) == doubt([])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("value", [0, float("nan")])
def test_empty_figures_give_no_finding(value):
    setup = setup_of(*TAG)
    keys = {
        key for _, figures, ill, _ in CASES.values() for key in figures(ill) if "test" not in key
    }
    kinds = [one.kind for one in found(setup, dict.fromkeys(keys, value))]
    assert kinds == ["no_reward"] * (value == 0)
    assert found(setup, {}) == []
    assert diagnose(setup.game, setup.config, []) == []


@pytest.mark.parametrize("episodes", [0, 1])
def test_no_reward_waits_for_a_game_that_pays_at_its_end(episodes):
    setup = setup_of("connect_four", "alphazero", ("run.worlds", 4096))
    findings = found(setup, {"largest_reward": 0, "episodes": episodes})
    assert [one.kind for one in findings] == ["no_reward"] * episodes
