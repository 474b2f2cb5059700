"""Where the runner's tasks run: on this machine's cores, or on a Dask cluster. Each task gets one thread."""

import os
import pickle
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError
from functools import lru_cache
from typing import Any

from threadpoolctl import ThreadpoolController

from ambulo.core import progress
from ambulo.core.errors import InputError, require
from ambulo.core.provenance import code_digest

Numbered = tuple[int, Any]
CONNECTING_S, WATCH_EVERY_S = 10, 0.5
_one_at_a_time = threading.Lock()


@lru_cache(maxsize=1)
def _thread_pools(modules: int) -> ThreadpoolController:
    """Finding them is slow, so it is done again only when more has been imported."""
    return ThreadpoolController()


def call(function: Callable[[Any, Any], Any], shared: Any, number: int, task: Any) -> Numbered:
    """One task's number and result, on one thread: more would change the order of sums, and so the result."""
    with _thread_pools(len(sys.modules)).limit(limits=1):
        return number, function(shared, task)


def _call_in_worker(function: Callable[[Any, Any], Any], shared: Any, number: int, task: Any) -> Numbered:
    progress.silence()
    os.environ["OMP_NUM_THREADS"] = "1"  # For libraries that the task is yet to load.
    with _one_at_a_time:  # PyTorch has one random state for all of a process's threads.
        return call(function, shared, number, task)


def on_cores(
    function: Callable[[Any, Any], Any], shared: Any, pending: Sequence[Numbered], jobs: int | None
) -> Iterator[Numbered]:
    """Each task's number and result, as it finishes. A single worker is this process itself."""
    import joblib

    jobs = min(jobs or joblib.cpu_count(), len(pending))
    if jobs == 1:
        yield from (call(function, shared, *item) for item in pending)
        return
    with joblib.parallel_config("loky", inner_max_num_threads=1), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "A worker stopped")  # Loky replaces a worker whose memory has grown.
        warnings.filterwarnings("ignore", r"\d+ tasks ")  # On a stop, joblib remarks on the work that it drops.
        calls = (joblib.delayed(_call_in_worker)(function, shared, *item) for item in pending)
        try:
            yield from joblib.Parallel(
                jobs, return_as="generator_unordered", initializer=_start_worker, initargs=(os.getpid(),)
            )(calls)
        except BrokenExecutor as error:
            raise InputError(
                "A worker was killed, perhaps for want of memory. Run again with a lower --jobs."
            ) from error


def _start_worker(parent_id: int) -> None:
    os.environ["POLARS_MAX_THREADS"] = "1"
    if os.name == "posix":
        threading.Thread(target=_end_with_parent, args=(parent_id,), daemon=True).start()


def _end_with_parent(parent_id: int) -> None:
    """A parent that is killed outright cannot stop its workers. They then get another parent."""
    while os.getppid() == parent_id:
        time.sleep(WATCH_EVERY_S)
    os._exit(1)


def _call_on_cluster(digest: str, shared: bytes, packed: bytes) -> Numbered:
    if digest != code_digest():
        raise InputError(
            "A worker has another version of ambulo or of its libraries. Install the same on every machine."
        )
    function, number, task = pickle.loads(packed)
    return _call_in_worker(function, pickle.loads(shared), number, task)


def on_cluster(
    function: Callable[[Any, Any], Any], shared: Any, pending: Sequence[Numbered], address: str
) -> Iterator[Numbered]:
    """As `on_cores`, through the Dask scheduler at `address`. Its workers must run the same code."""
    distributed = require("distributed", "dask")
    try:
        client = distributed.Client(address, timeout=CONNECTING_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}. Start one with `dask scheduler`.") from error
    with client, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        if not client.nthreads():
            print(f"Waiting for a worker to join {address}", file=sys.stderr)
        # As a task's result, the shared data can be made again when its worker dies; scattered data cannot.
        held = client.submit(bytes, pickle.dumps(shared), pure=False)
        futures = (
            client.submit(_call_on_cluster, code_digest(), held, pickle.dumps((function, *item)), pure=False)
            for item in pending
        )
        try:
            yield from (future.result() for future in distributed.as_completed(futures, loop=client.loop))
        except (distributed.KilledWorker, CancelledError) as error:
            raise InputError(
                f"The cluster at {address} lost the work ({type(error).__name__}). Run again to carry on."
            ) from error
