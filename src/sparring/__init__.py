"""Train agents to compete, and find out how strong they really are.

Every command has a call of the same name here. They are imported on first use, so importing the
package is quick and does not import PyTorch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sparring.api.bench import bench
    from sparring.api.catalogue import config, list
    from sparring.api.doctor import doctor
    from sparring.api.exploit import exploit
    from sparring.api.export import export
    from sparring.api.games import new_game, pettingzoo_env
    from sparring.api.judge import judge
    from sparring.api.load import load
    from sparring.api.match import match
    from sparring.api.play import play
    from sparring.api.report import report
    from sparring.api.train import Run, Study, resume, train
    from sparring.api.values import q_function
    from sparring.api.watch import watch
    from sparring.spec.errors import SparringError, UserError

_HOMES = {
    "api.bench": ("bench",),
    "api.catalogue": ("config", "list"),
    "api.doctor": ("doctor",),
    "api.exploit": ("exploit",),
    "api.export": ("export",),
    "api.games": ("new_game", "pettingzoo_env"),
    "api.judge": ("judge",),
    "api.load": ("load",),
    "api.match": ("match",),
    "api.play": ("play",),
    "api.report": ("report",),
    "api.train": ("Run", "Study", "resume", "train"),
    "api.values": ("q_function",),
    "api.watch": ("watch",),
    "spec.errors": ("SparringError", "UserError"),
}

__all__ = [
    "Run",
    "SparringError",
    "Study",
    "UserError",
    "bench",
    "config",
    "doctor",
    "exploit",
    "export",
    "judge",
    "list",
    "load",
    "match",
    "new_game",
    "pettingzoo_env",
    "play",
    "q_function",
    "report",
    "resume",
    "train",
    "watch",
]


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"sparring.{home}"), name)
    raise AttributeError(f"module 'sparring' has no attribute {name!r}")


def __dir__() -> Any:
    return __all__
