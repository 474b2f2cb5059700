"""A small sound file of every kind that ambulo parses, and the call that reads it, for `fuzzing.py` to damage."""

import gzip
import json
import shutil
import struct
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import devices
import numpy as np
from devices import G, text
from helpers import write_table

import ambulo
from ambulo import ReadOptions
from ambulo.fog.session_cues import cues_of
from ambulo.io.metadata.corrections import read_corrections
from ambulo.models.methods import read_settings
from ambulo.models.model import SHIPPED
from ambulo.simulation.walker import Walker
from ambulo.simulation.weargait import write_task
from ambulo.trials.summary import read_summary

SHANK = ReadOptions(site="shank_l")
SECONDS = 3
MARKERS_MM = {"LASI": (80, 120, 950), "RASI": (80, -120, 950), "LPSI": (-80, 50, 960), "RPSI": (-80, -50, 960)}
MARKERS_MM |= {"LHEE": (-60, 90, 40), "LTOE": (140, 90, 40), "RHEE": (-60, -90, 40), "RTOE": (140, -90, 40)}


class Seed(NamedTuple):
    files: list[Path]
    read: Callable[[], object]


@cache
def walk():
    return Walker(70, 0.9, 0.9, 0.0, 5).perform("SelfPace", 20, np.random.default_rng(1))


def signal():
    rows = slice(500, 500 + 100 * SECONDS)
    return walk().time_s[rows] - 5, *(walk().channels[f"shank_l_{kind}"][rows].astype(float) for kind in ("acc", "gyr"))


def recordings(path, files=(), options=SHANK):
    """Whatever is at the path, read as `ambulo info` does."""
    every = sorted(own for own in [path, *path.rglob("*")] if own.is_file())
    return Seed(list(files) or every, partial(ambulo.info, path, options=options))


def device(write, folder):
    path = write(folder, *signal())
    return recordings(path, sorted(own for own in folder.rglob("*") if own.is_file()))


def copied(path, folder):
    """A real recording as a seed."""
    return recordings(Path(shutil.copyfile(path, folder / Path(path).name)), options=None)


def written(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def stamped(path, header, stamp):
    """A table of acceleration in g, whose times are text."""
    time_s, acc, _ = signal()
    rows = (f"{stamp(at_s)},{x:.4f},{y:.4f},{z:.4f}\n" for at_s, (x, y, z) in zip(time_s, acc / G))
    return recordings(written(path, header + "".join(rows)))


def table(folder):
    header = "time_s,acc_x (m/s2),acc_y (m/s2),acc_z (m/s2),gyr_x (rad/s),gyr_y (rad/s),gyr_z (rad/s),fog\n"
    return recordings(text(folder / "a.csv", header, *signal(), signal()[0] > 2))


def packed_table(folder):
    return recordings(written(folder / "a.csv.gz", gzip.compress(table(folder).files[0].read_bytes(), mtime=0)))


def iso_dates(folder):
    return stamped(folder / "a.csv", "time,ax,ay,az\n", lambda at_s: f"2025-03-24T10:12:{at_s:06.3f}+01:00")


def local_dates(folder):
    return stamped(folder / "a.csv", "time,ax,ay,az\n", lambda at_s: f"24/03/2025 10:12:{at_s:06.3f}")


def minutes_and_seconds(folder):
    return stamped(folder / "a.csv", "time,ax,ay,az\n", lambda at_s: f"12:{at_s:05.2f}")


def days(folder):
    return stamped(folder / "a.csv", "time (days),ax,ay,az\n", lambda at_s: f"{45740.4 + at_s / 86400:.10f}")


def two_header_rows(folder):
    return stamped(folder / "a.csv", ",Left Shank,,\ntime_s,acc_x,acc_y,acc_z\n", lambda at_s: f"{at_s:.2f}")


def geneactiv(folder):
    header = "Device Type,GENEActiv\nMeasurement Frequency,100.0 Hz\n\n"
    return stamped(folder / "a.csv", header, lambda at_s: f"2025-03-24 10:12:{at_s:06.3f}".replace(".", ":"))


def sensorlog(folder):
    names = ["accelerometerTimestamp_sinceReboot(s)", *(f"accelerometerAcceleration{axis}(G)" for axis in "XYZ")]
    return stamped(folder / "a.csv", ",".join(names) + "\n", lambda at_s: f"{5120 + at_s:.2f}")


def row_per_sensor(folder):
    rows = [
        f"{at_s:.2f},{sensor},{x:.4f},{y:.4f},{z:.4f}\n"
        for at_s, (x, y, z), _ in zip(*signal())
        for sensor in ("lower_back", "shank_l")
    ]
    return recordings(written(folder / "a.csv", "time_s,sensor,acc_x,acc_y,acc_z\n" + "".join(rows)), options=None)


def daphnet(folder):
    time_s, acc, _ = signal()
    columns = np.rint(time_s * 1000), np.tile(np.rint(acc / G * 1000), 3), 1 + (time_s > 2)
    return recordings(text(folder / "S01R01.txt", "", *columns, separator=" "), options=None)


def kaggle(folder):
    time_s, acc, _ = signal()
    header, flags = "Time,AccV,AccML,AccAP,StartHesitation,Turn,Walking\n", np.outer(time_s > 2, [0, 1, 0])
    text(folder / "train/tdcsfog/a1.csv", header, np.arange(len(acc)), acc, flags)
    written(folder / "tdcsfog_metadata.csv", "Id,Subject,Visit,Test,Medication\na1,4dc2f8,3,2,on\n")
    written(folder / "subjects.csv", "Subject,Visit,Age,Sex,YearsSinceDx\n4dc2f8,,69,F,8.5\n")
    return recordings(folder, options=None)


def pads(folder):
    time_s, acc, gyr = signal()
    name = "timeseries/001_Relaxed_LeftWrist.txt"
    text(folder / "movement" / name, "", time_s, (acc - acc.mean(axis=0)) / G, gyr)
    channels = ["Time", *(f"{kind}_{axis}" for kind in ("Accelerometer", "Gyroscope") for axis in "XYZ")]
    record = {"file_name": name, "channels": channels, "units": ["s", *"ggg", *["rad/s"] * 3]}
    observation = {"subject_id": "001", "session": [{"record_name": "Relaxed", "records": [record]}]}
    written(folder / "movement/observation_001.json", json.dumps(observation))
    written(folder / "patients/patient_001.json", json.dumps({"id": "001", "condition": "Healthy", "age": 56}))
    return recordings(folder, options=None)


def weargait(folder):
    write_task(folder, "NLS900", "pd", "SelfPace", walk().between(5, 6))
    return recordings(next(folder.rglob("*.csv")), options=None)


def converted(folder):
    ambulo.convert(table(folder).files[0], folder / "study", options=SHANK)
    return recordings(folder / "study", sorted(folder.rglob("*.parquet")), None)


def cwa(folder):
    """Sectors of 80 samples at 100 Hz, each with three axes of 16 bits."""
    time_s, acc, _ = signal()
    header = bytearray((b"MD" + struct.pack("<H", 1020)).ljust(1024, b"\0"))
    header[36] = 0x4A
    sectors = []
    for number, first in enumerate(range(0, len(acc) - 80, 80)):
        second = int(np.ceil(time_s[first]))
        stamp, offset = 25 << 26 | 3 << 22 | 24 << 17 | 10 << 12 | second, second * 100 - first
        head = struct.pack("<2sHHIIIHHBBBBhH", b"AX", 508, 0, 0, number, stamp, 0, 0, 0, 0, 0x4A, 0x32, offset, 80)
        body = head + np.rint(acc[first : first + 80] / G * 256).astype("<i2").tobytes()
        sectors.append(body + struct.pack("<H", -int(np.frombuffer(body, "<u2").sum()) & 0xFFFF))
    return recordings(written(folder / "a.cwa", bytes(header) + b"".join(sectors)))


def markers():
    """Times, places in mm of shape (frames, markers, 3), and the load on a plate under the left foot."""
    time_s = np.arange(100) / 100
    sway_mm = 20 * np.sin(np.outer(time_s, [6, 5, 7]))
    return time_s, np.array([*MARKERS_MM.values()]) + sway_mm[:, None], 700.0 * (abs(time_s - 0.5) < 0.3)


def trc(folder):
    time_s, places_mm, load_n = markers()
    header = f"PathFileType\t4\nDataRate\tNumFrames\tNumMarkers\tUnits\n100\t100\t{len(MARKERS_MM)}\tmm\nFrame#\tTime\t"
    header += "\t\t\t".join(MARKERS_MM) + "\n\t\t" + "\t".join(a + str(n + 1) for n in range(8) for a in "XYZ") + "\n\n"
    path = text(folder / "a.trc", header, np.arange(100), time_s, places_mm.reshape(100, -1).round(2), separator="\t")
    names = "".join(f"\tground_force_{kind}{axis}" for kind in "vp" for axis in "xyz")
    plate = np.outer(load_n, [0, 0, 1, 0, 0, 0]) + np.array([0, 0, 0, 0.04, 0.09, 0])
    forces = text(folder / "a_grf.mot", f"a\nendheader\ntime{names}\n", time_s, plate, separator="\t")
    return recordings(path, [path, forces], None)


def c3d(folder):
    time_s, places_mm, load_n = markers()
    corners_mm = np.array([[[300, 300, 0], [-200, 300, 0], [-200, 0, 0], [300, 0, 0]]], "<f4")
    groups = {
        "POINT": {"LABELS": np.array([*MARKERS_MM], "S4"), "UNITS": np.array([b"mm"]), "FRAMES": np.int16(100)},
        "ANALOG": {"SCALE": np.ones(6, "<f4"), "OFFSET": np.zeros(6, "<i2"), "GEN_SCALE": np.float32(1)},
        "FORCE_PLATFORM": {"USED": np.int16(1), "TYPE": np.int16([2]), "CORNERS": corners_mm},
        "PROCESSING": {"BODYMASS": np.float32(70)},
    }
    groups["FORCE_PLATFORM"]["CHANNEL"] = np.int16([[1, 2, 3, 4, 5, 6]])

    def record(name, group, body):
        return struct.pack("bb", len(name), group) + name.encode() + struct.pack("<H", len(body) + 3) + body + b"\0"

    records = b""
    for number, (group, parameters) in enumerate(groups.items(), 1):
        records += record(group, -number, b"")
        for name, values in parameters.items():
            is_text = values.dtype.kind == "S"
            shape = [values.itemsize] * is_text + [*values.shape[::-1]]
            about = bytes([255 if is_text else values.itemsize, len(shape), *shape])
            records += record(name, number, about + values.tobytes())
    header = b"\2P" + struct.pack("<5HfHHf", len(MARKERS_MM), 6, 1, len(time_s), 0, -1, 3, 1, 100)
    points = np.pad(places_mm, [(0, 0), (0, 0), (0, 1)]).reshape(len(time_s), -1)
    frames = np.column_stack([points, np.outer(load_n, [0, 0, 1, 0, 0, 0])]).astype("<f4").tobytes()
    content = header.ljust(512, b"\0") + (bytes([1, 80, 1, 84]) + records).ljust(512, b"\0") + frames
    return recordings(written(folder / "a.c3d", content), options=None)


def study(folder):
    for name in "ab":
        write_table(folder / f"{name}.parquet", *signal()[:2])
    listing = (
        "file,subject,visit,start_s,rate_hz,site,axes\na.parquet,007,1,0.5,100,lower_back,FLU\nb.parquet,P2,2,,,,\n"
    )
    people = "subject,group,age,sex,mass_kg,height_cm\n007,PD,70,F,61.5,160\nP2,control,64,M,80.25,181\n"
    return recordings(
        folder, [written(folder / "recordings.csv", listing), written(folder / "participants.csv", people)], None
    )


def zipped_study(folder):
    study(folder / "study")
    return recordings(Path(shutil.make_archive(folder / "study", "zip", folder / "study")), options=None)


def predictions(folder):
    scored = ambulo.read_study(table(folder).files[0], SHANK)
    rows = "".join(f"a.csv,{at_s:.2f},{0.9 if at_s > 1.9 else 0.1}\n" for at_s in signal()[0][::10])
    path = written(folder / "predictions.csv", f"recording,time_s,p_fog\n{rows}")
    return Seed([path], partial(ambulo.fog.score, path, scored))


def session_events(folder):
    (entry,) = ambulo.read_study(table(folder).files[0]).entries
    events = [
        {"event": "cue_on", "time_s": 1.0, "cadence_steps_per_min": 104.5},
        {"event": "decision", "time_s": 1.25, "cue": True},
        {"event": "cue_off", "time_s": 2.0, "reason": "walking"},
    ]
    path = written(folder / "a.events.jsonl", "".join(f"{json.dumps(event)}\n" for event in events))
    return Seed([path], partial(cues_of, entry))


LABELS = {
    "labels.csv": "file,start,end,label\na.parquet,0.75,1.5,fog\na.parquet,2.25,2.5,unsure\nb.parquet,0:01.5,2.5,fog\n",
    "a.txt": "R\t\t00:00:00.750\t0.75\t00:00:01.500\t1.5\tfreeze\nR\t\t00:00:02.250\t2.25\t00:00:02.500\t2.5\tfreeze\n",
    "a.tsv": "Begin Time - msec\tEnd Time - msec\tambulo\tR\n750\t1500\tfreeze\t\n1000\t2500\t\tfog\n",
    "a.eaf": '<?xml version="1.0" encoding="UTF-8"?>\n<ANNOTATION_DOCUMENT>\n<TIME_ORDER>\n'
    '<TIME_SLOT TIME_SLOT_ID="ts1" TIME_VALUE="750"/>\n<TIME_SLOT TIME_SLOT_ID="ts2" TIME_VALUE="1500"/>\n'
    '</TIME_ORDER>\n<TIER TIER_ID="default"/>\n<TIER TIER_ID="R" ANNOTATOR="R">\n<ANNOTATION>\n'
    '<ALIGNABLE_ANNOTATION TIME_SLOT_REF1="ts1" TIME_SLOT_REF2="ts2">\n<ANNOTATION_VALUE>freeze</ANNOTATION_VALUE>\n'
    "</ALIGNABLE_ANNOTATION>\n</ANNOTATION>\n</TIER>\n</ANNOTATION_DOCUMENT>\n",
}


def labels(name, folder):
    study(folder / "study")
    path = written(folder / name, LABELS[name])
    return recordings(folder / "study", [path], ReadOptions(labels=path))


def corrections(name, folder):
    study(folder / "study")
    rating = {"recording": "a.parquet", "judged_s": [[0, 3]], "freezes_s": [[1, 2]], "unsure_s": [], "whole": False}
    review = {"format": "ambulo-corrections", "format_version": 1, "rater": "R", "recordings": [rating]}
    path = written(folder / name, LABELS.get(name) or json.dumps(review))
    return Seed([path], partial(read_corrections, ambulo.read_study(folder / "study"), [path]))


def summary(folder):
    rows = [f"P{n // 2},{1 + n % 2},{'AB'[n // 4]},{1 + n / 16},{1100 + 37 * n}\n" for n in range(8)]
    path = written(folder / "summary.csv", "subject,visit,arm,speed_m_s,steps\n" + "".join(rows))

    def read():
        sheet, cautions = read_summary(path, ())
        texts = [sheet.labels(name) for name in ("subject", "visit", "arm")]
        return texts, [sheet.numbers(name).tolist() for name in ("speed_m_s", "steps")], cautions

    return Seed([path], read)


def settings(folder):
    path = written(folder / "settings.toml", 'epochs = 3\n\n[gru]\nlearning_rate = 0.002\nsize = "small"\n')
    return Seed([path], partial(read_settings, path))


def model(name, predict, folder):
    """Used as well as opened, since its numbers are believed only then."""
    shutil.copytree(SHIPPED / name, folder, dirs_exist_ok=True)
    recording, options = walk().between(5, 12), ReadOptions(mass_kg=70)
    return Seed([folder / "model.json"], lambda: predict(recording, model=folder, options=options))


WRITERS = [table, packed_table, iso_dates, local_dates, minutes_and_seconds, row_per_sensor, geneactiv, sensorlog]
WRITERS += [daphnet, kaggle, pads, weargait, converted, cwa, trc, c3d, study, summary, settings]
WRITERS += [days, two_header_rows, zipped_study, predictions, session_events]
MORE_DEVICES = [devices.gt3x_old, devices.geneactiv_bin, devices.edf]
SEEDS = {
    **{write.__name__: partial(device, write) for write in [*devices.WRITERS, *MORE_DEVICES]},
    **{write.__name__: write for write in WRITERS},
    **{f"labels-{name}": partial(labels, name) for name in LABELS},
    **{f"corrections-{name}": partial(corrections, name) for name in (*LABELS, "review.json")},
    "fog-model": partial(model, "fog-lower-back", ambulo.fog.predict),
    "force-model": partial(model, "force-lower-back", ambulo.force.predict),
}
"""By name, what writes each into an empty folder."""
