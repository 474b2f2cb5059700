"""The `ambulo` program. What is set here holds for the whole process, so a caller of the library gets none of it."""

import atexit
import gc
import os
import sys
import threading
import time

from ambulo.cli import main

STARTING_CPU_S = 2.0


def run() -> None:
    """Run the command line, set up for a quick start and end."""
    _put_off_collecting()
    # By default, OpenBLAS's idle threads spin for 2**26 cycles, on cores that may be shared with ours.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")
    from ambulo.cli.commands import app

    app.keep_only(sys.argv[1:])
    main()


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
