"""The range that a sensor needs, for docs/sensors.md: how large real signals get at each site.

python benchmarks/sensor_range.py DATA

A person's peak is the largest value on any axis, once spikes are mended.
"""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np

import ambulo
from ambulo.core.recording import GRAVITY_M_S2

COHORTS = ("tdcsfog", "stanford", "ribeiro", "voisard2023", "li-shanks")
FROM_SI = {"acc": ("g", 1 / GRAVITY_M_S2), "gyr": ("deg/s", 180 / np.pi)}


def peaks_of(study: ambulo.Study) -> dict[tuple[str, str], list[float]]:
    """By part of the body and kind of signal, each person's peak in SI units."""
    peaks = defaultdict(dict)
    for entry in study.entries:
        for name, values in ambulo.read_recording(entry).channels.items():
            site, _, kind = name.rpartition("_")
            if kind in FROM_SI:
                own = peaks[site.removesuffix("_l").removesuffix("_r"), kind]
                own[entry.subject] = np.nanmax(np.abs(values), initial=own.get(entry.subject, 0))
    return {key: list(own.values()) for key, own in sorted(peaks.items())}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    for cohort in COHORTS:
        for (part, kind), peaks in peaks_of(ambulo.read_study(data / cohort)).items():
            unit, scale = FROM_SI[kind]
            median, largest = scale * np.median(peaks), scale * max(peaks)
            print(f"{cohort}, {part}, {len(peaks)} people: median {median:.1f}, largest {largest:.1f} {unit}")
