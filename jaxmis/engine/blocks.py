"""A job whose cells share work in groups that the quantity itself forms."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import jax
import numpy as np

from jaxmis.engine import kernels, tiling
from jaxmis.engine.devices import Devices
from jaxmis.engine.job import Job
from jaxmis.engine.progress import Bar, progress_bar
from jaxmis.engine.threads import share_out

_SLAB_CELLS = 2**20
"""Groups are formed among so many cells at a time, which bounds the memory that they take."""
_FEW_CELLS, _MANY_ON_CPU, _MANY_ON_GPU = 128, 1024, 16384
"""The sizes of a batch. Each one needs a kernel."""


def fill(job: Job, results: list[np.ndarray], threads: Devices, progress: bool | None) -> None:
    slab = tiling.slab_shape(job, _SLAB_CELLS)
    with progress_bar(job.quantity.name, job.cells, progress) as bar:
        for number in range(tiling.tile_count(job.shape, slab)):
            part = job.part(spans := tiling.tile_at(job.shape, slab, number).new)
            found = [np.empty(part.cells, each) for each in job.dtypes]
            _fill_slab(part, found, threads, bar)
            for result, flat in zip(results, found, strict=True):
                result[spans] = flat.reshape(part.shape)


def _fill_slab(job: Job, results: list[np.ndarray], threads: Devices, bar: Bar) -> None:
    assert job.quantity.block is not None
    values = {name: np.broadcast_to(a, job.shape).reshape(-1) for name, a in job.arrays.items()}
    # The largest go first, so that the threads finish together.
    groups = sorted(job.quantity.block(values), key=lambda group: -len(group[0]))

    @contextmanager
    def worker(device: jax.Device) -> Iterator[Callable[[int], int]]:
        many = _MANY_ON_CPU if device.platform == "cpu" else _MANY_ON_GPU
        run = kernels.Runner(device)

        def fill_group(number: int) -> int:
            members, parts = groups[number]
            for some, shared, own in parts(run):
                size = many if len(some) > 3 * _FEW_CELLS else _FEW_CELLS
                for start in range(0, len(some), size):
                    batch = np.minimum(np.arange(start, start + size), len(some) - 1)
                    cells = members[some[batch]]
                    rows = np.array([value[cells] for value in values.values()])
                    arguments = rows, shared, jax.tree.map(lambda each, at=batch: each[at], own)
                    found = kernels.for_group(job, arguments, device)(*arguments)
                    for result, each in zip(results, found, strict=True):
                        result[cells] = each
            return len(members)

        with job.settings():
            yield fill_group

    share_out(range(len(groups)), worker, threads, bar)
