"""A converted recording is the original, with all that was known of it."""

import numpy as np
import polars as pl
import pytest
from helpers import write_table

import ambulo
from ambulo.core.study import ReadOptions

AFTERNOON_S = 1_700_000_000 // 86400 * 86400 + 14.5 * 3600


def test_the_time_of_day_is_kept(tmp_path, walk):
    acc = np.tile(walk.channels["lower_back_acc"][::2], (125, 1))
    source = write_table(tmp_path / "day.parquet", AFTERNOON_S + np.arange(len(acc)) / 50, acc)
    assert not ambulo.convert(source, tmp_path / "study")
    direct, converted = (ambulo.analyze(path).tables["summary_by_hour"] for path in (source, tmp_path / "study"))
    assert converted["hour"].to_list() == [14, 15, 16] and converted.drop("recording").equals(direct.drop("recording"))
    for options in (None, ReadOptions(site_map={"lower_back": "sternum"})):
        copy = ambulo.read_recording(tmp_path / "study", options)
        assert copy.origin_s == AFTERNOON_S and np.array_equal(copy.time_s, ambulo.read_recording(source).time_s)
    assert copy.sites == ("sternum",)


@pytest.mark.parametrize("fault", ["spike", "dropouts", "stuck", "saturated"])
def test_converting_hides_no_fault(tmp_path, walk, fault):
    time_s, acc = walk.time_s, walk.channels["lower_back_acc"].copy()
    if fault == "spike":
        acc[2000, 0] = 1500
    elif fault == "dropouts":
        time_s, acc = time_s[time_s % 10 < 9.85], acc[time_s % 10 < 9.85]
    else:
        acc[2000:3500, 1] = acc[2000, 1] if fault == "stuck" else 78.4
    source = write_table(tmp_path / "walk.csv", time_s, acc)
    assert not ambulo.convert(source, tmp_path / "study")
    direct, copy = (ambulo.read_recording(path) for path in (source, tmp_path / "study"))
    assert (copy.faults, copy.repairs, copy.notes) == (direct.faults, direct.repairs, direct.notes)
    assert copy.faults or copy.repairs
    np.testing.assert_array_equal(copy.channels["lower_back_acc"], direct.channels["lower_back_acc"])
    first, second = (
        ambulo.analyze(path).summary.select(pl.selectors.numeric()) for path in (source, tmp_path / "study")
    )
    assert first.equals(second)
