"""The learners by name. Their settings can be read without importing PyTorch."""

from typing import NamedTuple

from sparring.core.errors import unknown
from sparring.learners.maddpg.settings import MaddpgSettings
from sparring.learners.ppo.settings import PpoSettings
from sparring.learners.settings import LearnerSettings


class Kind(NamedTuple):
    about: str
    settings: type[LearnerSettings]
    family: str
    """Learners of one family share their recipes, so that they compare fairly."""
    implementation: str


_MADDPG = (MaddpgSettings, "maddpg", "sparring.learners.maddpg.learner:Maddpg")

LEARNERS = {
    "maddpg": Kind("An actor for each agent, and a critic that sees everyone.", *_MADDPG),
    "ddpg": Kind("As maddpg, with a critic that sees only its own agent.", *_MADDPG),
    "ppo": Kind(
        "Policy gradients with clipped ratios. It suits every game.",
        PpoSettings,
        "ppo",
        "sparring.learners.ppo.learner:Ppo",
    ),
}


def kind_of(name: object) -> Kind:
    if not isinstance(name, str) or name not in LEARNERS:
        raise unknown(str(name), "a learner", LEARNERS)
    return LEARNERS[name]
