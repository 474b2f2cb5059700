"""Files as `.gz` and in `.zip` give what the unpacked files give."""

import gzip
import pickle
import tempfile
import zipfile
from contextlib import suppress

import devices
import numpy as np
import pytest

import ambulo
from ambulo import InputError, ReadOptions, read_recording, read_study
from ambulo.core.provenance import files_digest
from ambulo.io.packed import seekable
from ambulo.io.tabular import archives

TIME_S = np.arange(300) / 100
SWAY = np.sin(TIME_S[:, None] * [5, 7, 11])
SIGNAL = TIME_S, SWAY + np.array([0, 0, 9.8]), SWAY
ROUNDS = 40
SHANK = ReadOptions(site="shank_l")


def zipped(archive, folder, top="", **more):
    """As macOS packs a folder, with its litter."""
    files = {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as packed:
        for name, data in (files | more).items():
            packed.writestr(top + name, data)
            packed.writestr(f"__MACOSX/{top}._{name}", b"\0\5\26\7")
        packed.writestr(f"{top}.DS_Store", b"\0")
    return archive


def assert_same(one, other):
    assert one.channels.keys() == other.channels.keys() and one.channels
    np.testing.assert_array_equal(one.time_s, other.time_s)
    for name, values in one.channels.items():
        np.testing.assert_array_equal(values, other.channels[name])


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "export").mkdir()
    return tmp_path / "export"


@pytest.mark.parametrize("write", devices.WRITERS)
def test_every_format_packed(write, folder, tmp_path):
    path = write(folder, *SIGNAL)
    plain = read_recording(path, SHANK)
    assert_same(read_recording(zipped(tmp_path / "a.zip", folder, "Walk 1/"), SHANK), plain)
    if path.is_file():
        (packed := path.with_name(path.name + ".gz")).write_bytes(gzip.compress(path.read_bytes(), 1))
        assert_same(read_recording(packed, SHANK), plain)


@pytest.mark.parametrize("name", ["formats/axivity/ax6_sample.cwa", "formats/actigraph/actigraph.gt3x"])
def test_real_loggers_packed(name, data, folder, tmp_path):
    (packed := folder / f"{(data / name).name}.gz").write_bytes(gzip.compress((data / name).read_bytes(), 1))
    assert_same(read_recording(zipped(tmp_path / "a.zip", folder)), read_recording(data / name))
    assert_same(read_recording(packed), read_recording(data / name))


@pytest.mark.parametrize("top", ["", "study/"])
def test_a_zipped_study_is_its_folder(top, folder, tmp_path):
    devices.xsens(folder / "Müller", *SIGNAL)
    zipped(folder / "phone.zip", devices.phyphox(tmp_path / "phone", *SIGNAL))
    zipped(folder / "two.zip", devices.xsens(tmp_path / "two", *SIGNAL).parent, **{"other.txt": "x"})
    listing = "file,subject\nMüller/MT_01.txt,a\nphone.zip,b\ntwo.zip/MT_01.txt,c\n"
    (folder / "recordings.csv").write_text(listing, "utf-8")
    (folder / "participants.csv").write_text("subject,group\na,pd\nb,control\nc,pd\n")
    (folder / "labels.csv").write_text("file,start_s,end_s\nphone.zip,1,2\n")
    plain, packed = read_study(folder, SHANK), read_study(zipped(tmp_path / "study.zip", folder, top), SHANK)
    assert packed.participants == plain.participants and packed.entries[1].freezes_s == ((1, 2),)
    for one, other in zip(plain.entries, pickle.loads(pickle.dumps(packed.entries)), strict=True):
        assert one.identity == other.identity
        assert files_digest([one.parts[0].path]) == files_digest([other.parts[0].path]) != files_digest([])
        assert_same(read_recording(one), read_recording(other))


def test_a_converted_study_keeps_its_metadata_when_zipped(folder, tmp_path):
    ambulo.convert(devices.axivity_csv(tmp_path, *SIGNAL), folder, options=SHANK)
    assert read_recording(zipped(tmp_path / "a.zip", folder)).origin_s == devices.START_S


def test_files_of_sensors_are_joined_under_the_name_of_the_zip(folder, tmp_path):
    for name in ("LeftShank.txt", "B42.txt"):
        devices.xsens(folder, *SIGNAL, name=name)
    study = read_study(zipped(tmp_path / "P07.zip", folder), ReadOptions(site_map={"B42": "lower_back"}))
    assert (study.entries[0].name, study.subjects) == ("P07.zip", ["P07"])
    assert set(read_recording(study).sites) == {"shank_l", "lower_back"}


def test_participants_and_labels_beside_a_zip(folder, tmp_path):
    for name in ("LeftShank.txt", "RightShank.txt"):
        devices.xsens(folder, *SIGNAL, name=name)
    (people := tmp_path / "people.csv").write_text("subject,group\nP07,pd\n")
    labels = zipped(tmp_path / "labels.zip", tmp_path / "none", **{"P07_walk.csv": "start_s,end_s\n1,2\n"})
    study = read_study(zipped(tmp_path / "P07_walk.zip", folder), ReadOptions(participants=people, labels=labels))
    assert [(entry.subject, entry.freezes_s) for entry in study.entries] == [("P07", ((1, 2),))]


def test_any_damage_to_a_zip_is_an_input_error(folder, tmp_path):
    whole = np.frombuffer(zipped(tmp_path / "a.zip", devices.phyphox(folder, *SIGNAL)).read_bytes(), np.uint8)
    random = np.random.default_rng(0)
    for number in range(ROUNDS):
        damaged = whole.copy()
        damaged[random.integers(-500, 60, 3)] = random.integers(256, size=3)  # The list of members, and a header.
        (path := tmp_path / f"{number}.zip").write_bytes(damaged.tobytes())
        with suppress(InputError):
            assert len(read_recording(path)) == len(TIME_S)


def test_several_people_are_not_taken_for_one(folder, tmp_path):
    for day in (0, 1):
        devices.axivity_csv(folder / f"P{day}", TIME_S + 86_400 * day, *SIGNAL[1:])
    with pytest.raises(InputError, match="two of its files hold"):
        read_recording(zipped(tmp_path / "a.zip", folder), SHANK)


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ({"../up.csv": "x"}, "leads outside"),
        ({"recordings.csv": "file,subject\n../export/MT_01.txt,a\n"}, "lies outside"),
        ({"recordings.csv": "file,subject\ngone.txt,a\n"}, "no such file"),
        ({"participants.csv": "subject,group\n"}, "no recordings.csv"),
        ({"zeros.bin": bytes(1 << 22)}, "more than the limit"),
    ],
)
def test_refusals(more, message, folder, tmp_path, monkeypatch):
    monkeypatch.setattr(archives, "ANY_RATIO_BYTES", 1 << 20)
    monkeypatch.setattr(archives, "MAX_RATIO", 20)
    devices.xsens(folder, *SIGNAL)
    with pytest.raises(InputError, match=message):
        read_recording(zipped(tmp_path / "a.zip", folder, **more))


def test_a_damaged_zip_costs_only_its_recording(folder, tmp_path):
    whole = zipped(tmp_path / "good.zip", devices.phyphox(folder, *SIGNAL)).read_bytes()
    (tmp_path / "cut.zip").write_bytes(whole[:-40])
    (tmp_path / "flipped.zip").write_bytes(whole[:900] + b"\0\0\0\0" + whole[904:])
    (tmp_path / "recordings.csv").write_text("file,subject\ngood.zip,a\ncut.zip,b\nflipped.zip,c\ncut.zip/x.csv,d\n")
    failures = ambulo.info(tmp_path, options=SHANK)["failures"]
    assert [failure["recording"] for failure in failures] == ["cut.zip", "flipped.zip", "cut.zip/x.csv"]
    assert all("cannot be read" in f["reason"] and str(tmp_path) not in f["reason"] for f in failures)


def test_an_unpacked_copy_is_bounded_and_leaves_nothing(folder, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    (packed := tmp_path / "a.cwa.gz").write_bytes(gzip.compress(bytes(2000)))
    with seekable(packed) as file:
        assert file.read() == bytes(2000)
    with pytest.raises(InputError, match="limit"), seekable(packed, 1000):
        pass
    assert not list(folder.iterdir())
