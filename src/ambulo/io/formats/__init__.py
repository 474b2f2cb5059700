"""One module per file format or data set's layout. A new one is a module here and a name in a list below.

The protocols describe those modules, so a module's function takes no `self`. Each is imported when it is first tried.
"""

from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Protocol, runtime_checkable

from ambulo.core.study import ReadOptions, Study
from ambulo.io.raw import Raw
from ambulo.io.tabular.text import TextFile

# Tried in order: those known by their suffix, then those known by their first lines, then any table.
FILE_FORMATS = (
    *("parquet", "c3d", "trc", "cwa", "gt3x", "geneactiv_bin", "apdm_h5", "edf", "xdf", "mobilised", "bids"),
    *("kaggle", "weargait", "xsens", "apdm", "actigraph", "shimmer", "phone", "watch", "phyphox", "sensorlog"),
    *("delsys", "geneactiv", "pads", "daphnet", "bxhc"),
    *("headerless", "table"),
)
SUFFIXES: tuple[str, ...] = (".csv", ".tsv", ".txt", ".xlsx", ".parquet", ".pq", ".c3d", ".trc")
SUFFIXES += (".cwa", ".gt3x", ".h5", ".hdf5", ".bin", ".edf", ".bdf", ".xdf", ".mat")
"""Those of the files that may hold signals, where no table says which do."""
LAYOUTS = (
    *("folder", "kaggle", "weargait", "pads", "daphnet", "bxhc", "bids", "mobilised"),
    *("phone", "mocap", "file_per_person"),
)


class FileFormat(Protocol):
    """Reads one kind of file, and leaves its clock, units and sites for `io.standardise` to settle."""

    NAME: str
    """What `ambulo info` calls it."""

    def recognises(self, file: TextFile) -> bool:
        """Whether the file is of this format, by its name or its first lines. Every file is asked, so it is quick."""

    def parse(self, file: TextFile, options: ReadOptions) -> Iterator[Raw]:
        """The samples in blocks of bounded size. Raises InputError with what is wrong and what to do."""


@runtime_checkable
class SeveralClocks(Protocol):
    """A file format whose sensors may each have their own clock. It has `sensors` in place of `parse`."""

    def sensors(self, file: TextFile, options: ReadOptions) -> list[Iterator[Raw]]:
        """For each clock, what `parse` would give."""


@runtime_checkable
class WithCompanions(Protocol):
    """A file format that opens other files too."""

    def companions(self, path: Path) -> list[Path]:
        """Those files, so that no output overwrites one and no result is reused once one has changed."""


class DataSetLayout(Protocol):
    """Knows whose recording each file in a folder is."""

    def open_study(self, folder: Path, options: ReadOptions) -> Study | None:
        """The recordings and people, with no signal read. None if the folder is not laid out this way."""


def format_of(file: TextFile) -> FileFormat:
    """The first of `FILE_FORMATS` that recognises the file. The last recognises any."""
    modules = (import_module(f"{__name__}.{name}") for name in FILE_FORMATS)
    return next(module for module in modules if module.recognises(file))


def layouts() -> Iterator[DataSetLayout]:
    """`LAYOUTS`, in the order in which they are tried."""
    return (import_module(f"{__name__}.{name}") for name in LAYOUTS)
