"""One signal in memory as a study of its own, so that a stage that is called alone reads it as `analyze` would."""

from collections.abc import Mapping
from typing import Any

from numpy.typing import ArrayLike

from ambulo.core.errors import InputError
from ambulo.core.recording import Recording
from ambulo.core.study import ReadOptions, Study
from ambulo.io.memory import Data, as_recording
from ambulo.io.studies import read_study


def study_of(data: "Recording | Data", time_s: ArrayLike | None, options: Mapping[str, Any]) -> Study:
    """A study with one entry.

    Parameters
    ----------
    data : Recording, or what `as_recording` takes
    time_s : array, shape (samples,), or None
    options : mapping
        Those of `ReadOptions`.
    """
    if not isinstance(data, Recording):
        return read_study(as_recording(data, time_s=time_s, **options))
    if time_s is not None:
        raise InputError("A Recording has its own clock. Leave out time_s.")
    return read_study(data, ReadOptions(**options))
