"""Puts another tool's decisions, made at any rate, at the moments that are scored."""

import numpy as np
import polars as pl

from ambulo.core.errors import InputError
from ambulo.core.intervals import as_table, covered, merged
from ambulo.fog.data import STEP_S, Example
from ambulo.fog.labels import FREEZE, NORMAL, PRE_FREEZE
from ambulo.fog.ticks import STALE_S, HeldOut, tick_times
from ambulo.fog.window_scores import predicted_classes
from ambulo.signal.resample import SLACK_S
from ambulo.workflow import submission
from ambulo.workflow.submission import THRESHOLD

LONGEST_STEP_S, LATE_STEPS = 30.0, 1.5
WARM_UP_S = 5.0
"""At the start of a labelled span a tool is still filling its window, so its silence counts as not frozen."""
DETECTIONS = ("p_fog", "predicted", "cue")


def check_decisions(table: pl.DataFrame) -> None:
    """Raises InputError unless its values are probabilities, decisions and classes."""
    submission.require_filled(table, "time_s")
    if not set(DETECTIONS) & set(table.columns):
        raise InputError("beside time_s it needs p_fog, from 0 to 1, or predicted, as 0 or 1. Rename that column.")
    submission.check_probabilities(table, "p_fog", "p_prefog")
    for name, allowed in {"predicted": [0, 1], "cue": [0, 1], "predicted_class": [NORMAL, PRE_FREEZE, FREEZE]}.items():
        if name in table.columns and (wrong := set(table[name].drop_nulls().unique()) - set(allowed)):
            words = " or ".join(map(str, allowed))
            raise InputError(f"{name} is {max(wrong):g} in a row, and must be {words}. A probability goes in p_fog.")


class Given:
    """One method's checked rows. A row with no detection in it is no decision.

    A decision holds until the next, if that comes within `STALE_S` or about the tool's usual step. Before a longer gap
    it holds for one step. Where none holds after the warm-up, the tool has `skipped`. That counts as wrong: a 0 would
    be right wherever it had left out normal time.
    """

    def __init__(self, rows: pl.DataFrame) -> None:
        self._given = [name for name in rows.columns if rows[name].is_not_null().any()]
        rows = submission.with_empty(rows, pl.Float64, *DETECTIONS, "p_prefog", "predicted_class")
        predicted = pl.coalesce("predicted", (pl.col("p_fog") >= THRESHOLD).cast(pl.Float64), "cue")
        rows = rows.with_columns(
            predicted=predicted, p_fog=pl.coalesce("p_fog", predicted), cue=pl.coalesce("cue", predicted)
        )
        rows = rows.drop_nulls("predicted").sort("time_s")
        step_s = rows.select(pl.col("time_s").diff().over("recording").median()).item() or 0.0
        self._hold_s = float(np.clip(step_s, STALE_S, LONGEST_STEP_S))
        now_s, next_s = pl.col("time_s"), pl.col("time_s").shift(-1).over("recording")
        on_time = next_s - now_s <= max(STALE_S + SLACK_S, LATE_STEPS * min(step_s, LONGEST_STEP_S))
        held_s = pl.when(next_s.is_null()).then(self._hold_s).otherwise(min(step_s, self._hold_s))
        rows = rows.with_columns(until_s=pl.when(on_time).then(next_s).otherwise(now_s + held_s))
        self._recordings, self._none = submission.by_recording(rows), rows.clear()

    def has(self, column: str) -> bool:
        """Whether the method gave any value in that column."""
        return column in self._given

    def notes(self) -> list[str]:
        """What stood in for the columns that it lacks."""
        notes = []
        if not self.has("p_fog"):
            notes.append("it gives no p_fog, so its AUROC and calibration are those of 0 and 1.")
        elif not self.has("predicted"):
            notes.append(f"it counts as frozen where p_fog is {THRESHOLD} or more, as it has no column predicted.")
        if not self.has("cue"):
            notes.append("it gives no cue, so it is taken to cue whenever it says frozen.")
        if not self.has("p_prefog"):
            notes.append("it gives no p_prefog, so it has no forecast AUROC.")
        if self._hold_s > STALE_S + SLACK_S:
            notes.append(f"it decides every {self._hold_s:g} s, and each decision holds that long.")
        return notes

    def _at(self, example: Example, time_s: np.ndarray) -> pl.DataFrame:
        """The row that counts at each of these rising times, with nulls where none does."""
        rows = self._recordings.get(example.name, self._none)
        latest = pl.DataFrame({"time_s": time_s + SLACK_S}).join_asof(rows, on="time_s")
        return latest.select(pl.when(pl.col("time_s") <= pl.col("until_s")).then(pl.all()).name.keep())

    def decisions(self, example: Example) -> HeldOut:
        """At the ticks of the labels and at the ends of the windows, with the wrong answer where the tool skipped."""
        time_s = np.union1d(np.concatenate(tick_times(example)), example.time_s)
        rows = self._at(example, time_s)
        p_fog, p_prefog, cue, frozen = rows.select("p_fog", "p_prefog", "cue", "predicted").fill_null(0).to_numpy().T
        likeliest = predicted_classes(p_fog, p_prefog, [1, 1, 0])  # Whether it is a freeze is decided already.
        classes = rows["predicted_class"].fill_null(pl.Series(np.where(frozen > 0, FREEZE, likeliest))).to_numpy()
        skipped, truth = self.skipped(example, time_s), example.labels.at(time_s).classes()
        wrong_class = np.where(example.centres(time_s).classes() == NORMAL, FREEZE, NORMAL)
        wrong = truth != FREEZE, truth != PRE_FREEZE, truth == NORMAL, wrong_class
        p_fog, p_prefog, cue, classes = np.where(skipped, wrong, (p_fog, p_prefog, cue, classes))
        folds, no_limits = np.zeros(len(time_s), int), np.zeros((len(time_s), 0), bool)
        return HeldOut(time_s, p_fog, p_prefog, cue > 0, classes.astype(int), frozen > 0, folds, no_limits)

    def episodes(self, example: Example) -> pl.DataFrame:
        """The time during which a decision of frozen holds, and skipped time that is not frozen: an interval table."""
        rows = self._recordings.get(example.name, self._none)
        said_s, ticks_s = rows.filter(predicted=1).select("time_s", "until_s").to_numpy(), _ticks_s(example)
        wrong_s = ticks_s[self.skipped(example, ticks_s) & (example.labels.at(ticks_s).frozen == 0)]
        return merged(as_table(np.r_[said_s, np.column_stack([wrong_s, wrong_s + STEP_S])]).sort("start_s"))

    def skipped(self, example: Example, time_s: np.ndarray) -> np.ndarray:
        """Whether no decision holds at each time, though one is due. A recording with no row has no warm-up.

        Parameters
        ----------
        time_s : ndarray, shape (moments,)
            Rising.
        """
        silent = self._at(example, time_s)["p_fog"].is_null().to_numpy()
        if example.name not in self._recordings:
            return silent
        warm_up_s = example.labels.judged["start_s"].to_numpy()[:, None] + [0, max(WARM_UP_S, self._hold_s)]
        return silent & ~covered(time_s, merged(warm_up_s))

    def skipped_share(self, example: Example) -> float:
        """Of the labelled time."""
        ticks_s = _ticks_s(example)
        return float(self.skipped(example, ticks_s).sum() / max(len(ticks_s), 1))


def _ticks_s(example: Example) -> np.ndarray:
    return np.concatenate(tick_times(example))
