"""What a PPO learner builds, and how much memory that takes."""

from sparring.learners import soap
from sparring.learners.base import Task
from sparring.learners.footprint import FLOAT, Footprint, Trained, largest, least
from sparring.learners.packing import Packing
from sparring.learners.ppo.settings import PpoSettings
from sparring.nn.building import central_parts, seen_parts
from sparring.nn.cost import network_cost
from sparring.nn.modules import NetworkShape
from sparring.nn.policy_spec import PolicySpec
from sparring.spec.game import Field, Part
from sparring.spec.layout import layout_of


def policy_spec(task: Task, settings: PpoSettings) -> PolicySpec:
    return PolicySpec(
        features=settings.features,
        architecture=settings.architecture,
        stochastic=True,
        identities=task.identities(settings),
        value_output=settings.critic == "trunk",
    )


def state_parts(task: Task, settings: PpoSettings) -> tuple[Part, ...]:
    """What a central critic sees. Other critics see no state."""
    if settings.critic != "state":
        return ()
    return central_parts(task.spec, task.sides[0], settings.architecture, bool(task.spec.state))


def critic_shape(task: Task, settings: PpoSettings) -> NetworkShape:
    first = task.spec.agents[task.seats.start]
    parts = state_parts(task, settings) or seen_parts(task.spec, first, settings.features)
    return NetworkShape(
        (*parts, Field("identity", task.identities(settings))), 1, settings.architecture
    )


def footprint(task: Task, settings: PpoSettings) -> Footprint:
    """A batch is held raw and normalised: as steps, stacked, and cut into minibatches."""
    owners = task.owners(settings)
    more = soap.COPIES * (settings.optimiser == "soap")
    stacks = [Trained(task.policy_cost(policy_spec(task, settings)), owners, 1 + more)]
    if settings.critic != "trunk":
        stacks.append(Trained(network_cost(critic_shape(task, settings)), owners, more))
    memory = sum(stack.cost.memory for stack in stacks)
    shortest = task.worlds * (settings.unroll if memory else 1)
    samples = max(largest(settings.batch_size), shortest) * task.views
    seen = stacks[0].cost.inputs + sum(part.size for part in state_parts(task, settings))
    packing = Packing.of(task.spec, task.sides[0], policy_spec(task, settings))
    numbers = (packing.width if packing else 2 * seen) + memory + layout_of(task.spec).mask_width
    experience = 3 * FLOAT * samples * len(owners) * numbers
    return Footprint.of(stacks, samples / max(least(settings.minibatches), 1), experience)
