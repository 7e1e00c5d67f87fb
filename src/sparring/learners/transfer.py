"""A learner acts on the CPU and updates on `run.device`. This joins the two."""

from collections.abc import Callable
from itertools import islice

import torch
from torch import Tensor

from sparring.nn.devices import CPU, together
from sparring.spec.errors import UserError


def usable_device(name: str) -> torch.device:
    """The device that `run.device` names, once a number made there has come back."""
    try:
        device = torch.device(name)
        if device.type == "cpu":
            return CPU
        probe = torch.ones(1, device=device)
        probe.cpu()
    except Exception as error:  # Each backend has its own way to say that it is missing.
        reason = str(error).strip().partition("\n")[0].partition(". ")[0].rstrip(".")
        raise UserError(
            f"run.device is {name}, which PyTorch {torch.__version__} cannot use on this computer: "
            f"{reason}.\nTo train on the processor: --set run.device=cpu"
        ) from None
    return probe.device  # With its number, so that it equals the device of its tensors.


class DeviceTransfer:
    """Reading from a device waits for all its work, so readings queue up and go in one transfer.

    When the device is the CPU, nothing is copied and nothing waits.
    """

    def __init__(self, device: torch.device = CPU) -> None:
        self.device, self.is_cpu = device, device == CPU
        self._waiting: list[tuple[Callable[..., object], tuple[Tensor, ...]]] = []
        self._pairs: list[tuple[Tensor, Tensor]] = []

    def later(self, use: Callable[..., object], *tensors: Tensor) -> None:
        """Calls `use` with the tensors on the CPU, by the next `settle`. They must not change."""
        if self.is_cpu:
            use(*tensors)
        else:
            self._waiting.append((use, tensors))

    def settle(self) -> None:
        """Makes the calls that wait, in order."""
        if not self._waiting:
            return
        waiting, self._waiting = self._waiting, []
        arrived = iter(together(CPU, *(tensor for _, own in waiting for tensor in own)))
        for use, own in waiting:
            use(*islice(arrived, len(own)))

    def fetch(self, *tensors: Tensor) -> tuple[Tensor, ...]:
        """The tensors on the CPU, now. What waits comes along."""
        if self.is_cpu:
            return tensors
        arrived: list[Tensor] = []
        self.later(lambda *own: arrived.extend(own), *tensors)
        self.settle()
        return tuple(arrived)

    def send(self, *tensors: Tensor) -> tuple[Tensor, ...]:
        """The tensors on the device, in one transfer."""
        return tensors if self.is_cpu else together(self.device, *tensors)

    def pair(self, on_cpu: Tensor, trained: Tensor) -> None:
        """Makes `on_cpu` the copy of some weights that `pull` keeps up to date."""
        if not self.is_cpu:
            self._pairs.append((on_cpu, trained))

    def pull(self) -> None:
        """Refreshes the CPU's copies. A check that waits and fails leaves them as they were."""
        for on_cpu, trained in self._pairs:
            self.later(on_cpu.copy_, trained)
        self.settle()

    def push(self) -> None:
        """The reverse of `pull`."""
        for on_cpu, trained in self._pairs:
            trained.copy_(on_cpu)
