"""`as_recording` on a dictionary of sensors, and on MNE's Raw."""

import sys
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest

import ambulo

AXES = [f"{kind}_{axis}" for kind in ("acc", "gyr") for axis in "xyz"]
TIME_S = np.arange(1000) / 100
RANDOM = np.random.default_rng(0)
ACC, OTHER_ACC = (RANDOM.normal([0, 0, 9.81], 0.2, (1000, 3)) for _ in range(2))
GYR_DEG_S = RANDOM.normal(0, 5, (1000, 3))
BOTH = np.c_[ACC, GYR_DEG_S]
FROZEN = ((TIME_S >= 4) & (TIME_S < 6)).astype(float)


def frame(start_s=0):
    return pd.DataFrame(BOTH, TIME_S + start_s, AXES)


def test_sensors_by_site_or_by_a_mapped_name():
    data = {"sensor_a": frame(), "Right Foot": np.c_[TIME_S, OTHER_ACC], "fog": FROZEN}
    recording = ambulo.as_recording(data, gyr_unit="deg/s", site_map={"sensor_a": "foot_l"})
    assert set(recording.channels) == {"foot_l_acc", "foot_l_gyr", "foot_r_acc", "fog"}
    expected = np.c_[ACC, np.radians(GYR_DEG_S), OTHER_ACC, FROZEN]
    assert np.allclose(recording.stack(["foot_l_acc", "foot_l_gyr", "foot_r_acc", "fog"]), expected)


def test_a_site_as_key_does_not_make_a_gyroscope_pass_for_radians():
    assert "foot_l_gyr" in ambulo.as_recording({"foot_l": frame()}).withheld


def test_sensors_on_their_own_clocks_are_lined_up_by_time():
    recording = ambulo.as_recording({"foot_l": frame(), "foot_r": frame(1)}).between(1, 9)
    assert np.allclose(recording.channels["foot_r_acc"], ACC[:800])
    assert np.allclose(recording.channels["foot_l_acc"], ACC[100:900])


def test_a_recordings_channels_and_its_frame_come_back_the_same():
    first = ambulo.as_recording({"lower_back": BOTH, "fog": FROZEN}, rate_hz=100, gyr_unit="deg/s")
    for data in ({"time_s": first.time_s, **first.channels}, first.to_pandas()):
        again = ambulo.as_recording(data)
        assert np.allclose(again.time_s, first.time_s)
        assert np.array_equal(again.stack(list(first.channels)), first.stack(list(first.channels)))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"foot_l": ACC, "foot_r": ACC[:900]}, "cannot be lined up"),
        ({"foot_l": ACC, "foot_r": frame()}, "some of its sensors have times"),
        ({"foot_l": ACC, "fog": FROZEN[:900]}, "fog has 900"),
        ({"foot_l": ACC.T}, "in 'foot_l', an array needs a row"),
        ({"foot_l_acc": BOTH}, "names one channel"),
        ({"foot_l": frame().add_prefix("foot_r_")}, "those of foot_r"),
        ({"foot_l": ACC, "Left Foot": ACC}, "foot_l_acc"),
        ({"Test5": {"LowerBack": ACC}}, "one trial at a time"),
        ({"foot_l": [[1, 2], [3]]}, "differ in length"),
        ({}, "no motion-sensor columns"),
    ],
)
def test_what_is_ambiguous_in_a_dictionary_is_refused(data, message):
    with pytest.raises(ambulo.InputError, match=message):
        ambulo.as_recording(data, rate_hz=100)


@pytest.fixture
def raw():
    mne = pytest.importorskip("mne")
    names = ["Cz", *(f"lower_back_{axis}" for axis in AXES), "STI 014"]
    info = mne.create_info(names, 100, ["eeg", *["misc"] * 6, "stim"])
    values = np.c_[RANDOM.normal(0, 1e-5, 1000), ACC / 9.80665, GYR_DEG_S, np.zeros(1000)]
    return mne.io.RawArray(values.T, info, first_samp=500, verbose="error")


def annotated(raw, *annotations):
    """Onsets are on the Raw's `times`."""
    return raw.set_annotations(sys.modules["mne"].Annotations(*zip(*annotations)))


@pytest.mark.parametrize("date", [None, datetime(2024, 3, 1, 9, tzinfo=UTC)])
def test_a_cropped_raw_keeps_its_samples_freezes_and_date(raw, date):
    annotated(raw.set_meas_date(date), (4, 2, "FoG"), (7, 1, "BAD_cable"), (3, 0, "1"), (8.5, 0.5, "fog?"))
    recording = ambulo.as_recording(raw.crop(2), gyr_unit="deg/s")
    assert set(recording.channels) == {"lower_back_acc", "lower_back_gyr", "fog"}
    assert recording.origin_s == (date.timestamp() if date else 0) + 7
    expected = np.c_[ACC, np.radians(GYR_DEG_S), FROZEN]
    expected[700:800, :6] = expected[850:900, 6] = np.nan
    assert np.allclose(recording.time_s, TIME_S[:800])
    assert np.allclose(recording.stack(list(recording.channels)), expected[200:], equal_nan=True, atol=1e-5)


def test_a_raw_gives_no_labels_units_or_bad_channels_that_it_cannot_vouch_for(raw):
    assert list(ambulo.as_recording(raw).channels) == ["lower_back_acc"]
    raw.info["bads"] = ["lower_back_gyr_y"]
    recording = ambulo.as_recording(raw, gyr_unit="deg/s")
    assert np.isnan(recording.channels["lower_back_gyr"]).all()
    assert "marked as bad" in recording.faults["lower_back_gyr"]


@pytest.mark.parametrize(
    ("annotation", "options", "message"),
    [
        ((4, 0, "freeze"), {}, "no duration"),
        ((4, 1, "FOG trembling"), {}, "may or may not be a freeze"),
        ((4, 1, "walk"), {"fog_word": "block"}, "none of its annotations"),
        ((4, 0, "EDGE boundary"), {}, "joins several recordings"),
        ((4, 1, "walk"), {"time_s": TIME_S}, "its own clock"),
    ],
)
def test_what_is_ambiguous_in_a_raw_is_refused(raw, annotation, options, message):
    with pytest.raises(ambulo.InputError, match=message):
        ambulo.as_recording(annotated(raw, annotation), **options)


@pytest.mark.parametrize("unit", ["g", "uV"])
def test_an_edf_file_through_mne_is_refused_only_where_mne_rescaled_it(tmp_path, unit):
    mne, edfio = pytest.importorskip("mne"), pytest.importorskip("edfio")
    signals = [
        edfio.EdfSignal(values, 100, label=name, physical_dimension=unit) for name, values in zip(AXES, ACC.T / 9.80665)
    ]
    edfio.Edf(signals).write(tmp_path / "walk.edf")
    raw = mne.io.read_raw_edf(tmp_path / "walk.edf", verbose="error")
    if unit == "uV":
        with pytest.raises(ambulo.InputError, match="scaled to volts"):
            ambulo.as_recording(raw, site="lower_back")
    else:
        assert np.allclose(ambulo.as_recording(raw, site="lower_back").channels["lower_back_acc"], ACC, atol=1e-3)
