"""What a MADDPG learner builds, and how much memory that takes."""

from sparring.learners.base import Task
from sparring.learners.footprint import Footprint, Trained, largest
from sparring.learners.maddpg.settings import MaddpgSettings
from sparring.learners.packing import Packing
from sparring.learners.replay import replay_bytes
from sparring.nn.building import central_parts, seen_parts
from sparring.nn.cost import network_cost
from sparring.nn.modules import NetworkShape
from sparring.nn.policy_spec import PolicySpec
from sparring.spec.game import Field, GameSpec
from sparring.spec.layout import layout_of


def policy_spec(task: Task, settings: MaddpgSettings) -> PolicySpec:
    return PolicySpec(
        architecture=settings.architecture,
        ensemble=settings.ensemble,
        observation_filter=settings.observation_filter,
        identities=task.identities(settings),
    )


def state_size(spec: GameSpec, settings: MaddpgSettings) -> int:
    sees_state = settings.name == "maddpg" and settings.critic == "state"
    return spec.state_width if spec.state and sees_state else 0


def critic_shape(task: Task, settings: MaddpgSettings) -> NetworkShape:
    spec, design, side = task.spec, settings.architecture, task.sides[0]
    context = central_parts(spec, side, design, bool(state_size(spec, settings)))
    seen = len(spec.agents)
    if settings.name != "maddpg":
        context, seen = seen_parts(spec, spec.sides[side].agents[0], ""), 1
    rest = Field("actions", seen * layout_of(spec).output_width + task.identities(settings))
    return NetworkShape((*context, rest), 1, design)


def columns(task: Task, settings: MaddpgSettings) -> dict[str, tuple[int, ...]]:
    """Those of a row of replay."""
    spec, layout = task.spec, layout_of(task.spec)
    agents, own = len(spec.agents), len(spec.agents[task.seats])
    frame = {
        "observations": (agents, Packing.of(spec, 0, policy_spec(task, settings)).width),
        "masks": (agents, layout.mask_width * spec.masked),
        "states": (len(spec.sides), state_size(spec, settings)),
        "acts": (agents,),
        "actions": (agents, layout.action_width),
    }
    return {
        "timer": (agents,),
        "next_timer": (agents,),
        **frame,
        **{f"next_{name}": shape for name, shape in frame.items()},
        "filtered": (
            own,
            spec.observation_width * (settings.observation_filter > 0),
        ),
        "variant": (own,),
        "live": (agents,),
        "valued": (own,),
        "terminated": (own,),
        "terms": (own, len(spec.terms)),
        "clock": (),
    }


def footprint(task: Task, settings: MaddpgSettings) -> Footprint:
    design, owners = policy_spec(task, settings), task.owners(settings)
    actor, shapes = task.policy_cost(design), columns(task, settings)
    critic = critic_shape(task, settings)
    variants = [k * len(owners) + owner for k in range(settings.ensemble) for owner in owners]
    stacks = [Trained(actor, variants, copies=1)]
    stacks += [Trained(network_cost(critic), owners, copies=1)] * (1 + settings.twin_critics)
    if settings.infer_policies:
        stacks.append(Trained(actor, range(len(owners) * (len(task.spec.agents) - 1))))
    samples = largest(settings.batch_size)
    rows = max(settings.replay_size, task.rows) + round(samples)
    return Footprint.of(stacks, samples, replay_bytes(rows, shapes, task.device))
