"""What a learner of the QMIX family builds, and how much memory that takes."""

from sparring.learners.base import Task
from sparring.learners.footprint import Footprint, Trained, largest
from sparring.learners.qmix.settings import QmixSettings
from sparring.learners.replay import Replay, replay_bytes
from sparring.nn.cost import Cost
from sparring.nn.policy_spec import PolicySpec
from sparring.spec.layout import layout_of

ASSUMED_STEPS = 1000
"""A gradient step is counted with episodes of at most this length. A higher limit is seldom met."""


def policy_spec(task: Task, settings: QmixSettings) -> PolicySpec:
    return PolicySpec(
        architecture=settings.architecture,
        identities=task.identities(settings),
        last_action=settings.last_action,
        features=settings.features,
    )


def state_size(task: Task, settings: QmixSettings) -> int:
    return task.spec.state_size(task.sides[0]) if settings.name == "qmix" else 0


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
        "observations": (agents, spec.observation_width),
        "states": (1, state_size(task, settings)),
    }


def footprint(task: Task, settings: QmixSettings) -> Footprint:
    """Open episodes count at the game's step limit, and a user's mixer as the paper's."""
    owners, shapes, longest = task.owners(settings), columns(task, settings), task.spec.max_steps
    stacks = [Trained(task.policy_cost(policy_spec(task, settings)), owners, slow_copies=1)]
    if state := state_size(task, settings):
        hidden, width = settings.hypernetwork_width, settings.mixer_width
        made = (len(owners) + 1) * width
        first = (2 * hidden or made) + 2 * width
        mixer = Cost(state * first + hidden * made, state, first + made, 0)
        stacks.append(Trained(mixer, [0], slow_copies=1))
    experience = replay_bytes(settings.replay_size, shapes, task.device)
    experience += Replay(task.rows * longest, shapes).full_bytes
    samples = largest(settings.batch_size) * min(longest, ASSUMED_STEPS)
    return Footprint.of(stacks, samples, experience)
