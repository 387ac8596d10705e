"""How a broadcast is cut into tiles of one shape, so that one compiled kernel serves them all."""

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from jaxmis.quantity import CHEAP_AXES, Quantity

Arrays = dict[str, np.ndarray]
Shape = tuple[int, ...]

# A tile costs about 0.1 ms to hand over, so it is as large as still fits the cache.
_CELLS = 160_000
_CELLS_WHEN_ITERATING = 32_768
_CELLS_WITHOUT_TEMPORARIES = 500_000
_CELLS_ON_GPU = 2**23
_SHARED_CELLS, _SHARED_SCALE_ON_GPU = 2**23, 4

_SHORT_ROW = 128
_LONG_ROW = 2048
_LARGEST_MERGED_ROW = 2**20
_VECTOR = 64
_ENOUGH_REUSE = 64


class Tile(NamedTuple):
    computed: tuple[slice, ...]
    """The cells that the kernel computes. A last tile steps back to keep the common shape."""
    new: tuple[slice, ...]
    """Those of them that no other tile is responsible for."""
    kept: tuple[slice, ...]
    """The same cells, counted from the tile's corner."""


def simplify(arrays: Arrays, shape: Shape, *, lengthen: bool = True) -> tuple[Arrays, Shape]:
    """The same cells in the same order, on fewer axes and with a long last one where possible.

    The last axis is the kernel's vectorised loop, whose leftover cells are done one by one.
    """
    axes = [axis for axis, size in enumerate(shape) if size > 1] or [0]
    padded = {name: (1,) * (len(shape) - a.ndim) + a.shape for name, a in arrays.items()}
    arrays = {name: a.reshape([padded[name][axis] for axis in axes]) for name, a in arrays.items()}
    sizes = [shape[axis] for axis in axes]

    for axis in reversed(range(len(sizes) - 1)):
        pair = sizes[axis : axis + 2]
        outer, inner = _varying(arrays, axis), _varying(arrays, axis + 1)
        lengthens_row = (
            lengthen
            and axis + 2 == len(sizes)
            and pair[1] < _SHORT_ROW
            and math.prod(pair) <= _LARGEST_MERGED_ROW
            and not any(_is_cheap(arrays, a, sizes[a]) for a in (axis, axis + 1))
            and not any((outer | inner) & _varying(arrays, a) for a in range(axis))
        )
        if outer == inner or lengthens_row:
            arrays = {name: _merge(array, axis, pair) for name, array in arrays.items()}
            sizes[axis : axis + 2] = [math.prod(pair)]
    return arrays, tuple(sizes)


def _varying(arrays: Arrays, axis: int) -> set[str]:
    return {name for name, array in arrays.items() if array.shape[axis] > 1}


def _is_cheap(arrays: Arrays, axis: int, size: int) -> bool:
    return size >= 4 and _varying(arrays, axis) <= set(CHEAP_AXES)


def _merge(array: np.ndarray, axis: int, pair: list[int]) -> np.ndarray:
    before, own, after = array.shape[:axis], array.shape[axis : axis + 2], array.shape[axis + 2 :]
    if own != (1, 1):
        array = np.broadcast_to(array, (*before, *pair, *after))
    return array.reshape(*before, -1, *after)


def _tile_cells(quantity: Quantity, arrays: Arrays, shape: Shape, platform: str) -> int:
    if platform != "cpu":
        return _CELLS_ON_GPU
    if quantity.iterates:
        return _CELLS_WHEN_ITERATING
    shares_work = len(shape) > 1 and _is_cheap(arrays, -1, shape[-1])
    return _CELLS_WITHOUT_TEMPORARIES if shares_work and len(quantity.outputs) == 1 else _CELLS


def tile_shape(quantity: Quantity, arrays: Arrays, shape: Shape, platform: str) -> Shape:
    """A shape that covers `shape` with little overlap, and spans its cheap axes."""
    cells = _tile_cells(quantity, arrays, shape, platform)
    if len(shape) == 1:  # a power of two, so that a new length rarely needs a new kernel
        return (min(2 ** int(math.log2(min(cells / 2, max(shape[0] / 4, 4096)))), shape[0]),)

    tile = [1] * len(shape)

    def grow(axis: int, limit: int) -> None:
        room = max(1, min(limit, cells * tile[axis] // math.prod(tile)))
        size = math.ceil(shape[axis] / math.ceil(shape[axis] / room))
        if axis == len(shape) - 1:
            size = min(math.ceil(size / _VECTOR) * _VECTOR, shape[axis])
        tile[axis] = max(tile[axis], size)

    inner_first = list(reversed(range(len(shape))))
    grow(inner_first[0], min(_LONG_ROW, cells // 32))
    for axis in inner_first[1:]:
        if _is_cheap(arrays, axis, shape[axis]):
            grow(axis, _ENOUGH_REUSE)
    for axis in inner_first:
        grow(axis, cells)
    return tuple(tile)


def shared_tile(
    shared_axes: Mapping[str, int], arrays: Arrays, shape: Shape, platform: str, workers: int
) -> Shape:
    """For costly cells: a tile that spans only the axes along which they share their work."""
    names = [_varying(arrays, axis) for axis in range(len(shape))]
    scale = 1 if platform == "cpu" else _SHARED_SCALE_ON_GPU
    tile = [1] * len(shape)
    for name in shared_axes:
        for axis in (axis for axis, own in enumerate(names) if name in own and tile[axis] == 1):
            limit = min(scale * shared_axes.get(each, 0) for each in names[axis])
            room = max(1, min(limit, scale * _SHARED_CELLS // math.prod(tile)))
            tile[axis] = math.ceil(shape[axis] / math.ceil(shape[axis] / room))

    # The first of the three matrix products runs over p11, so a cut there repeats the least work.
    for axis in (axis for axis, own in enumerate(names) if own & {"p11", "p"}):
        while platform == "cpu" and tile[axis] >= 32 and tile_count(shape, tuple(tile)) < workers:
            tile[axis] = math.ceil(tile[axis] / 2)
    return tuple(tile)


def tile_count(shape: Shape, tile: Shape) -> int:
    return math.prod(_counts(shape, tile))


def _counts(shape: Shape, tile: Shape) -> list[int]:
    return [math.ceil(size / step) for size, step in zip(shape, tile, strict=True)]


def tiles(shape: Shape, tile: Shape, numbers: range) -> Iterator[Tile]:
    """The tiles with these numbers, counted in the result's memory order."""
    counts = _counts(shape, tile)
    for number in numbers:
        spans = []
        for size, step, count in reversed(list(zip(shape, tile, counts, strict=True))):
            number, position = divmod(number, count)
            first, stop = position * step, min((position + 1) * step, size)
            start = stop - step
            spans.append((slice(start, stop), slice(first, stop), slice(first - start, None)))
        yield Tile(*zip(*reversed(spans), strict=True))
