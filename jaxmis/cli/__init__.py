"""The command line: parse, call, print."""

import atexit
import gc
import os
import shlex
import signal
import sys

from jaxmis.cli import options
from jaxmis.cli.commands import app
from jaxmis.frontend.defaults import TooSlowError


def main(arguments: list[str] | None = None) -> None:
    """Run a command. Bad input ends in one message and exit status 2."""
    typed = sys.argv[1:] if arguments is None else arguments
    # JAX would otherwise claim three quarters of a GPU's memory, however small the job.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    if arguments is None:
        _own_the_process()
    try:
        if typed[:1] != ["advise"]:  # which takes the words of its users' own fields
            options.refuse_aliases(typed)
        app(arguments, prog_name="jaxmis")
    except (ValueError, TypeError, MemoryError, OSError) as error:
        choices = _with_each_method(typed) if isinstance(error, TooSlowError) else ""
        print(f"Error: {error}{choices}", file=sys.stderr)
        raise SystemExit(2) from None


def _own_the_process() -> None:
    # A terminated command still removes its unfinished files.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    # Imports leave little garbage, and searching for it then and at the exit slows every command.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


def _with_each_method(typed: list[str]) -> str:
    without_clip = [word for word in typed if word != "--clip"]
    return (
        f" To wait for them, run\n  jaxmis {shlex.join(typed)} --method exact\n"
        "For the papers' formulas, which are quick but fail for small test sets, run\n"
        f"  jaxmis {shlex.join(without_clip)} --method asymptotic"
    )
