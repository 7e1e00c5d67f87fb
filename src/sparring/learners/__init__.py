"""The learners, and what the author of another imports. See docs/your-own-learner.md.

These names are imported on first use, so that settings can be read without importing PyTorch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sparring.learners.custom import CustomLearner
    from sparring.learners.ppo.learner import Ppo
    from sparring.learners.transitions import ReplayBuffer
    from sparring.rollout.seats import Exploration
    from sparring.spec.schedule import ScheduledAmount, ScheduledShare, falling

_HOMES = {
    "CustomLearner": "learners.custom",
    "Exploration": "rollout.seats",
    "Ppo": "learners.ppo.learner",
    "ReplayBuffer": "learners.transitions",
    **dict.fromkeys(("ScheduledAmount", "ScheduledShare", "falling"), "spec.schedule"),
}

__all__ = [
    "CustomLearner",
    "Exploration",
    "Ppo",
    "ReplayBuffer",
    "ScheduledAmount",
    "ScheduledShare",
    "falling",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"sparring.{_HOMES[name]}"), name)
