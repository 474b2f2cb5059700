"""What a path in `recordings.csv` stands for: a file, a phone's export folder, or one trial of a MATLAB file."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ambulo.core.errors import InputError
from ambulo.core.study import Part, ReadOptions
from ambulo.io.formats import phone
from ambulo.io.packed import unpacked
from ambulo.io.zip_paths import is_zip


def parts_at(path: Path, options: ReadOptions) -> list[Part]:
    """The files to read. A path that holds none is kept, so that reading it fails, and costs just its recording."""
    if is_trial(path):
        return [Part(path.parent, replace(options, mat_trial=path.name))]
    return [Part(file, options) for file in phone_files(path, options) or [path]]


def is_trial(path: Path) -> bool:
    """Whether it is named as a trial's recording is: `data.mat/TimeMeasure1_Test5_Trial1`."""
    return unpacked(path.parent).suffix.lower() == ".mat" and path.parent.exists() and not path.parent.is_dir()


def phone_files(path: Path, options: ReadOptions) -> list[Path]:
    """Those that are read of a phone's export, if this is its folder."""
    with suppress(InputError, OSError):  # It is met again on reading.
        if not is_zip(path) and path.is_dir():
            return phone.signal_files(path, options)
    return []
