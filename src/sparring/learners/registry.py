"""The learners by name. Their settings can be read without importing PyTorch."""

from typing import Any, NamedTuple

from sparring.learners.maddpg.settings import MaddpgSettings
from sparring.learners.ppo.settings import PpoSettings
from sparring.learners.qmix.settings import QmixSettings
from sparring.learners.settings import LearnerSettings
from sparring.spec.errors import unknown
from sparring.store.importer import Importer


class Kind(NamedTuple):
    about: str
    settings: type[LearnerSettings]
    family: str
    """Learners of one family share their recipes, so that they compare fairly."""
    implementation: str

    def load(self) -> Any:
        """The learner's class."""
        return Importer().load(self.implementation)


_MADDPG = (MaddpgSettings, "maddpg", "sparring.learners.maddpg.learner:Maddpg")
_QMIX = (QmixSettings, "qmix", "sparring.learners.qmix.learner:Qmix")

LEARNERS = {
    "maddpg": Kind("An actor for each agent, and a critic that sees everyone.", *_MADDPG),
    "ddpg": Kind("As maddpg, with a critic that sees only its own agent.", *_MADDPG),
    "ppo": Kind(
        "Policy gradients with clipped ratios. It suits every game.",
        PpoSettings,
        "ppo",
        "sparring.learners.ppo.learner:Ppo",
    ),
    "qmix": Kind("Q-learning for a team, whose values a monotonic network mixes.", *_QMIX),
    "vdn": Kind("As qmix, with the sum of the agents' values.", *_QMIX),
    "iql": Kind("As qmix, with no mixer: each agent learns the team's reward alone.", *_QMIX),
}


def kind_of(name: object) -> Kind:
    if not isinstance(name, str) or name not in LEARNERS:
        raise unknown(str(name), "a learner", LEARNERS)
    return LEARNERS[name]
