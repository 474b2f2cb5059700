"""Arguments in, exit code out. Every command is a thin call of a public function, imported only when it runs."""

import io
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from ambulo.core.errors import InputError


@contextmanager
def _unwinding_on_signals() -> Iterator[None]:
    """By default these signals end a process on the spot, with its workers running and its drafts on the disk."""
    received: list[int] = []

    def stop(number: int, frame: object) -> None:
        if not received:  # A second one must not break off the tidying.
            received.append(number)
            sys.exit(128 + number)

    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    may_handle = threading.current_thread() is threading.main_thread()
    handled = [
        number for number in numbers if may_handle and signal.getsignal(number) == signal.SIG_DFL
    ]  # Not nohup's.
    for number in handled:
        signal.signal(number, stop)
    try:
        yield
    finally:
        for number in handled:
            signal.signal(number, signal.SIG_DFL)
        if received:  # A library may have turned the exit into an error of its own.
            sys.exit(128 + received[0])


def main() -> None:
    """Run the command line. Bad input exits with 2 and one message."""
    from ambulo.cli.commands import app

    if isinstance(sys.stdout, io.TextIOWrapper):  # As stderr does: a name that the terminal cannot show is no fault.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with _unwinding_on_signals():
            app(prog_name="ambulo")
    except InputError as error:
        print(f"ambulo: {error}", file=sys.stderr)
        sys.exit(2)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        print(f"ambulo: {place}{error.strerror or error}. Mend that, and run the same command again.", file=sys.stderr)
        sys.exit(2)
