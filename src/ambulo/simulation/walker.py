"""One simulated person doing one task: when they step, turn, freeze, rest and shake."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ambulo.core.recording import GRAVITY_M_S2, SITES, Recording
from ambulo.simulation.body import RATE_HZ, USUAL_STRIDE_M, Movement, foot_force, sense
from ambulo.simulation.references import References, references_of, tremor_grade

PACES = {"SelfPace": 1.0, "HurriedPace": 1.2, "TUG": 1.0, "TandemGait": 0.6, "Balance": 0.0}
RESTS = ("Sitting", "Lying")
"""Like the tasks in `PACES`, each begins and ends standing."""
WORST_TREMOR_RAD = 0.01
ACC_NOISE_M_S2, GYR_NOISE_RAD_S = 0.03, 0.01


class Participant(NamedTuple):
    """One simulated person's row in the table of participants."""

    group: str
    age: int
    sex: str
    mass_kg: float
    height_cm: int
    centre: str
    source: str


@dataclass(frozen=True)
class Walker:
    """How one simulated person moves.

    Attributes
    ----------
    mass_kg : float
    stride_hz : float
        Strides a second, at their own pace.
    vigour : float
        Scales the stride and every swing. It is about 1, and Parkinson's disease lowers it.
    tremor_rad : float
        The amplitude of a 4.8 Hz tremor of the right wrist.
    freezes_per_min : float
        How soon, on average, the next freeze comes while they walk.
    sites : tuple of str
        Where they wear a sensor.
    """

    mass_kg: float
    stride_hz: float
    vigour: float
    tremor_rad: float
    freezes_per_min: float
    sites: tuple[str, ...] = SITES

    def perform(self, task: str, duration_s: float, rng: np.random.Generator) -> Recording:
        """The recording of `perform_observed` alone."""
        return self.perform_observed(task, duration_s, rng)[0]

    def perform_observed(self, task: str, duration_s: float, rng: np.random.Generator) -> tuple[Recording, References]:
        """Record one of the tasks in `PACES` or `RESTS`, at `RATE_HZ`.

        Returns
        -------
        Recording
            Every site's acceleration and gyroscope, with axes forward, left and up; each foot's force; and `fog`.
        References
            What the person truly did.

        Notes
        -----
        1. Draw the freezes. Strides shorten and quicken before each, and give way to rocking and trembling.
        2. Advance the gait phase at a wandering rate. Each foot's force is two humps of that phase.
        3. Each foot rests flat and then travels one stride, the trunk vaults over it, and each segment pitches.
        4. Turn each sensor's acceleration, with gravity and noise, into its own frame.

        References
        ----------
        ambulo's own design: just enough of walking to take every job through its paces. It is fitted to no real person.
        Its freezes were made plain enough for the shipped models to find, so they say nothing of accuracy.
        """
        time_s, pace = np.arange(round(duration_s * RATE_HZ)) / RATE_HZ, 0.0 if task in RESTS else PACES[task]
        under_way = (time_s > 2) & (time_s < duration_s - 1.5)
        walking = under_way & (pace > 0)
        frozen = _freezes(time_s, self.freezes_per_min, rng) & walking
        # Steps shorten and quicken before a freeze.
        failing = _smooth(frozen | np.roll(frozen, -2 * RATE_HZ), 2.0)
        stride = _smooth(walking & ~frozen, 0.6) * (1 - 0.5 * failing)
        wander = _smooth(rng.normal(size=len(time_s)), 1.5)
        phase = np.cumsum(self.stride_hz * pace**0.5 * (1 + 0.3 * failing + 0.3 * wander)) / RATE_HZ
        # Unlike tremor, a freeze is an attempt to walk: the body rocks, and the feet scuff the floor.
        struggle, freezing = rng.spawn(1)[0], _smooth(frozen, 0.4)
        trembling = 1.8 * _irregular(time_s, 6.0, rng) + 0.8 * _noise(len(time_s), (6, 14), struggle)
        rocking = 0.055 * _noise(len(time_s), (1.5, 7), struggle)
        # In a longer rest tremor comes and goes, and a milder one stays away for longer.
        shaking = _smooth(time_s % 20 < 18 * self.tremor_rad / WORST_TREMOR_RAD, 1.0) if task in RESTS else 1
        movement = Movement(
            phase=phase,
            stride_m=USUAL_STRIDE_M * self.vigour * pace**0.5 * stride,
            turning_rad_s=_smooth((time_s % 12 > 10) & walking & (task == "TUG"), 0.8) * np.pi / 2,
            sitting=_smooth(under_way & (task == "Sitting"), 2.5),
            lying=_smooth(under_way & (task == "Lying"), 2.5),
            sway_rad=0.006 * np.sin(2 * np.pi * 0.25 * time_s) + 0.02 * np.sin(2 * np.pi * time_s / duration_s),
            tremor_rad=self.tremor_rad * shaking * np.sin(2 * np.pi * 4.8 * time_s),
            trembling_m_s2=freezing * trembling,
            rocking_rad=freezing * rocking,
        )
        channels = {"fog": frozen}
        for side in "lr":
            share = stride * foot_force(movement.cycle(side)) + (1 - stride) / 2
            channels[f"vgrf_{side}_n"] = share * (1 - movement.sitting - movement.lying) * self.mass_kg * GRAVITY_M_S2
        sensed = sense(movement, self.sites)
        for site in SITES:
            # Drawn for every site, so that a sensor's signal does not depend on which others are worn.
            noise = rng.standard_normal((2, 3, len(time_s)), np.float32)
            if site not in sensed:
                continue
            acc, gyr = sensed[site].in_own_axes()
            channels[f"{site}_acc"] = (acc + ACC_NOISE_M_S2 * noise[0]).T
            channels[f"{site}_freeacc"] = (sensed[site].free_m_s2 + ACC_NOISE_M_S2 * noise[0]).T
            channels[f"{site}_gyr"] = (gyr + GYR_NOISE_RAD_S * noise[1]).T
        channels = {name: np.ascontiguousarray(values, np.float32) for name, values in channels.items()}
        references = references_of(movement, walking & ~frozen, frozen)
        if task == "Balance":
            references["tremor"] = tremor_grade(self.tremor_rad / WORST_TREMOR_RAD)
        return Recording(time_s, channels, RATE_HZ), references


def _smooth(values: np.ndarray, width_s: float) -> np.ndarray:
    window = np.hanning(round(width_s * RATE_HZ) | 1)
    return np.convolve(values, window / window.sum(), "same")


def _irregular(time_s: np.ndarray, hz: float, rng: np.random.Generator) -> np.ndarray:
    """Three axes of oscillation whose rate and size drift, with a slower shift of weight beneath."""
    drift = np.array([_smooth(rng.normal(size=len(time_s)), 0.5) for _ in range(6)])
    angle = 2 * np.pi * np.cumsum(hz * (1 + drift[:3]), axis=1) / RATE_HZ
    return (1 + 2 * drift[3:]) * (np.sin(angle) + 0.6 * np.sin(angle / 2)) * np.array([[0.7], [1.0], [0.6]])


def _noise(samples: int, band_hz: tuple[float, float], rng: np.random.Generator) -> np.ndarray:
    """Three axes of noise within a band, each with a root mean square of about 1."""
    hz = np.fft.rfftfreq(samples, 1 / RATE_HZ)
    spectrum = np.fft.rfft(rng.normal(size=(3, samples))) * ((band_hz[0] <= hz) & (hz <= band_hz[1]))
    return np.fft.irfft(spectrum, samples) * np.sqrt(RATE_HZ / 2 / (band_hz[1] - band_hz[0]))


def _freezes(time_s: np.ndarray, per_min: float, rng: np.random.Generator) -> np.ndarray:
    frozen, start_s = np.zeros(len(time_s), bool), 5.0
    while per_min and (start_s := start_s + rng.exponential(60 / per_min)) < time_s[-1] - 4:
        end_s = start_s + rng.uniform(2.5, 8)
        frozen |= (time_s >= start_s) & (time_s < end_s)
        start_s = end_s + 5
    return frozen
