"""Writes one signal as each device would."""

import json
import struct
import zipfile
from datetime import UTC, datetime
from functools import reduce
from itertools import zip_longest
from operator import xor

import edfio
import h5py
import numpy as np
import polars as pl
from scipy.io import savemat

G, START_S = 9.80665, 1_700_000_000


def text(path, header, *columns, separator=",", end="\n"):
    rows = [
        separator.join(f"{value:.12g}" if value < 1e12 else f"{value:.0f}" for value in row)
        for row in np.column_stack(columns)
    ]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(header + "".join(row + end for row in rows), newline="")
    return path


def xsens(folder, time_s, acc, gyr, name="MT_01.txt", first_count=65_400):
    header = (
        "// Start Time: Unknown\n// Update Rate: 100.0Hz\nPacketCounter\tAcc_X\tAcc_Y\tAcc_Z\tGyr_X\tGyr_Y\tGyr_Z\n"
    )
    return text(folder / name, header, (first_count + np.rint(time_s * 100)) % 65_536, acc, gyr, separator="\t")


def dot(folder, time_s, acc, gyr):
    header = "sep=,\nDeviceTag:,LeftShank\nOutputRate:,100Hz\n\n"
    header += "PacketCounter,SampleTimeFine,Acc_X,Acc_Y,Acc_Z,Gyr_X,Gyr_Y,Gyr_Z\n"
    ticks = (2**32 - 10**6 + np.rint(time_s * 1e6)) % 2**32
    return text(folder / "dot.csv", header, np.arange(len(acc)), ticks, acc, np.degrees(gyr), separator=", ", end=",\n")


def dot_pc_sdk(folder, time_s, acc, gyr):
    header = "DeviceTag: Xsens DOT,SyncStatus: Unknown (Synced/Un-synced),OutputRate: 100,FilterProfile: Unknown\n"
    header += "SampleTimeFine,Acc_X,Acc_Y,Acc_Z,Gyr_X,Gyr_Y,Gyr_Z,Status\n"
    return text(folder / "logfile.csv", header, 10_926_903 + np.rint(time_s * 1e4), acc, np.degrees(gyr), 0 * time_s)


def wrist_motion(folder, time_s, acc, gyr, to_file=-1 / G):
    gravity = np.tile(G * acc.mean(axis=0) / np.linalg.norm(acc.mean(axis=0)), (len(acc), 1))
    names = [part + axis for part in ("rotationRate", "gravity", "acceleration") for axis in "XYZ"]
    signals = gyr, to_file * gravity, to_file * (acc - gravity)
    header = f"time,seconds_elapsed,{','.join(names)}\n"
    return text(folder / "WristMotion.csv", header, (START_S + time_s) * 1e9, time_s, *signals)


def ragged(path, header, columns, separator):
    """EMG, which is sampled faster, goes on below the end of the other columns."""
    rows = zip_longest(*([f"{value:.9g}" for value in column] for column in columns), fillvalue="")
    path.write_text(header + "".join(separator.join(row) + "\n" for row in rows))
    return path


def emgworks(folder, time_s, acc, gyr):
    signals = {"EMG 1 (IM) [V]": (np.arange(2 * len(acc)) / 200, np.ones(2 * len(acc)))}
    for name, values in (("Acc 1.{} (IM) [g]", acc / G), ("Gyro 1.{} (IM) [deg/sec]", np.degrees(gyr))):
        signals |= {name.format(axis): (time_s, own) for axis, own in zip("XYZ", values.T)}
    header = "".join(f"Label: Trigno IM sensor 1: {name} Sampling frequency: 1.0e+002\n" for name in signals)
    header += ",".join(f'X[s],"Trigno IM sensor 1: {name}"' for name in signals) + "\n"
    return ragged(folder / "emgworks.csv", header, [column for pair in signals.values() for column in pair], ",")


def trigno_discover(folder, time_s, acc, gyr):
    names = ["EMG 1 (mV)", *(f"ACC {a} (G)" for a in "XYZ"), *(f"GYRO {a} (deg/s)" for a in "XYZ")]
    header = "Application:, Trigno Discover (1.7.0)\nDate/Time:, 4/10/2026 12:13:39 PM\nLeft Shank (88016)\n"
    header += f"sensor mode: 55\n{', '.join(names)}\n200 Hz{', 100.0 Hz' * 6}\n"
    return ragged(folder / "discover.csv", header, [np.ones(2 * len(acc)), *(acc / G).T, *np.degrees(gyr).T], ", ")


def actigraph_old_csv(folder, time_s, acc, gyr):
    header = "--- Data File Created By ActiGraph GT3X+ ActiLife v6.5.3 date format M/d/yyyy at 100 Hz ---\n"
    header += "Epoch Period (hh:mm:ss) 00:00:00\n" + "Serial Number: X\n" * 8 + "Axis1,Axis2,Axis3\n"
    return text(folder / "old.csv", header, acc[:, [1, 0, 2]] / G)


def apdm_csv(folder, time_s, acc, gyr):
    header = "Format=7,5718,,,Left Shank,,\nTime,Accelerometer,,,Gyroscope,,\n,X,Y,Z,X,Y,Z\n"
    return text(folder / "apdm.csv", header, (START_S + time_s) * 1e6, acc, gyr)


def apdm_h5(folder, time_s, acc, gyr):
    with h5py.File(folder / "new.h5", "w") as root:
        for number, label in enumerate([b"Left Shank", b"Lumbar"]):
            sensor = root.create_group(f"Sensors/{number}")
            sensor.update(
                {"Time": np.rint((START_S + time_s) * 1e6).astype("u8"), "Accelerometer": acc, "Gyroscope": gyr}
            )
            sensor.create_group("Configuration").attrs["Label 0"] = np.bytes_(label)
    return folder / "new.h5"


def apdm_old_h5(folder, time_s, acc, gyr):
    with h5py.File(folder / "old.h5", "w") as root:
        root.attrs.update({"CaseIdList": [np.bytes_("SI-1")], "MonitorLabelList": [np.bytes_("Left Shank")]})
        root["SI-1/Time"] = np.rint((START_S + time_s) * 1e6).astype("u8")
        root["SI-1/Calibrated/Accelerometers"], root["SI-1/Calibrated/Gyroscopes"] = acc, gyr
    return folder / "old.h5"


def axivity_csv(folder, time_s, acc, gyr):
    return text(folder / "ax6.csv", "", START_S + time_s, acc / G, np.degrees(gyr), end="\r\n")


def actigraph_csv(folder, time_s, acc, gyr):
    header = (
        "--- Data File Created By ActiGraph GT3X+ ActiLife v6.13.3 date format M/d/yyyy at 100 Hz  Filter Normal ---\n"
    )
    return text(
        folder / "raw.csv",
        header + "Serial Number: X\n" * 9 + "Accelerometer X,Accelerometer Y,Accelerometer Z\n",
        acc / G,
    )


def gt3x(folder, time_s, acc, gyr):
    records = []
    for second, samples in zip(time_s[::100], np.rint(acc / G * 256).astype("<i2").reshape(-1, 300)):
        record = struct.pack("<BBIH", 0x1E, 0x1A, START_S + round(second), 600) + samples.tobytes()
        records.append(record + bytes([~reduce(xor, record) & 0xFF]))
    with zipfile.ZipFile(folder / "wear.gt3x", "w") as archive:
        archive.writestr("log.bin", b"".join(records))
        archive.writestr("info.txt", "Sample Rate: 100\nAcceleration Scale: 256.0\nSubject Name: Hidden_Name\n")
    return folder / "wear.gt3x"


def shimmer(folder, time_s, acc, gyr):
    names = ["Timestamp_Unix", *(f"{kind}_{axis}" for kind in ("Accel_LN", "Accel_WR", "Gyro") for axis in "XYZ")]
    header = (
        '"sep=;"\n'
        + "".join(f"Shimmer_1A_{name}_CAL;" for name in names)
        + "\nms;"
        + "m/(s^2);" * 6
        + "deg/s;" * 3
        + "\n"
    )
    return text(
        folder / "shimmer.csv", header, (START_S + time_s) * 1e3, -acc, acc, np.degrees(gyr), separator=";", end=";\r\n"
    )


def sensor_logger_ios(folder, time_s, acc, gyr):
    gravity = np.tile(acc.mean(axis=0), (len(acc), 1))
    for name, values in {"Accelerometer": gravity - acc, "Gravity": -gravity, "Gyroscope": gyr}.items():
        text(folder / f"{name}.csv", "time,seconds_elapsed,z,y,x\n", (START_S + time_s) * 1e9, time_s, values[:, ::-1])
    (folder / "Metadata.csv").write_text("version,platform,standardisation\n3,ios,false\n")
    return folder


def phyphox(folder, time_s, acc, gyr):
    for file, name, unit, values in (
        ("Accelerometer", "Acceleration", "m/s^2", acc),
        ("Gyroscope", "Gyroscope", "rad/s", gyr),
    ):
        text(
            folder / f"{file}.csv",
            '"Time (s)"' + "".join(f',"{name} {a} ({unit})"' for a in "xyz") + "\n",
            time_s,
            values,
        )
    return folder


def bids(folder, time_s, acc, gyr):
    stem = folder / "sub-01/motion/sub-01_task-walk_tracksys-imu"
    text(stem.with_name(stem.name + "_motion.tsv"), "", acc / G, gyr, separator="\t")
    rows = [
        f"{kind}{a}\t{a}\t{kind}\tLeftShank\t{unit}\n"
        for kind, unit in (("ACCEL", "g"), ("GYRO", "rad/s"))
        for a in "xyz"
    ]
    stem.with_name(stem.name + "_channels.tsv").write_text(
        "name\tcomponent\ttype\ttracked_point\tunits\n" + "".join(rows)
    )
    (folder / "task-walk_motion.json").write_text(json.dumps({"SamplingFrequency": 100}))
    return folder


def bxhc(folder, time_s, acc, gyr):
    counts = np.column_stack(
        [np.zeros((len(acc), 30)), acc / G * 8192, np.degrees(gyr) * 16.4, np.zeros((len(acc), 23))]
    )
    path = folder / "Filtered Data/008/OFF_2/task_1.txt"
    path.parent.mkdir(parents=True)
    clock = [f"09:30:{t:06.3f}".removesuffix(".000") for t in time_s]
    path.write_text("".join(f"{n},{at},{','.join(map(str, row))}\n" for n, (at, row) in enumerate(zip(clock, counts))))
    return folder


def workbook(folder, time_s, acc, gyr):
    names = ["Time (ms)", *(f"Acc{a} (m/s²)" for a in "XYZ"), *(f"Gyro {a} [°/s]" for a in "xyz")]
    pl.DataFrame(np.column_stack([time_s * 1000, acc, np.degrees(gyr)]), names).write_excel(folder / "walk.xlsx")
    return folder / "walk.xlsx"


def _twelve_bits(counts):
    return "".join(f"{count & 0xFFF:03X}" for count in np.rint(counts).astype(int).clip(-2048, 2047).ravel())


def gt3x_old(folder, time_s, acc, gyr):
    ticks = (START_S + 62_135_596_800) * 10**7
    with zipfile.ZipFile(folder / "old.gt3x", "w") as archive:
        archive.writestr("activity.bin", bytes.fromhex(_twelve_bits(acc[:, [1, 0, 2]] / G * 341)))
        archive.writestr("info.txt", f"Serial Number: NEO1C1\r\nSample Rate: 100\r\nStart Date: {ticks}\r\n")
    return folder / "old.gt3x"


def geneactiv_bin(folder, time_s, acc, gyr):
    """The last page is filled up from the start."""
    lines = ["Device Identity", "Device Type:GENEActiv", "Subject Code:Hidden_Name", "Calibration Data"]
    lines += [f"{axis} {fact}" for axis in "xyz" for fact in ("gain:25600", "offset:-300")] + [""] * 49
    counts = np.resize(np.column_stack([acc / G * 256 - 3, 0 * time_s]), (len(time_s[::300]), 300, 4))
    for number, (start_s, page) in enumerate(zip(time_s[::300], counts)):
        start = datetime.fromtimestamp(START_S + round(start_s), UTC)
        lines += ["Recorded Data", "Device Unique Serial Code:1", f"Sequence Number:{number}"]
        lines += [f"Page Time:{start:%Y-%m-%d %H:%M:%S}:000", "Unassigned:", "Temperature:21,5", "Battery voltage:4,1"]
        lines += ["Device Status:Recording", "Measurement Frequency:100,0", _twelve_bits(page)]
    (folder / "wear.bin").write_bytes("\r\n".join([*lines, ""]).encode())
    return folder / "wear.bin"


def edf_channels(label, values, unit, rate_hz=100, kind=edfio.EdfSignal):
    return [kind(own, rate_hz, label=f"{label} {a}", physical_dimension=unit) for a, own in zip("XYZ", values.T)]


def edf(folder, time_s, acc, gyr):
    signals = [edfio.EdfSignal(np.repeat(time_s, 2), 200, label="EEG Cz", physical_dimension="uV")]
    signals += edf_channels("Acc", acc / G * 1000, "mg") + edf_channels("Gyro", np.degrees(gyr), "deg/s")
    edfio.Edf(signals, patient=edfio.Patient(name="Hidden_Name"), annotations=()).write(folder / "walk.edf")
    return folder / "walk.edf"


def bdf(folder, time_s, acc, gyr):
    signals = edf_channels("Acc", acc, "m/s^2", kind=edfio.BdfSignal)
    edfio.Bdf(signals + edf_channels("Gyro", gyr, "rad/s", kind=edfio.BdfSignal)).write(folder / "walk.bdf")
    return folder / "walk.bdf"


def _chunk(kind, number, content):
    return struct.pack("<BIHI", 4, len(content) + 6, kind, number) + content


def xdf_stream(number, name, kind, labels, unit, time_s, values, ahead_s=0.0):
    """Its chunks, from a machine whose clock is ahead of the recorder's. Values that are text are markers."""
    channels = "".join(f"<channel><label>{label}</label><unit>{unit}</unit></channel>" for label in labels)
    markers = kind == "Markers"
    header = (
        f"<info><name>{name}</name><type>{kind}</type><channel_count>{len(labels)}</channel_count>"
        f"<nominal_srate>{0 if markers else 100}</nominal_srate><desc><channels>{channels}</channels></desc>"
        f"<channel_format>{'string' if markers else 'float32'}</channel_format></info>"
    )
    packed = [bytes([1, len(own)]) + own.encode() if markers else own.astype("<f4").tobytes() for own in values]
    samples = [struct.pack("<Bd", 8, at_s + ahead_s) + own for at_s, own in zip(time_s, packed)]
    chunks = [_chunk(2, number, header.encode()), _chunk(4, number, struct.pack("<dd", ahead_s, -ahead_s))]
    for start in range(0, len(samples), 50):
        chunks.append(_chunk(3, number, bytes([1, len(some := samples[start : start + 50])]) + b"".join(some)))
    return b"".join(chunks)


def xdf(folder, time_s, acc, gyr):
    streams = [
        xdf_stream(1, "Events", "Markers", ["event"], "", [1.0], ["start"]),
        xdf_stream(2, "Band", "ACC", "XYZ", "g", time_s, acc / G, ahead_s=5000),
        xdf_stream(3, "Band", "GYRO", "XYZ", "dps", time_s, np.degrees(gyr), ahead_s=-70),
        xdf_stream(4, "Camera", "MoCap", "XYZ", "mm", time_s, acc),
    ]
    (folder / "walk.xdf").write_bytes(b"XDF:" + b"".join(streams))
    return folder / "walk.xdf"


def mobilised(folder, time_s, acc, gyr):
    sensor = {"Acc": acc / G, "Gyr": np.degrees(gyr), "Timestamp": START_S + time_s, "Fs": {"Acc": 100, "Gyr": 100}}
    trial = {"StartDateTime": "2023-11-14T23:13:20.000+01:00", "SU": {"LeftShank": sensor}}
    folder.mkdir(parents=True, exist_ok=True)
    savemat(folder / "data.mat", {"data": {"TimeMeasure1": {"Recording4": trial}}}, do_compression=True)
    return folder / "data.mat"


WRITERS = [xsens, dot, apdm_csv, apdm_h5, apdm_old_h5, axivity_csv, actigraph_csv, gt3x, shimmer]
WRITERS += [sensor_logger_ios, phyphox, bids, bxhc, workbook, bdf, xdf, mobilised]
WRITERS += [dot_pc_sdk, wrist_motion, emgworks, trigno_discover, actigraph_old_csv]
