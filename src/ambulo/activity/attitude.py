"""Chains a gyroscope's small rotations into attitudes, with no loop over samples."""

import numpy as np


def attitudes(steps_rad: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The unit quaternions that small rotations add up to, in the middle of each.

    Parameters
    ----------
    steps_rad : ndarray, shape (3, samples)
        The angular velocity in the sensor's axes, times the sampling interval.

    Returns
    -------
    scalar : ndarray, shape (samples,)
    vector : ndarray, shape (3, samples)
    """
    halves = (steps_rad + np.c_[np.zeros(3, np.float32), steps_rad[:, :-1]]) / 4
    half_rad = np.sqrt((halves * halves).sum(axis=0)) + 1e-12
    x, y, z = halves * (np.sin(half_rad) / half_rad)
    a, b = _running_products(np.cos(half_rad) + 1j * x, y + 1j * z)
    size = np.sqrt(a.real**2 + a.imag**2 + b.real**2 + b.imag**2)
    return a.real / size, np.array([a.imag, b.real, b.imag]) / size


def _running_products(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of the quaternions a + bj, in place. Neighbours are paired and the pairs chained, so no loop is over samples."""
    if len(a) > 1:
        a[1::2], b[1::2] = _running_products(*_product(a[:-1:2], b[:-1:2], a[1::2], b[1::2]))
        a[2::2], b[2::2] = _product(a[1:-1:2], b[1:-1:2], a[2::2], b[2::2])
    return a, b


def _product(a: np.ndarray, b: np.ndarray, c: np.ndarray, d: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return a * c - b * d.conj(), a * d + b * c.conj()


def rotated(vectors: np.ndarray, scalar: np.ndarray, vector: np.ndarray) -> np.ndarray:
    """Carry vectors from the sensor's axes into those that it had at the start, or back with `-vector`.

    Parameters
    ----------
    vectors : ndarray, shape (3, samples)
    scalar : ndarray, shape (samples,)
    vector : ndarray, shape (3, samples)
        From `attitudes`.

    Returns
    -------
    ndarray, shape (3, samples)
    """
    twice = 2 * _cross(vector, vectors)
    return vectors + scalar * twice + _cross(vector, twice)


def _cross(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.array([a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]])
