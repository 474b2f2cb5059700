"""Cuts a recording's blocks into the quarter seconds that are judged, and knows why there are too few."""

from collections.abc import Sequence

from ambulo.core.errors import UnusableError
from ambulo.core.recording import Recording, measured_rows
from ambulo.fog.data import MIN_RATE_HZ, MIN_STRETCH_S, STEP_S, TOO_SHORT
from ambulo.signal.resample import CausalResampler, Hops, check_rate


class Intake:
    """Takes these channels of one recording through a `resampler`, whose hops last `STEP_S`."""

    def __init__(self, channels: Sequence[str], resampler: CausalResampler) -> None:
        self._channels, self._resampler = channels, resampler
        self._stretch_hops = self._longest_hops = 0
        self._rate_checked, self._ever_measured, self._absent = False, False, ""
        self._faults: list[str] = []

    def hops_in(self, block: Recording) -> list[Hops]:
        """The hops that the next block completes: none if it lacks the channels. Raises UnusableError if too sparse."""
        self._faults = [block.faults[name] for name in self._channels if name in block.faults] or self._faults
        try:
            values = block.stack(self._channels)
        except UnusableError as error:
            self._absent = str(error)
            return []
        if not self._rate_checked:
            time_s = block.time_s[measured_rows(values)]
            self._rate_checked = len(time_s) > 2
            self._ever_measured |= len(time_s) > 0
            check_rate(time_s, MIN_RATE_HZ)
        found = list(self._resampler.push(block.time_s, values))
        for hops in found:
            self._stretch_hops = len(hops.time_s) + (0 if hops.fresh else self._stretch_hops)
            self._longest_hops = max(self._longest_hops, self._stretch_hops)
        return found

    def check_enough(self) -> None:
        """After a whole recording: raises UnusableError, with the reason, if it held too little."""
        if self._longest_hops * STEP_S < MIN_STRETCH_S:
            silent = f"its {' or '.join(self._channels)} is silent throughout"
            fault = "; ".join(self._faults)
            raise UnusableError(fault or self._absent or (TOO_SHORT if self._ever_measured else silent))
