"""The one runner for files, folds, trials and sensor sets. It keeps each finished result, so a killed run resumes."""

import inspect
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from time import monotonic
from typing import TypeVar

from ambulo.core import progress
from ambulo.core.errors import InputError
from ambulo.core.interface import checked
from ambulo.core.provenance import code_digest
from ambulo.core.study import Entry, Study
from ambulo.io.folders.scratch import naming_full_disk
from ambulo.run import pieces, workers

Kept = TypeVar("Kept")
Shared = TypeVar("Shared")
Task = TypeVar("Task")
RESUME_FOLDER = ".resume"
PIECE = re.compile(r"[0-9a-f]{40}\.(npz|partial)")
SOURCES = "sources/digests.npz"
"""Beside the pieces: a digest of each recording that any of them may rest on."""
WORTH_WORKERS_S = 4.0


@checked
@dataclass(frozen=True)
class Compute:
    """Where work runs. Results do not depend on the number of workers.

    Attributes
    ----------
    jobs : int, optional
        Local worker processes; by default one a core.
    device : str
        For training networks: auto, cpu, cuda or mps.
    scheduler : str, optional
        The address of a Dask scheduler, whose workers then take the place of the local ones.
    """

    jobs: int | None = None
    device: str = "auto"
    scheduler: str | None = None

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1:
            raise InputError("--jobs must be at least 1.")
        if self.device.partition(":")[0] not in ("auto", "cpu", "cuda", "mps"):
            raise InputError(f"--device must be auto, cpu, cuda or mps, not {self.device}.")


class Runner:
    """Runs tasks where `compute` says, and keeps their results under `out`. Without `out`, none is kept.

    Kept results are all dropped once a recording has left the `studies`, since a fold holds something of everyone.
    """

    def __init__(self, out: Path | None, compute: Compute | None = None, studies: Sequence[Study] = ()) -> None:
        self.compute = compute or Compute()
        self._folder = out / RESUME_FOLDER if out else None
        if self._folder and os.path.lexists(self._folder) and not self._folder.is_dir():
            raise InputError(f"{self._folder} is in the way of the folder that lets a run resume. Move it away first.")
        self._sources = {_digest(entry) for study in studies for entry in study.entries if _exists(entry)}
        if self._folder and studies and not _rests_only_on(self._folder, self._sources):
            self.forget()

    def map(
        self,
        function: Callable[[Shared, Task], Kept],
        shared: Shared,
        tasks: Sequence[Task],
        what: str,
        *,
        inputs: Callable[[Task], str] | None = None,
        quick: bool = False,
        returns: Sequence[object] = (),
    ) -> list[Kept]:
        """`function(shared, task)` for each task, in order.

        A kept result is used only if the code, `shared`, the task and the digest of its `inputs` are all unchanged.

        Parameters
        ----------
        function : callable
            It may return JSON's values, arrays, bytes, Polars frames, and any nesting of them in collections,
            dataclasses and NamedTuples. Its declared return type must lead to each such record.
        what : str
            The words beside the progress bar.
        inputs : callable, optional
            A digest of what a task reads from the disk.
        quick : bool
            Start in this process, and move to workers only if the tasks turn out to be worth the start-up.
        returns : list of types
            Further records that a result may hold, such as those behind a protocol.
        """
        records = pieces.records_in([return_type(function), *returns])
        paths = self._paths(function, shared, tasks, inputs)
        results = {
            number: kept for number, path in enumerate(paths) if (kept := pieces.load(path, records)) is not None
        }
        pending = [(number, task) for number, task in enumerate(tasks) if number not in results]
        for number, result in progress.track(self._run(function, shared, pending, quick), what, len(pending)):
            self._note_sources()
            results[number] = pieces.keep(result, records, paths[number] if paths else None)
        return [results[number] for number in range(len(tasks))]

    def forget(self) -> None:
        """Drop the kept results, once nothing more can be gained from them."""
        if self._folder:
            with suppress(OSError):  # A folder that holds anything of the user's stays.
                for piece in _pieces(self._folder):
                    piece.unlink()
                (sources := self._folder / SOURCES).unlink(missing_ok=True)
                sources.with_suffix(".partial").unlink(missing_ok=True)
                if sources.parent.is_dir():
                    sources.parent.rmdir()
                self._folder.rmdir()

    def _note_sources(self) -> None:
        """Once, before the first new piece."""
        if self._folder and self._sources:
            self._folder.mkdir(0o700, parents=True, exist_ok=True)
            with naming_full_disk(self._folder.parent):
                pieces.keep(self._sources, {}, self._folder / SOURCES)
            self._sources = set()

    def _paths(
        self, function: object, shared: object, tasks: Sequence[Task], inputs: Callable[[Task], str] | None
    ) -> list[Path]:
        if self._folder is None:
            return []
        import joblib

        _make_private(self._folder)
        common = joblib.hash((code_digest(), function, shared), "sha1")
        return [self._folder / f"{joblib.hash((common, task, inputs and inputs(task)), 'sha1')}.npz" for task in tasks]

    def _run(
        self, function: Callable[[Shared, Task], Kept], shared: Shared, pending: list[tuple[int, Task]], quick: bool
    ) -> Iterator[tuple[int, Kept]]:
        if self.compute.scheduler:
            yield from workers.on_cluster(function, shared, pending, self.compute.scheduler) if pending else ()
            return
        began, done = monotonic(), 0
        while quick and done < len(pending):
            spent_s = monotonic() - began
            if spent_s > 0.5 and spent_s / max(done, 1) * (len(pending) - done) > WORTH_WORKERS_S:
                break
            yield workers.call(function, shared, *pending[done])
            done += 1
        if pending[done:]:
            yield from workers.on_cores(function, shared, pending[done:], self.compute.jobs)


def return_type(function: Callable[..., object]) -> object:
    """What a function, or a `partial` of one, declares that it returns."""
    return inspect.signature(function).return_annotation


def _digest(entry: Entry) -> str:
    return sha256(ascii((entry.subject, entry.name)).encode()).hexdigest()


def _exists(entry: Entry) -> bool:
    """A listing may still name a file that was deleted."""
    return all(part.path.exists() for part in entry.parts)


def _rests_only_on(folder: Path, sources: set[str]) -> bool:
    """False also where it is not known what the pieces rest on."""
    noted: set[str] = pieces.load(folder / SOURCES, {}) or set()
    return bool(noted) and noted <= sources


def _pieces(folder: Path) -> list[Path]:
    return [path for path in folder.glob("*") if PIECE.fullmatch(path.name) and not path.is_symlink()]


def _make_private(folder: Path) -> None:
    """Earlier versions let everyone read the kept results."""
    with suppress(OSError):  # Not there yet, or on a disk that has no permissions.
        for piece in _pieces(folder):
            piece.chmod(0o600)
        if not folder.is_symlink():
            folder.chmod(0o700)
