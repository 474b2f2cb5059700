"""Where `analyze` gets the chance of being frozen: a model's measuring part or, if it has none, its causal network."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from ambulo.activity.record import Activity
from ambulo.core.errors import UnusableError
from ambulo.core.recording import Recording, sensor_of
from ambulo.fog.column_log import ColumnLog
from ambulo.fog.data import STEP_S
from ambulo.fog.detector import Detector
from ambulo.fog.episodes import between_ticks, chance_in_hindsight, long_stretches
from ambulo.fog.intake import Intake
from ambulo.fog.measuring.features import FeatureCollector, Features
from ambulo.fog.measuring.measurer import Measurer, measures
from ambulo.fog.parameters import parameters_of
from ambulo.fog.sites import Sensor
from ambulo.fog.steps import Steps
from ambulo.signal.resample import CausalResampler, Hops


class Ticks(NamedTuple):
    """What a measuring model read in the measured time, and the chance that it gave for each tick."""

    features: Features
    chance: np.ndarray


class Chances(NamedTuple):
    """What a model says of one sensor's recording."""

    chance: np.ndarray
    """Shape (steps,): of being frozen. It is 0 outside the measured time."""
    threshold: float
    ticks: Ticks | None = None


class ChanceSource(Protocol):
    """Reads one sensor of one recording. Either method raises UnusableError if that cannot be measured."""

    channels: Sequence[str]
    """Those without which no time is measured."""

    def add(self, block: Recording) -> list[Hops]:
        """Take the next block, and give the quarter seconds that it completes."""

    def result(self, steps: Steps, activity: Activity) -> Chances:
        """After the last block. The `steps` are the quarter seconds that `add` gave."""


def chances_by(sensor: Sensor, worn: Sequence[str] = ()) -> ChanceSource:
    """A new source, for a recording with sensors `worn` at these sites. Raises InputError for a damaged model."""
    return _Measuring(sensor, worn) if measures(sensor.model) else _Causal(sensor)


def at_steps(steps: Steps, tick_s: np.ndarray, chance: np.ndarray) -> np.ndarray:
    """A measuring model's chance at the middle of each step, shape (steps,). It is 0 outside the measured time.

    Parameters
    ----------
    tick_s, chance : ndarray, shape (ticks,)
    """
    filled = between_ticks(steps.time_s, tick_s + STEP_S / 2, chance)
    filled[~steps.counted] = 0
    return filled


class _Measuring:
    def __init__(self, sensor: Sensor, worn: Sequence[str]) -> None:
        site = sensor_of(sensor.channels[0])
        self.channels: Sequence[str] = (f"{site}_acc",)
        self._measurer, self._features = Measurer(sensor.model), FeatureCollector([site, *worn])
        # Just the times of these hops are used, so one sample in each will do.
        self._intake = Intake(self.channels, CausalResampler(1 / STEP_S, 1))

    def add(self, block: Recording) -> list[Hops]:
        hops = self._intake.hops_in(block)
        self._features.add(block)
        return hops

    def result(self, steps: Steps, activity: Activity) -> Chances:
        self._intake.check_enough()
        if reason := activity.lacking.get("walking"):  # The model would take the person for resting, and find nothing.
            raise UnusableError(f"a freeze is told from tremor by the walking around it, but {reason}")
        features = self._features.result(activity)
        ticks = Ticks(features, self._measurer.chance(features))
        return Chances(at_steps(steps, features.time_s, ticks.chance), self._measurer.threshold, ticks)


class _Causal:
    def __init__(self, sensor: Sensor) -> None:
        self.channels: Sequence[str] = sensor.channels
        self._detector = Detector(sensor.model, channels=sensor.channels)
        self._log = ColumnLog(p_fog=np.float32, p_hindsight=np.float32)

    def add(self, block: Recording) -> list[Hops]:
        found = self._detector.hops_in(block)
        for made in map(self._detector.decide, found):
            self._log.add(p_fog=made.p_fog, p_hindsight=made.p_hindsight)
        return found

    def result(self, steps: Steps, activity: Activity) -> Chances:
        self._detector.check_enough()
        p_fog, p_hindsight = self._log.take("p_fog"), self._log.take("p_hindsight")
        parameters = parameters_of(self._detector.model)
        chance = chance_in_hindsight(long_stretches(steps.fresh), p_fog, p_hindsight, parameters)
        chance[~steps.counted] = 0
        return Chances(chance, parameters["episode_threshold"])
