"""Dates and times of day in a time column."""

import re

import numpy as np
import polars as pl

from ambulo.core.errors import InputError
from ambulo.io.standard.clock_faults import DAY_S, HOUR_S

DAYS = ("%Y-%m-%d", "%d-%m-%Y", "%m-%d-%Y", "%d-%m-%y", "%m-%d-%y", "%d-%b-%Y", "%d-%b-%y")
HOURS = ("%H:%M:%S%.f", "%H:%M:%S%.f%#z", "%I:%M:%S%.f %p", "%H:%M")
FORMATS = [*(f"{day} {hour}" for day in DAYS for hour in HOURS), "%Y-%m-%d %H:%M:%S:%3f"]  # The last is GENEActiv's.
AS_IN_FORMATS = r"^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(\.\d+|:\d{3})?$"  # Rewriting the others is slow.
DAY_OF_1970 = (2440587.5, 719529, 25569, 0)  # As a Julian date, in MATLAB, in a spreadsheet, and since 1970.


class DateReader:
    """Reads consecutive blocks of one column.

    Whether 01/02 is in January matters only once the day changes, and then just one reading keeps the clock running.
    So every reading that fits is kept, and the one that spans the least time is used.
    """

    def __init__(self) -> None:
        self._origins_s: dict[str, float] = {}
        self._origin_s = 0.0
        self._in_days: bool | None = None
        self._day_of_1970 = 0.0
        self._in_minutes: bool | None = None
        self._hours, self._last_s = 0, np.nan

    def of_days(self, stamps: np.ndarray) -> np.ndarray | None:
        """Seconds, if the stamps are days. No other unit has steps that small at 15 Hz to 2 kHz.

        Parameters
        ----------
        stamps : ndarray, shape (rows,)

        Returns
        -------
        ndarray of shape (rows,), or None
            Since 1970, where the days are those of a known calendar.
        """
        if self._in_days is None:
            known = stamps[:4096][np.isfinite(stamps[:4096])]
            lag = min(len(known) // 2, 256)  # Over many rows, since a spreadsheet rounds the stamps.
            step_s = DAY_S * np.median(known[lag:] - known[:-lag]) / lag if lag else 0
            self._in_days = bool(1 / 2000 <= step_s <= 1 / 15)
            if self._in_days:
                self._day_of_1970 = next((day for day in DAY_OF_1970 if np.median(known) >= day), 0)
        return (stamps - self._day_of_1970) * DAY_S if self._in_days else None

    def _of_minutes(self, text: pl.Series) -> np.ndarray:
        """Seconds from `mm:ss.0`, which is what a spreadsheet keeps of a date. It starts again every hour."""
        parts = text.str.replace(",", ".").str.extract_groups(r"^(\d+):([0-5]\d(?:\.\d*)?)$").struct.unnest()
        seconds = (60 * parts["1"].cast(pl.Float64) + parts["2"].cast(pl.Float64)).to_numpy(writable=True)
        known = np.isfinite(seconds)
        if (odd := ~known & text.is_not_null().to_numpy()).any():
            raise InputError(f"'{text[int(odd.argmax())][:40]}' is not minutes and seconds, as the times above it are.")
        steps = np.diff(seconds[known], prepend=self._last_s)
        hours = self._hours + np.cumsum(np.where(abs(abs(steps) - HOUR_S) < HOUR_S / 6, -np.sign(steps), 0))
        self._hours, self._last_s = hours[-1], seconds[known][-1]
        seconds[known] += HOUR_S * hours
        return seconds

    def seconds(self, cells: pl.Series) -> np.ndarray:
        """Seconds since 1970 from text, shape (rows,), with NaN for an empty cell.

        Raises InputError for a cell that is no time, or is not written as those above it are.
        """
        text = cells.str.strip_chars().replace("", None)
        if text.null_count() == len(text):
            return np.full(len(text), np.nan)
        if self._in_minutes is None:
            self._in_minutes = _is_minutes(text.drop_nulls())
        if self._in_minutes:
            return self._of_minutes(text)
        if not text.drop_nulls().head(1).str.contains(AS_IN_FORMATS).item():
            text = (
                text.str.replace(r"^(\d{1,4})[./ ](\d{1,2}|\p{L}{3})[./ ](\d{2,4})", "$1-$2-$3")
                .str.replace(r"(\d)(?:T|,? +)(\d{1,2}:)", "$1 $2")
                .str.replace(r"(:\d\d:\d\d)[,:]", "$1.")
                .str.replace(r"^(\d{1,2}:)", "1970-01-01 $1")
            )
        if not self._origins_s:
            first = text.drop_nulls().head(1)
            readings = {form: _parse(first, form)[0] for form in FORMATS}
            self._origins_s = {form: origin_s for form, origin_s in readings.items() if origin_s >= 0}
            self._origin_s = next(iter(self._origins_s.values()), 0.0)
        elapsed = {form: _parse(text, form) - origin_s for form, origin_s in self._origins_s.items()}
        given = text.is_not_null().to_numpy()
        fitting = [form for form, seconds in elapsed.items() if np.isfinite(seconds[given]).all()]
        if not fitting:
            row = max((np.argmax(np.isnan(seconds) & given) for seconds in elapsed.values()), default=given.argmax())
            raise InputError(f"'{cells[int(row)][:40]}' is not a time. Use seconds, or 2024-03-31 14:05:09.250.")
        self._origins_s = {form: self._origins_s[form] for form in fitting}
        return self._origin_s + min((elapsed[form] for form in fitting), key=lambda seconds: np.nanmax(abs(seconds)))


def _is_minutes(text: pl.Series) -> bool:
    """12:05 is minutes and seconds if stamps have fractions, or if fewer rows share one than a minute has at 10 Hz."""
    if not re.fullmatch(r"\d+:\d\d([.,]\d*)?", text[0]):
        return False
    runs = text.rle().struct.field("len").to_numpy()
    return bool(text.head(4096).str.contains("[.,]").any() or (len(runs) > 2 and runs.max() < 600))


def _parse(text: pl.Series, form: str) -> np.ndarray:
    return text.str.to_datetime(form, time_unit="us", strict=False, cache=False).dt.epoch("us").to_numpy() / 1e6
