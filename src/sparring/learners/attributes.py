"""What a user's learner holds, as the arrays and JSON values that a checkpoint can store."""

import inspect
from collections import deque
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import torch
from pydantic import BaseModel
from torch import Tensor

from sparring.spec.errors import UserError
from sparring.spec.game import GameSpec

_SEQUENCES = {"list": list, "tuple": tuple}
_CONSTANT = (type, partial, BaseModel, GameSpec, torch.device, torch.dtype, range, slice)


def stored(value: Any, name: str) -> list[Any]:
    """Its kind, and then what it holds. `name` is for the error where it cannot be stored."""
    if isinstance(value, Tensor):
        return ["tensor", value.detach().numpy()]
    if isinstance(value, np.ndarray | int | float | str | None):
        return ["plain", value]
    if isinstance(value, np.generic):
        return ["scalar", np.asarray(value)]
    if hasattr(value, "state_dict"):
        return ["object", stored(value.state_dict(), name)]
    if isinstance(value, np.random.Generator):
        return ["generator", value.bit_generator.state]
    if isinstance(value, Mapping):
        return ["dict", [[stored(k, name), stored(v, f"{name}[{k!r}]")] for k, v in value.items()]]
    if type(value) in _SEQUENCES.values():
        return [type(value).__name__, [stored(item, name) for item in value]]
    if inspect.isroutine(value) or isinstance(value, _CONSTANT):
        return ["constant", None]
    advice = "sparring.learners.ReplayBuffer" if isinstance(value, deque) else "tensors and numbers"
    raise UserError(
        f"{name} is a {type(value).__name__}, which a checkpoint cannot hold. Use {advice}, or an "
        "object with state_dict and load_state_dict."
    )


def restored(saved: list[Any], present: Any = None) -> Any:
    """It fills in the `present` value where it can, since an optimiser may hold that very one."""
    kind, content = saved
    if kind == "tensor":
        if isinstance(present, Tensor) and present.shape == content.shape:
            present.detach().copy_(torch.tensor(content))
            return present
        return torch.tensor(content)
    if kind == "dict":
        pairs = [(restored(key), value) for key, value in content]
        made = present if isinstance(present, dict) else {}
        values = {key: restored(value, made.get(key)) for key, value in pairs}
        made.clear()
        made.update(values)
        return made
    if kind in _SEQUENCES:
        olds = [*(present or ()), *[None] * len(content)]
        return _SEQUENCES[kind](map(restored, content, olds))
    if kind in ("object", "generator") and present is None:
        raise UserError("A learner must make its modules, optimisers and buffers in __init__.")
    if kind == "object":
        present.load_state_dict(restored(content))
    elif kind == "generator":
        present.bit_generator.state = content
    return {"plain": content, "scalar": content[()] if kind == "scalar" else None}.get(
        kind, present
    )
