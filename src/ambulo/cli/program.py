"""The `ambulo` program. What is set here holds for the whole process, so a caller of the library gets none of it."""

import atexit
import gc
import os
import sys
import threading
import time
from importlib import import_module
from types import ModuleType

from ambulo.cli import main

STARTING_CPU_S = 2.0
SELDOM_USED = ("numpy.f2py", "numpy.testing", "scipy.special")
"""SciPy's filters import these, which takes longer than measuring a short walk."""


def run() -> None:
    """Run the command line, set up for a quick start and end."""
    _put_off_collecting()
    # By default, OpenBLAS's idle threads spin for 2**26 cycles, on cores that may be shared with ours.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")
    from ambulo.cli.commands import app

    app.keep_only(sys.argv[1:])
    if sys.argv[1:] and "--help" not in sys.argv:
        for name in SELDOM_USED:
            _put_off_importing(name)
    main()


def _put_off_importing(name: str) -> None:
    """Gives its package a stand-in, which imports the real module when anything in it is used, and is then replaced."""
    package, _, attribute = name.rpartition(".")
    stand_in = ModuleType(name)
    vars(stand_in)["__getattr__"] = lambda wanted: getattr(import_module(name), wanted)
    vars(import_module(package)).setdefault(attribute, stand_in)


def _put_off_collecting() -> None:
    """Imports make some hundred thousand objects that all stay. Searching them takes a quarter of a short command."""
    gc.disable()
    threading.Thread(target=_collect_once_started, daemon=True).start()
    atexit.register(gc.freeze)


def _collect_once_started() -> None:
    while (left_s := STARTING_CPU_S - time.process_time()) > 0:
        time.sleep(max(left_s, 0.1))
    gc.freeze()  # Or the first search would cover them all, and hold up a live cue.
    gc.enable()
