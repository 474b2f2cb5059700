"""Stretches of tremor at one sensor."""

import numpy as np
import polars as pl

from ambulo.activity.motion import Motion
from ambulo.core.intervals import runs
from ambulo.core.tables import Column, Schema

TREMOR = Schema(
    "tremor",
    "a stretch of tremor at one sensor",
    (
        Column("start_s", float, "s", "Its start, on the recording's own clock."),
        Column("end_s", float, "s", "Its end."),
        Column("site", str, "", "Where the sensor was worn."),
        Column("rms_m_s2", float, "m/s²", "The RMS of its acceleration, over all axes. Empty with a gyroscope alone."),
        Column("frequency_hz", float, "Hz", "Its mean frequency."),
        Column("at_rest", bool, "", "Whether that part of the body was otherwise still for most of it."),
    ),
)


def find_tremor(motion: Motion) -> pl.DataFrame:
    """The `TREMOR` table: where one narrow peak from 3 to 8 Hz holds most of the power."""
    acc = motion.acc_m_s2 if motion.acc_m_s2 is not None else motion.freeacc_m_s2
    if acc is None:
        return TREMOR.frame()
    windows = np.lib.stride_tricks.sliding_window_view(acc, 2 * motion.rate_hz, axis=0)[:: motion.rate_hz]
    taper = np.hanning(windows.shape[-1])
    spectra = np.fft.rfft((windows - windows.mean(axis=-1, keepdims=True)) * taper)
    power = (abs(spectra) ** 2).sum(axis=1) * 2 / (len(taper) * (taper**2).sum())
    peak = 6 + power[:, 6:17].argmax(axis=1)
    own = np.take_along_axis(power, peak[:, None] + np.arange(-1, 2), axis=1).sum(axis=1)
    spans = runs((own > 0.6 * power.sum(axis=1)) & (own > 0.1**2))
    spans = spans[spans[:, 1] - spans[:, 0] >= 3]
    return TREMOR.from_rows(
        {
            "start_s": motion.start_s + first + 0.5,
            "end_s": motion.start_s + last + 0.5,
            "site": motion.site,
            "rms_m_s2": float(own[first:last].mean() ** 0.5),
            "frequency_hz": float(peak[first:last].mean() / 2),
            "at_rest": bool(np.median(power[first:last, :5].sum(axis=1)) < 0.1),
        }
        for first, last in spans
    )
