"""What one short window of signal holds, whichever way the sensor is turned."""

import numpy as np

RATE_HZ, HOP, WINDOW = 32, 16, 64
"""A tick is one hop. Its window is centred on it."""
MARGIN = (WINDOW - HOP) // 2
FREQUENCIES_HZ = np.fft.rfftfreq(WINDOW, 1 / RATE_HZ).astype(np.float32)
BANDS_HZ = {
    "sway": (0.5, 1),
    "step": (1.5, 2),
    "quick": (2.5, 3),
    "tremble": (3.5, 5),
    "shiver": (5.5, 8),
    "jolt": (8.5, 12),
}
BROAD_HZ = {"slow": (0.5, 1), "mid": (1.5, 2.5), "fast": (3, 8)}
ACC_FLOOR_M_S2, GYR_FLOOR_RAD_S = 0.03, 0.01
"""Above the noise of any usual sensor, so that a device cannot be told by its silence."""

ACC_NAMES = (
    *(f"{direction}_{band}" for direction in ("vertical", "level") for band in BANDS_HZ),
    *("acc_slow", "acc_fast", "acc_now", "jerk_now", "tilting"),
    *("freeze_index", "centroid_hz", "peak_hz", "purity"),
)
GYR_NAMES = (*(f"{turn}_{band}" for turn in ("yaw", "pitch") for band in BROAD_HZ), "yaw_rate", "gyr_now", "gyr_index")
FURTHER_NAMES = ("further_slow", "further_fast", "further_now", "further_index")

_TAPER = np.hanning(WINDOW + 2)[1:-1].astype(np.float32)
_TO_RMS = np.float32(np.sqrt(2 / (WINDOW * (_TAPER**2).sum())))


def _summing(*bands_hz: tuple[float, float]) -> np.ndarray:
    return np.array([(low <= FREQUENCIES_HZ) & (high >= FREQUENCIES_HZ) for low, high in bands_hz], np.float32).T


_BANDS, _BROAD, _SLOW_FAST = _summing(*BANDS_HZ.values()), _summing(*BROAD_HZ.values()), _summing((0.5, 2.5), (3, 8))
_HEARD = _summing((0.5, 12))[:, 0]
_AROUND_EACH = _summing(*((hz - 0.5, hz + 0.5) for hz in FREQUENCIES_HZ)) * _HEARD[:, None]


def _size(power: np.ndarray, floor: float) -> np.ndarray:
    """The natural logarithm of an RMS value."""
    return 0.5 * np.log(np.maximum(power, 0) + np.float32(floor**2))


def _power(spectrum: np.ndarray) -> np.ndarray:
    return spectrum.real**2 + spectrum.imag**2


class _Windows:
    """Three axes, as arrays of shape (3, ticks, ...)."""

    def __init__(self, samples: np.ndarray) -> None:
        self.samples = np.lib.stride_tricks.sliding_window_view(np.ascontiguousarray(samples.T), WINDOW, 1)[:, ::HOP]
        self.mean = self.samples @ (_TAPER / _TAPER.sum())
        self.spectrum = np.fft.rfft((self.samples - self.mean[..., None]) * (_TAPER * _TO_RMS))
        self.power = _power(self.spectrum).sum(0)
        self.now = self.samples[..., MARGIN:-MARGIN]

    def along(self, up: np.ndarray) -> np.ndarray:
        return _power((self.spectrum * up[..., None]).sum(0))


def window_features(
    acc: np.ndarray, gyr: np.ndarray | None, further: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """Describe each tick. Sizes are natural logarithms of RMS values in SI units, and an index is a difference of two.

    Parameters
    ----------
    acc, gyr, further : ndarray of float32, shape (ticks * HOP + 2 * MARGIN, 3)
        The main sensor, and a further one's acceleration, at RATE_HZ. The last two may be None, or hold NaN.

    Returns
    -------
    values : ndarray, shape (ticks, len(ACC_NAMES + GYR_NAMES + FURTHER_NAMES))
    up : ndarray, shape (ticks, 3)
        The direction of the main sensor's mean acceleration.
    """
    own = _Windows(acc)
    up = own.mean / np.maximum(np.linalg.norm(own.mean, axis=0), 1e-3)
    parts = [
        _of_acceleration(own, up),
        np.full((up.shape[1], len(GYR_NAMES)), np.nan) if gyr is None else _of_rotation(_Windows(gyr), up),
        np.full((up.shape[1], len(FURTHER_NAMES)), np.nan) if further is None else _of_further(_Windows(further)),
    ]
    return np.concatenate(parts, axis=1, dtype=np.float32), up.T


def _of_acceleration(acc: _Windows, up: np.ndarray) -> np.ndarray:
    vertical, heard = acc.along(up), acc.power * _HEARD + np.float32(ACC_FLOOR_M_S2**2 / _HEARD.sum()) * _HEARD
    before, after = acc.samples[..., : WINDOW // 2].mean(2), acc.samples[..., WINDOW // 2 :].mean(2)
    powers = [
        vertical @ _BANDS,
        (acc.power - vertical) @ _BANDS,
        slow_fast := acc.power @ _SLOW_FAST,
        acc.now.var(2).sum(0),
        (np.diff(acc.now) ** 2).mean(2).sum(0),
        ((after - before) ** 2).sum(0),
    ]
    (slow, fast), total = _size(slow_fast, ACC_FLOOR_M_S2).T, heard.sum(1)
    peaks = heard @ _AROUND_EACH
    shape = [fast - slow, heard @ FREQUENCIES_HZ / total, FREQUENCIES_HZ[peaks.argmax(1)], peaks.max(1) / total]
    return np.column_stack([_size(np.column_stack(powers), ACC_FLOOR_M_S2), *shape])


def _of_rotation(gyr: _Windows, up: np.ndarray) -> np.ndarray:
    yaw = gyr.along(up)
    powers = [yaw @ _BROAD, (gyr.power - yaw) @ _BROAD, (gyr.mean * up).sum(0) ** 2, (gyr.now**2).mean(2).sum(0)]
    slow, fast = _size(gyr.power @ _SLOW_FAST, GYR_FLOOR_RAD_S).T
    return np.column_stack([_size(np.column_stack(powers), GYR_FLOOR_RAD_S), fast - slow])


def _of_further(acc: _Windows) -> np.ndarray:
    slow, fast, now = _size(np.column_stack([acc.power @ _SLOW_FAST, acc.now.var(2).sum(0)]), ACC_FLOOR_M_S2).T
    return np.column_stack([slow, fast, now, fast - slow])
