"""Dates and times of day in a time column."""

import numpy as np
import polars as pl

from ambulo.errors import InputError

DAYS = ("%Y-%m-%d", "%d-%m-%Y", "%m-%d-%Y", "%d-%m-%y", "%m-%d-%y", "%d-%b-%Y", "%d-%b-%y")
HOURS = ("%H:%M:%S%.f", "%H:%M:%S%.f%#z", "%I:%M:%S%.f %p", "%H:%M")
FORMATS = [f"{day} {hour}" for day in DAYS for hour in HOURS]


class DateReader:
    """Reads consecutive blocks of one column.

    Whether 01/02 is in January matters only once the day changes, and then just one reading keeps the clock running.
    So every reading that fits is kept, and the one that spans the least time is used.
    """

    def __init__(self) -> None:
        self._origins_s: dict[str, float] = {}
        self._origin_s = 0.0

    def seconds(self, cells: pl.Series) -> np.ndarray:
        text = cells.str.strip_chars().replace("", None)
        if text.null_count() == len(text):
            return np.full(len(text), np.nan)
        if not text.drop_nulls().head(1).str.contains(r"^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(\.\d+)?$").item():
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


def _parse(text: pl.Series, form: str) -> np.ndarray:
    return text.str.to_datetime(form, time_unit="us", strict=False, cache=False).dt.epoch("us").to_numpy() / 1e6
