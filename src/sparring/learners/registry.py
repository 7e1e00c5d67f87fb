"""The learners by name. Their settings can be read without importing PyTorch."""

from typing import Any, NamedTuple

from pydantic import Field, create_model

from sparring.engine.faults import own_code
from sparring.learners.alphazero.settings import AlphaZeroSettings
from sparring.learners.maddpg.settings import MaddpgSettings
from sparring.learners.ppo.settings import PpoSettings
from sparring.learners.qmix.settings import QmixSettings
from sparring.learners.settings import LearnerSettings, NetworkSettings
from sparring.spec.errors import UserError, unknown
from sparring.store.importer import Importer, split_reference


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
    "alphazero": Kind(
        "A network that learns from a tree search, for games that hide nothing.",
        AlphaZeroSettings,
        "alphazero",
        "sparring.learners.alphazero.learner:AlphaZero",
    ),
    "qmix": Kind("Q-learning for a team, whose values a monotonic network mixes.", *_QMIX),
    "vdn": Kind("As qmix, with the sum of the agents' values.", *_QMIX),
    "iql": Kind("As qmix, with no mixer: each agent learns the team's reward alone.", *_QMIX),
}


def kind_of(name: object) -> Kind:
    if isinstance(name, str) and split_reference(name):
        return _users_kind(name)
    if isinstance(name, str) and name.endswith(".py"):
        raise UserError(f"Name the learner's class in {name}, as in {name}:MyLearner.")
    if not isinstance(name, str) or name not in LEARNERS:
        raise unknown(str(name), "a learner", LEARNERS)
    return LEARNERS[name]


def _users_kind(name: str) -> Kind:
    """A subclass of PPO has PPO's recipes."""
    from sparring.learners import CustomLearner, Ppo  # They import PyTorch.

    with own_code(f"while loading the learner {name}"):
        learner = Importer().load(name)
    if not (isinstance(learner, type) and issubclass(learner, CustomLearner | Ppo)):
        raise UserError(
            f"{name} must be a subclass of CustomLearner or Ppo, from sparring.learners."
        )
    base = PpoSettings if issubclass(learner, Ppo) else NetworkSettings
    if not (isinstance(learner.Settings, type) and issubclass(learner.Settings, base)):
        owner = "Ppo" if base is PpoSettings else "CustomLearner"
        raise UserError(f"The Settings of {name} must be a subclass of {owner}.Settings.")
    about = Field(description=LearnerSettings.model_fields["name"].description)
    settings = create_model("Settings", __base__=learner.Settings, name=(str, about))
    return Kind(learner.__doc__ or "", settings, "ppo" if base is PpoSettings else "custom", name)
