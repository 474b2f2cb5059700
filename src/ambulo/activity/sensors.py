"""Which of a recording's sensors can show activity, and what they cannot give."""

from collections.abc import Iterator

import polars as pl

from ambulo.activity.heading import TRUNK
from ambulo.activity.motion import LEAST_S, Motion, motions_at
from ambulo.activity.record import Finding
from ambulo.activity.turns import shows_turns
from ambulo.activity.walking import shows_walking
from ambulo.core.errors import UnusableError
from ambulo.core.recording import MOTION, Recording, measured_rows, sensor_of, unplaced_reason
from ambulo.signal.resample import check_rate

LEAST_RATE_HZ = 20
"""Slower samples can neither time a step nor hold the band of tremor."""
RATE_SAMPLES = 4096


class Sensors:
    """Gives each chunk's motions, and notes what they could show."""

    def __init__(self) -> None:
        self._refusals: dict[str, str] = {}
        self._shown: set[Finding] = set()
        self._sites: dict[str, None] = {}

    @property
    def sites(self) -> tuple[str, ...]:
        """Those that gave a motion."""
        return tuple(self._sites)

    def motions(self, signal: Recording) -> Iterator[Motion]:
        """Those of every sensor that is on a known site below the head, and fast enough."""
        if signal.unplaced:
            self._refusals[""] = unplaced_reason(signal.unplaced)
        self._refusals |= {sensor_of(name): why for name, why in {**signal.faults, **signal.withheld}.items()}
        for site in signal.sites:
            try:
                _check(signal, site)
            except UnusableError as error:
                self._refusals[site] = str(error)
                continue
            for motion in motions_at(signal, site):
                self._sites[site] = None
                self._shown |= _shown_by(motion)
                yield motion

    def why_none(self) -> str:
        """Why there was no motion at all."""
        reasons = "; ".join(dict.fromkeys(self._refusals.values()))
        return reasons or f"it has no {LEAST_S:g} s of unbroken acceleration or angular velocity"

    def lacking(self, bouts: pl.DataFrame, contacts: pl.DataFrame, strides: pl.DataFrame) -> dict[Finding, str]:
        """What these sensors cannot give, or did not although the person walked, each with the reason."""
        needs: dict[Finding, str] = {
            "walking": "walking needs acceleration with gravity, or a sensor on the leg",
            "posture": "lying needs acceleration with gravity at the lower back or sternum",
            "turns": "turns need a sensor with both a gyroscope and acceleration with gravity",
            "arm_swing": "arm swing needs a wrist sensor with both a gyroscope and acceleration with gravity",
        }
        lacking = {finding: reason for finding, reason in needs.items() if finding not in self._shown}
        if "posture" not in lacking and bouts.is_empty():
            lacking["posture"] = "lying cannot be told without any walking, which shows which way is upright"
        here = f"from these signals at {', '.join(self.sites)}"
        if bouts.height and contacts.is_empty():
            lacking["contacts"] = f"no step could be timed {here}"
        if strides.height:
            empty: dict[Finding, tuple[str, str]] = {
                "sides": ("side", f"left and right cannot be told {here}"),
                "stride_length": ("length_m", f"stride length and speed cannot be told {here}"),
                "phases": ("stance_s", f"stance, swing and double support cannot be told {here}"),
            }
            lacking |= {finding: reason for finding, (column, reason) in empty.items() if not strides[column].count()}
        return lacking


def _check(signal: Recording, site: str) -> None:
    if site == "forehead":
        raise UnusableError("a sensor on the forehead is not used for activity")
    for kind in MOTION:
        if (values := signal.channels.get(f"{site}_{kind}")) is not None:
            return check_rate(signal.time_s[:RATE_SAMPLES][measured_rows(values[:RATE_SAMPLES])], LEAST_RATE_HZ)


def _shown_by(motion: Motion) -> set[Finding]:
    shows: dict[Finding, bool] = {
        "walking": shows_walking(motion),
        "posture": motion.segment in TRUNK and motion.acc_m_s2 is not None,
        "turns": shows_turns(motion),
        "arm_swing": shows_turns(motion) and motion.segment == "wrist",
    }
    return {finding for finding, shown in shows.items() if shown}
