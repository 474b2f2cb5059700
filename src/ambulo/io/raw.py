"""What a format's parser hands over, before clock and units are settled."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from ambulo.core.recording import Facts

BLOCK_ROWS = 1 << 18
MAX_SAMPLES = 1 << 32  # Sixteen months at 100 Hz.
UNNAMED = "sensor"
BY_CONVENTION = "SI by convention"  # The unit of a study folder's columns, which the values may contradict.
DAMAGED = "Damaged parts of the file were left out."
CUT_SHORT = "The file is damaged or cut short, and was read up to that point."


@dataclass
class Raw:
    """A block of samples as the file has them."""

    channels: dict[str, np.ndarray]
    """`<the file's name for the sensor>_<kind>` with three columns, or one of `recording.SCALARS`."""
    units: dict[str, str] = field(default_factory=dict)
    """Per channel, where the file states it."""
    time: np.ndarray | None = None
    """Shape (samples,), in `time_unit`. None where the file has no times."""
    time_unit: str | None = None
    """s, ms, us, ns, count (sample numbers), date (seconds on a calendar), or None where it is not stated."""
    rate_hz: float | None = None
    """Where the file states it."""
    notes: list[str] = field(default_factory=list)
    """What was assumed or left out. A parser may add to it until its last block."""
    facts: Facts = field(default_factory=Facts)
    wraps_at: int | None = None
    """Where `time` starts again from 0."""
    exact_units: bool = False
    """The format leaves no doubt about `units`, or about which channels hold gravity, so neither is judged."""
    faults: dict[str, str] = field(default_factory=dict)
    """Channel -> why some or all of it is not measured."""
    synchronised: bool | None = None
    """Whether the sensor's clock was set to that of the others, where the file says."""

    @classmethod
    def without_samples(cls, channels: Iterable[str]) -> "Raw":
        """The only block of a sensor that the file lists, but that recorded nothing."""
        return cls({name: np.empty((0, 3), np.float32) for name in channels})

    def __len__(self) -> int:
        return len(next(iter(self.channels.values())))
