"""Freezing measured alone, on one signal in memory, by the job that `analyze` runs."""

import polars as pl
from numpy.typing import ArrayLike

from ambulo.core.errors import UnusableError
from ambulo.core.recording import Recording
from ambulo.core.study import ReadKeywords, ReadOptions
from ambulo.core.tables import IDENTITY, rounded
from ambulo.fog.analysis import prepare
from ambulo.fog.endpoints import EPISODES
from ambulo.fog.episodes import EpisodeRules
from ambulo.io.alone import study_of
from ambulo.io.memory import Data
from ambulo.models.model import ModelLike, load_model
from ambulo.models.roster import Roster
from ambulo.workflow.job import NoValue, Request
from ambulo.workflow.scanning import scan_alone


def find_episodes(
    data: "Recording | Data",
    *,
    model: ModelLike | None = None,
    rules: EpisodeRules | None = None,
    time_s: "ArrayLike | None" = None,
    **options: ReadKeywords,
) -> pl.DataFrame:
    """The episodes of freezing in one signal, as `analyze` finds them.

    For the time that was measured, the interval of the percentage frozen and any cautions, call `analyze`.

    Parameters
    ----------
    data : array of shape (samples, 3 or 6), frame or Recording
        Acceleration as x, y and z, then perhaps angular velocity; or anything else that `as_recording` takes.
    model : Model, path or name, optional
        By default the shipped one for the site: the lower back, an ankle or a shank.
    rules : EpisodeRules, optional
        What counts as one episode.
    time_s : array, shape (samples,), optional
        Without any times, give `rate_hz`.
    **options
        Those of `ReadOptions`, such as `rate_hz` and `acc_unit`. `site` places a lone sensor, or picks one of several.
        As in `analyze`, the others still tell when the person walked.

    Returns
    -------
    DataFrame
        `start_s`, `end_s`, `duration_s`, the `mean_p_fog` from 0 to 1, `fog_model` and `fog_site`.

    Raises
    ------
    UnusableError
        If the model cannot read these sensors, or the signal is too short, off the body, or from another site.
    """
    study, given = study_of(data, time_s, options), None if model is None else load_model(model, "fog")
    job = prepare(Request(study, given, ReadOptions(**options), [rules]))
    if isinstance(job, NoValue):
        raise UnusableError(job.reason)
    result = scan_alone(job, study.entries[0])
    found = result if isinstance(result, NoValue) else job.conclude(study, [result], Roster()).recordings[0]
    if isinstance(found, NoValue):
        raise UnusableError(f"the data: {found.reason}")
    names = [column.name for column in EPISODES.columns if column not in IDENTITY]
    return rounded(found.tables[EPISODES.name].select(names))
