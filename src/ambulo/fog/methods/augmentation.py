"""The paper's five augmentations of standardised training windows. Each meets a window with the same chance."""

import numpy as np

JITTER_SD, SCALE_SD, SEGMENTS, MASKED_SHARE, MIXUP_ALPHA = 0.05, 0.1, 4, 0.15, 0.2


def augmented(
    windows: np.ndarray, classes: np.ndarray, chance: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Vary a batch of windows, so that a network does not learn them by heart.

    Parameters
    ----------
    windows : ndarray, shape (batch, columns, frames)
        In standard deviations.
    classes : ndarray of int, shape (batch,)
    chance : float
        That any one step meets any one window.

    Returns
    -------
    windows : ndarray, shape (batch, columns, frames)
    targets : ndarray, shape (batch, 3)
        Each window's shares of the classes.

    Notes
    -----
    1. Add Gaussian jitter.
    2. Scale each column by a factor of its own.
    3. Cut the window into equal segments, and shuffle them.
    4. Set a span to zero.
    5. Mix the window, and its class, with another of the batch (mixup).

    The paper names the steps. Their sizes are ambulo's choice.

    References
    ----------
    The Freezing Prediction Horizon paper, Figure 1A; see docs/papers/freezing.md.
    """
    count, columns, frames = windows.shape
    jitter, scale, permute, mask, mix = rng.random((5, count, 1, 1)) < chance
    windows = windows + jitter * JITTER_SD * rng.standard_normal(windows.shape, np.float32)
    windows *= 1 + scale * rng.normal(0, SCALE_SD, (count, columns, 1))
    places = rng.random((count, 1, SEGMENTS)).repeat(frames // SEGMENTS, axis=2) * permute
    windows = np.take_along_axis(windows, places.argsort(axis=2, kind="stable"), axis=2)
    since_start = np.arange(frames) - rng.integers(0, frames, (count, 1, 1))
    windows *= ~(mask & (since_start >= 0) & (since_start < MASKED_SHARE * frames))
    other, share = rng.permutation(count), mix * rng.beta(MIXUP_ALPHA, MIXUP_ALPHA, (count, 1, 1))
    targets = np.eye(3)[classes] * (1 - share[:, 0]) + np.eye(3)[classes[other]] * share[:, 0]
    return (windows * (1 - share) + windows[other] * share).astype(np.float32), targets.astype(np.float32)
