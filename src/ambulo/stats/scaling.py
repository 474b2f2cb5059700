"""Standardises features of which some are missing."""

from typing import NamedTuple

import numpy as np


class Scale(NamedTuple):
    """The mean and standard deviation of each feature, both of shape (features,). Models store them by these names."""

    mean: np.ndarray
    sd: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray) -> "Scale":
        """Measure the values that are present. A feature that does not vary gets a deviation of 1.

        Parameters
        ----------
        values : ndarray, shape (..., features)
            NaN where missing.
        """
        flat = values.reshape(-1, values.shape[-1])
        present = np.isfinite(flat)
        count = np.maximum(present.sum(axis=0), 1)
        mean = np.where(present, flat, 0).sum(axis=0, dtype=float) / count
        sd = np.sqrt((np.where(present, flat - mean, 0) ** 2).sum(axis=0) / count)
        return cls(mean.astype(np.float32), np.where(sd > 1e-6, sd, 1).astype(np.float32))

    def standardised(self, values: np.ndarray) -> np.ndarray:
        """Standard scores of the same shape, with exactly 0 for what is missing.

        Parameters
        ----------
        values : ndarray, shape (..., features)
        """
        scaled = (values - self.mean) / self.sd
        return np.where(np.isnan(scaled), np.float32(0), scaled)
