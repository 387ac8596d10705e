"""A quantity compiled for a batch of points, for a tile, or to fill part of a result."""

import threading
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.sharding import make_single_device_sharding

from jaxmis.engine import traces
from jaxmis.engine.job import Arrays, Job, Shape
from jaxmis.engine.mapping import map_points
from jaxmis.engine.quantity import Values
from jaxmis.xla.fusion import CPU_OPTIONS, CPU_TILE_OPTIONS

Results = tuple[Array, ...]


class _Slot:
    """Holds one kernel. Threads that need it at the same time wait for one compilation."""

    def __init__(self, key: tuple[Any, ...]) -> None:
        self._key, self._lock = key, threading.Lock()
        self.kernel: Any = None

    def fill(
        self, function: Any, arguments: Any, device: jax.Device, on_cpu: Any, **options: Any
    ) -> Any:
        # Without this precision a GPU would round float32 to 10 bits in a user's matrix product.
        with self._lock, jax.default_matmul_precision("highest"):
            if self.kernel is None:
                function = traces.from_disk(function, arguments, self._key, device.platform)
                lowered = jax.jit(function, **options).lower(*arguments)
                # Compiled ahead of time, a kernel runs at once even while a user's `jit` traces.
                self.kernel = lowered.compile(on_cpu if device.platform == "cpu" else None)
        return self.kernel


@lru_cache(maxsize=512)
def _slot(*key: Any) -> _Slot:
    """The slot for a key, which begins with a quantity or with the name of a function."""
    return _Slot(key)


def _on(device: jax.Device, shape: Shape, dtype: Any) -> jax.ShapeDtypeStruct:
    return jax.ShapeDtypeStruct(shape, dtype, sharding=make_single_device_sharding(device))


def for_point(job: Job, device: jax.Device) -> Callable[[np.ndarray], Array]:
    """A kernel with one array in and one out, as each costs a transfer. Codes come as floats."""
    slot = _slot(job.quantity, *job.values, job.precision, device)
    if slot.kernel:
        return slot.kernel

    def point(row: Array) -> Array:
        return jnp.array(job.quantity.at(dict(zip(job.values, row, strict=True))), job.dtype)

    return slot.fill(point, [_on(device, (len(job.values),), job.dtype)], device, CPU_OPTIONS)


def for_batch(job: Job, size: int, device: jax.Device) -> Callable[[np.ndarray], Results]:
    """A kernel that takes all its values as the rows of one array."""

    def batch(rows: Array) -> Results:
        return _block(job, dict(zip(job.values, rows, strict=True)))

    slot = _slot(job.quantity, *job.values, size, job.precision, device)
    rows = (len(job.values), size)
    return slot.kernel or slot.fill(batch, [_on(device, rows, job.dtype)], device, CPU_OPTIONS)


def for_group(job: Job, arguments: tuple, device: jax.Device) -> Callable[..., Results]:
    """A kernel for a batch of a block's cells. It takes rows of values, then the block's arrays."""

    def batch(rows: Array, shared: Any, own: Any) -> Results:
        def cell(row: Array, own: Any) -> Results:
            values: dict[str, Any] = dict(zip(job.values, row, strict=True))
            values["block"] = shared, own
            return job.quantity.at(values)

        return _cast(job, jax.vmap(cell, (1, 0))(rows, own))

    return _for_arrays(batch, arguments, device, job.quantity, *job.values, job.precision)


class Runner:
    """Calls jaxmis's own functions on one thread, compiled for their options and arrays' shapes."""

    def __init__(self, device: jax.Device) -> None:
        self._device = device
        self._last: dict[tuple[Any, ...], Any] = {}

    def __call__(
        self, function: Callable[..., Any], *arguments: Any, kept_as: str = "", **options: Any
    ) -> Any:
        """A result overwrites this function's last one that was `kept_as` the same name.

        Fresh memory for a large result can cost more than its arithmetic.
        """

        def compute(buffers: Any, *arguments: Any) -> Any:
            return function(*arguments, **options)

        compute.__name__ = function.__name__  # which names the kernel in a profile
        key = f"{function.__module__}.{function.__name__}", *options.items()
        shapes = tuple(np.shape(each) for each in jax.tree.leaves(arguments))
        buffers = self._last.pop((kept_as, key, shapes), ())
        found = _for_arrays(
            compute, (buffers, *arguments), self._device, *key, donate_argnums=0, keep_unused=True
        )(buffers, *arguments)
        if kept_as:
            self._last[kept_as, key, shapes] = found
        return found


def _for_arrays(
    function: Callable[..., Any], arguments: Any, device: jax.Device, *key: Any, **options: Any
) -> Any:
    slot = _slot(*key, *(each.shape for each in jax.tree.leaves(arguments)), device)
    if slot.kernel:
        return slot.kernel
    kinds = jax.tree.map(lambda each: _on(device, each.shape, each.dtype), arguments)
    return slot.fill(function, kinds, device, CPU_TILE_OPTIONS, **options)


def _block(job: Job, values: Values) -> Results:
    return _cast(job, map_points(job.quantity.at, values))


def _cast(job: Job, results: Results) -> Results:
    return tuple(each.astype(dtype) for each, dtype in zip(results, job.dtypes, strict=True))


def _for_block(
    function: Callable[..., Results],
    job: Job,
    arrays: Arrays,
    tile: Shape,
    device: jax.Device,
    buffers: Shape | None,
    *others: Any,
) -> Any:
    """`function` takes buffers to write into, a tile's values, and perhaps `others`."""
    shapes = {name: tuple(map(min, array.shape, tile)) for name, array in arrays.items()}
    slot = _slot(job.quantity, function.__name__, *shapes.items(), buffers, job.precision, device)
    if slot.kernel:
        return slot.kernel
    donated = () if buffers is None else tuple(_on(device, buffers, each) for each in job.dtypes)
    values = {name: _on(device, shape, job.dtype) for name, shape in shapes.items()}
    arguments = [donated, values, *others]
    return slot.fill(
        function, arguments, device, CPU_TILE_OPTIONS, donate_argnums=0, keep_unused=True
    )


def for_tile(
    job: Job, arrays: Arrays, tile: Shape, device: jax.Device, *, reusing: bool = True
) -> Callable[[Results, Mapping[str, Any]], Results]:
    """If `reusing`, it writes into the tile before: fresh buffers cost more than the arithmetic."""

    def compute(buffers: Results, values: Values) -> Results:
        return _block(job, values)

    return _for_block(compute, job, arrays, tile, device, tile if reusing else None)


def for_placing(
    job: Job, arrays: Arrays, tile: Shape, shape: Shape, device: jax.Device
) -> Callable[[Results, Mapping[str, Any], np.ndarray], Results]:
    """Writes a tile into results of `shape`, from a corner on, without copying them."""

    def place(results: Results, values: Values, corner: Array) -> Results:
        pairs = zip(results, _block(job, values), strict=True)
        return tuple(jax.lax.dynamic_update_slice(*pair, list(corner)) for pair in pairs)

    return _for_block(place, job, arrays, tile, device, shape, _on(device, (len(tile),), "int32"))


def working_bytes(kernel: Any) -> int:
    """What a kernel holds while it runs, apart from its values and its results."""
    return kernel.memory_analysis().temp_size_in_bytes
