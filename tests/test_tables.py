"""Tables that could be taken for something they are not, and vendors' layouts."""

import gzip

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ambulo import as_recording, read_recording
from ambulo.core.errors import InputError
from ambulo.core.study import ReadOptions
from ambulo.io.tabular import text

G = 9.80665
TIME_S = np.arange(1000) / 100
BACK = ReadOptions(site="lower_back")


def swing(seed, size=2.0):
    rng = np.random.default_rng(seed)
    waves = np.sin(2 * np.pi * TIME_S[:, None] * rng.uniform(1, 3, 3) + rng.uniform(0, 6, 3))
    return (size * waves + rng.normal(0, 0.02, waves.shape)).round(4)


ONE, TWO, GYR = swing(1) + np.array([G, 0, 0]), swing(2) + np.array([G, 0, 0]), swing(3, 1.0)


def rows(values, names=("acc_x", "acc_y", "acc_z"), time_s=TIME_S, **more):
    return pl.DataFrame({"time_s": time_s, **dict(zip(names, values.T))}).with_columns(
        pl.Series(name, np.broadcast_to(cells, len(values))) for name, cells in more.items()
    )


def in_turns(tables, run):
    return pl.concat(table[start : start + run] for start in range(0, len(TIME_S), run) for table in tables)


def read(table, tmp_path, form="csv", **options):
    if form == "frame":
        return as_recording(table, **options)
    path = tmp_path / f"walk.{form}"
    table.write_csv(path) if form == "csv" else table.write_parquet(path)
    return read_recording(path, ReadOptions(**options))


def write(path, header, *columns):
    path.parent.mkdir(exist_ok=True)
    lines = [",".join(map(str, row)) for row in np.column_stack([np.asarray(c, object) for c in columns])]
    path.write_text(header + "\n".join(lines) + "\n", encoding="utf-8")
    return path


def same(actual, expected):
    np.testing.assert_allclose(actual[: len(expected)], expected, atol=2e-3)
    assert len(actual) <= len(expected) + 1


@pytest.mark.parametrize("form", ["csv", "parquet", "frame"])
@pytest.mark.parametrize(
    ("column", "ids", "run", "offset_s"),
    [
        ("sensor", (1, 2), 1, 0.003),
        ("Device ID", ("IMU_A", "IMU_B"), 1000, 0),
        ("quelle", ("p", "q"), 1, 0),
        ("quelle", (7, 3), 1, 0.003),
        ("id", (1, 2), 20, 0),
    ],
)
def test_sensors_in_one_table_are_taken_apart(tmp_path, form, column, ids, run, offset_s):
    tables = [rows(ONE, **{column: ids[0]}), rows(TWO, time_s=TIME_S - offset_s, **{column: ids[1]})]
    site_map = {str(ids[0]): "lower_back", str(ids[1]): "sternum"}
    recording = read(in_turns(tables, run), tmp_path, form, site_map=site_map).between(0, 11)
    same(recording.channels["lower_back_acc"], ONE)
    same(recording.channels["sternum_acc"], TWO)
    assert recording.rate_hz == pytest.approx(100)


def test_one_site_is_not_given_to_either_of_two_sensors(tmp_path):
    table = in_turns([rows(ONE, sensor=1), rows(TWO, sensor=2)], 1)
    assert set(read(table, tmp_path, site="lower_back").channels) == {"1_acc", "2_acc"}
    same(read(table, tmp_path, site="lower_back", site_map={"1": "none"}).channels["lower_back_acc"], TWO)


@pytest.mark.parametrize("run", [1, 1000])
def test_ids_that_are_sites_need_no_option(tmp_path, run):
    recording = read(in_turns([rows(ONE, where="Lumbar"), rows(TWO, where="left shank")], run), tmp_path)
    same(recording.channels["shank_l_acc"], TWO)


@pytest.mark.parametrize("kinds", [("acc", "gyro"), ("TYPE_ACCELEROMETER", "TYPE_GYROSCOPE"), ("A", "G")])
def test_rows_of_each_kind_become_one_sensor(tmp_path, kinds):
    table = in_turns([rows(values, "xyz", type=kind) for values, kind in zip((ONE, GYR), kinds)], 1)
    recording = read(table, tmp_path, site="lower_back", gyr_unit="rad/s")
    same(recording.channels["lower_back_acc"], ONE)
    same(recording.channels["lower_back_gyr"], GYR)


@pytest.mark.parametrize("form", ["csv", "parquet", "frame"])
@pytest.mark.parametrize(("column", "start_s", "run"), [("subject", 10, 1000), ("trial", 0, 1), ("lauf", 0, 1000)])
def test_stacked_people_and_trials_are_refused(tmp_path, form, column, start_s, run):
    table = in_turns([rows(ONE, **{column: 1}), rows(TWO, time_s=TIME_S + start_s, **{column: 2})], run)
    with pytest.raises(InputError, match=f"told apart by column '{column}'"):
        read(table, tmp_path, form)


@pytest.mark.parametrize(
    "more",
    [
        {"activity": np.repeat(["walk", "turn"] * 10, 50)},
        {"position": np.repeat(["sitting", "standing"], 500)},
        {"trial": np.repeat([1, 2], 500), "subject": "P1", "sensor": "B42"},
        {"contact": np.tile(np.repeat([0, 1], 5), 100)},
        {"in_packet": np.tile(np.arange(4), 250)},
        {"temperature": np.random.default_rng(0).choice([24.0, 24.1], 1000)},
        {"id": np.arange(1000)},
    ],
)
def test_a_label_is_no_sensor(tmp_path, more):
    recording = read(rows(ONE, **more), tmp_path, site="lower_back")
    assert list(recording.channels) == ["lower_back_acc"]
    same(recording.channels["lower_back_acc"], ONE)


@pytest.mark.parametrize("name", ["Accelerometer", "Acceleration", "Acceleration with g", "Raw Data"])
def test_a_phyphox_folder_has_its_gyroscope_and_its_pause(tmp_path, name):
    write(tmp_path / f"{name}.csv", "Time (s),X (m/s^2),Y (m/s^2),Z (m/s^2)\n", TIME_S, ONE)
    write(tmp_path / "Gyroscope.csv", "Time (s),X (rad/s),Y (rad/s),Z (rad/s)\n", TIME_S, GYR)
    events = ["START", "PAUSE", "START"], ["0E0", "3.995E0", "3.995E0"], [1.7e9, 1.7e9 + 3.995, 1.7e9 + 63.995]
    write(tmp_path / "meta/time.csv", '"event","experiment time","system time"\n', *events)
    recording = read_recording(tmp_path, BACK)
    same(recording.time_s, TIME_S + 60 * (TIME_S > 3.995))
    same(recording.channels["lower_back_acc"], ONE)
    same(recording.channels["lower_back_gyr"], GYR)


@pytest.mark.parametrize(
    ("name", "header", "kind"),
    [
        ("walk", "time_s,X (rad/s),Y (rad/s),Z (rad/s)\n", "gyr"),
        ("walk", "time_s,x-axis (deg/s),y-axis (deg/s),z-axis (deg/s)\n", "gyr"),
        ("walk", "time_s,X (µT),Y (µT),Z (µT)\n", "mag"),
        ("walk", ",Gyroscope,,\ntime_s,X,Y,Z\n", "gyr"),
        ("P1_Gyroscope", "time_s,x,y,z\n", "gyr"),
        ("gyro", "", "gyr"),
        ("Magnetometer", "time_s,x,y,z\n", "mag"),
        ("Magda", "Jane Doe\ntime_s,x,y,z\n", "acc"),
    ],
)
def test_bare_axes_are_what_their_unit_or_file_says(tmp_path, name, header, kind):
    path = write(tmp_path / f"{name}.csv", header, TIME_S, ONE)
    assert list(read_recording(path, ReadOptions(gyr_unit="rad/s")).channels) == [f"sensor_{kind}"]


DATES = [f"2025-03-04 10:12:{int(t):02}:{round(t % 1 * 1000):03}" for t in TIME_S]
LIGHT = np.c_[40 + np.arange(1000) % 7, np.arange(1000) // 990, 24 + TIME_S.round() / 10]


@pytest.mark.parametrize("trailing", [LIGHT, GYR + np.array([20, 0, -40]), TWO / G, ONE / G - [1, 0, 0]])
def test_three_more_columns_are_no_gyroscope_unless_they_move_as_one(tmp_path, trailing):
    other = read_recording(write(tmp_path / "a.csv", "", DATES, ONE / G, trailing), BACK)
    assert list(other.channels) == ["lower_back_acc"] and not other.withheld
    real = read_recording(write(tmp_path / "b.csv", "", DATES, ONE / G, np.degrees(GYR)), BACK)
    same(real.channels["lower_back_gyr"], GYR)


def test_geneactiv_is_read_without_its_wearer(tmp_path):
    header = "Device Type,GENEActiv   \nMeasurement Frequency,100.0 Hz\nSubject Code,Jane Doe\0\0\n" + "\n" * 97
    recording = read_recording(write(tmp_path / "a.csv", header, DATES, ONE / G, LIGHT))
    assert list(recording.channels) == ["sensor_acc"] and "Doe" not in str(vars(recording))
    same(recording.channels["sensor_acc"], ONE)
    with pytest.raises(InputError, match="epoch means"):
        read_recording(write(tmp_path / "b.csv", header, DATES, ONE / G, LIGHT, ONE, ONE[:, :2]))


def test_sensorlog_loses_its_repeats_and_its_sign(tmp_path):
    names = [f"accelerometerAcceleration{a}(G)" for a in "XYZ"] + [f"gyroRotation{a}(rad/s)" for a in "XYZ"]
    header = ",".join(["loggingTime(txt)", "accelerometerTimestamp_sinceReboot(s)", *names]) + "\n"
    columns = [np.repeat(column, 2, axis=0) for column in (DATES, TIME_S, -ONE / G, GYR)]
    recording = read_recording(write(tmp_path / "a.csv", header, *columns), BACK)
    same(recording.channels["lower_back_acc"], ONE)
    same(recording.channels["lower_back_gyr"], GYR)


@pytest.mark.parametrize(
    ("name", "stamps"),
    [
        ("time", 739680.425 + TIME_S / 86400),
        ("time", 45720.9999 + TIME_S / 86400),
        ("Time (days)", TIME_S / 86400),
        ("time (min)", TIME_S / 60),
        ("time_h", TIME_S / 3600),
        ("epoch (ms)", 1741079520000 + TIME_S * 1000),
        ("time", [f"{int(t // 60 % 60):02}:{t % 60:05.2f}" for t in (TIME_S + 3595).round(2)]),
    ],
)
def test_times_in_other_units(tmp_path, name, stamps):
    same(read_recording(write(tmp_path / "a.csv", f"{name},acc_x,acc_y,acc_z\n", stamps, ONE)).time_s, TIME_S)


@pytest.mark.parametrize(
    "header",
    [
        ",lower_back,,,sternum,,\ntime_s,acc_x,acc_y,acc_z,acc_x,acc_y,acc_z\n",
        ",Lumbar,,,Chest,,\nName,Jane Doe\n\n,Values,,,,,\ntime_s,ax,ay,az,ax,ay,az\n",
        "Jane Doe\n,Lumbar,Lumbar,Lumbar,Chest,Chest,Chest\ntime_s,X,Y,Z,X,Y,Z\n",
        ",Lumbar,,,Chest,,\n,Acceleration (m/s2),,,Acceleration (m/s2),,\ntime_s,X,Y,Z,X,Y,Z\n",
    ],
)
def test_sensors_named_above_their_axes(tmp_path, header):
    recording = read_recording(write(tmp_path / "a.csv", header, TIME_S, ONE, TWO))
    same(recording.channels["lower_back_acc"], ONE)
    same(recording.channels["sternum_acc"], TWO)


def test_gzip_is_read_up_to_a_limit(tmp_path, monkeypatch):
    path = tmp_path / "a.csv.gz"
    path.write_bytes(gzip.compress(rows(ONE).write_csv().encode()))
    same(read_recording(path, BACK).channels["lower_back_acc"], ONE)
    monkeypatch.setattr(text, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(InputError, match="unpacks to more"):
        read_recording(path)
    path.write_bytes(path.read_bytes()[:2000])
    with pytest.raises(InputError, match="cannot be read"):
        read_recording(path)


@given(name=st.text(st.characters(categories=["L", "S", "P"], max_codepoint=0xFFFF), min_size=1, max_size=8))
def test_utf8_is_never_taken_for_another_encoding(name):
    table = f"subject,group\n{name},PD\n"
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        assert str(text.decode(table.encode(encoding))) == table


@pytest.mark.parametrize("name", ["Zoë", "Müller", "José", "m/s²", "°"])
def test_cp1252_is_still_read(name):
    assert str(text.decode(f"subject\n{name}\n".encode("cp1252"))) == f"subject\n{name}\n"


def test_tables_side_by_side_keep_their_own_clocks(tmp_path):
    header = "Lumbar,,,,Chest,,,\ntime_s,x,y,z,time_s,x,y,z\n"
    recording = read_recording(write(tmp_path / "a.csv", header, TIME_S, ONE, TIME_S + 2, TWO))
    same(recording.between(0, 10).channels["lower_back_acc"], ONE)
    same(recording.between(2, 9.995).channels["sternum_acc"], TWO[:800])


def test_a_pandas_frame_with_numbered_sensors(tmp_path):
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame(in_turns([rows(ONE, sensor=1), rows(TWO, sensor=2)], 1).to_dict(as_series=False))
    for form in (frame, frame.set_index(["sensor", "time_s"]), frame.astype({"sensor": "category"})):
        same(as_recording(form, site_map={"2": "sternum"}).channels["sternum_acc"], TWO)


@pytest.mark.parametrize("offset_s", [0, 0.005])
def test_sensors_in_turn_without_an_id_are_refused(tmp_path, offset_s):
    with pytest.raises(InputError, match="take turns between 2 sensors"):
        read(in_turns([rows(ONE), rows(TWO, time_s=TIME_S + offset_s)], 1), tmp_path)


def test_a_row_of_units_may_have_dashes_and_repeat_the_header(tmp_path):
    for header in ("time,acc_x,acc_y,acc_z\ns,-,-,-\n", "time (s),x (g),y (g),z (g)\ns,g,g,g\n"):
        same(read_recording(write(tmp_path / "a.csv", header, TIME_S, ONE / G)).channels["sensor_acc"], ONE)


def test_a_sensor_that_joins_late_under_an_unknown_name_is_not_missed(tmp_path):
    alone = [rows(ONE, time_s=TIME_S + 10 * n, quelle="p") for n in range(9)]
    both = in_turns([rows(ONE, time_s=TIME_S + 90, quelle="p"), rows(TWO, time_s=TIME_S + 90.003, quelle="q")], 1)
    with pytest.raises(InputError, match="told apart by column 'quelle'"):
        read(pl.concat([*alone, both]), tmp_path)
    assert set(read(pl.concat([*alone, both]), tmp_path, columns={"quelle": "sensor"}).channels) == {"p_acc", "q_acc"}


def test_the_message_names_the_id_and_not_the_label(tmp_path):
    activity = np.repeat(["walk", "turn"], 500)
    table = pl.concat([rows(ONE, activity=activity, quelle="p"), rows(TWO, activity=activity, quelle="q")])
    with pytest.raises(InputError, match="told apart by column 'quelle'"):
        read(table, tmp_path)
    same(read(table, tmp_path, site_map={"p": "lower_back", "q": "sternum"}).channels["sternum_acc"], TWO)
