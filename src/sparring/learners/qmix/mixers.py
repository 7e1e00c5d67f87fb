"""Mixers: from the agents' chosen values, [sample, agent], and the state to one value a sample."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from sparring.engine.faults import own_code
from sparring.learners.qmix.settings import QmixSettings
from sparring.nn.devices import CPU
from sparring.spec.errors import UserError
from sparring.store.importer import Importer


class Sum(nn.Module):
    """VDN (Sunehag et al. 2017)."""

    def forward(self, values: Tensor, states: Tensor) -> Tensor:
        return values.sum(1)


class Monotonic(nn.Module):
    """QMIX (Rashid et al. 2018): Q_tot = |w2(s)| . elu(|W1(s)| q + b1(s)) + V(s).

    No weight is negative, so Q_tot never falls as an agent's value rises, and each agent's own best
    action is the team's.
    """

    def __init__(self, agents: int, state_size: int, width: int = 32, hidden: int = 64) -> None:
        super().__init__()
        self.first_weights = _hypernetwork(state_size, hidden, agents * width)
        self.first_bias = nn.Linear(state_size, width)
        self.last_weights = _hypernetwork(state_size, hidden, width)
        self.last_bias = _hypernetwork(state_size, width, 1)

    def forward(self, values: Tensor, states: Tensor) -> Tensor:
        weights = self.first_weights(states).abs().unflatten(1, (values.shape[1], -1))
        hidden = functional.elu((values[:, :, None] * weights).sum(1) + self.first_bias(states))
        return (hidden * self.last_weights(states).abs()).sum(1) + self.last_bias(states)[:, 0]


def _hypernetwork(inputs: int, hidden: int, outputs: int) -> nn.Module:
    if not hidden:
        return nn.Linear(inputs, outputs)
    return nn.Sequential(
        nn.Linear(inputs, hidden), nn.ReLU(inplace=True), nn.Linear(hidden, outputs)
    )


class Mixer:
    """The mixer that the settings name. Like a network's, its parameters are views of one row."""

    def __init__(
        self,
        settings: QmixSettings,
        agents: int,
        state_size: int,
        seed: int,
        device: torch.device = CPU,
    ) -> None:
        self._mixes = settings.name != "iql"
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            self.module = _module(settings, agents, state_size, device).eval().to(device)
        self.parameters = [p for p in self.module.parameters() if p.requires_grad]
        every = [*self.module.parameters(), *self.module.buffers()]
        frozen = [t for t in every if not t.requires_grad and t.dtype == torch.float32]
        stored = [*self.parameters, *frozen]
        sizes = [tensor.numel() for tensor in stored]
        self.flat, self.owners = torch.zeros(1, sum(sizes), device=device), [0]
        for parameter, part in zip(stored, self.flat[0].split(sizes), strict=True):
            parameter.data = part.view_as(parameter).copy_(parameter.detach())

    def __call__(self, values: Tensor, states: Tensor) -> Tensor:
        """[1, sample] from [agent, sample] and [number, sample]. IQL's values pass unmixed."""
        return self.module(values.T.contiguous(), states.T)[None] if self._mixes else values

    def flattened(self, gradients: Sequence[Tensor | None]) -> Tensor:
        pairs = zip(gradients, self.parameters, strict=True)
        parts = [torch.zeros_like(p) if g is None else g for g, p in pairs]
        row = torch.cat([part.ravel() for part in parts])
        return functional.pad(row, (0, self.flat.shape[1] - len(row)))[None]


def _module(
    settings: QmixSettings, agents: int, state_size: int, device: torch.device
) -> nn.Module:
    if settings.name != "qmix":
        return Sum()
    if not settings.mixer:
        return Monotonic(agents, state_size, settings.mixer_width, settings.hypernetwork_width)
    samples = agents + 1
    with own_code(f"in the mixer {settings.mixer}"):
        module = Importer().load(settings.mixer)(agents, state_size)
        if not isinstance(module, nn.Module):
            raise UserError(
                f"{settings.mixer} gave {type(module).__name__}, not a torch.nn.Module."
            )
        values = torch.zeros(samples, agents, device=device, requires_grad=True)
        with torch.enable_grad():
            joint = module.eval().to(device)(values, values.new_zeros(samples, state_size))
            if isinstance(joint, Tensor) and joint.requires_grad:
                joint.sum().backward()
    if not isinstance(joint, Tensor) or joint.shape != (samples,):
        raise UserError(
            f"The mixer {settings.mixer} must return a tensor of one value for each sample. For "
            f"{samples} samples it returned the shape {tuple(getattr(joint, 'shape', ()))}."
        )
    if values.grad is None:
        raise UserError(f"The mixer {settings.mixer} passes no gradient to the agents' values.")
    module.zero_grad()
    return module
