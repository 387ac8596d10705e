import os
import re
import subprocess
import sys
from functools import cache, partial
from types import SimpleNamespace

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

import jaxmis as jm
from jaxmis.engine import devices, in_memory, kernels, route, tiling
from jaxmis.engine.request import Request
from tests import textbook

GRID = {
    "alpha": np.linspace(0.05, 0.85, 23),
    "n": np.geomspace(30, 1e4, 19),
    "p00": np.linspace(0.55, 0.99, 31),
    "p11": np.linspace(0.55, 0.99, 37),
    "delta": np.linspace(0.001, 0.1, 29),
}
JOBS = [
    (jm.mse_difference, None),
    (jm.best_estimator, None),
    (jm.gradient(jm.mse_difference, "p00"), None),
    *((jm.boundary, axis) for axis in ("delta", "n", "alpha", "p00", "p")),
]


def arguments(axis):
    return GRID if axis is None else textbook.without(GRID, axis) | {"solve_for": axis}


@pytest.mark.skipif(jax.default_backend() == "gpu", reason="there is a GPU")
def test_a_missing_gpu_is_an_error():
    with pytest.raises(ValueError, match=r"no GPU.*cuda extra"):
        jm.surface(alpha=0.3, n=100, p=0.8, device="gpu")


@pytest.mark.parametrize(("function", "axis"), JOBS[:4] + JOBS[-1:])
def test_float32_tiles_lower_for_cuda_without_float64_or_the_host(function, axis):
    job = Request(function, arguments(axis), None, "float32").job()
    with job.settings():
        traced = jax.jit(partial(kernels._block, job)).trace(job.arrays)
        code = traced.lower(lowering_platforms=("cuda",)).as_text()
    assert "23x19x" in code
    assert [word for word in ("f64", "custom_call", "infeed", "outfeed") if word in code] == []


def test_tiles_go_to_every_device(tmp_path):
    script = """
import sys, jax, numpy as np, xarray as xr, jaxmis as jm
from jaxmis.engine import kernels
used, for_tile = set(), kernels.for_tile
kernels.for_tile = lambda *arguments: used.add(arguments[3].id) or for_tile(*arguments)
p = np.linspace(0.5, 1, 300)
grid = dict(alpha=np.linspace(0.1, 0.9, 20), n=100, p00=p, p11=p, delta=0.1)
one = jm.sweep(jm.mse_difference, **grid, device=jax.devices("cpu")[2])
assert used == {2}, used
for out in (None, sys.argv[1]):
    used.clear()
    several = jm.sweep(jm.mse_difference, **grid, device="cpu", out=out)
    assert (used, several.attrs["device"]) == ({0, 1, 2}, "cpu × 3"), used
    xr.testing.assert_allclose(several, one, rtol=1e-12)
kept = jm.sweep(jm.mse_difference, **grid, device=jax.devices("cpu")[1:], on_device=True)
print(kept.device.id, kept.dtype)
"""
    command = [sys.executable, "-c", script, tmp_path / "a.zarr"]
    environment = os.environ | {"JAX_NUM_CPU_DEVICES": "3"}
    assert subprocess.check_output(command, env=environment, text=True) == "1 float64\n"


def test_a_gpus_tiles_are_sized_by_its_memory():
    def tile_cells(gigabytes):
        card = SimpleNamespace(
            platform="gpu", memory_stats=lambda: {"bytes_limit": gigabytes << 30}
        )
        return np.prod(tiling.plan(job, card, 2, padded=True).tile)

    grid = dict.fromkeys(("alpha", "delta"), np.linspace(0.1, 0.4, 1000)) | {"n": np.arange(1, 999)}
    job = Request(jm.boundary, grid | {"solve_for": "p"}, None, "float64").job()
    assert 1e5 < tile_cells(2) < tile_cells(60) / 10 < 2**24


@pytest.mark.parametrize("memory", [None, 2**40, 12_000_000])
def test_a_result_stays_on_the_device(memory, monkeypatch):
    """With memory of its own a device takes one tile, or else several."""
    grid = arguments("delta")
    expected = jm.surface(**grid)
    monkeypatch.setattr(route, "free_memory", lambda device: memory)
    found = jm.surface(**grid, on_device=True)
    assert isinstance(found, jm.Boundary)
    for array, name in zip(found, expected, strict=True):
        assert (isinstance(array, jax.Array), array.dtype) == (True, expected[name].dtype)
        assert_allclose(array, expected[name], rtol=1e-11)


def test_an_exact_result_stays_on_the_device_and_too_large_a_one_is_refused(monkeypatch):
    at = {"estimator": "ppi", "alpha": [0.2, 0.3], "n": [9, 20], "p": 0.8, "delta": [0, 0.1]}
    expected = jm.sweep(jm.mse, **at)  # which for this estimator is exact
    monkeypatch.setattr(route, "free_memory", lambda device: 10**8)
    found = jm.sweep(jm.mse, **at, method="exact", dtype="float32", on_device=True)
    assert_allclose(found, expected, rtol=1e-4)
    with pytest.raises(MemoryError, match="On the device"):
        jm.sweep(jm.mse_difference, **GRID, on_device=True)


def test_memory_in_use_is_not_free():
    card = SimpleNamespace(
        platform="gpu", memory_stats=lambda: {"bytes_limit": 9, "bytes_in_use": 7}
    )
    assert devices.free_memory(card) == 2
    assert len(devices.feeders((card,), is_costly=True)) == 2


def test_costly_tiles_shrink_to_a_devices_memory_and_return_through_pinned_memory(monkeypatch):
    p = np.linspace(0.6, 0.99, 40)
    at = {"estimator": "misclassification", "alpha": np.linspace(0.1, 0.5, 8), "n": 30, "delta": 0}
    at |= {"p00": p, "p11": p, "method": "exact"}
    needs, kinds, working_bytes, put = [], set(), kernels.working_bytes, jax.device_put
    monkeypatch.setattr(
        kernels, "working_bytes", lambda k: needs.append(working_bytes(k)) or needs[-1]
    )
    monkeypatch.setattr(jax, "device_put", lambda x, to: kinds.add(to.memory_kind) or put(x, to))
    monkeypatch.setattr(in_memory, "free_memory", lambda device: 2**40)
    expected = jm.sweep(jm.mse, **at)
    monkeypatch.setattr(in_memory, "free_memory", lambda device: 3 * needs[0])
    assert_allclose(jm.sweep(jm.mse, **at), expected, rtol=1e-11)
    assert (needs[-1] <= 0.75 * needs[0], kinds) == (True, {"pinned_host"})


def test_single_cells_stay_on_the_cpu_unless_a_device_is_named(monkeypatch):
    card, cpu = SimpleNamespace(platform="gpu"), tuple(jax.devices("cpu"))
    monkeypatch.setattr(devices, "_local", lambda platform: cpu if platform == "cpu" else (card,))

    def chosen(device=None, **given):
        at = {"alpha": 0.3, "n": 100, "p00": 0.8, "p11": 0.7} | given
        return route.devices_for(Request(jm.boundary, at, None, "float64").job(), device)

    p, true = np.linspace(0.6, 1, 300), {"method": "exact", "clip": True}
    assert chosen() == chosen(p00=[0.8]) == chosen(n=[50, 60], **true) == cpu
    assert chosen("gpu") == chosen(p00=p) == chosen(p00=p, p11=p, **true) == (card,)
    assert jm.bias_slope(alpha=0.5, p=0.5) == 1


def test_running_out_of_memory_says_what_to_do(x64):
    job = Request(jm.bias_slope, {"alpha": 0.3, "p": 0.8}, None, "float64").job()
    with pytest.raises(MemoryError, match="ran out of memory"), job.settings():
        jnp.zeros(2**47).block_until_ready()


def test_the_fusion_hints_take_effect():
    """The terms that a row of n shares are stored once, so few loops run over the whole tile."""
    grid = {"alpha": 0.3, "n": GRID["n"], "p00": GRID["p00"], "p11": GRID["p11"]}
    job, cpu = Request(jm.boundary, grid, None, "float64").job(), jax.devices("cpu")[0]
    with job.settings():
        code = kernels.for_tile(job, job.arrays, job.shape, cpu).as_text()
    loops = re.findall(r"= f64\[([\d,]+)\]\S* fusion", code[code.index("ENTRY") :])
    assert loops.count("31,37") >= 7
    assert 2 <= sum(shape.endswith("19,31,37") for shape in loops) <= 3


def test_new_shapes_and_equal_functions_share_kernels(compilations):
    for size in range(130, 250, 13):
        p = np.linspace(0.5, 1, size)
        ours = jm.sweep(jm.bias_slope, alpha=p[:-1] / 2, p=p)
        own = jm.sweep(lambda a, b: a + 7 * b, axes={"a": p, "b": p[1:]})
        flat = jm.bias_slope(alpha=0.5, p=np.repeat(p, 200))
        assert_allclose(ours[0], jm.bias_slope(alpha=0.25, p=p), rtol=1e-13)
        assert_allclose(own, np.add.outer(p, 7 * p[1:]))
        assert_allclose(flat[::200], 4 * p * (1 - p), atol=1e-15)
    assert len(compilations) == 4


@pytest.mark.gpu
@pytest.mark.parametrize(("dtype", "error"), [("float64", 1e-9), ("float32", 1e-3)])
@pytest.mark.parametrize(("function", "axis"), JOBS)
def test_gpu_agrees_with_cpu(function, axis, dtype, error):
    gpu, cpu = (
        jm.sweep(function, **arguments(axis), dtype=dtype, device=name) for name in ("gpu", "cpu")
    )
    assert gpu.attrs["device"].startswith("gpu")
    if function is jm.mse_difference:
        gpu, cpu = gpu.to_dataset(), cpu.to_dataset()
    for name in cpu:
        close = np.isclose(gpu[name], cpu[name], rtol=error, atol=error * 1e-6, equal_nan=True)
        # In float32 a cell that sits on a boundary may fall on either side of it.
        assert close.mean() >= (1 if dtype == "float64" else 0.999)


def test_the_exact_method_lowers_for_cuda_at_full_precision(x64, monkeypatch):
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    mse = jax.jit(lambda p: jm.mse("mixed", alpha=0.3, n=99, p=p, method="exact", clip=True))
    code = mse.trace(jnp.float32(0.8)).lower(lowering_platforms=("cuda",)).as_text()
    assert "64x128x256xf32" in code
    assert [word for word in ("xf64", "custom_call", "DEFAULT") if word in code] == []


@pytest.mark.gpu
@pytest.mark.parametrize(("dtype", "error"), [("float64", 1e-9), ("float32", 1e-2)])
@pytest.mark.parametrize("clip", [False, True])
def test_exact_surface_on_the_gpu(clip, dtype, error):
    p = np.linspace(0.7, 0.95, 3 if clip else 40)
    at = {"alpha": [0.2, 0.4], "n": 300, "p00": p, "p11": p, "method": "exact", "clip": clip}
    gpu, cpu = jm.surface(**at, dtype=dtype, device="gpu"), jm.surface(**at, device="cpu")
    assert_allclose(gpu.crossing, cpu.crossing, rtol=error)


@pytest.mark.gpu
def test_pointwise_calls_on_the_gpu(x64):
    gpu, at = jax.devices("gpu")[0], textbook.scenarios(0, 1000)
    result = jm.mse("mixed", **jax.device_put(at, gpu))
    assert result.devices() == {gpu}
    assert_allclose(result, textbook.mse("mixed", **at), rtol=1e-10)
    assert_allclose(jm.mse("mixed", **at), result, rtol=1e-12)


@pytest.mark.gpu
def test_the_gpu_keeps_a_result_or_stores_it(tmp_path):
    grid = arguments("delta")
    kept = jm.surface(**grid, device="gpu", on_device=True).crossing
    stored = jm.surface(**grid, device="gpu", out=tmp_path / "a.zarr").crossing
    assert kept.device.platform == "gpu"
    for found in (kept, stored):
        assert_allclose(found, jm.surface(**grid, device="cpu").crossing, rtol=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("sampling", "passes"),
    [("random", {"over_accuracies"}), ("by_prediction", {"lattice", "over_hinges", "anchors"})],
)
def test_the_true_surface_lowers_for_cuda_without_the_host(sampling, passes, monkeypatch):
    codes, fill = {}, kernels._Slot.fill

    def lower_too(slot, function, arguments, *others, **options):
        traced = jax.jit(function).trace(*arguments)
        codes[function.__name__] = traced.lower(lowering_platforms=("cuda",)).as_text()
        return fill(slot, function, arguments, *others, **options)

    monkeypatch.setattr(kernels, "_slot", cache(kernels._slot.__wrapped__))
    monkeypatch.setattr(kernels._Slot, "fill", lower_too)
    p = np.linspace(0.6, 1, 90)
    true = {"method": "exact", "clip": True, "sampling": sampling}
    jm.surface(alpha=0.3, n=30, p00=p, p11=p, **true, device="cpu")
    assert set(codes) == {*passes, "combine", "batch"}
    assert [name for name, code in codes.items() if "custom_call" in code] == []


@pytest.mark.gpu
@pytest.mark.parametrize("axes", [("p00", "p11"), ("alpha",)])
def test_the_true_surface_on_the_gpu(axes):
    at = {"alpha": 0.3, "n": [60, 700], "p00": 0.8, "p11": 0.7, "method": "exact", "clip": True}
    at |= dict.fromkeys(axes, np.linspace(0.5, 0.99, 200 if axes[1:] else 5000))
    gpu, cpu = (jm.surface(**at, device=name).crossing for name in ("gpu", "cpu"))
    assert_allclose(gpu, cpu, rtol=1e-6)
