"""Refit the weights that give stride length from the trunk, and score them on people left out of the fit.

    python benchmarks/trunk_stride_length.py DATA_FOLDER

The folder holds `stanford/` and `mocap/schreiber/`.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.optimize import least_squares
from scipy.signal import find_peaks

import ambulo
from ambulo.activity.leg_steps import leg_contacts
from ambulo.activity.motion import RATE_HZ, Motion, motions_at
from ambulo.activity.trunk_lengths import USUAL_HEIGHT_M, WEIGHTS, stride_terms
from ambulo.activity.trunk_signal import trunk_during
from ambulo.activity.trunk_steps import contact_rows
from ambulo.io.formats.c3d_layout import C3d
from ambulo.signal.markers import Landmarks
from ambulo.signal.virtual import virtual_sensors

SITES = ("lower_back", "sternum")
TOLERANCE_S = 0.25
SACRUM_SHARE, HEEL_MARKER_M = 0.57, 0.03
"""The sacrum's height over the person's, and the heel marker's above the ground."""
PERSON_WEIGHT = {"stanford": 1.0, "schreiber": 0.3}
"""A person of Schreiber's gives only two steps."""


class Walk(NamedTuple):
    """One trunk sensor's signal, and the reference's strides: start and end in s, and length in m."""

    source: str
    person: str
    name: str
    height_m: float
    motion: Motion
    strides: np.ndarray


def whole(motion: Motion) -> np.ndarray:
    return np.array([[motion.start_s, motion.end_s]])


def patients(folder: Path) -> Iterator[Walk]:
    """The reference is the sensor on the right foot. Heights are not given."""
    for entry in ambulo.read_study(folder).entries:
        recording = ambulo.read_recording(entry)
        foot = pl.concat([leg_contacts(motion, whole(motion)) for motion in motions_at(recording, "foot_r")])
        strides = foot.select(pl.col("time_s").shift().alias("start_s"), "time_s", "stride_length_m").drop_nulls()
        for motion in (motion for site in SITES for motion in motions_at(recording, site)):
            yield Walk("stanford", entry.subject, entry.name, USUAL_HEIGHT_M, motion, strides.to_numpy())


def healthy_adults(folder: Path) -> Iterator[Walk]:
    """The trials are under 2 s long, so the first step is repeated, mirrored each second time."""
    for path in sorted(folder.glob("*/dynamic/*.c3d")):
        trial = C3d(path)
        body = Landmarks(dict(zip(trial.listed("POINT:LABELS").tolist(), trial.markers() / 1000)), trial.rate_hz)
        ahead_m = [((body[f"heel_{side}"] - body["sacrum"]) * body.facing).sum(axis=1) for side in "lr"]
        first, second = sorted(row for own in ahead_m for row in find_peaks(own, prominence=0.15)[0])[:2]
        step_s, step_m = (second - first) / body.rate_hz, np.linalg.norm(body["sacrum"][second] - body["sacrum"][first])
        sacrum_m = np.nanmean(body["sacrum"] @ body.up) - np.nanmin(body["heel_l"] @ body.up) + HEEL_MARKER_M
        steps, part = np.divmod(np.arange(12 * RATE_HZ) / RATE_HZ / step_s, 1)
        rows, mirrored = first + np.rint(part * (second - first)).astype(int), steps[:, None] % 2 == 1
        strides = np.array([(number * step_s, (number + 2) * step_s, 2 * step_m) for number in range(4, 12)])
        channels = virtual_sensors(body)
        for site in SITES:
            acc = channels[f"{site}_acc"][rows] * np.where(mirrored, [1, -1, 1], 1)
            gyr = channels[f"{site}_gyr"][rows] * np.where(mirrored, [-1, 1, -1], 1)
            if np.isfinite([acc, gyr]).all():
                motion = Motion(site, 0.0, RATE_HZ, body.rate_hz, acc, gyr)
                yield Walk("schreiber", path.parts[-3], path.name, sacrum_m / SACRUM_SHARE, motion, strides)


def matched(walk: Walk) -> pl.DataFrame:
    """The terms of each stride that both the trunk and the reference have."""
    trunk = trunk_during(walk.motion, whole(walk.motion))
    assert trunk is not None
    rows = contact_rows(trunk)
    time_s = walk.motion.start_s + rows / trunk.rate_hz
    apart_s = np.maximum(abs(walk.strides[:, [0]] - time_s[:-2]), abs(walk.strides[:, [1]] - time_s[2:]))
    reference, own = np.nonzero(apart_s < TOLERANCE_S)
    start_s, end_s, length_m = walk.strides[reference].T
    terms = {name: values[own] for name, values in stride_terms(trunk, rows, walk.height_m).items()}
    table = pl.DataFrame({**terms, "length_m": length_m, "duration_s": end_s - start_s})
    facts = {"source": walk.source, "person": walk.person, "name": walk.name, "height_m": walk.height_m}
    return table.with_columns(**{name: pl.lit(value) for name, value in facts.items()})


def predicted_m(strides: pl.DataFrame, terms: list[str], weights: np.ndarray) -> np.ndarray:
    return strides["height_m"].to_numpy() * np.exp(strides.select(terms).to_numpy() @ weights)


def fitted(strides: pl.DataFrame, terms: list[str]) -> np.ndarray:
    """About the least absolute error, in which a person counts the same however many strides they took."""
    share = strides.select(pl.col("source").replace_strict(PERSON_WEIGHT) / pl.len().over("person"))[:, 0].to_numpy()

    def losses(weights: np.ndarray) -> np.ndarray:
        error_m = predicted_m(strides, terms, weights) - strides["length_m"].to_numpy()
        return np.sqrt(share) * error_m / (error_m**2 + 0.05**2) ** 0.25

    return least_squares(losses, np.zeros(len(terms))).x


def left_out_errors(strides: pl.DataFrame, terms: list[str]) -> pl.DataFrame:
    """The error of each stride's length and of each recording's speed, with each person left out in turn."""
    parts = []
    for (person,), own in strides.group_by("person"):
        weights = fitted(strides.filter(pl.col("person") != person), terms)
        parts.append(own.with_columns(error_m=predicted_m(own, terms, weights) - own["length_m"].to_numpy()))
    error_m = pl.col("error_m")
    by_recording = (
        pl.concat(parts)
        .group_by("source", "name")
        .agg(length_mae_m=error_m.abs().mean(), speed=error_m.sum() / pl.col("duration_s").sum())
    )
    speed = pl.col("speed")
    figures = pl.col("length_mae_m").mean(), speed.abs().mean().alias("speed_mae_m_s"), speed.mean().alias("bias_m_s")
    return by_recording.group_by("source").agg(figures).sort("source")


def main(data: Path) -> None:
    walks = [*patients(data / "stanford"), *healthy_adults(data / "mocap" / "schreiber")]
    weights: dict[str, dict[str, dict[str, float]]] = {site: {} for site in SITES}
    for site in SITES:
        own = [walk for walk in walks if walk.motion.site == site and walk.motion.gyr_rad_s is not None]
        strides = pl.concat(map(matched, own))
        without = [name for name in ("constant", "log_rise", "log_surge") if name in strides.columns]
        for kind, terms in {"with_gyroscope": [*without, "turning_rad_s"], "without_gyroscope": without}.items():
            weights[site][kind] = dict(zip(terms, fitted(strides, terms).round(3).tolist()))
            print(site, kind, weights[site][kind], left_out_errors(strides, terms))
    WEIGHTS.write_text(json.dumps(weights, indent=2) + "\n", encoding="utf-8", newline="\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
