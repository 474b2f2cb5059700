"""Mends spikes and short dropouts, and blanks stuck axes. How the samples are cut into blocks makes no difference."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, pairwise

import numpy as np

from ambulo.core.recording import Recording, joined_spans
from ambulo.signal.backlog import Rows
from ambulo.signal.dropouts import Dropouts
from ambulo.signal.spikes import Spikes
from ambulo.signal.stuck import StuckAxes

FILE_HINDSIGHT_S = 120.0


class Mender:
    """The three repairs in a row, for files and for live streams. A sound sample is handed on at once.

    Parameters
    ----------
    channels : sequence of str
        What each three columns given to `push` hold. `mend` needs none.
    hindsight_s : float
        An axis is blanked from this long before it is found stuck, so a steady one waits. Live, it is 0.

    Notes
    -----
    1. `Spikes` go first, since one would pass for movement in the steps that follow.
    2. `StuckAxes` blanks what only looks measured.
    3. `Dropouts` fills the short holes, and leaves the long ones as gaps.

    References
    ----------
    ambulo's own design, so that a file and a stream of the same samples are mended by the same code.
    """

    def __init__(self, channels: Sequence[str] = (), hindsight_s: float = 0.0) -> None:
        self._channels = tuple(channels)
        self._spikes, self._stuck, self._dropouts = Spikes(), StuckAxes(hindsight_s), Dropouts()

    def push(self, time_s: np.ndarray, values: np.ndarray, last: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """`mend`, for samples in one array.

        Parameters
        ----------
        time_s : ndarray, shape (samples,)
            Rising.
        values : ndarray, shape (samples, 3 * channels)
            In m/s² and rad/s.

        Returns
        -------
        time_s : ndarray, shape (decided,)
        values : ndarray, shape (decided, 3 * channels)
        """
        columns = np.hsplit(np.asarray(values, np.float32), len(self._channels))
        rows = self.mend(Rows(np.asarray(time_s, float), dict(zip(self._channels, columns))), last)
        return rows.time_s, np.column_stack([rows.channels[name] for name in self._channels])

    def finish(self) -> tuple[np.ndarray, np.ndarray]:
        """The samples that are still held back, in the shapes that `push` returns."""
        return self.push(np.empty(0), np.empty((0, 3 * len(self._channels))), last=True)

    def mend(self, rows: Rows, last: bool) -> Rows:
        """Take the next rows, and hand on those that are decided. With `last`, nothing is held back."""
        return self._dropouts.push(self._stuck.push(self._spikes.push(rows, last), last), last)

    @property
    def filled_s(self) -> dict[str, np.ndarray]:
        """Per channel, the times around each dropout filled in the rows last handed on: shape (dropouts, 2)."""
        return self._dropouts.filled_s

    @property
    def faults(self) -> dict[str, str]:
        """Why each channel that was blanked so far was blanked."""
        return {name: ", and ".join(sorted(reasons)) for name, reasons in self._stuck.faults.items()}

    @property
    def repairs(self) -> tuple[str, ...]:
        """What was mended so far, in a clause for each channel and kind of repair."""
        spikes = (f"{n} sample(s) of {name} were spikes, and were mended" for name, n in self._spikes.counts.items())
        dropouts = (
            f"{n} dropout(s) in {name}, {self._dropouts.lost_s[name]:.1f} s in all, were filled"
            for name, n in self._dropouts.counts.items()
        )
        return (*sorted(spikes), *sorted(dropouts))


def mended(blocks: Iterable[Recording]) -> Iterator[Recording]:
    """A recording's consecutive blocks, mended. Their edges may move, and each tells of the repairs so far."""
    mender = Mender(hindsight_s=FILE_HINDSIGHT_S)
    for block, following in pairwise(chain(blocks, [None])):
        assert block is not None
        rows = mender.mend(Rows(block.time_s, dict(block.channels)), last=following is None)
        if len(rows.time_s):
            yield replace(
                block,
                time_s=rows.time_s,
                channels=rows.channels,
                faults={**block.faults, **mender.faults},
                repairs=tuple(dict.fromkeys([*block.repairs, *mender.repairs])),
                filled_s=joined_spans([block.filled_s, mender.filled_s]),
            )
