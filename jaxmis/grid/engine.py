"""NumPy arrays in, NumPy arrays out: compile a quantity, and run it tile by tile on a device."""

import math
import threading
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from functools import lru_cache
from typing import Any

import jax
import numpy as np
from jax import Array
from jax.sharding import make_single_device_sharding

from jaxmis.fusion import CPU_OPTIONS, CPU_TILE_OPTIONS
from jaxmis.grid import tiling
from jaxmis.grid.devices import worker_count
from jaxmis.grid.mapping import map_points
from jaxmis.grid.progress import progress_bar
from jaxmis.grid.tiling import Shape
from jaxmis.memory import require_memory
from jaxmis.quantity import Quantity, Values

Compute = Callable[[tuple[slice, ...]], Iterable[Any]]
"""A quantity's outputs on one tile."""

BATCH_SIZES = (1, 32, 512, 4096, 16384)
"""A small job is padded to one of these, so that its shape does not need a kernel of its own."""


def evaluate(
    quantity: Quantity,
    values: Mapping[str, Any],
    shape: Shape,
    dtype: np.dtype,
    device: jax.Device,
    progress: bool | None = None,
) -> list[np.ndarray]:
    """The quantity's outputs at checked values that broadcast to `shape`."""
    cells = math.prod(shape)
    if quantity.quickest and cells > 1:
        quantity = quantity.quickest(values)
    is_cheap = quantity.shared_axes is None
    dtypes = [np.dtype(output.dtype or dtype) for output in quantity.outputs]
    dtype = np.dtype("float64") if quantity.needs_float64 else dtype
    with jax.enable_x64(dtype == np.float64), jax.disable_jit(False):
        if cells <= (BATCH_SIZES[-1] if is_cheap else 1) and not progress:
            return _in_one_batch(quantity, values, shape, dtype, device)

        dimensions = " × ".join(map(str, shape))
        size = cells * sum(each.itemsize for each in dtypes)
        require_memory(
            size,
            f"A result of {dimensions} = {cells:,} cells",
            "Use fewer points on an axis, or float32.",
        )
        arrays = {name: np.asarray(value, dtype) for name, value in values.items()}
        arrays, simple_shape = tiling.simplify(arrays, shape or (1,), lengthen=is_cheap)
        results = [np.empty(simple_shape, each) for each in dtypes]
        _fill_by_tiles(quantity, arrays, results, dtype, device, progress)
        return [result.reshape(shape) for result in results]


def _compile(lowered: jax.stages.Lowered, device: jax.Device, cpu_options: dict[str, Any]) -> Any:
    # Compiled ahead of time, a kernel runs at once even while a user's `jit` is tracing.
    return lowered.compile(cpu_options if device.platform == "cpu" else None)


def _on(device: jax.Device, shape: Shape, dtype: Any) -> jax.ShapeDtypeStruct:
    return jax.ShapeDtypeStruct(shape, dtype, sharding=make_single_device_sharding(device))


def _in_one_batch(
    quantity: Quantity, values: Mapping[str, Any], shape: Shape, dtype: np.dtype, device: jax.Device
) -> list[np.ndarray]:
    cells = math.prod(shape)
    size = next(size for size in BATCH_SIZES if size >= cells) if quantity.is_reused else cells
    kernel = _batch_kernel(quantity, tuple(values), size, dtype, device)
    if not shape:
        return [np.array(result) for result in kernel(np.array([*values.values()], dtype))]
    rows = np.empty((len(values), size), dtype)
    for row, value in zip(rows, values.values(), strict=True):
        row[:cells].reshape(shape)[...] = value
        row[cells:] = row[0]
    results = kernel(rows if size > 1 else rows[:, 0])
    return [np.asarray(result).reshape(-1)[:cells].reshape(shape).copy() for result in results]


@lru_cache(maxsize=256)
def _batch_kernel(
    quantity: Quantity, names: tuple[str, ...], size: int, dtype: np.dtype, device: jax.Device
) -> Any:
    """Takes all its values as the rows of one array, since each argument costs a transfer."""

    def batch(rows: Array) -> tuple[Array, ...]:
        return map_points(quantity.at, dict(zip(names, rows, strict=True)))

    rows = _on(device, (len(names), size) if size > 1 else (len(names),), dtype)
    return _compile(jax.jit(batch).lower(rows), device, CPU_OPTIONS)


@lru_cache(maxsize=256)
def _tile_kernel(
    quantity: Quantity,
    shapes: tuple[tuple[str, Shape], ...],
    tile: Shape,
    dtype: np.dtype,
    device: jax.Device,
) -> Any:
    """Writes into the buffers of the tile before: fresh ones cost more than the arithmetic."""

    def block(buffers: tuple[Array, ...], values: Values) -> tuple[Array, ...]:
        return map_points(quantity.at, values)

    buffers = tuple(_on(device, tile, output.dtype or dtype) for output in quantity.outputs)
    values = {name: _on(device, shape, dtype) for name, shape in shapes}
    lowered = jax.jit(block, donate_argnums=0, keep_unused=True).lower(buffers, values)
    return _compile(lowered, device, CPU_TILE_OPTIONS)


def _tile_worker(
    quantity: Quantity, arrays: tiling.Arrays, tile: Shape, dtype: np.dtype, device: jax.Device
) -> Callable[[], Compute]:
    """Compiles now, and returns what gives each thread buffers of its own."""
    shapes = {name: tuple(map(min, array.shape, tile)) for name, array in arrays.items()}
    kernel = _tile_kernel(quantity, tuple(shapes.items()), tile, dtype, device)
    # What every tile takes whole goes to the device once.
    whole = {name: array for name, array in arrays.items() if array.shape == shapes[name]}
    sliced = {name: array for name, array in arrays.items() if name not in whole}

    def new_worker() -> Compute:
        blank = tuple(np.empty(tile, output.dtype or dtype) for output in quantity.outputs)
        buffers, resident = jax.device_put((blank, whole), device, may_alias=False)

        def compute(spans: tuple[slice, ...]) -> Iterable[Any]:
            nonlocal buffers
            parts = {name: _part(array, spans) for name, array in sliced.items()}
            buffers = kernel(buffers, resident | parts)
            return buffers

        return compute

    return new_worker


def _cell_worker(
    quantity: Quantity, arrays: tiling.Arrays, tile: Shape, dtype: np.dtype, device: jax.Device
) -> Callable[[], Compute]:
    """For tiles of one cell, which the kernel of a scalar call serves whatever the grid's shape."""
    kernel = _batch_kernel(quantity, tuple(arrays), 1, dtype, device)

    def compute(spans: tuple[slice, ...]) -> Iterable[Any]:
        row = np.array([_part(array, spans).item() for array in arrays.values()], dtype)
        return (np.asarray(result).reshape(tile) for result in kernel(row))

    return lambda: compute


def _fill_by_tiles(
    quantity: Quantity,
    arrays: tiling.Arrays,
    results: list[np.ndarray],
    dtype: np.dtype,
    device: jax.Device,
    progress: bool | None,
) -> None:
    shape = results[0].shape
    workers = worker_count(device)
    if quantity.shared_axes is None:
        tile = tiling.tile_shape(quantity, arrays, shape, device.platform)
    else:
        tile = tiling.shared_tile(quantity.shared_axes, arrays, shape, device.platform, workers)
    new_worker = (_cell_worker if math.prod(tile) == 1 else _tile_worker)(
        quantity, arrays, tile, dtype, device
    )

    count = tiling.tile_count(shape, tile)
    workers = min(workers, count)
    # Workers take runs of neighbouring tiles, so that they seldom fault on the same page.
    run = max(1, count // (16 * workers))
    runs = iter(range(0, count, run))
    stopped = threading.Event()

    def work(advance: Callable[[], None]) -> None:
        # These settings are local to a thread.
        with jax.enable_x64(dtype == np.float64), jax.disable_jit(False):
            compute = new_worker()
            for first in runs:
                for piece in tiling.tiles(shape, tile, range(first, min(first + run, count))):
                    if stopped.is_set():
                        return
                    for result, buffer in zip(results, compute(piece.computed), strict=True):
                        # A NumPy view that outlived this line would block the buffer's reuse.
                        result[piece.new] = np.asarray(buffer)[piece.kept]
                    advance()

    with progress_bar(quantity.name, count, progress) as bar:
        if count == 1:
            work(bar.advance)
            return
        with ThreadPoolExecutor(workers) as pool:
            try:
                running = {pool.submit(work, bar.advance) for _ in range(workers)}
                while running:
                    finished, running = wait(running, 0.25, FIRST_EXCEPTION)
                    for future in finished:
                        future.result()
                    bar.refresh()
            finally:  # after an error or Ctrl-C, the other workers stop at their next tile
                stopped.set()


def _part(array: np.ndarray, spans: tuple[slice, ...]) -> np.ndarray:
    return array[
        tuple(s if size > 1 else slice(None) for s, size in zip(spans, array.shape, strict=True))
    ]
