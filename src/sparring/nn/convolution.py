"""The first layers of the network conv, which read the boards and images among its inputs."""

import math
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from sparring.nn.graph import Graph, Units
from sparring.spec.game import Field, Grid, Part

PATCHES = 22
"""An image is first cut into about this many patches along each side."""
FEW_CELLS = 64
"""Each layer after the first halves a plane that has more than these."""
REACH = 10.0
"""Keypoints lie within plus and minus this, so that they weigh as much as the plane beside them."""
COARSE = 6
"""The cells along each side of an image that a mixer sees."""


class Layer(NamedTuple):
    name: str
    before: Grid
    after: Grid
    kernel: int
    stride: int
    padding: tuple[int, int]


class Convolutions:
    """ReLU layers over each grid. Grids of one name and shape share their weights.

    A layer's matrix is [channel, row of the kernel, column, channel before], and its output has
    the channels last. They give each grid's last plane, and then all inputs but the images. So the
    hidden layers also see a board itself, and learn at once what depends on a single cell.
    """

    def __init__(self, parts: Sequence[Part], channels: Sequence[int]) -> None:
        kinds: dict[object, int] = {}
        self._towers: list[tuple[slice, list[Layer]]] = []
        for place, field in grids_in(parts):
            assert field.grid is not None
            kind = kinds.setdefault((field.name, field.grid), len(kinds))
            self._towers.append((place, _layers(f"conv{kind}", field.grid, channels)))
        self.layers = [layer for _, tower in self._towers for layer in tower]
        self._images = [place for place, tower in self._towers if tower[0].before.is_image]
        self.gain = sum(_size(tower[-1].after) for _, tower in self._towers)
        self.gain += sum(
            2 * tower[0].after.channels for place, tower in self._towers if place in self._images
        )
        self.gain -= sum(place.stop - place.start for place in self._images)
        """How many more numbers they give than they take."""

    @property
    def shapes(self) -> dict[str, tuple[int, int]]:
        return {
            one.name: (one.after.channels, one.kernel**2 * one.before.channels)
            for one in self.layers
        }

    @property
    def has_images(self) -> bool:
        return bool(self._images)

    @property
    def activations(self) -> int:
        return sum(_size(layer.after) for layer in self.layers)

    def __call__(self, weights: Mapping[str, Tensor], x: Tensor, is_shared: bool) -> list[Tensor]:
        """From [agent, number, sample], which has all the grids, to pieces of the same form."""
        agents, planes = len(weights["layer0.bias"]), []
        for place, tower in self._towers:
            rows = x[:, place].transpose(1, 2).expand(agents, -1, -1)
            groups = [rows.flatten(0, 1)] if is_shared else rows.unbind()
            made = [_through(tower, weights, agent, own) for agent, own in enumerate(groups)]
            planes.append(torch.cat(made).unflatten(0, (agents, -1)).transpose(1, 2))
        return planes + [x[:, span] for span in self._others(x.shape[1])]

    def as_graph(self, graph: Graph) -> Units:
        """The same for the kernels, which take no images."""
        planes = []
        for place, tower in self._towers:
            x = graph.inputs.part(place.start, place.stop - place.start)
            for layer in tower:
                x = graph.convolution(layer.name, x, layer.before, layer.stride)
            planes.append(x)
        return graph.joined(*planes, graph.inputs)

    def _others(self, width: int) -> list[slice]:
        edges = [0, *(end for place in self._images for end in (place.start, place.stop)), width]
        return [slice(a, b) for a, b in zip(edges[::2], edges[1::2], strict=True) if a < b]


def grids_in(parts: Sequence[Part]) -> list[tuple[slice, Field]]:
    """The fields that have a grid, with their places in a row."""
    ends = zip(parts, accumulate(part.size for part in parts), strict=True)
    return [(slice(end - p.size, end), p) for p, end in ends if isinstance(p, Field) and p.grid]


def by_channel(parts: Sequence[Part]) -> Tensor:
    """For each number of a row, the first that is in the same channel, or else itself.

    Normalising those alike keeps a pattern the same wherever on the plane it lies.
    """
    first = torch.arange(sum(part.size for part in parts))
    for place, field in grids_in(parts):
        assert field.grid is not None
        plane = _planes(first[None, place], field.grid)
        plane[...] = plane[:, :, :1, :1].clone()
    return first


def coarse(parts: Sequence[Part], rows: np.ndarray) -> np.ndarray:
    """[sample, number], with each image as the means of COARSE by COARSE blocks."""
    pieces, done = [], 0
    for place, field in grids_in(parts):
        if field.grid and field.grid.is_image:
            means = functional.adaptive_avg_pool2d(
                _planes(torch.tensor(rows[:, place]), field.grid), COARSE
            )
            pieces += [rows[:, done : place.start], means.flatten(1).numpy()]
            done = place.stop
    return np.concatenate([*pieces, rows[:, done:]], axis=1) if pieces else rows


def _layers(name: str, grid: Grid, channels: Sequence[int]) -> list[Layer]:
    layers = list[Layer]()
    for index, count in enumerate(channels):
        cells, sides = grid.height * grid.width, (grid.height, grid.width)
        kernel, stride, padding = 3, 2 if index and cells > FEW_CELLS else 1, (1, 1)
        if grid.is_image and not index:
            kernel = stride = math.ceil(math.sqrt(cells) / PATCHES)
            padding = (-grid.height % kernel + 1) // 2, (-grid.width % kernel + 1) // 2
        height, width = (
            (n + 2 * p - kernel) // stride + 1 for n, p in zip(sides, padding, strict=True)
        )
        after = Grid(count, height, width, channels_last=True)
        layers.append(Layer(f"{name}.{index}", grid, after, kernel, stride, padding))
        grid = after
    return layers


def _through(
    tower: Sequence[Layer], weights: Mapping[str, Tensor], agent: int, rows: Tensor
) -> Tensor:
    x, points = _planes(rows, tower[0].before), []
    for index, (name, before, _, kernel, stride, padding) in enumerate(tower):
        matrix = weights[f"{name}.weight"][agent].unflatten(1, (kernel, kernel, before.channels))
        bias = weights[f"{name}.bias"][agent, :, 0]
        x = functional.conv2d(x, matrix.permute(0, 3, 1, 2), bias, stride, padding).relu_()
        points += [_keypoints(x)] if before.is_image and not index else []
    return torch.cat([x.permute(0, 2, 3, 1).flatten(1), *points], dim=1)


def _keypoints(planes: Tensor) -> Tensor:
    """Where each channel is most active, by a spatial softmax (Levine et al., 2016).

    Without these, a hidden layer has to learn each pair of places at which two things can be.
    """
    axes = (torch.linspace(-REACH, REACH, n, device=planes.device) for n in planes.shape[2:])
    shares = planes.permute(0, 2, 3, 1).flatten(1, 2).softmax(1)
    return (torch.cartesian_prod(*axes).T @ shares).flatten(1)


def _planes(rows: Tensor, grid: Grid) -> Tensor:
    """A view of [sample, number] as [sample, channel, row, column]."""
    if grid.channels_last:
        return rows.unflatten(1, (grid.height, grid.width, grid.channels)).permute(0, 3, 1, 2)
    return rows.unflatten(1, (grid.channels, grid.height, grid.width))


def _size(grid: Grid) -> int:
    return grid.channels * grid.height * grid.width
