"""Time to a fixed skill against peers, from the start of the process, one process at a time.

The peers live in an environment of their own, made from peers/requirements.txt. A contestant whose
name ends in -warm finds its compiled code on disk, and every other starts with an empty cache.
Finished runs are kept in --out, and the tables show all of them that match the settings below.
"""

import argparse
import compileall
import hashlib
import json
import math
import shutil
import sys
import tempfile
from pathlib import Path
from statistics import median

from common import print_table
from peers import scoring, stopwatch

import sparring

GAMES = {
    "ppo_spread": "simple_spread",
    "maddpg_spread": "simple_spread",
    "maddpg_tag": "simple_tag",
    "alphazero": "connect_four",
    "cartpole": "CartPole-v1",
}

SKILL = {"ppo_spread": -12.0, "maddpg_spread": -14.0, "maddpg_tag": 2.5, "alphazero": 0.5}
"""The return per agent in `simple_spread`, touches on `bot:flee` in `simple_tag`, and the score of
the network alone against `bot:four_ply`."""
SKILL["cartpole"] = 475


def falling(name, first, last):
    return {f"learner.{name}": {"over": "progress", "points": [[0, first], [1, last]]}}


SPARRING = {
    "ppo_spread": {
        **{"learner.name": "ppo", "steps": 1_200_000, "run.worlds": 256},
        **{"learner.batch_size": 2048, **falling("learning_rate", 6e-3, 3e-4)},
    },
    "maddpg_spread": {
        **{"learner.name": "maddpg", "steps": 800_000},
        **{"learner.update_every": 256, "learner.batch_size": 512},
        **{"learner.gamma": 0.85, "learner.tau": 0.05, **falling("learning_rate", 6e-3, 3e-4)},
    },
    "maddpg_tag": {
        **{"learner.name": "maddpg", "steps": 1_000_000, "league.name": "latest"},
        **{"learner.update_every": 256, "learner.batch_size": 256},
        **{"learner.tau": 0.05, **falling("noise", 0.8, 0.4)},
    },
    "alphazero": {"steps": 450_000, "learner.simulations": 16, "learner.sample_reuse": 6}
    | {"learner.batch_size": 1024, "learner.replay_size": 100_000, "learner.value_weight": 1},
    "cartpole": {"steps": 40_000, "learner.batch_size": 512, "learner.critic": "trunk"},
}
"""Changes to the recipes, which aim at more skill than the race asks for. They were chosen on other
seeds. `steps` is the budget, over which rates are annealed."""
NO_TESTS = {"judge.test_games": 0}
"""No contestant spends time on test games."""

# A pair of values is annealed from the first to the second.
# From JaxMARL's baselines/IPPO/config/ippo_ff_mpe.yaml, and the script that reads it.
JAX_SHIPPED = {
    **{"steps": 10_000_000, "worlds": 16, "rollout": 128, "epochs": 4, "minibatches": 4},
    **{"hidden": [64, 64], "activation": "tanh", "critic": "apart", "share_weights": True},
    **{"learning_rate": [2.5e-4, 0], "entropy": [0.01, 0.01], "gamma": 0.99, "gae_lambda": 0.95},
    **{"clip": 0.2, "dual_clip": 0, "clip_values": True, "value_weight": 0.25},
    **{"max_gradient_norm": 0.5, "normalise": False, "bootstrap": False, "devices": 1},
}
JAX_OURS = JAX_SHIPPED | {
    **{"steps": 1_200_000, "worlds": 256, "rollout": 8, "epochs": 2},
    **{"activation": "relu", "critic": "trunk", "share_weights": False, "value_weight": 0.5},
    **{"learning_rate": [3e-3, 3e-4], "entropy": [0.025, 0.002], "gamma": 0.9, "gae_lambda": 0.8},
    **{"dual_clip": 3, "clip_values": False, "normalise": True, "bootstrap": True},
    "devices": 2,
}
# From AgileRL's configs/training/multi_agent/maddpg.yaml, with a population of one.
AGILERL_SHIPPED = {
    **{"steps": 2_000_000, "worlds": 16, "update_every": 16, "batch_size": 64, "warmup_steps": 0},
    **{"actor_rate": [1e-4, 1e-4], "critic_rate": [1e-3, 1e-3], "gamma": 0.95, "tau": 0.001},
    **{"noise": [0.1, 0.1], "ornstein_uhlenbeck": True, "replay_size": 100_000, "reward": None},
    **{"share_weights": True, "normalise": False, "max_gradient_norm": 0, "logit_penalty": 0},
    **{"threads": 1, "hidden": None},
    "net_config": {
        "latent_dim": 64,
        "encoder_config": {"hidden_size": [64]},
        "head_config": {"hidden_size": [64, 64], "activation": "ReLU"},
    },
}
AGILERL_OURS = AGILERL_SHIPPED | {
    **{"steps": 1_000_000, "worlds": 256, "update_every": 256, "warmup_steps": 4096},
    **{"actor_rate": [3e-3, 1e-4], "critic_rate": [3e-3, 1e-4], "tau": 0.02, "batch_size": 512},
    **{"noise": [0, 0], "ornstein_uhlenbeck": False, "hidden": [64, 64], "net_config": None},
    **{"share_weights": False, "normalise": True, "max_gradient_norm": 0.5, "logit_penalty": 1e-3},
}
AGILERL_OURS_SPREAD = AGILERL_OURS | {
    **{"steps": 800_000, "gamma": 0.85, "tau": 0.05},
    **{"actor_rate": [6e-3, 3e-4], "critic_rate": [6e-3, 3e-4]},
}
AGILERL_OURS_TAG = AGILERL_OURS | {
    **{"gamma": 0.88, "batch_size": 256, "tau": 0.05, "noise": [0.8, 0.4]},
    "reward": {"touch": 1, "touched": 0.5, "boundary": 0.4, "stay_close": 0.5, "get_away": 0.2},
}
MCTX_OURS = {
    **{"steps": 450_000, "worlds": 1024, "horizon": 4, "simulations": 16, "devices": 2},
    **{
        "hidden": [256, 128, 128],
        "optimiser": "muon",
        "learning_rate": [1e-2, 2e-4],
        "gamma": 0.995,
    },
    **{"batch_size": 1024, "sample_reuse": 6, "replay_size": 100_000, "value_weight": 1},
    **{"epsilon": 0.25, "td_lambda": 0.2, "temperature": 1.15},
}
# The defaults of Stable-Baselines3, and what RL Baselines3 Zoo has tuned for CartPole.
SB3_SHIPPED = {"steps": 100_000, "worlds": 1, "rate": [3e-4, 3e-4], "clip": [0.2, 0.2]}
SB3_ZOO = {
    **{"steps": 100_000, "worlds": 8, "rate": [1e-3, 0], "clip": [0.2, 0], "n_steps": 32},
    **{"batch_size": 256, "n_epochs": 20, "gamma": 0.98, "gae_lambda": 0.8},
}
PEERS = {
    "cartpole": {"sb3-zoo": SB3_ZOO, "sb3-shipped": SB3_SHIPPED},
    "alphazero": {"mctx-ours-warm": MCTX_OURS},
    "ppo_spread": {"jax-ours": JAX_OURS, "jax-ours-warm": JAX_OURS, "jax-shipped": JAX_SHIPPED},
    **{
        part: {"agilerl-ours": ours, "agilerl-ours-warm": ours, "agilerl-shipped": AGILERL_SHIPPED}
        for part, ours in [("maddpg_spread", AGILERL_OURS_SPREAD), ("maddpg_tag", AGILERL_OURS_TAG)]
    },
}
DRIVERS = {"sparring": "sparring_entry.py", "jax": "jax_ppo.py", "agilerl": "agilerl_maddpg.py"}
DRIVERS |= {"mctx": "mctx_alphazero.py", "sb3": "sb3_ppo.py"}
OURS = ("sparring-cold", "sparring-warm")
WARMING_STEPS = 20_000
warmed = set()

# What `--tune` tries, with Sparring and with the peer alike: (steps, samples between updates, ...).
PPO_TRIALS = [
    (steps, batch, rate)
    for steps, batch in [(800_000, 2048), (1_200_000, 2048), (1_200_000, 4096)]
    for rate in (3e-3, 6e-3)
]
MADDPG_TRIALS = [(256, 256), (256, 512), (512, 768)]
SEARCH_TRIALS = [(300_000, 16, 0.5), (300_000, 16, 1.5), (450_000, 16, 1)]
"""Steps, simulations, and the weight of the value's loss."""
TUNED = ("sparring-warm", "jax-ours-warm", "agilerl-ours-warm", "mctx-ours-warm")
TUNING_SEEDS = {"ppo_spread": (101, 102), "maddpg_spread": (101,), "maddpg_tag": (101,)}
TUNING_SEEDS |= {"alphazero": (101,), "cartpole": ()}


def trials(part, name):
    prefix = "learner." if name in OURS else ""
    if part == "alphazero":
        names = ("steps", f"{prefix}simulations", f"{prefix}value_weight")
        return [dict(zip(names, trial, strict=True)) for trial in SEARCH_TRIALS]
    if part != "ppo_spread":
        return [{f"{prefix}update_every": a, f"{prefix}batch_size": b} for a, b in MADDPG_TRIALS]
    if name in OURS:
        return [
            {"steps": steps, "learner.batch_size": batch, **falling("learning_rate", rate, 3e-4)}
            for steps, batch, rate in PPO_TRIALS
        ]
    return [
        {"steps": steps, "rollout": batch // 256, "learning_rate": [rate, 3e-4]}
        for steps, batch, rate in PPO_TRIALS
    ]


def contestants(part):
    return dict.fromkeys(OURS, NO_TESTS | SPARRING[part]) | PEERS[part]


def digest(settings):
    return hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()[:8]


def race(options, part, name, wanted, seeds):
    """Runs those of a contestant's seeds that have no result yet."""
    usual, game = contestants(part)[name], GAMES[part]
    changes = {key: value for key, value in wanted.items() if usual.get(key) != value}
    if name not in OURS and (unknown := changes.keys() - usual.keys()):
        sys.exit(f"{name} has no setting {', '.join(unknown)}. It has {', '.join(usual)}.")
    driver = Path(__file__).parent / "peers" / DRIVERS[name.partition("-")[0]]
    python, settings = sys.executable if name in OURS else options.peers, usual | changes
    is_warm = name.endswith("-warm")
    needs_warming = is_warm and (part, name) not in warmed

    for seed in seeds:
        folder = options.out / part / f"{name}-{digest(usual)}" / digest(changes) / f"seed{seed}"
        if (folder / "result.json").exists() and not options.again:
            continue
        if not python:
            sys.exit(f"{name} needs --peers, the Python that has peers/requirements.txt.")
        shutil.rmtree(folder, ignore_errors=True)
        command, job = [python, driver], {"game": game, "seed": seed, "settings": settings}
        with tempfile.TemporaryDirectory() as scratch:
            cache = (options.out if is_warm else Path(scratch)).resolve() / "compiled"
            if needs_warming:
                short = job | {"settings": settings | {"steps": WARMING_STEPS}}
                stopwatch.run(command, short, Path(scratch, "run"), cache, math.inf, options.memory)
                needs_warming = False
                warmed.add((part, name))
            cost, saved = stopwatch.run(
                command, job, folder / "run", cache, options.cap, options.memory
            )
        result = {"changes": changes, "steps": settings["steps"], **cost, **judged(part, saved)}
        (folder / "result.json").write_text(json.dumps(result))
        print(f"{folder}: {outcome(result)}", file=sys.stderr, flush=True)


def judged(part, saved):
    """Scores snapshots up to the first with the skill. The curve is of (step, seconds, score)."""
    curve, reached = [], None
    for step, seconds, path in saved:
        curve.append((step, seconds, scoring.score(GAMES[part], path)))
        if curve[-1][2] >= SKILL[part]:
            reached = seconds
            break
    # Between snapshots, which leaves out the start and the compiling.
    speed = (saved[-1][0] - saved[0][0]) / (saved[-1][1] - saved[0][1]) if saved[1:] else 0
    return {"reached": reached, "steps_per_second": speed, "curve": curve}


def outcome(result):
    if result["reached"]:
        return f"{result['reached']:.1f}"
    why = {"time": "", "budget": "budget spent, ", "memory": "out of memory, "}[result["ended"]]
    scores = [score for *_, score in result["curve"]]
    best = f"best {max(scores):.2f}" if scores else "no snapshot"
    return f"over {result['seconds']:.0f} ({why}{best})"


def median_time(results):
    """The median, and "over " if runs that never reached the skill make it only a bound."""
    if (middle := median(one["reached"] or math.inf for one in results)) < math.inf:
        return middle, ""
    return median(one["reached"] or one["seconds"] for one in results), "over "


def show(out, part):
    groups = [
        (name, results)
        for name, usual in contestants(part).items()
        for folder in sorted(out.glob(f"{part}/{name}-{digest(usual)}/*"))
        if (results := [json.loads(f.read_text()) for f in sorted(folder.glob("*/result.json"))])
    ]
    # Ratios are to the settings in the table, not to a trial from the command line.
    ours = {name: median_time(r) for name, r in groups if name in OURS and not r[0]["changes"]}
    ours = {name: seconds for name, (seconds, over) in ours.items() if not over}
    rows = []
    for name, results in groups:
        (seconds, over), first = median_time(results), results[0]
        changes = [f"{key}={value}" for key, value in first["changes"].items() if key != "steps"]
        rows.append(
            [
                " ".join([name, *changes]),
                f"{first['steps']:,}",
                ", ".join(map(outcome, results)),
                f"{over}{seconds:.1f}",
                f"{median(one['steps_per_second'] for one in results):,.0f}",
                f"{max(one['megabytes'] for one in results):,.0f}",
                *(f"{over}{seconds / ours[own]:.1f}" if own in ours else "" for own in OURS),
            ]
        )
    header = ["contestant", "budget", "seconds, each seed", "median", "steps per second", "peak MB"]
    title = f"{part}: time to a score of {SKILL[part]:g}"
    print_table(title, [*header, *(f"times {name}" for name in OURS)], rows)


def change(text):
    key, value = text.split("=", 1)
    try:
        return key, json.loads(value)
    except ValueError:
        return key, value


def arguments():
    names = sorted({name for part in GAMES for name in contestants(part)})
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("parts", nargs="*", help=f"Some of {', '.join(GAMES)}. All, if none.")
    add("--peers", metavar="PYTHON", help="The Python of the peers' environment.")
    add("--out", type=Path, default=Path("runs/benchmarks/race"))
    add("--contestants", nargs="+", choices=names, default=names)
    add("--seeds", type=int, default=5, help="0 runs nothing, and prints what is in --out.")
    add("--cap", type=float, default=300, help="Seconds that a run may take.")
    add("--memory", type=float, default=4, help="Gigabytes that a run may take.")
    add("--steps", type=int, help="The budget of the chosen contestants.")
    add("--set", type=change, action="append", default=[], metavar="KEY=JSON", help="Likewise.")
    add("--tune", action="store_true", help="Run the trials of settings, on seeds of their own.")
    add("--again", action="store_true", help="Replace finished runs, as for a higher --cap.")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(GAMES):
        parser.error(f"no such part: {', '.join(unknown)}")
    if options.peers and not shutil.which(options.peers):
        parser.error(f"--peers {options.peers} is not a program")
    options.changes = dict(options.set) | ({"steps": options.steps} if options.steps else {})
    return options


def main():
    options = arguments()
    # pip makes bytecode for the peers as it installs them, but not for an editable package.
    compileall.compile_dir(sparring.__path__[0], quiet=2)
    for part in options.parts or GAMES:
        for name in contestants(part):
            if name not in options.contestants:
                continue
            if not options.tune:
                race(options, part, name, options.changes, range(1, options.seeds + 1))
            elif name in TUNED:
                for trial in trials(part, name):
                    race(options, part, name, trial, TUNING_SEEDS[part])
        show(options.out, part)


if __name__ == "__main__":
    main()
