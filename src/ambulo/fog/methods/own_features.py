"""What a researcher's estimator is fed: band powers of the trailing window, whichever way the sensor is turned."""

import numpy as np

from ambulo.fog.data import RATE_HZ

WINDOW_S, SPANS_S = 4, (1, 4)
EDGES_HZ = np.array([0.5, 1.5, 3, 5, 8, 12, 20])
FLOOR_M2_S4 = 1e-6


def features(windows: np.ndarray) -> np.ndarray:
    """Describe each window by itself.

    Parameters
    ----------
    windows : ndarray, shape (rows, WINDOW_S * RATE_HZ, 3 * sensors)
        Acceleration, in m/s².

    Returns
    -------
    ndarray, shape (rows, 29 * sensors)
        For each sensor: over the last 1 s and then 4 s, along gravity and then across it, the log power in six bands
        and the log freeze index; and last the angle between the two spans' gravity, in radians.
    """
    by_sensor = windows.reshape(*windows.shape[:2], -1, 3).transpose(0, 2, 3, 1)
    columns, ups = [], []
    for span_s in SPANS_S:
        span = by_sensor[..., -span_s * RATE_HZ :]
        gravity, size = span.mean(-1, keepdims=True), span.shape[-1]
        ups.append(gravity / (np.linalg.norm(gravity, axis=2, keepdims=True) + 1e-9))
        spectra = np.fft.rfft((span - gravity) * np.hanning(size + 1)[:-1].astype(np.float32)) / size
        along = abs((spectra * ups[-1]).sum(2)) ** 2
        hz = np.fft.rfftfreq(size, 1 / RATE_HZ)[:, None]
        members = (hz >= EDGES_HZ[:-1]) & (hz < EDGES_HZ[1:])
        for power in (along, ((abs(spectra) ** 2).sum(2) - along).clip(0)):
            bands = power @ members + FLOOR_M2_S4
            columns += [np.log(bands), np.log(bands[..., 2:4].sum(-1) / bands[..., :2].sum(-1))[..., None]]
    columns.append(np.arccos((ups[0] * ups[1]).sum(2).clip(-1, 1)))
    return np.concatenate(columns, -1).reshape(len(windows), -1)
