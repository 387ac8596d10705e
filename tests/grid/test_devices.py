import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

import jaxmis as jm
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


@pytest.mark.parametrize("axis", ["delta", "p"])
def test_float32_lowers_for_cuda_without_float64_or_the_host(axis, x64):
    at = {
        k: jnp.asarray(v, "float32")
        for k, v in textbook.without(textbook.scenarios(0, 9), axis).items()
    }
    traced = jax.jit(lambda at: jm.boundary(solve_for=axis, **at)).trace(at)
    code = traced.lower(lowering_platforms=("cuda",)).as_text()
    assert "9xf32" in code
    assert [word for word in ("xf64", "custom_call", "optimization_barrier") if word in code] == []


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
