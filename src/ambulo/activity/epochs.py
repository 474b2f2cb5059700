"""Sums up one sensor's signal every two seconds: all that wear and posture need, and small enough for a week."""

import numpy as np
import polars as pl

from ambulo.activity.motion import Motion
from ambulo.core.tables import Column, Schema

EPOCH_S = 2
CELLS = 10
"""An epoch is cut into this many, of 0.2 s: a sensor's own filter leaves its noise white at that scale."""
MEAN = ("mean_x_m_s2", "mean_y_m_s2", "mean_z_m_s2")
EPOCHS = Schema(
    "epochs",
    "two seconds of one sensor, or less at the ends of its signal",
    (
        Column("start_s", float, "s", "When the epoch began."),
        Column("end_s", float, "s", "When it ended."),
        Column("site", str, "", "The sensor's site."),
        *(Column(name, pl.Float32, "m/s²", "The mean acceleration. NaN if it lacks gravity.") for name in MEAN),
        Column("movement_m_s2", pl.Float32, "m/s²", "The RMS distance of the acceleration from that mean."),
        Column("sway_m_s2", pl.Float32, "m/s²", "The same, of its means over 0.2 s."),
        Column("noise_m_s2", pl.Float32, "m/s²", "What `sway_m_s2` would be if those means were white noise."),
        Column("rotation_rad_s", pl.Float32, "rad/s", "The RMS distance of the angular velocity from its mean."),
    ),
)
"""What a sensor does not measure is NaN, since this table is never written."""


def summarise_epochs(motion: Motion) -> pl.DataFrame:
    """An `EPOCHS` table. Epochs lie on the recording's clock, so any part of it gives those that the whole does."""
    width = EPOCH_S * motion.rate_hz
    first = round(motion.start_s * motion.rate_hz)
    starts = np.arange(first // width * width, first + len(motion), width) - first
    # An epoch that an end of the signal cuts short is judged by the nearest two seconds.
    judged = starts.clip(0, len(motion) - width)
    unknown = np.full(len(starts), np.nan, np.float32)
    mean, movement, sway, noise, rotation = np.array([unknown] * 3).T, unknown, unknown, unknown, unknown
    acc_m_s2 = motion.freeacc_m_s2 if motion.acc_m_s2 is None else motion.acc_m_s2
    if acc_m_s2 is not None:
        own_mean, rest = _centred(acc_m_s2, judged, width)
        cells = (rest.reshape(-1, 3 * width // CELLS) @ _averager(width // CELLS)).reshape(len(starts), 3 * CELLS)
        bends = cells[:, 6:] - 2 * cells[:, 3:-3] + cells[:, :-6]
        movement, sway, noise = _rms(rest, width), _rms(cells, CELLS - 1), _rms(bends, 6 * (CELLS - 2))
        mean = mean if motion.acc_m_s2 is None else own_mean
    if motion.gyr_rad_s is not None:
        rotation = _rms(_centred(motion.gyr_rad_s, judged, width)[1], width)
    edges_s = (first + np.r_[0, starts[1:], len(motion)]) / motion.rate_hz
    site = pl.repeat(motion.site, len(starts), dtype=pl.String, eager=True)
    return pl.DataFrame([edges_s[:-1], edges_s[1:], site, *mean.T, movement, sway, noise, rotation], EPOCHS.types)


def by_site(epochs: pl.DataFrame) -> dict[str, pl.DataFrame]:
    """The epochs of each sensor, in order of time."""
    alone = epochs["site"].n_unique() == 1  # Then there is no need to copy a week of them.
    parts = {(epochs["site"][0],): epochs} if alone else epochs.partition_by("site", as_dict=True)
    return {str(site): own if own["start_s"].is_sorted() else own.sort("start_s") for (site,), own in parts.items()}


def _averager(samples: int) -> np.ndarray:
    """Takes the mean of each axis from a row of `samples` triples, far faster than a mean over a middle axis."""
    return np.tile(np.eye(3, dtype=np.float32) / samples, (samples, 1))


def _centred(values: np.ndarray, starts: np.ndarray, width: int) -> tuple[np.ndarray, np.ndarray]:
    """The mean of each epoch, shape (epochs, 3), and its samples less that mean, shape (epochs, 3 * width)."""
    flat = np.ascontiguousarray(values, np.float32).ravel()
    rows = np.lib.stride_tricks.sliding_window_view(flat, 3 * width)[3 * starts]
    mean = rows @ _averager(width)
    rows -= np.tile(mean, width)
    return mean, rows


def _rms(rows: np.ndarray, count: int) -> np.ndarray:
    return np.sqrt(np.einsum("ij,ij->i", rows, rows) / count)
