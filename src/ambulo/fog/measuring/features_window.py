"""What the signal around one tick holds, whichever way the sensor is turned."""

import numpy as np

RATE_HZ, HOP, WINDOW, LONG_WINDOW = 32, 16, 64, 160
"""A tick is one hop. Both windows are centred on it: the short one for sizes, and the long one for rhythm."""
MARGIN = (LONG_WINDOW - HOP) // 2
BANDS_HZ = {
    "sway": (0.5, 1),
    "step": (1.5, 2),
    "quick": (2.5, 3),
    "tremble": (3.5, 5),
    "shiver": (5.5, 8),
    "jolt": (8.5, 12),
}
BROAD_HZ = {"slow": (0.5, 1), "mid": (1.5, 2.5), "fast": (3, 8)}
STEPPING_HZ, TREMBLING_HZ, STRIDE_S = (0.5, 2.5), (3, 8), (0.7, 2.0)
ACC_FLOOR_M_S2, GYR_FLOOR_RAD_S = 0.03, 0.01
"""Above the noise of any usual sensor, so that a device cannot be told by its silence."""

ACC_NAMES = (
    *(f"{direction}_{band}" for direction in ("vertical", "level") for band in BANDS_HZ),
    *("acc_slow", "acc_fast", "acc_now", "jerk_now", "tilting", "rise"),
    *("freeze_index", "vertical_index", "centroid_hz", "peak_hz", "purity", "impacts"),
    *("coupling_slow", "coupling_fast", "line_slow", "line_fast"),
    *("regularity", "step_regularity", "pace", "entropy"),
)
GYR_NAMES = (
    *(f"{turn}_{band}" for turn in ("yaw", "pitch") for band in BROAD_HZ),
    *("yaw_rate", "gyr_now", "gyr_swing", "gyr_index"),
    *("gyr_regularity", "gyr_step_regularity", "gyr_pace", "gyr_entropy"),
)
FURTHER_NAMES = ("further_slow", "further_fast", "further_now", "further_index")

_HZ, _FINE_HZ = np.arange(0.5, 12.1, 0.5, dtype=np.float32), np.arange(0.5, 8.1, 0.125, dtype=np.float32)
_TAPER, _LONG_TAPER = (np.hanning(length + 2)[1:-1].astype(np.float32) for length in (WINDOW, LONG_WINDOW))
_LAGS = np.arange(round(STRIDE_S[0] * RATE_HZ), round(STRIDE_S[1] * RATE_HZ) + 1)
_OVERLAP = np.array([_LONG_TAPER[lag:] @ _LONG_TAPER[:-lag] for lag in _LAGS]) / (_LONG_TAPER @ _LONG_TAPER)
_TO_CORRELATION = (np.cos(2 * np.pi * _FINE_HZ[:, None] * _LAGS / RATE_HZ) / np.sqrt(_OVERLAP)).astype(np.float32)


def _summing(*bands_hz: tuple[float, float]) -> np.ndarray:
    return np.array([(low <= _HZ) & (high >= _HZ) for low, high in bands_hz], np.float32).T


_BANDS, _BROAD = _summing(*BANDS_HZ.values()), _summing(*BROAD_HZ.values())
_SLOW_FAST = _summing(STEPPING_HZ, TREMBLING_HZ)
_AROUND_EACH = _summing(*((hz - 0.5, hz + 0.5) for hz in _HZ.tolist()))
_INTEGRATING = 1 / np.maximum(_HZ, 0.75) ** 2
_STEADY = np.float32((2 * np.pi * WINDOW / RATE_HZ) ** 2 / 12)
"""Puts the angle that a steady turn sweeps in a window on the scale of `_INTEGRATING`, as one measure of progress."""


def _size(power: np.ndarray, floor: float) -> np.ndarray:
    """The natural logarithm of an RMS value."""
    return 0.5 * np.log(np.maximum(power, 0) + np.float32(floor**2))


def _power(spectrum: np.ndarray) -> np.ndarray:
    return spectrum.real**2 + spectrum.imag**2


def _transform(taper: np.ndarray, frequencies_hz: np.ndarray) -> np.ndarray:
    """The matrix from a window to the spectrum of all but its mean, as pairs of floats. Powers add up to a variance.

    So few frequencies are wanted that one product is several times quicker than an FFT.
    """
    waves = taper[:, None] * np.exp(-2j * np.pi * np.outer(np.arange(len(taper)), frequencies_hz) / RATE_HZ)
    waves -= np.outer(taper / taper.sum(dtype=float), waves.sum(0))
    scale = np.sqrt(2 * (frequencies_hz[1] - frequencies_hz[0]) / (RATE_HZ * (taper @ taper)))
    return (waves * scale).astype(np.complex64).view(np.float32)


_TO_SPECTRUM, _TO_FINE_SPECTRUM = _transform(_TAPER, _HZ), _transform(_LONG_TAPER, _FINE_HZ)


class _Windows:
    """Three axes, as arrays of shape (3, ticks, ...)."""

    def __init__(self, samples: np.ndarray) -> None:
        self._long = np.lib.stride_tricks.sliding_window_view(np.ascontiguousarray(samples.T), LONG_WINDOW, 1)[:, ::HOP]
        self.samples = self._long[..., (LONG_WINDOW - WINDOW) // 2 : (LONG_WINDOW + WINDOW) // 2].copy()
        self.now = self._long[..., MARGIN:-MARGIN]
        self.mean = self.samples @ (_TAPER / _TAPER.sum())
        self.spectrum = (self.samples @ _TO_SPECTRUM).view(np.complex64)
        self.power = _power(self.spectrum).sum(0)

    def along(self, up: np.ndarray) -> np.ndarray:
        return (self.spectrum * up[..., None]).sum(0)

    def rhythm(self, floor: float) -> list[np.ndarray]:
        """How well the signal repeats after a stride, whole and below 3 Hz; its pace; and its spectrum's entropy."""
        power = _power((self._long.copy() @ _TO_FINE_SPECTRUM).view(np.complex64)).sum(0)
        power += np.float32(floor**2 / len(_FINE_HZ))
        whole, slow = (own / own.sum(1, keepdims=True) for own in (power, power * (_FINE_HZ <= 3)))
        regularities = [(own @ _TO_CORRELATION).max(1) for own in (whole, slow)]
        return [*regularities, slow @ np.log(_FINE_HZ), -(whole * np.log(whole)).sum(1)]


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
    floor, along = ACC_FLOOR_M_S2, acc.along(up)
    vertical, heard = _power(along), acc.power + np.float32(floor**2 / len(_HZ))
    before, after = acc.samples[..., : WINDOW // 2].mean(2), acc.samples[..., WINDOW // 2 :].mean(2)
    jerks = (np.diff(acc.samples) ** 2).sum(0)
    powers = [
        vertical @ _BANDS,
        (acc.power - vertical) @ _BANDS,
        acc.power @ _SLOW_FAST,
        acc.now.var(2).sum(0),
        jerks[:, (WINDOW - HOP) // 2 : (WINDOW + HOP) // 2 - 1].mean(1),
        ((after - before) ** 2).sum(0),
        vertical @ _INTEGRATING,
    ]
    indices = [np.diff(_size(own @ _SLOW_FAST, floor)) for own in (acc.power, vertical)]
    peaks, total = heard @ _AROUND_EACH, heard.sum(1)
    shape = [heard @ _HZ / total, _HZ[peaks.argmax(1)], peaks.max(1) / total]
    impacts = _size(jerks.max(1), floor) - _size(jerks.mean(1), floor)
    directions = _directions(along, acc.spectrum - along * up[..., None])
    sizes = _size(np.column_stack(powers), floor)
    return np.column_stack([sizes, *indices, *shape, impacts, *directions, *acc.rhythm(floor)])


def _directions(vertical: np.ndarray, level: np.ndarray) -> list[np.ndarray]:
    """For stepping and trembling: how far level movement keeps time with the vertical, and keeps to one line."""
    floor = np.float32(ACC_FLOOR_M_S2**2)
    vertical_power, level_power = _power(vertical) @ _SLOW_FAST + floor, _power(level).sum(0) @ _SLOW_FAST + floor
    coupling = _power((level * vertical.conj()) @ _SLOW_FAST).sum(0) / (vertical_power * level_power)
    covariances = (level.real[:, None] * level.real + level.imag[:, None] * level.imag) @ _SLOW_FAST
    return [coupling, (covariances**2).sum((0, 1)) / level_power**2]


def _of_rotation(gyr: _Windows, up: np.ndarray) -> np.ndarray:
    yaw, turning, floor = _power(gyr.along(up)), (gyr.mean * up).sum(0) ** 2, GYR_FLOOR_RAD_S
    powers = [
        yaw @ _BROAD,
        (gyr.power - yaw) @ _BROAD,
        turning,
        (gyr.now**2).mean(2).sum(0),
        gyr.power @ _INTEGRATING + _STEADY * turning,
    ]
    index = np.diff(_size(gyr.power @ _SLOW_FAST, floor))
    return np.column_stack([_size(np.column_stack(powers), floor), index, *gyr.rhythm(floor)])


def _of_further(acc: _Windows) -> np.ndarray:
    slow, fast, now = _size(np.column_stack([acc.power @ _SLOW_FAST, acc.now.var(2).sum(0)]), ACC_FLOOR_M_S2).T
    return np.column_stack([slow, fast, now, fast - slow])
