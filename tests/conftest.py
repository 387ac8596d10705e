import jax
import pytest


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and jax.default_backend() != "gpu":
        pytest.skip("JAX finds no GPU")


@pytest.fixture
def x64():
    with jax.enable_x64(True):
        yield
