"""The `ambulo` program. What is set here holds for the whole process, so a caller of the library gets none of it."""

import atexit
import gc
import threading

from ambulo.cli import main

STARTING_S = 2.0


def run() -> None:
    """Run the command line, without a search for cyclic garbage while it starts or ends.

    Imports make some hundred thousand objects that all stay. Searching those takes a quarter of a short command's time.
    """
    gc.disable()
    started = threading.Timer(STARTING_S, gc.enable)
    started.daemon = True
    started.start()
    atexit.register(gc.freeze)
    main()
