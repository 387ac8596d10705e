"""The device that a job runs on, and how many threads feed it."""

import os

import jax

from jaxmis import checks

DEVICES = ("cpu", "gpu")


def find_device(device: "str | jax.Device | None") -> jax.Device:
    """The named device, or JAX's default. A missing GPU is an error, never a CPU."""
    if device is None:
        default = jax.config.values["jax_default_device"]
        return default if isinstance(default, jax.Device) else jax.local_devices(backend=default)[0]
    if isinstance(device, jax.Device):
        return device
    platform = checks.choice("device", device, DEVICES)
    try:
        return jax.local_devices(backend=platform)[0]
    except RuntimeError as error:
        advice = " For an NVIDIA GPU, install jaxmis with its cuda extra." * (platform == "gpu")
        raise ValueError(
            f"device={platform!r} was asked for, but JAX finds no {platform.upper()}; "
            f"it runs on {jax.default_backend()!r} here.{advice}"
        ) from error


def describe(device: jax.Device) -> str:
    return "cpu" if device.platform == "cpu" else f"{device.platform} ({device.device_kind})"


def worker_count(device: jax.Device) -> int:
    """A thread for each core; for a GPU two, so that one tile is copied while the next runs."""
    if device.platform != "cpu":
        return 2
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
