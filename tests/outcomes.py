"""Ways to stop a run, and to compare where two runs end."""

import json

from helpers import same_tree

from sparring.store.files import read_tree
from sparring.store.folder import RunFolder
from sparring.store.metrics import read_metrics
from sparring.training.population import Population


def outcome(path):
    """All that a finished run holds, except how long it took and how many actors it lost."""
    folder = RunFolder(path)
    state = read_tree(folder.checkpoint(folder.checkpoint_steps()[-1]))
    del state["budget"]["seconds"], state["metrics_bytes"]
    lines = read_metrics(folder)
    for figures in (
        side["actors"] for line in lines for side in line["sides"].values() if "actors" in side
    ):
        del figures["lost"]
        figures.pop("waiting", None)
    state["main"]["rollout"].pop("lost", None)
    return {
        "state": state,
        "metrics": [json.dumps({**line, "seconds": 0}) for line in lines],
        "files": {
            file.relative_to(path).as_posix(): file.read_bytes().hex()
            for file in [*path.glob("*/*/*.safetensors"), *path.glob("*.json")]
        },
    }


def assert_same_outcome(one, other):
    first, second = outcome(one), outcome(other)
    for part in first:
        assert same_tree(first[part], second[part]), part


def stop_at(monkeypatch, steps, stop):
    step = Population.step

    def stepping(population, now, most):
        played = step(population, now, most)
        if steps and now.steps >= steps[0]:
            steps.pop(0)
            stop()
        return played

    monkeypatch.setattr(Population, "step", stepping)
