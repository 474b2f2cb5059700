"""What Mobilise-D's reference system found in a trial of a `data.mat`."""

import numpy as np
import polars as pl

from ambulo.core.intervals import Interval
from ambulo.core.study import Entry
from ambulo.io.file_errors import naming_file, unexpected_content
from ambulo.io.formats.mobilised import trial_of


def references(entry: Entry) -> dict[str, pl.DataFrame]:
    """The walking, contacts and speeds that INDIP found in a trial, as the tables of `gait evaluate`. It may have none.

    The cameras' are not taken: they see just a part of the room, so walking elsewhere would count as wrong.
    """
    if not entry.parts or not entry.parts[0].options.mat_trial:
        return {}
    with naming_file(entry.parts[0].path), unexpected_content():
        trial = trial_of(*entry.parts[0])
        standards = trial.get("Standards")
        system = standards.get("INDIP") if isinstance(standards, dict) else None
        if not isinstance(system, dict) or (bouts := system.get("ContinuousWalkingPeriod")) is None:
            return {}
        bouts = [bout for bout in ([bouts] if isinstance(bouts, dict) else bouts) if np.size(bout["Start"])]
        step_s = 1 / float(system["Fs"])  # MATLAB counts samples from 1, and these times do too.
        spans = [Interval(bout["Start"] - step_s, float(bout["End"])) for bout in bouts]
        length_s = max(len(own["Acc"]) / own["Fs"]["Acc"] for own in trial["SU"].values() if np.size(own["Acc"]))
        contacts = {
            float(time_s) - step_s: {"Left": "l", "Right": "r"}.get(str(side).strip())
            for bout in bouts
            for time_s, side in zip(np.ravel(bout["InitialContact_Event"]), np.ravel(bout["InitialContact_LeftRight"]))
            if np.isfinite(time_s)
        }
        speeds = [
            (*span, float(b["WalkingSpeed"])) for span, b in zip(spans, bouts) if np.ravel(b["WalkingSpeed"] > 0).any()
        ]
    span = {"start_s": pl.Float64, "end_s": pl.Float64}
    activities = [(0.0, length_s, "other"), *((*own, "walking") for own in spans)]
    return {
        "activities": pl.DataFrame(activities, span | {"activity": pl.String}, orient="row"),
        "contacts": pl.DataFrame(sorted(contacts.items()), {"time_s": pl.Float64, "side": pl.String}, orient="row"),
        "speeds": pl.DataFrame(speeds, span | {"speed_m_s": pl.Float64}, orient="row"),
    }
