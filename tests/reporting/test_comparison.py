from pytest import approx

from sparring.reporting.comparison import (
    ComparedRun,
    at_equal_steps,
    differences,
    grouped,
    telling_keys,
)


def run(payoffs=None, seed=0, **settings):
    """`payoffs` are by step. None is a line on which no episode ended."""
    lines = [
        {"step": step, "sides": {"team": {"episodes": 0} if value is None else {"payoff": value}}}
        for step, value in (payoffs or {}).items()
    ]
    settings = {key.replace("__", "."): str(value) for key, value in settings.items()}
    return ComparedRun(f"seed{seed}", seed, {**settings, "run.seed": str(seed)}, lines)


def compared(*runs):
    return at_equal_steps(grouped(runs), "team", "payoff")


def test_runs_that_differ_only_in_seed_and_machine_form_a_group():
    groups = grouped(
        [
            run(seed=2, gamma=0.9, run__threads=1, run__checkpoint_seconds=60),
            run(seed=0, gamma=0.5, run__threads=1, run__checkpoint_seconds=60),
            run(seed=1, gamma=0.9, run__threads=4, run__checkpoint_seconds=5),
        ]
    )
    assert [[one.seed for one in group.runs] for group in groups] == [[1, 2], [0]]
    assert differences(groups) == {"gamma": ["0.9", "0.5"]}


def test_groups_are_named_by_few_settings_but_every_difference_is_listed():
    groups = grouped(
        [
            run(tau=0.1, learner__name="ddpg", size=1),
            run(learner__name="ppo", size=1),
            run(learner__name="ppo", size=2),
        ]
    )
    assert telling_keys(groups) == ["learner.name", "size"]
    assert differences(groups)["tau"] == ["0.1", None, None]


def test_a_longer_run_is_read_at_the_last_step_of_the_shortest():
    samples = compared(run({100: 1, 200: 3, 400: 11}, gamma=1), run({50: 0, 250: 8}, gamma=2))
    assert samples[0].steps.tolist() == samples[1].steps.tolist() == [100, 200, 250]
    assert samples[0].values.tolist() == [[1, 3, 5]]
    assert samples[1].values.tolist() == [[2, 6, 8]]


def test_the_interval_is_students_over_seeds():
    """1, 2 and 6 have mean 3 and variance 7, and t = 4.3027 for two degrees of freedom."""
    sample = compared(*(run({10: 0, 20: last}, seed) for seed, last in enumerate([1, 2, 6])))[0]
    assert sample.final.tolist() == [1, 2, 6]
    assert sample.mean == 3
    assert sample.interval == approx([3 - 6.5724, 3 + 6.5724], abs=1e-3)


def test_curves_are_the_median_and_quartiles_over_seeds():
    sample = compared(*(run({10: value}, seed) for seed, value in enumerate([100, 0, 8, 4])))[0]
    assert sample.median.tolist() == [6]
    assert sample.quartiles.tolist() == [[3, 31]]


def test_one_seed_has_no_interval():
    assert compared(run({10: 1}))[0].interval is None


def test_no_curve_is_extrapolated_over_lines_without_episodes():
    sample = compared(run({10: None, 20: 2, 30: 4, 40: None}), run({10: 0, 40: 3}, seed=1))[0]
    assert sample.steps.tolist() == [20, 30]
    assert sample.final.tolist() == [4, 2]


def test_runs_without_a_step_in_common_are_not_compared():
    assert compared(run({10: 1, 20: 2}), run({30: 1, 40: 2}, seed=1)) == {}


def test_a_run_that_has_not_started_is_left_out():
    assert compared(run({10: 1, 20: 2}), run(seed=1))[0].final.tolist() == [2]
