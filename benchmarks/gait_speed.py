"""Times the whole of `analyze` beside mobgap on the lower back and gaitmap on the feet, on the same real signal.

python benchmarks/gait_speed.py DATA MOBGAP_PYTHON GAITMAP_PYTHON [--hours 3]

DATA holds `mobilised` and `gaitmap`. Their recordings are repeated to fill the hours: once end to end as one file, and
once as files of their own. Each peer has a Python with `pyarrow`: one with `mobgap==1.2.*`, and one with `gaitmap`,
`gaitmap_mad` and `pandas<3`.

Each tool runs in a process of its own, on one thread, and is timed from the files on the disk. Imports and a first
short recording, on which the peers compile their code, are not timed. ambulo runs every job and writes its report and
tables; the peers write nothing, and are told how the sensors are mounted.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
import warnings
from itertools import cycle
from pathlib import Path

HEIGHT_M, SENSOR_HEIGHT_M = 1.67, 1.02
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS", "POLARS_MAX_THREADS"), "1")
PEERS = {"mobilised": "mobgap", "gaitmap": "gaitmap"}


def run_ambulo(study):
    import ambulo

    with tempfile.TemporaryDirectory() as out:
        analysis = ambulo.analyze(study, out, compute=ambulo.Compute(jobs=1))
    return analysis.tables["strides"].height


def peer_signals(study):
    """Each file's rate, and its sensors' columns in m/s² and °/s."""
    import numpy as np
    import pandas as pd

    for path in sorted(study.glob("*.parquet")):
        table = pd.read_parquet(path).astype(float)
        rate_hz = round(1 / table.pop("time_s").diff().median(), 1)
        table[table.filter(like="_gyr_").columns] *= 180 / np.pi
        sites = dict.fromkeys(name[: -len("_acc_x")] for name in table)
        yield rate_hz, {site: table.filter(like=site).rename(columns=lambda name: name[-5:]) for site in sites}


def run_mobgap(study):
    from mobgap.data import GaitDatasetFromData
    from mobgap.pipeline import MobilisedPipelineHealthy

    person, strides = {"height_m": HEIGHT_M, "sensor_height_m": SENSOR_HEIGHT_M, "cohort": "HA"}, 0
    for rate_hz, sensors in peer_signals(study):
        data = {"walk": {"LowerBack": sensors["lower_back"]}}
        dataset = GaitDatasetFromData(
            data, rate_hz, {"walk": person}, {"walk": {"measurement_condition": "laboratory"}}
        )
        strides += len(MobilisedPipelineHealthy().run(dataset[0]).per_stride_parameters_)
    return strides


def run_gaitmap(study):
    """The pipeline of gaitmap's own example: strides, events, trajectories and parameters."""
    from gaitmap.event_detection import RamppEventDetection
    from gaitmap.parameters import SpatialParameterCalculation, TemporalParameterCalculation
    from gaitmap.preprocessing import sensor_alignment
    from gaitmap.stride_segmentation import BarthDtw
    from gaitmap.trajectory_reconstruction import StrideLevelTrajectory
    from gaitmap.utils.coordinate_conversion import convert_to_fbf

    strides = 0
    for rate_hz, sensors in peer_signals(study):
        rate = {"sampling_rate_hz": rate_hz}
        signal = sensor_alignment.align_dataset_to_gravity(sensors, **rate)
        body = convert_to_fbf(signal, left=["foot_l"], right=["foot_r"])
        found = BarthDtw().segment(body, **rate).stride_list_
        events = RamppEventDetection().detect(body, found, **rate).min_vel_event_list_
        path = StrideLevelTrajectory().estimate(signal, events, **rate)
        TemporalParameterCalculation().calculate(events, **rate)
        spatial = SpatialParameterCalculation().calculate(events, path.position_, path.orientation_, **rate)
        strides += sum(map(len, spatial.parameters_.values()))
    return strides


def time_here(tool, first, study):
    warnings.simplefilter("ignore")
    run = {"ambulo": run_ambulo, "mobgap": run_mobgap, "gaitmap": run_gaitmap}[tool]
    run(Path(first))
    began_s, began_cpu_s = time.perf_counter(), time.process_time()
    strides = run(Path(study))
    print(json.dumps([time.process_time() - began_cpu_s, time.perf_counter() - began_s, strides]))


def timed(python, tool, first, study):
    """CPU seconds, elapsed seconds, and the strides found, which show that the work was done."""
    command = [python, __file__, "--time", tool, first, study]
    done = subprocess.run(command, env=os.environ | ONE_THREAD, stdout=subprocess.PIPE, check=True)
    return json.loads(done.stdout.splitlines()[-1])


def write_study(folder, recordings):
    folder.mkdir()
    for number, recording in enumerate(recordings):
        recording.write_parquet(folder / f"{number}.parquet")
    files = "".join(f"{number}.parquet,S{number // 10}\n" for number in range(len(recordings)))
    people = "".join(f"S{number},{100 * HEIGHT_M:.0f}\n" for number in range(len(recordings) // 10 + 1))
    (folder / "recordings.csv").write_text(f"file,subject\n{files}", encoding="utf-8", newline="\n")
    (folder / "participants.csv").write_text(f"subject,height_cm\n{people}", encoding="utf-8", newline="\n")
    return folder


def compare(source, peer_python, hours, scratch):
    import polars as pl

    recordings, short, peer = (
        [pl.read_parquet(path) for path in sorted(source.glob("*/*.parquet"))],
        [],
        PEERS[source.name],
    )
    step_s, hours_written = recordings[0]["time_s"][1] - recordings[0]["time_s"][0], 0
    for recording in cycle(recordings):
        short.append(recording)
        if (hours_written := hours_written + len(recording) * step_s / 3600) >= hours:
            break
    long = pl.concat(short).with_columns(time_s=pl.int_range(pl.len()) * step_s)
    first = write_study(scratch / f"{peer}-first", recordings[:1])
    for name, files in {"one recording": [long], f"{len(short)} recordings": short}.items():
        study = write_study(scratch / f"{peer} {name}", files)
        ours, theirs = timed(sys.executable, "ambulo", first, study), timed(peer_python, peer, first, study)
        cells = [
            f"{cpu_s / hours_written:.2f} ({s / hours_written:.2f}); {strides}" for cpu_s, s, strides in (ours, theirs)
        ]
        print(
            f"| {peer}, {hours_written:.1f} h as {name} | {' | '.join(cells)} | {theirs[0] / ours[0]:.1f}x |",
            flush=True,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("mobgap_python")
    parser.add_argument("gaitmap_python")
    parser.add_argument("--hours", type=float, default=3, help="of the lower back; the feet get a sixth of that")
    given = parser.parse_args()
    print(
        "| Peer and signal | ambulo: CPU (elapsed) s an hour; strides | Peer | Ratio of CPU time |\n|---|---|---|---|"
    )
    with tempfile.TemporaryDirectory() as scratch:
        compare(given.data / "mobilised", given.mobgap_python, given.hours, Path(scratch))
        compare(given.data / "gaitmap", given.gaitmap_python, given.hours / 6, Path(scratch))


if __name__ == "__main__":
    time_here(*sys.argv[2:]) if sys.argv[1:2] == ["--time"] else main()
