"""Ways to stop a run, and to compare where two runs end."""

import json

from helpers import same_tree

from sparring.runs.files import read_tree
from sparring.runs.folder import RunFolder
from sparring.runs.metrics import read_metrics
from sparring.training.loop import Training


def outcome(path):
    """All that a finished run holds, except how long it took and how many actors it lost."""
    folder = RunFolder(path)
    state = read_tree(folder.checkpoint(folder.checkpoint_steps()[-1]))
    del state["budget"]["seconds"], state["metrics_bytes"]
    lines = read_metrics(folder)
    for figures in (
        side["actors"] for line in lines for side in line["sides"].values() if "actors" in side
    ):
        del figures["waiting"], figures["lost"]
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
    step = Training._step

    def stepping(training):
        step(training)
        if training.budget.steps in steps:
            steps.remove(training.budget.steps)
            stop()

    monkeypatch.setattr(Training, "_step", stepping)
