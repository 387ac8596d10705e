import json
import shlex

import jax
import pytest

from jaxmis.cli import commands, data_commands, main


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and jax.default_backend() != "gpu":
        pytest.skip("JAX finds no GPU")


@pytest.fixture
def x64():
    with jax.enable_x64(True):
        yield


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Runs a command in an empty folder, and returns its exit status, output and errors."""
    monkeypatch.chdir(tmp_path)
    for module in (commands, data_commands):
        monkeypatch.setattr(module, "use_compilation_cache", lambda: None)

    def run(command):
        with pytest.raises(SystemExit) as ended:
            main(shlex.split(command))
        return ended.value.code, *capsys.readouterr()

    return run


@pytest.fixture
def run_json(run):
    def run_json(command):
        status, out, err = run(f"{command} --json")
        assert (status, err) == (0, "")
        return json.loads(out, parse_constant=pytest.fail)

    return run_json
