"""What a learner of the QMIX family builds, and how much memory that takes."""

import numpy as np

from sparring.learners.base import Task
from sparring.learners.footprint import Footprint, Trained, largest
from sparring.learners.packing import Packing
from sparring.learners.qmix.settings import QmixSettings
from sparring.learners.replay import Replay, replay_bytes
from sparring.nn.convolution import coarse
from sparring.nn.cost import Cost
from sparring.nn.policy_spec import PolicySpec
from sparring.spec.game import GameSpec
from sparring.spec.layout import layout_of

ASSUMED_STEPS = 1000
"""A gradient step is counted with episodes of at most this length. A higher limit is seldom met."""
ASSUMED_IMAGES = 200
"""The same for all the episodes of a game of images."""


def policy_spec(task: Task, settings: QmixSettings) -> PolicySpec:
    return PolicySpec(
        architecture=settings.architecture,
        identities=task.identities(settings),
        last_action=settings.last_action,
        features=settings.features,
    )


def mixer_state(spec: GameSpec, side: int, settings: QmixSettings, rows: np.ndarray) -> np.ndarray:
    """A mixer has no convolutions, so it sees images only coarsely."""
    return coarse(spec.state_parts(side), rows) if settings.network == "conv" else rows


def state_size(spec: GameSpec, side: int, settings: QmixSettings) -> int:
    """Of what `mixer_state` gives."""
    return mixer_state(spec, side, settings, np.zeros((1, spec.state_size(side)), np.float32)).size


def _stored_state(task: Task, settings: QmixSettings) -> int:
    return state_size(task.spec, task.sides[0], settings) if settings.name == "qmix" else 0


def columns(task: Task, settings: QmixSettings) -> dict[str, tuple[int, ...]]:
    """Those of a row of replay."""
    spec, layout, agents = task.spec, layout_of(task.spec), len(task.spec.agents[task.seats])
    return {
        "duration": (),
        "terms": (len(spec.terms),),
        "clock": (),
        "acts": (agents,),
        "actions": (agents, layout.action_width),
        "masks": (agents, layout.mask_width * spec.masked),
        "last_actions": (agents, layout.output_width * settings.last_action),
        "observations": (
            agents,
            Packing.of(spec, task.sides[0], policy_spec(task, settings)).width,
        ),
        "states": (1, _stored_state(task, settings)),
    }


def footprint(task: Task, settings: QmixSettings) -> Footprint:
    """Open episodes count at the game's step limit, and a user's mixer as the paper's."""
    owners, shapes, longest = task.owners(settings), columns(task, settings), task.spec.max_steps
    if Packing.of(task.spec, task.sides[0], policy_spec(task, settings)):
        longest = min(longest, ASSUMED_IMAGES)
    stacks = [Trained(task.policy_cost(policy_spec(task, settings)), owners, copies=1)]
    if state := _stored_state(task, settings):
        hidden, width = settings.hypernetwork_width, settings.mixer_width
        made = (len(owners) + 1) * width
        first = (2 * hidden or made) + 2 * width
        mixer = Cost(state * first + hidden * made, state, first + made, 0)
        stacks.append(Trained(mixer, [0], copies=1))
    experience = replay_bytes(settings.replay_size, shapes, task.device)
    experience += Replay(task.rows * longest, shapes).full_bytes
    samples = largest(settings.batch_size) * min(longest, ASSUMED_STEPS)
    return Footprint.of(stacks, samples, experience)
