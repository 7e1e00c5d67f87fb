"""A pretend device that is strict as CUDA is, and counts what would have to wait for it.

Its tensors say that they are on `meta`, the one other device that every PyTorch knows, and keep
their numbers in a CPU tensor inside. Nothing is registered, so other tests cannot notice it.
"""

from contextlib import nullcontext

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map

aten = torch.ops.aten
META = torch.device("meta")
INDEXING = (aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_)
SIZED_BY_VALUES = (aten._local_scalar_dense, aten.nonzero, aten.masked_select, aten.equal)


class OnDevice(torch.Tensor):
    """As with any such subclass, `numpy` and `tolist` raise."""

    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, numbers):
        layout = {"strides": numbers.stride(), "storage_offset": numbers.storage_offset()}
        made = cls._make_wrapper_subclass(
            cls, numbers.shape, dtype=numbers.dtype, device=META, **layout
        )
        made.numbers = numbers
        return made

    def __repr__(self):
        return f"OnDevice({tuple(self.shape)})"

    def _take_data(self, other):
        torch.Tensor.data.__set__(self, other)
        self.numbers = other.numbers

    data = property(torch.Tensor.data.__get__, _take_data)

    @classmethod
    def __torch_dispatch__(cls, func, types, args=(), kwargs=None):
        raise RuntimeError(f"{func} on the pretend device, which is gone")


class Pretend(TorchDispatchMode):
    name = "meta"

    def __init__(self):
        super().__init__()
        self.sent, self.read = [], []
        """The count of numbers in each transfer to the device, and in each reading from it."""
        self.room = float("inf")
        """The most numbers that `zeros` can allocate."""

    @classmethod
    def _should_skip_dynamo(cls):
        return False  # True would import PyTorch's compiler, which takes seconds.

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        kwargs, op = kwargs or {}, func.overloadpacket
        tensors = [x for x in tree_leaves((args, kwargs)) if isinstance(x, torch.Tensor)]
        there = {id(x.numbers): x for x in tensors if isinstance(x, OnDevice)}
        if any(x.is_meta and not isinstance(x, OnDevice) for x in tensors):
            raise RuntimeError(f"{func}: a list went to the device behind the count's back")
        wanted = kwargs.get("device")
        if not there and wanted != META:
            return func(*args, **kwargs)

        if op is aten.copy_:
            self._transfer(args[1], args[0].device)
        elif op is aten._to_copy:
            self._transfer(args[0], wanted or META)
        elif op in INDEXING:
            self._check_indexing(func, *args)
        elif op is aten._fused_adam_ and not all(x.is_meta for x in tensors):
            raise RuntimeError("Expected all tensors to be on the same device, the step too")
        elif there and any(x.is_cpu and x.ndim for x in tensors):
            raise RuntimeError(f"{func}: Expected all tensors to be on the same device")
        elif op in SIZED_BY_VALUES:
            self.read.append(1)
        elif op is aten.zeros and torch.Size(args[0]).numel() > self.room:
            raise torch.OutOfMemoryError("out of memory")

        args, kwargs = tree_map(lambda x: getattr(x, "numbers", x), (args, kwargs))
        result = func(*args, **(kwargs | ({"device": "cpu"} if wanted else {})))
        if wanted not in (None, META) or (op is aten.copy_ and tensors[0].is_cpu):
            return result

        def wrapped(x):
            if not isinstance(x, torch.Tensor):
                return x
            return there[id(x)] if id(x) in there else OnDevice(x)

        return tree_map(wrapped, result)

    def _transfer(self, source, destination):
        if source.device != destination:
            (self.sent if source.is_cpu else self.read).append(source.numel())

    def _check_indexing(self, func, indexed, indices, values=None, *_):
        """CUDA takes indices from the CPU, at the price of a transfer."""
        if indexed.is_cpu or (values is not None and values.is_cpu and values.ndim):
            raise RuntimeError(f"{func}: Expected all tensors to be on the same device")
        for index in indices:
            if index is not None and index.is_cpu:
                self.sent.append(index.numel())
            elif index is not None and index.dtype == torch.bool:
                self.read.append(1)


@pytest.fixture
def pretend():
    """Within `with pretend:`, `run.device` can be `pretend.name`."""
    return Pretend()


class Cuda(nullcontext):
    name = "cuda"


@pytest.fixture(params=[Pretend, Cuda], ids=["pretend", "cuda"])
def device(request):
    """Used as `pretend` is. It is that device, and then a real GPU where there is one."""
    if request.param is Cuda and not torch.cuda.is_available():
        pytest.skip("this computer has no GPU")
    return request.param()
